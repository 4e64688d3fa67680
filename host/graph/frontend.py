"""Features reduced to integer constants, and computed for many readings at once.

host/freeze/feature_source.py prints the same arithmetic for one reading at a time.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from device.channels import FRESH
from device.reading import ABSENT
from host.catalog.channels import CHANNELS
from host.data.sampling import Readings
from host.graph.features import FORGET_S, Baseline, Feature, Level

Integers = NDArray[np.int64]

FEATURE_BITS = 14  # fraction bits of a feature
LOG_BITS = 12  # fraction bits of log2()
MEDIAN_LENGTH = 5
# log2(1 + m) is close to m + m * (1 - m) * (a - m * (b - ...)). These are a and b, for within 0.002.
LOG_TERMS = (1732, 640)


def log2(x: ArrayLike, terms: Sequence[int] = LOG_TERMS) -> Integers:
    """The base-2 logarithm of positive integers, with 12 fraction bits."""
    x = np.asarray(x, np.int64)
    exponent = np.frexp(x)[1].astype(np.int64) - 1
    m = ((x << LOG_BITS) >> exponent) - 4096
    factor: Integers | int = terms[-1]
    for term in reversed(terms[:-1]):
        factor = term - ((m * factor) >> 12)
    return (exponent << LOG_BITS) + m + ((((m * (4096 - m)) >> 12) * factor) >> 12)


class LevelRow(NamedTuple):
    """`clip(raw + offset, bottom, top)`, then the median and log2. Always positive: 0 means absent."""

    slot: int
    offset: int
    bottom: int
    top: int
    median: bool
    log: bool

    def of(self, raw: ArrayLike) -> Integers:
        clipped = np.clip(np.asarray(raw, np.int64) + self.offset, self.bottom, self.top)
        return log2(clipped) if self.log else clipped


class BaselineRow(NamedTuple):
    """A baseline's integer constants. `level` is the index of the level that it follows."""

    level: int
    fraction: int  # extra bits that keep slow averages moving
    up: int  # shifts
    down: int
    freezes: bool
    start_below: int


class FeatureRow(NamedTuple):
    """`(clip(level - baseline - centre, low, high) * gain) >> shift`."""

    level: int
    baseline: int | None
    centre: int
    low: int
    high: int
    gain: int
    shift: int
    absent: int

    @property
    def bounds(self) -> tuple[int, int]:
        low, high = (self.low * self.gain) >> self.shift, (self.high * self.gain) >> self.shift
        return min(low, self.absent), max(high, self.absent)


@dataclass
class FrontendState:
    """What carries over from one block of readings to the next."""

    histories: dict[int, Integers] = field(default_factory=dict)  # a median's last inputs
    baselines: dict[int, tuple[int, int]] = field(default_factory=dict)  # its value, and seconds absent


class Frontend:
    """A model's features as rows of integers. Features with the same level or baseline share its row."""

    def __init__(self, features: Sequence[Feature]) -> None:
        levels = list(dict.fromkeys(feature.level for feature in features))
        tracked = list(dict.fromkeys((f.level, f.baseline) for f in features if f.baseline))
        self.levels = [_level_row(level) for level in levels]
        self.baselines = [_baseline_row(levels.index(level), level, spec) for level, spec in tracked]
        self.features = [
            _feature_row(
                f, levels.index(f.level), tracked.index((f.level, f.baseline)) if f.baseline else None
            )
            for f in features
        ]

    def run(
        self, readings: Readings, hold: ArrayLike = False, state: FrontendState | None = None
    ) -> tuple[Integers, NDArray[np.bool_]]:
        """Return the features (seconds, features), and for each second whether any channel was present.

        `hold` (one flag, or one a second) freezes baselines. `state` carries on from an earlier call.
        """
        state = state or FrontendState()
        held = np.broadcast_to(np.asarray(hold, bool), len(readings))
        levels = [_track_level(row, readings, state, n) for n, row in enumerate(self.levels)]
        baselines = [
            _track_baseline(row, levels[row.level], held, state, n) for n, row in enumerate(self.baselines)
        ]
        features = np.empty((len(readings), len(self.features)), np.int64, order="F")  # filled by column
        for n, row in enumerate(self.features):
            level = levels[row.level]
            change = level - row.centre - (0 if row.baseline is None else baselines[row.baseline])
            value = (np.clip(change, row.low, row.high) * row.gain) >> row.shift
            features[:, n] = np.where(level > 0, value, row.absent)
        return features, np.any(levels, axis=0)


