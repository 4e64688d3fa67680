"""The emulator's process, which runs in lock step with the simulated parts."""

import json
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from host.errors import FirenoseError
from host.sim import runtimes
from host.sim.emulator import tools
from host.sim.emulator.parts import Parts

CYCLES_PER_S = 125_000_000
_PROGRAM = Path(__file__).with_name("chip") / "main.mjs"


class EmulatedChip:
    """`symbols`, the addresses of MicroPython's C functions, turn the profiler on."""

    def __init__(
        self, flash: Path, pins: dict[str, int], parts: Parts, symbols: dict[str, int] | None = None
    ) -> None:
        config = {
            "rp2040js": str(tools.rp2040js()),
            "bootrom": str(tools.boot_rom()),
            "flash": str(flash),
            "i2c": {"sda": pins["i2c.sda"], "scl": pins["i2c.scl"]},
            "uarts": {bus: pins[f"{bus}.tx"] for bus in parts.uart_buses},
            "button": pins["button"],
            "symbols": symbols,
        }
        self.nanos = 0.0  # since the first power-up
        self._parts = parts
        self._process = subprocess.Popen(
            [runtimes.node(), _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # it outlives a Ctrl-C for long enough to save the flash
        )
        self._exchange(config)

    def order(self, name: str, *values: object) -> Any:
        """Carry out one of the `orders` in main.mjs, and return its result."""
        return self._exchange([name, *values])

    def close(self) -> None:
        self._process.kill()
        with suppress(BrokenPipeError):
            self._process.communicate()

    def _exchange(self, message: object) -> Any:
        """Send a message, and answer for the parts until the chip has a result."""
        assert self._process.stdin and self._process.stdout
        while True:
            with suppress(BrokenPipeError):
                self._process.stdin.write(json.dumps(message).encode() + b"\n")
                self._process.stdin.flush()
            line = self._process.stdout.readline()
            if not line:
                raise FirenoseError(f"the emulator stopped with status {self._process.wait()}")
            reply = json.loads(line)
            self.nanos = reply["nanos"]
            self._parts.advance_to(int(self.nanos / 1000))
            if "result" in reply:
                return reply["result"]
            message = getattr(self._parts, reply["what"])(*reply["values"])
