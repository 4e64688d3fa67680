"""The whole firmware on the emulated RP2040: its heap, its garbage and its seconds, and who spends them.

The emulator does the counting, so the firmware is just what `flash` installs.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from host.config.settings import Settings
from host.deploy.boards import load_board
from host.deploy.bundle import build_bundle
from host.deploy.firmware import SOURCE_MAP_FILE
from host.deploy.layout import BANKS
from host.errors import FirenoseError
from host.freeze.compiler import compile_mpy
from host.sim.bench import Bench
from host.sim.emulator.board import EmulatedBoard
from host.sim.emulator.chip import CYCLES_PER_S
from host.sim.emulator.profile import Cost, Holding, count_heap, take_costs
from host.sim.image import ROOT
from host.sim.soak import EVERY_FEATURE, planted_air

# Each is the `home` profile with these settings. TLS is left out, as the emulator's MicroPython has none,
# and so is LoRaWAN, the other way of reporting.
SETUPS: dict[str, dict[str, Any]] = {
    "home": {},
    "mqtt": EVERY_FEATURE,
}

_STARTED_S = 30  # sensors have warmed up, and links have connected
_FIRE_AT_S, _FIRE_S = 130, 30  # late enough for every model's window to be full
_IDLE_AFTER_SAMPLE_S = 0.75  # seconds are cut here, so that none gets the work of two
STAND_INS = {
    "lib/network": Path(__file__).with_name("stand_ins") / "network.py",
    "lib/socket": ROOT / "host/sim/board/broker.py",
}
_CYCLES_PER_MS = CYCLES_PER_S / 1000

Second = list[Cost]


@dataclass(frozen=True)
class Measurement:
    """One run: clean air, and then a simulated fire that raises the alarm."""

    setup: str
    calm: list[Second]
    fire: list[Second]
    heap: list[Holding]  # at the end of the clean air
    heap_in_alarm: list[Holding]

    @property
    def worst(self) -> Second:
        return max(self.calm + self.fire, key=_ms)

    def summary(self) -> dict[str, Any]:
        return {
            "setup": self.setup,
            "heap_bytes": sum(held.heap_bytes for held in self.heap),
            "alarm_heap_bytes": sum(held.heap_bytes for held in self.heap_in_alarm),
            "native_bytes": sum(held.native_bytes for held in self.heap),
            "garbage_bytes": sum(cost.allocated_bytes for second in self.calm for cost in second)
            // len(self.calm),
            "typical_ms": median(map(_ms, self.calm)),
            "worst_calm_ms": max(map(_ms, self.calm)),
            "worst_ms": _ms(self.worst),
        }

    def by_module(self) -> list[dict[str, Any]]:
        return self._split("module", lambda row: row.module)

    def by_function(self) -> list[dict[str, Any]]:
        return self._split("function", lambda row: f"{row.module} {row.function}".strip())

    def _split(self, column: str, name_of: Callable[[Cost | Holding], str]) -> list[dict[str, Any]]:
        """Garbage and mean time are for one second of clean air."""

        def totals(rows: Iterable[Cost | Holding], field: str) -> Counter[str]:
            counter: Counter[str] = Counter()
            for row in rows:
                counter[name_of(row)] += getattr(row, field)
            return counter

        calm = [cost for second in self.calm for cost in second]
        heap, garbage = totals(self.heap, "heap_bytes"), totals(calm, "allocated_bytes")
        cycles, worst = totals(calm, "cycles"), totals(self.worst, "cycles")
        return [
            {
                "setup": self.setup,
                column: name,
                "heap_bytes": heap[name],
                "garbage_bytes": garbage[name] // len(self.calm),
                "mean_ms": round(cycles[name] / len(self.calm) / _CYCLES_PER_MS, 2),
                "worst_second_ms": round(worst[name] / _CYCLES_PER_MS, 2),
            }
            for name in sorted({*heap, *cycles, *worst})
        ]


def board_files(setup: str) -> dict[str, bytes]:
    """A Pico W's files for one of `SETUPS`, with stand-ins for its network."""
    files = build_bundle(load_board("pico_w"), Settings(**SETUPS[setup])).image()
    for name, path in STAND_INS.items():
        files[f"{name}.mpy"] = compile_mpy(path.read_text(encoding="utf-8"), f"{name}.py")
    return files


def measure(setup: str) -> Measurement:
    """Run one of `SETUPS`."""
    settings, wiring, files = Settings(**SETUPS[setup]), load_board("pico_w"), board_files(setup)
    source_map = files[f"{BANKS[0][1:]}/{SOURCE_MAP_FILE}"].decode()
    with EmulatedBoard(Bench(wiring, planted_air(1000, [_FIRE_AT_S])), files=files, profile=True) as board:
        board.run(_STARTED_S)
        calm = _seconds(board, source_map, until_s=_FIRE_AT_S - 3)
        heap = count_heap(board, source_map)
        fire = _seconds(board, source_map, until_s=_FIRE_AT_S + _FIRE_S)
        heap_in_alarm = count_heap(board, source_map)
        _check_clean_run(board, reports=bool(settings.links.mqtt))
    return Measurement(setup, calm, fire, _own(heap), _own(heap_in_alarm))


def _seconds(board: EmulatedBoard, source_map: str, until_s: float) -> list[Second]:
    if not board.samples:
        raise _not_clean(board, "sent no telemetry")
    phase_s = median(time_s % 1 for time_s in board.sample_times_s[-9:]) + _IDLE_AFTER_SAMPLE_S
    board.step((phase_s - board.time_s) % 1)
    take_costs(board)
    seconds = []
    while board.time_s < until_s:
        board.step(1)
        seconds.append(_own(take_costs(board, source_map)))
    return seconds


def _own(rows: list[Any]) -> list[Any]:
    return [row for row in rows if row.module not in STAND_INS]


def _ms(second: Second) -> float:
    return round(sum(cost.cycles for cost in second) / _CYCLES_PER_MS, 2)


def _check_clean_run(board: EmulatedBoard, reports: bool) -> None:
    """Firmware that has lost a sensor, a model or its link would look cheap."""
    if sum(event.kind in ("boot", "crash") for event in board.events) > 1:
        raise _not_clean(board, "restarted")
    if faults := {fault for sample in board.samples[_STARTED_S:] for fault in sample.faults}:
        raise _not_clean(board, f"had the faults {sorted(faults)}")
    if board.samples[-1].state != "alarm":
        raise _not_clean(board, "did not alarm")
    if reports and not any(line.startswith("published") and line.endswith("/state") for line in board.lines):
        raise _not_clean(board, "published no report")


def _not_clean(board: EmulatedBoard, what: str) -> FirenoseError:
    return FirenoseError(f"the firmware {what} while it was measured; its last lines: {board.lines[-3:]}")
