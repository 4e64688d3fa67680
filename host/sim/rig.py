"""One bench set up in a scratch folder, and what it carries from each boot to the next."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from host.config.chips import CHIPS
from host.errors import FirenoseError
from host.sim import runtimes
from host.sim.bench import Bench
from host.sim.feed import write_feed
from host.sim.script import Cue, wrap_at_us, write_script
from host.sim.trace import TraceEntry, parse_event

_SIMULATOR_HEAP_BYTES = 320 * 1024
_UNCAPPED_HEAP_BYTES = 2 * 1024 * 1024
BOOT = "__import__('host.sim.board.boot', None, None, ['boot']).boot('config.json', globals())"


class Rig:
    """Makes the files from which each boot starts. Only a MicroPython board will do."""

    def __init__(
        self, bench: Bench, folder: Path, image: Path, cues: Iterable[Cue], cut_at_write: int | None
    ) -> None:
        if bench.board.runtime != "micropython":
            raise FirenoseError(f"the virtual board runs MicroPython, and {bench.board.name} does not")
        self.folder = folder
        self._driven: set[tuple[str, str]] = set()
        write_feed(bench, folder / "feed")
        write_script(bench, cues, folder / "timeline")
        self._config = describe(bench)
        self._config.update(image=str(image), cut_at_write=cut_at_write)
        self.lose_power()

    def stop_at(self, time_s: float) -> None:
        self._config["over_at_us"] = round(time_s * 1e6)

    def lose_power(self) -> None:
        self._config |= {"cause": "power", "saved": {}}

    def prepare_boot(self, terminal: dict[str, float] | None = None, runs_main: bool = True) -> None:
        scripts = ["boot.py", "main.py"] if runs_main else ["boot.py"]
        config = self._config | {"terminal": terminal, "scripts": scripts}
        (self.folder / "config.json").write_text(json.dumps(config))

    def command(self, *options: str) -> list[str]:
        """Boots the Unix port, from within the folder."""
        heap_bytes = (self._config["heap_bytes"] or _UNCAPPED_HEAP_BYTES) + _SIMULATOR_HEAP_BYTES
        return [str(runtimes.micropython()), "-X", f"heapsize={heap_bytes}", *options, "-c", BOOT]

    def esp32_heap_command(self) -> list[str]:
        """Boots the 32-bit build. The size is the simulator's own, ample so that it causes no collection."""
        return [str(runtimes.esp32_heap_micropython()), "-X", "heapsize=32M", "-c", BOOT]

    def take(self, line: str) -> Iterator[TraceEntry]:
        """The events that one line from the board stands for."""
        event = parse_event(line)
        if event.kind == "end":
            saved = json.loads(str(event.value))
            self._config |= {"cause": event.name, "saved": saved}
            yield from self.release_pins(event.time_s, event.name)
            event = event._replace(value=saved.get("flash", {}).get("writes", 0))
        elif event.kind in ("pin", "pwm"):
            (self._driven.add if event.value else self._driven.discard)((event.kind, event.name))
        yield event

    def release_pins(self, time_s: float, cause: str) -> Iterator[TraceEntry]:
        """A reset lets go of every pin; a soft one only stops PWM."""
        for kind, role in sorted(self._driven):
            if cause != "over" and (cause != "soft" or kind == "pwm"):
                self._driven.remove((kind, role))
                yield TraceEntry(time_s, kind, role, 0)


def describe(bench: Bench) -> dict[str, Any]:
    """The bench, as the modules in `host.sim.board` take it."""
    board = bench.board
    return {
        "family": "rp2" if board.chip.startswith("rp") else "esp32",
        "chip": board.chip,
        "machine": f"Virtual {board.title} with {board.chip.upper()}",
        "pins": board.pins.by_role(),
        "gpios": sorted(CHIPS[board.chip].gpios),
        "parts": bench.parts,
        "modem": bench.modem,
        "wire": bench.wire and str(bench.wire.absolute()),
        "wifi": board.wifi,
        "other_addresses": bench.other_addresses,
        "heap_bytes": bench.heap_bytes,
        "wrap_at_us": wrap_at_us(bench),
        "feed": "feed",
        "timeline": "timeline",
    }
