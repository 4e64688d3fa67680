"""A recording as a node's detector would get it: guesses about its logger, then the board's own screen.

A board's parts know when they are warming up or frozen. A log does not say, and its rounding hides it.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from device.channels import (
    ECO2,
    FRESH,
    GAS_LEVEL,
    PM2_5,
    TEMPERATURE,
    TVOC,
    VOC_TICKS,
)
from device.detect.screen import GasCheck, SmokeCheck
from device.reading import ABSENT, new_reading
from device.sensors.sensor import STILL_S
from host.catalog.channels import CHANNEL_NAMES
from host.catalog.profiles import Profile
from host.catalog.roles import OPTIONAL_CHANNELS, ROLES
from host.data.recording import Recording
from host.data.sampling import FAST_PERIOD_S, Readings, channel_period_s, timed_blocks
from host.graph.frontend import runs
from host.graph.gas_signal import with_gas_level

BLOCK_S = 16_384
KEPT_GAP_S = 1800  # by then a warning has ended and the models have forgotten, so the rest changes nothing
ABSENT_AFTER_S = 30

_GAS_WARM_UP_S = 20  # the SGP30's 15 s, and room for a late logger
_THERMOMETER_WARM_UP_S = 3600
_LIVELY_CHANGES = 20  # a log is lively if it has just made so many changes
_LIVELY_ROWS = 25  # in so many rows
_SLOW_STILL_S = 86_400
_SATURATED_STILL_S = 1800
_SATURATED_PPB = 60_000
_CLEAN_SMOKE = 20_00
_DENSE_SMOKE = 1000_00

# The parts that a log's channels are blamed on. The first slot is the one that matters.
_PARTS = {role.simplest.fault_name: role.slots for role in ROLES.values()}
_BLAMED = {slots[0]: name for name, slots in _PARTS.items()}


class LoggedFault(NamedTuple):
    """The second at which a fault starts, and the part that is blamed."""

    second: int
    sensor: str
    kind: str


class Block(NamedTuple):
    """Consecutive seconds as the screen left them."""

    readings: Readings
    periods_s: dict[int, float]  # between the values in the first slot of each part that is there
    wild_parts: dict[int, str]  # by row: the part that is in a wild spell
    faults: list[LoggedFault]  # those that start in it

    @property
    def is_gap(self) -> bool:
        """The rest of a long gap, which is one absent row that takes no memory."""
        return self.readings.strides[0] == 0


def screened_blocks(recording: Recording, profile: Profile | None = None) -> Iterator[Block]:
    """Every second of the recording. With a profile, only the channels that its node would have."""
    if profile:
        kept = {name: values for name, values in recording.channels.items() if is_replayed(name, profile)}
        recording = replace(recording, channels=kept)
    names = {slot: CHANNEL_NAMES[slot] for slot in _BLAMED}
    periods_s = {
        slot: channel_period_s(recording, name) for slot, name in names.items() if name in recording.channels
    }
    screen, reached_s = _LogScreen(periods_s), 0
    for start_s, readings in timed_blocks(with_gas_level(recording), BLOCK_S, KEPT_GAP_S):
        if start_s > reached_s:
            absent = np.array(new_reading(), np.int32)
            yield Block(np.broadcast_to(absent, (start_s - reached_s, len(absent))), periods_s, {}, [])
        yield screen.screen(readings, start_s)
        reached_s = start_s + len(readings)


def screened(recording: Recording, profile: Profile | None = None) -> Readings:
    """All of `screened_blocks` as one array, in which gaps take memory too."""
    return np.concatenate([block.readings for block in screened_blocks(recording, profile)])


def is_replayed(channel: str, profile: Profile) -> bool:
    """Whether a node of this profile can have the channel."""
    return channel in profile.channels or channel in OPTIONAL_CHANNELS


def row_reader(block: Readings) -> Callable[[int], Any]:
    """Gives a row as a writable view with plain integers, as the board's array has."""
    flat, width = block.data.cast("B").cast("i"), block.shape[1]
    return lambda row: flat[row * width : (row + 1) * width]


class _LogScreen:
    def __init__(self, periods_s: dict[int, float]) -> None:
        self._periods_s = periods_s
        self._parts = [
            _LoggedPart(name, slots, periods_s[slots[0]])
            for name, slots in _PARTS.items()
            if slots[0] in periods_s
        ]
        self._warm_ups = (
            _WarmUp(GasCheck.SLOTS, _GAS_WARM_UP_S),
            _WarmUp((TEMPERATURE,), _THERMOMETER_WARM_UP_S),
        )
        self._checks: dict[str, GasCheck | SmokeCheck] = {_BLAMED[TVOC]: GasCheck()}
        if periods_s.get(PM2_5, 1) <= FAST_PERIOD_S:  # smoke can vanish between the rows of a slower log
            self._checks[_BLAMED[PM2_5]] = SmokeCheck()

    def screen(self, readings: Readings, start_s: int) -> Block:
        block = Block(readings, self._periods_s, {}, [])
        is_logging = readings[:, FRESH] > 0
        is_logging |= (readings[:, list(_BLAMED)] != ABSENT).any(axis=1)
        for part in self._parts:
            block.faults.extend(part.screen(readings, start_s, is_logging))
        for warm_up in self._warm_ups:
            warm_up.screen(readings, start_s)
        for name, check in self._checks.items():
            _run_check(name, check, block, start_s)
        return block


