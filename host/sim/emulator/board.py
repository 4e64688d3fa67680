"""A board with an emulated RP2040. Time passes on it only when it is told to run."""

import math
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from host.errors import FirenoseError
from host.formats.telemetry import Sample, parse_line
from host.sim.bench import Bench
from host.sim.emulator import flash_file, tools
from host.sim.emulator.chip import EmulatedChip
from host.sim.emulator.parts import Parts
from host.sim.emulator.pins import gpio_numbers
from host.sim.image import claim_image
from host.sim.serial_port import SerialPort
from host.sim.trace import TraceEntry, edges

_STEP_S = 0.05
_SERVING_STEP_S = 0.005
_LONGEST_CATCH_UP_S = 0.05
_FORMATTING_S = {"micropython": 1, "circuitpython": 5}
_PROMPT = b">>> "


class EmulatedBoard:
    """Real firmware over the bench's parts, powered while it is entered. Runs are exactly repeatable.

    `firmware` is a UF2 file of MicroPython or CircuitPython; without it, MicroPython is built.
    `files` are put on the board first. `image` is a file that keeps the flash from one run to the next.
    Times are seconds since power-on. The recording goes on through resets, unless it is rewound.

    `events` are of the kinds line, pin, note and boot, as in `host.sim.trace`, and of two more: erase, with
    the address as its value, and crash, a hard fault with its cause.
    """

    def __init__(
        self,
        bench: Bench,
        *,
        firmware: Path | None = None,
        files: Mapping[str, str | bytes] | None = None,
        image: Path | None = None,
        profile: bool = False,
    ) -> None:
        self.events: list[TraceEntry] = []
        self.busy_cycles = 0  # in which the core was not asleep
        self.typed_at_s = -math.inf  # when a program last wrote to `port`
        self._bench, self._firmware, self._files, self._image = bench, firmware, files, image
        self._board = bench.board
        self._pins = gpio_numbers(bench.board)
        self._roles = {gpio: role for role, gpio in self._pins.items()}
        self._profile = profile
        self._high_pins: set[str] = set()
        self._partial_line = ""

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="firenose-")))
            self._parts = Parts(self._bench, folder, self._note)
            self._flash = self._image or folder / "flash"
            if self._image:
                claim_image(self._image, stack)
            self._install_runtime()
            if self._files:
                flash_file.write_files(self._flash, self._board, self._files)
            self._serial = SerialPort()
            stack.callback(self._serial.close)
            self.port = self._serial.path  # it is served only by `serve` and `run_command`
            symbols = tools.micropython_functions() if self._profile else None
            self.chip = EmulatedChip(self._flash, self._pins, self._parts, symbols)
            stack.callback(self.chip.close)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._cleanup:
            if self._image and not error_type:  # an error may have come in the middle of an exchange
                self.chip.order("saveFlash")

    @property
    def time_s(self) -> float:
        return self.chip.nanos / 1e9

    @property
    def recording_start_s(self) -> float:
        return self._parts.origin_us / 1e6

    @property
    def lines(self) -> list[str]:
        return [str(event.value) for event in self.events if event.kind == "line"]

    @property
    def samples(self) -> list[Sample]:
        """The telemetry so far."""
        return list(filter(None, map(parse_line, self.lines)))

    @property
    def sample_times_s(self) -> list[float]:
        """When each of `samples` was printed."""
        return [
            event.time_s for event in self.events if event.kind == "line" and parse_line(str(event.value))
        ]

    def edges(self, role: str = "alarm") -> list[tuple[float, int]]:
        return edges(self.events, role)

    def step(self, seconds: float, typed: bytes = b"") -> bytes:
        """Type on the serial port, run, and return what was printed."""
        until_nanos = self.chip.nanos + seconds * 1e9
        result = self.chip.order("run", until_nanos, list(typed), self._parts.is_button_down)
        self.busy_cycles = result["busyCycles"]
        for nanos, kind, *values in result["events"]:
            self._take(nanos / 1e9, kind, *values)
        return "".join(event[2] for event in result["events"] if event[1] == "output").encode("latin-1")

    def run(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        end_s = self.time_s + seconds
        while self.time_s < end_s and not until():
            self.step(_STEP_S)

    def enter(self, line: str, timeout_s: float = 20) -> str:
        """Type a line or a control character, and return what is printed before the next prompt."""
        printed = self.step(_SERVING_STEP_S, line.encode() + (b"\r" if line.isprintable() else b""))
        end_s = self.time_s + timeout_s
        echo = line.encode() + b"\r\n" if line.isprintable() else b""
        while not (echo in printed and printed.endswith(_PROMPT)):
            if self.time_s > end_s:
                raise TimeoutError(f"no prompt after {line!r}; the board printed {printed[-500:]!r}")
            printed += self.step(_STEP_S)
        reply = printed[printed.index(echo) + len(echo) :].removesuffix(_PROMPT)
        return reply.decode(errors="replace").replace("\r", "").strip()

    def serve(self, until: Callable[[], object], speed: Callable[[], float] = lambda: 1) -> None:
        """Run with `port` connected, at no more than `speed()` times real time."""
        due = time.monotonic()
        while not until():
            step_s = min(_SERVING_STEP_S * speed(), _STEP_S)
            typed = self._serial.read()
            if typed:
                self.typed_at_s = self.time_s
            self._serial.write(self.step(step_s, typed))
            self._serial.deliver()
            due = max(due, time.monotonic() - _LONGEST_CATCH_UP_S) + step_s / speed()
            time.sleep(max(0, due - time.monotonic()))

    def run_command(self, command: Sequence[object], **options: Any) -> subprocess.CompletedProcess[str]:
        """Run a program that uses `port`, with `subprocess.Popen`'s options. Its stderr joins its stdout."""
        words = [str(word) for word in command]
        with tempfile.TemporaryFile("w+") as output:
            with subprocess.Popen(words, stdout=output, stderr=output, **options) as child:
                try:
                    self.serve(until=lambda: child.poll() is not None)
                finally:
                    child.kill()
            output.seek(0)
            return subprocess.CompletedProcess(words, child.returncode, output.read())

    def rewind(self) -> None:
        """Start the recording and its faults over, with parts that have just been switched on."""
        now_us = int(self.chip.nanos / 1000)
        self._parts.power_up(now_us, origin_us=now_us)

    def power_cycle(self, files: Mapping[str, str | bytes] | None = None) -> None:
        """Pull the plug and put it back. `files` are written while the power is off."""
        self.chip.order("saveFlash")
        if files:
            flash_file.write_files(self._flash, self._board, files)
        self._parts.power_up(int(self.chip.nanos / 1000), self._parts.origin_us)
        self.chip.order("powerUp")

    def read_files(self) -> dict[str, bytes]:
        """What is on the board's file system, by path from its root."""
        self.chip.order("saveFlash")
        return flash_file.read_files(self._flash, self._board)

    def _install_runtime(self) -> None:
        """Leave the flash as on a new board after its first start, unless an earlier run has left it."""
        is_new = not self._flash.exists() or not self._flash.stat().st_size
        content = self._new_flash() if is_new else flash_file.read_saved(self._flash)
        runtime = flash_file.runtime_in(content)
        if not runtime:
            source = self._firmware if is_new else self._flash
            raise FirenoseError(f"{source} holds neither MicroPython nor CircuitPython")
        self.runtime = runtime
        self._board = self._board.model_copy(update={"runtime": runtime})
        if is_new:
            self._flash.write_bytes(content)
            self._let_runtime_format()

    def _new_flash(self) -> bytes:
        if self._firmware:
            return flash_file.read_uf2(self._firmware)
        if self._board.runtime == "circuitpython":
            raise FirenoseError(f"{self._board.name} runs CircuitPython: pass --firmware FILE.uf2")
        return flash_file.blank_flash(tools.micropython())

    def _let_runtime_format(self) -> None:
        chip = EmulatedChip(self._flash, self._pins, self._parts)
        try:
            chip.order("run", _FORMATTING_S[self.runtime] * 1e9, [], False)
            chip.order("saveFlash")
        finally:
            chip.close()
        self._parts.power_up(now_us=0, origin_us=0)

    def _note(self, kind: str, name: str, value: str) -> None:
        self.events.append(TraceEntry(self.time_s, kind, name, value))

    def _take(self, time_s: float, kind: str, subject: Any, level: int = 0) -> None:
        if kind == "output":
            *lines, self._partial_line = (self._partial_line + subject).split("\n")
            for line in lines:
                text = line.encode("latin-1").decode(errors="replace").rstrip()
                self.events.append(TraceEntry(time_s, "line", "", text))
        elif kind == "pin":
            self._set_pin(time_s, self._roles.get(subject, f"gpio{subject}"), level)
        elif kind == "boot":
            self._partial_line = ""
            for role in sorted(self._high_pins):
                self._set_pin(time_s, role, 0)
            self.events.append(TraceEntry(time_s, "boot", subject, ""))
        else:
            self.events.append(TraceEntry(time_s, kind, "", subject))

    def _set_pin(self, time_s: float, role: str, level: int) -> None:
        if bool(level) != (role in self._high_pins):
            self._high_pins ^= {role}
            self.events.append(TraceEntry(time_s, "pin", role, level))
