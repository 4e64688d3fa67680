"""Runs the `home` firmware for weeks of simulated time, with random faults, fires and winter doors."""

import platform
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from host.config.settings import Settings, Wiring
from host.data.recording import Recording
from host.data.scenarios import simulate
from host.deploy.boards import load_board
from host.deploy.bundle import build_bundle
from host.deploy.probe import Target
from host.errors import FirenoseError
from host.formats.telemetry import parse_line
from host.sim.bench import Bench
from host.sim.faults import KINDS, ORIGINAL_SENSORS, Fault
from host.sim.headless import stream
from host.sim.image import read_image
from host.sim.soak_features import Features
from host.sim.trace import TraceEntry

UNIX_PORT = Target(arch="x64" if platform.machine() == "x86_64" else None)
X86_PORT = Target(arch="x86")
HEAP_BYTES = 192 * 1024  # the Unix port's objects are up to twice a board's size
SHORTEST_DAYS, LONGEST_DAYS = 0.1, 60
EVERY_FEATURE: dict[str, Any] = {
    "links": {"mqtt": {"wifi_ssid": "bench", "host": "192.0.2.1", "remote_hush": True, "group": "house"}},
    "log_readings_s": 10,
    "update_key": {"key": "ab" * 32, "salt": "cd" * 16},
    "wiring": {"battery_divider": 2, "sounder": "pwm", "interconnect": True},
}

_SETTINGS = Settings(log_readings_s=60, wiring=Wiring(battery_divider=2))
_DAY_S = 86_400
_FIRE_EVERY_S = 7200
_FIRE_PEAKS = {
    "pm1_0": 2000,
    "pm2_5": 2500,
    "nc0_5": 12_000,
    "nc1_0": 15_000,
    "nc2_5": 15_500,
    "tvoc_ppb": 6000,
    "eco2_ppm": 1500,
    "temperature_c": 55,
}
_DOOR_AFTER_S = 5400  # the start of each fire, by when it is over
_DOOR_SHAPE = ((0, 20, 300, 320), (0, -12, -12, 0))  # seconds, and the change in temperature
_FAULT_EVERY_S = 900
_FAULT_LASTS_S = (20, 600)
_OUTAGE_EVERY_S = 2500
_SELF_TEST_AFTER_S = 6000  # the start of each fire
_LATE_S = 0.4
_BACK_S = 300
_RESTING_CONSOLE_S = 35  # after a stall, the ESP32's console drops lines for a while
_HEAP_EVERY_S = 120
_HEAP_SLACK_BYTES = 2048  # the event log fills, and the faults of the moment come and go

_ONLY_AT_BOOT = {"absent", "corrupt-settings", "corrupt-model"}
_FAULTS = [
    (name, target if target in ORIGINAL_SENSORS else None)
    for name, kind in KINDS.items()
    if name not in _ONLY_AT_BOOT
    for target in kind.targets
    if target in (*ORIGINAL_SENSORS, "i2c", "storage", "serial", "button", "battery")
]

_HEAP_REPORTER = f"""\
import gc, machine
def report(_):
    gc.collect()
    print("heap", gc.mem_free())
timer = machine.Timer(1, period={_HEAP_EVERY_S * 1000}, callback=report)
"""


class Shape(NamedTuple):
    """Seconds after ignition, and the share of the full smoke and gas that is in the air then."""

    times_s: tuple[int, ...]
    shares: tuple[float, ...]
    is_hot: bool
    alarm_within_s: int


QUICK = Shape((0, 60, 180, 480), (0, 1, 1, 0), True, 60)  # by then smoke and heat have each passed the floor
SLOW = Shape((0, 4500, 4800), (0, 0.32, 0), False, 4500)  # it stays under the floor
CLEARING = Shape((0, 60, 120, 900, 2000, 4000), (0, 1, 1, 0.3, 0.08, 0), True, 60)


class StagedFire(NamedTuple):
    """A fire that the soak plays, and that must raise the alarm."""

    start_s: int
    shape: Shape = QUICK

    @property
    def end_s(self) -> int:
        return self.start_s + self.shape.times_s[-1]