def _run_check(name: str, check: GasCheck | SmokeCheck, block: Block, start_s: int) -> None:
    """Step the board's check through each second that could matter to it, and the one before."""
    values = block.readings[:, check.SLOTS[0]]
    present = np.flatnonzero(values != ABSENT)
    if not len(present):
        return
    matters = np.append(values[present[1:]] > check.CALM, True) | (values[present] > check.CALM)
    reading_at, at = row_reader(block.readings), 0
    seconds, next_matter = present.data, _next_true(matters).data
    while at < len(seconds):
        if not check.is_busy():
            at = next_matter[at]
        row, fault = seconds[at], check.fault
        check.step(reading_at(row))
        if check.fault == "jump":
            block.wild_parts[row] = name
        if check.fault and check.fault != fault:
            block.faults.append(LoggedFault(start_s + row, name, check.fault))
        at += 1


def _next_true(flags: NDArray[np.bool_]) -> NDArray[np.int64]:
    return np.minimum.accumulate(np.where(flags, np.arange(len(flags)), len(flags))[::-1])[::-1]


def _blank(readings: Readings, span: slice, slots: tuple[int, ...]) -> None:
    readings[span, slots] = ABSENT
    readings[span, FRESH] &= ~sum(1 << slot for slot in slots)


class _WarmUp:
    """Exact zeros, for a while from the log's start or the part's return, are not yet measurements."""

    def __init__(self, slots: tuple[int, ...], longest_s: int) -> None:
        self._slots, self._longest_s = slots, longest_s
        self._until_s, self._last_seen_s = longest_s, 0

    def screen(self, readings: Readings, start_s: int) -> None:
        values = readings[:, self._slots[0]]
        for start, stop in runs(values != ABSENT):
            if 0 < self._last_seen_s < start_s + start:
                self._until_s = start_s + start + self._longest_s
            self._last_seen_s = start_s + stop
            span = slice(start, max(start, min(stop, self._until_s - start_s)))
            is_measured = values[span] != 0
            if ECO2 in self._slots:
                is_measured |= readings[span, ECO2] > 400
            if is_measured.any():
                span, self._until_s = slice(start, start + int(is_measured.argmax())), 0
            _blank(readings, span, self._slots)


class _LoggedPart:
    """Finds when one part's channels stop, or stand still for longer than this log's rounding explains."""

    def __init__(self, name: str, slots: tuple[int, ...], period: float) -> None:
        self._name, self._slots, self._period = name, slots, period
        self._last = np.full((1, len(slots)), ABSENT, np.int32)
        self._changes_s = np.full(_LIVELY_CHANGES + 1, -_SLOW_STILL_S, np.int64)
        self._silent_s: int | None = None  # until it has reported

    def screen(
        self, readings: Readings, start_s: int, is_logging: NDArray[np.bool_]
    ) -> Iterator[LoggedFault]:
        values = readings[:, self._slots]
        reports = values[:, 0] != ABSENT
        if self._silent_s is not None or reports.any():
            yield from self._absences(reports, is_logging, start_s)
            yield from self._freezes(readings, values, start_s)

    def _absences(
        self, reports: NDArray[np.bool_], is_logging: NDArray[np.bool_], at_s: int
    ) -> Iterator[LoggedFault]:
        """When nothing reports, the logger was off and no sensor is to blame."""
        silent = ~reports & is_logging
        if self._silent_s is None:
            silent[: reports.argmax()] = False
        earlier_s, self._silent_s = self._silent_s or 0, 0
        for start, stop in runs(silent):
            start -= 0 if start else earlier_s
            if 0 <= start + ABSENT_AFTER_S < stop:
                yield LoggedFault(at_s + start + ABSENT_AFTER_S, self._name, "absent")
            self._silent_s = stop - start if stop == len(silent) else 0

    def _freezes(self, readings: Readings, values: Readings, start_s: int) -> Iterator[LoggedFault]:
        changed = np.flatnonzero((values != np.concatenate([self._last, values[:-1]])).any(axis=1))
        changes_s = np.concatenate([self._changes_s, start_s + changed])
        self._last, self._changes_s = values[-1:], changes_s[-_LIVELY_CHANGES - 1 :]
        since_s = changes_s[_LIVELY_CHANGES:]
        until_s = np.append(since_s[1:], start_s + len(values))
        is_lively = since_s - changes_s[:-_LIVELY_CHANGES] <= _LIVELY_ROWS * self._period
        is_lively &= self._period <= FAST_PERIOD_S
        lasts_s = until_s - since_s
        for run in np.flatnonzero(
            (lasts_s > np.where(is_lively, STILL_S, _SLOW_STILL_S)) & (until_s > start_s)
        ):
            stop = int(until_s[run]) - start_s
            held = values[stop - 1].tolist()
            stuck_s = since_s[run] + self._longest_still_s(held, is_lively[run])
            if stuck_s >= until_s[run]:
                continue
            if stuck_s >= start_s:
                yield LoggedFault(int(stuck_s), self._name, "stuck")
            if self._slots[0] != PM2_5 or held[0] < _DENSE_SMOKE:  # which can pin a sensor at its ceiling
                follows = (GAS_LEVEL,) if VOC_TICKS in self._slots else ()
                _blank(readings, slice(max(0, int(stuck_s) - start_s), stop), self._slots + follows)

    def _longest_still_s(self, held: list[int], is_lively: bool) -> float:
        slot, value, others = self._slots[0], held[0], [other for other in held[1:] if other != ABSENT]
        if value == ABSENT:
            return np.inf
        if slot == PM2_5 and value <= _CLEAN_SMOKE and not value % 100:
            return np.inf  # filtered air, or a monitor's lower limit
        if slot == TVOC and len(others) < 2:  # with no raw signals, which never repeat
            if value >= _SATURATED_PPB:
                return _SATURATED_STILL_S
            if not value:
                return np.inf
        return STILL_S if is_lively else _SLOW_STILL_S