def feature_values(
    features: Sequence[Feature], readings: Readings, hold: ArrayLike = False
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Features as real numbers, for training, and for each second whether any channel was present."""
    values, present = Frontend(features).run(readings, hold)
    return (values / (1 << FEATURE_BITS)).astype(np.float32), present


def _level_row(level: Level) -> LevelRow:
    slot, scale, low, high = CHANNELS[level.channel]
    log = level.log_offset is not None
    offset = round((level.log_offset or 0) * scale) if log else 1 - round(low * scale)
    bottom = max(round(low * scale) + offset, 2 if log else 1)
    return LevelRow(slot, offset, bottom, round(high * scale) + offset, level.median, log)


def _baseline_row(index: int, level: Level, spec: Baseline) -> BaselineRow:
    row, channel = _level_row(level), CHANNELS[level.channel]
    ceiling = int(row.of(row.top - row.offset))
    start = ceiling if spec.start_below is None else int(row.of(round(spec.start_below * channel.scale)))
    fraction = min(12, 29 - ceiling.bit_length())
    up, down = spec.up_s.bit_length() - 1, spec.down_s.bit_length() - 1
    return BaselineRow(index, fraction, up, down, spec.freezes, start)


def _feature_row(feature: Feature, level: int, baseline: int | None) -> FeatureRow:
    row, scale = _level_row(feature.level), CHANNELS[feature.level.channel].scale
    steps = (1 << LOG_BITS) / math.log(2) if row.log else scale  # of the integer level, in one unit
    origin = 0 if feature.baseline else math.log(scale) * steps if row.log else row.offset
    gain = feature.gain / steps
    low, high = (max(-(1 << 27), min(round(x / gain), 1 << 27)) for x in (feature.low, feature.high))
    # Keep ten bits of the gain, or as many as the product has room for.
    room = 29 - max(-low, high, 1).bit_length()
    shift = max(0, min(10, room) - math.frexp(gain)[1] - FEATURE_BITS)
    return FeatureRow(
        level,
        baseline,
        centre=round(origin + feature.centre * steps),
        low=low,
        high=high,
        gain=round(gain * 2 ** (FEATURE_BITS + shift)),
        shift=shift,
        absent=round(feature.absent * (1 << FEATURE_BITS)),
    )


def _track_level(row: LevelRow, readings: Readings, state: FrontendState, key: int) -> Integers:
    raw = readings[:, row.slot]
    present = raw != ABSENT
    level = np.where(present, row.of(raw), 0)
    if not row.median:
        return level
    # An absent second enters the history as 0, which marks the next four windows as incomplete.
    enters = ~present | ((readings[:, FRESH] >> row.slot) & 1).astype(bool)
    history = np.concatenate([state.histories.get(key, np.zeros(MEDIAN_LENGTH, np.int64)), level[enters]])
    state.histories[key] = history[-MEDIAN_LENGTH:]
    ordered = _sorted_columns(sliding_window_view(history, MEDIAN_LENGTH))
    return np.where(ordered[0] > 0, ordered[MEDIAN_LENGTH // 2], 0)[np.cumsum(enters)]


def _sorted_columns(windows: Integers) -> list[Integers]:
    """The least of each row, the next least, and so on. NumPy's own sort is slow on such short rows."""
    columns = list(windows.T)
    for end in range(len(columns), 1, -1):
        for n in range(1, end):
            pair = columns[n - 1 : n + 1]
            columns[n - 1 : n + 1] = np.minimum(*pair), np.maximum(*pair)
    return columns


def _track_baseline(
    row: BaselineRow, level: Integers, held: NDArray[np.bool_], state: FrontendState, key: int
) -> Integers:
    value, gone_s = state.baselines.get(key, (0, 0))
    baseline, seen = np.zeros_like(level), 0
    for start, stop in runs(level > 0):
        gone_s += int(np.count_nonzero(~held[seen:start]))
        if not value or gone_s >= FORGET_S:
            value = min(int(level[start]), row.start_below) << row.fraction
        moving = ~held[start:stop] if row.freezes else slice(None)
        values = _average(value, level[start:stop][moving] << row.fraction, row.up, row.down)
        baseline[start:stop] = values[np.cumsum(~held[start:stop])] if row.freezes else values[1:]
        value, gone_s, seen = int(values[-1]), 0, stop
    state.baselines[key] = value, gone_s + int(np.count_nonzero(~held[seen:]))
    return baseline >> row.fraction


def _average(value: int, targets: Integers, up: int, down: int) -> Integers:
    """`value`, and what it is after each target. The rounding of each step rules out a NumPy filter."""
    values = [value]
    values += [value := value + ((t - value) >> (up if t > value else down)) for t in targets.data]
    return np.fromiter(values, np.int64, len(values))


def runs(flags: NDArray[np.bool_]) -> list[list[int]]:
    """[start, stop] of each stretch of true flags."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist()