@dataclass
class SoakResult:
    """What was played, and what `judge` then saw the board do."""

    seconds: int
    fires: list[StagedFire]
    faults: list[Fault]
    boots: int = 0
    crash: str = ""
    samples: int = 0
    missed_samples: int = 0
    late_samples: int = 0
    flash_writes: int = 0
    rises_s: list[float] = field(default_factory=list)
    falls_s: list[float] = field(default_factory=list)
    free_bytes: list[int] = field(default_factory=list)
    features: Features | None = None

    @property
    def missed_fires(self) -> list[int]:
        """Also those that found the pin still high, as they show nothing."""
        return [
            start_s
            for start_s, shape in self.fires
            if not any(0 <= s - start_s <= shape.alarm_within_s for s in self.rises_s)
        ]

    @property
    def false_alarms(self) -> list[float]:
        return [s for s in self.rises_s if not any(fire.start_s <= s <= fire.end_s for fire in self.fires)]

    @property
    def overlong_alarms(self) -> list[int]:
        """Pins still high when the air has been back for 5 minutes, with no fault to hide that."""
        overlong = []
        for fire in self.fires:
            back_s: float = fire.end_s
            for fault in sorted(self.faults, key=lambda fault: fault.start_s):
                if fault.kind != "tick-wrap" and fault.start_s < back_s + _BACK_S:
                    back_s = max(back_s, fault.end_s)
            at_s = back_s + _BACK_S
            if at_s < self.seconds and sum(s <= at_s for s in self.rises_s) > sum(
                s <= at_s for s in self.falls_s
            ):
                overlong.append(fire.start_s)
        return overlong

    @property
    def heap_growth_bytes(self) -> int:
        """At rest, from the second tenth of the run to the last. A short run uses longer spans than that."""
        count = len(self.free_bytes)
        span = max(1, count // 10, min(count // 3, _FIRE_EVERY_S // _HEAP_EVERY_S))
        early, late = self.free_bytes[span : 2 * span], self.free_bytes[-span:]
        return max(early) - max(late) if early else 0

    def problems(self) -> list[str]:
        found = {
            "restarts": self.boots - 1,
            "last words": self.crash,
            "missed samples": self.missed_samples,
            "late samples": self.late_samples,
            "missed fires at": self.missed_fires,
            "false alarms at": self.false_alarms,
            "alarms that outlast the fires at": self.overlong_alarms,
            "heap growth in bytes": self.heap_growth_bytes * (self.heap_growth_bytes > _HEAP_SLACK_BYTES),
        }
        if self.features:
            found |= self.features.findings(self.rises_s)
        return [f"{what}: {value}" for what, value in found.items() if value]


def soak(
    days: float = 30,
    seed: int = 0,
    on_progress: Callable[[float], None] | None = None,
    esp32_heap: bool = False,
) -> SoakResult:
    """`on_progress` is told the simulated seconds so far. With `esp32_heap`, every feature is on."""
    if not SHORTEST_DAYS <= days <= LONGEST_DAYS or seed < 0:
        raise FirenoseError(f"a soak lasts {SHORTEST_DAYS} to {LONGEST_DAYS} days, and its seed is 0 or more")
    seconds, random = round(days * _DAY_S), np.random.default_rng(seed)
    starts = range(1200, seconds - 1800, _FIRE_EVERY_S)
    shapes = cycle((SLOW, CLEARING, QUICK))
    fires = [StagedFire(start + int(random.integers(900)), next(shapes)) for start in starts]
    fires = [fire for fire in fires if fire.start_s + fire.shape.alarm_within_s < seconds]
    faults = _random_faults(seconds, random)
    board = load_board("esp32")
    presses = [(30.7, 0.2)]  # a self-test, so that its code is loaded before the heap is measured
    # On its own UART, the particle sensor can still see a fire while the I2C bus is held.
    bench = Bench(
        board,
        _eventful_air(seconds, fires, seed, [fire.start_s + _DOOR_AFTER_S for fire in fires]),
        "sps30-uart",
        faults=faults,
        presses=presses,
        heap_bytes=HEAP_BYTES,
    )
    report = SoakResult(seconds, fires, faults)
    if esp32_heap:
        _soak_in_esp32_heap(bench, _random_outages(seconds, random), report, on_progress)
    else:
        files = build_bundle(board, _SETTINGS, target=UNIX_PORT).image()
        judge(stream(bench, files | {"boot.py": _HEAP_REPORTER.encode()}), report, on_progress)
    return report


def _soak_in_esp32_heap(
    bench: Bench, outages: list[Fault], report: SoakResult, on_progress: Callable[[float], None] | None
) -> None:
    faults = report.faults + outages
    presses = [*bench.presses, *((fire.start_s + _SELF_TEST_AFTER_S + 0.7, 0.2) for fire in report.fires)]
    bench = replace(bench, faults=faults, presses=presses, heap_bytes=None)
    files = build_bundle(bench.board, Settings(**EVERY_FEATURE), target=X86_PORT).image()
    report.features = Features(report.seconds, faults)
    with tempfile.TemporaryDirectory(prefix="firenose-") as folder:
        image = Path(folder, "flash")
        judge(stream(bench, files, image=image, runtime="esp32-heap"), report, on_progress)
        report.features.take_flash(read_image(image))


def planted_air(seconds: int, fires_s: list[int], seed: int = 0) -> Recording:
    """Simulated background with a quick fire at each of these seconds."""
    return _eventful_air(seconds, [StagedFire(start_s) for start_s in fires_s], seed, ())


def _eventful_air(seconds: int, fires: list[StagedFire], seed: int, doors_s: Iterable[int]) -> Recording:
    """A day of simulated background, played forwards and backwards so that it has no seam."""
    day = simulate("background", seed, min(seconds, _DAY_S), dropouts=False).recording.channels
    channels = {name: np.resize(np.r_[values, values[::-1]], seconds) for name, values in day.items()}

    def add(name: str, start_s: int, times_s: tuple[int, ...], amounts: Iterable[float]) -> None:
        during = channels[name][start_s : start_s + times_s[-1]]
        during += np.interp(np.arange(len(during)), times_s, list(amounts))

    for start_s, shape in fires:
        for name, peak in _FIRE_PEAKS.items():
            if shape.is_hot or name != "temperature_c":
                add(name, start_s, shape.times_s, (peak * share for share in shape.shares))
    for name in "pm1_0", "pm2_5":  # a sensor that read the very same smoke for a minute would be stuck
        channels[name] *= 1 + 0.002 * (np.arange(seconds) % 7)
    for start_s in doors_s:
        add("temperature_c", start_s, *_DOOR_SHAPE)
    return Recording("simulated/soak", np.arange(seconds, dtype=np.float64), channels)


def _random_faults(seconds: int, random: np.random.Generator) -> list[Fault]:
    """One at a time, so that a sensor is always left to see a fire."""
    faults = [Fault("tick-wrap", start_s=seconds // 3)]
    for earliest in range(60, seconds - _FAULT_EVERY_S, _FAULT_EVERY_S):
        kind, part = _FAULTS[random.integers(len(_FAULTS))]
        start = earliest + int(random.integers(200))
        faults.append(Fault(kind, part, start, start + int(random.integers(*_FAULT_LASTS_S))))
    return faults


def _random_outages(seconds: int, random: np.random.Generator) -> list[Fault]:
    outages = []
    for earliest in range(0, seconds - _OUTAGE_EVERY_S, _OUTAGE_EVERY_S):
        start = earliest + int(random.integers(_OUTAGE_EVERY_S))
        kind = str(random.choice(("no-wifi", "no-broker")))
        outages.append(Fault(kind, None, start, start + int(random.integers(*_FAULT_LASTS_S))))
    return outages


def judge(
    events: Iterable[TraceEntry], report: SoakResult, on_progress: Callable[[float], None] | None = None
) -> None:
    """Fill in `report` from the board's trace, as that comes."""
    clock = _SampleClock(report)
    for event in events:
        text = str(event.value)
        sample = parse_line(text) if event.kind == "line" else None
        if report.features:
            report.features.take(event, sample)
        if sample:
            clock.note(event.time_s, sample.time_s)
        elif event[1:3] == ("heap", "figures") or (event.kind == "line" and text.startswith("heap ")):
            report.free_bytes.append(int(text.removeprefix("heap ").split()[0]))
            if on_progress:
                on_progress(event.time_s)
        elif event[1:] == ("pin", "alarm", 1):
            report.rises_s.append(event.time_s)
        elif event[1:] == ("pin", "alarm", 0) and report.rises_s:
            report.falls_s.append(event.time_s)
        elif event.kind == "boot":
            report.boots += 1
            if report.boots > 1:  # it has failed, and may now do nothing but restart
                break
        elif event.kind == "line" and text.startswith("crash"):
            report.crash = text.strip()
        elif event.kind == "end":
            report.flash_writes = int(event.value)
    clock.count_missing(report.seconds - 2)


class _SampleClock:
    """Holds each line's own count of seconds against the board's clock."""

    def __init__(self, report: SoakResult) -> None:
        self._report = report
        self._next = 0
        self._first_at_s = 0.0
        unread = (fault for fault in report.faults if fault.kind == "serial-unread")
        self._unread = [(fault.start_s - 2, fault.end_s + _RESTING_CONSOLE_S) for fault in unread]

    def note(self, at_s: float, second: int) -> None:
        self._first_at_s = self._first_at_s or at_s - second
        self._report.samples += 1
        self._report.late_samples += abs(at_s - second - self._first_at_s) > _LATE_S
        self.count_missing(second)
        self._next = second + 1

    def count_missing(self, until: int) -> None:
        for second in range(self._next, until):
            self._report.missed_samples += not any(start <= second <= end for start, end in self._unread)
