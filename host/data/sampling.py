"""A recording as the board would see it: one integer reading a second."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from device.channels import FRESH, SLOTS
from device.reading import ABSENT
from host.catalog.channels import CHANNELS
from host.data.recording import Recording
from host.data.spool import Floats, blocks, release

Readings = NDArray[np.int32]  # (seconds, SLOTS)

# Values from a source this fast count once each, so two wild ones cannot fill an accumulator.
# A slower source's held value counts every second, or three steps would take minutes.
FAST_PERIOD_S = 3.25
MIN_HOLD_S = 10
HOLD_PERIODS = 3
LONGEST_PERIOD_S = 3600  # rows that are further apart have a gap between them
BLOCK_S = 32_768


def period_s(times: Floats) -> float:
    """The usual time between rows."""
    return _usual_step(blocks(times, overlap=1))


def channel_period_s(recording: Recording, name: str) -> float:
    """The usual time between one channel's values."""
    pairs = zip(blocks(recording.time_s), blocks(recording.channels[name]), strict=True)
    return _usual_step(times[np.isfinite(values)] for times, values in pairs)


def _usual_step(pieces: Iterable[Floats]) -> float:
    steps = [np.median(np.diff(times), overwrite_input=True) for times in pieces if len(times) > 1]
    return min(float(np.median(steps)), LONGEST_PERIOD_S) if steps else 1.0


class _Source:
    """One channel's values, each at the second nearest to its time stamp."""

    def __init__(self, recording: Recording, name: str) -> None:
        self.channel, self.times, self.values = CHANNELS[name], recording.time_s, recording.channels[name]
        period = channel_period_s(recording, name)
        self.is_fast = period <= FAST_PERIOD_S
        self.hold_s = max(MIN_HOLD_S, HOLD_PERIODS * period)

    def fill(self, by_slot: NDArray[np.int32], start_s: int) -> None:
        """Write this channel's part of (SLOTS, seconds)."""
        slot, length = self.channel.slot, by_slot.shape[1]
        rows = slice(*np.searchsorted(self.times, [start_s - self.hold_s - 1, start_s + length - 0.5]))
        known = np.isfinite(self.values[rows])
        seconds = np.floor(self.times[rows][known] + (0.5 - start_s)).astype(np.int32).clip(max=length - 1)
        if not len(seconds):
            return
        scaled = np.rint(self.values[rows][known] * self.channel.scale).clip(ABSENT + 1, -ABSENT - 1)
        first = max(seconds[0], 0)
        lasts_s = np.diff(seconds.clip(min=0), append=length)
        age_s = np.arange(first, length, dtype=np.int32) - np.repeat(seconds, lasts_s)
        present = age_s <= self.hold_s
        by_slot[slot, first:] = np.where(present, np.repeat(scaled.astype(np.int32), lasts_s), ABSENT)
        by_slot[FRESH, first:] |= (age_s == 0 if self.is_fast else present).astype(np.int32) << slot


def sample_count(recording: Recording) -> int:
    """The seconds that a board would sample, with the first and the last."""
    return int(recording.duration_s + 0.5) + 1


def timed_blocks(
    recording: Recording, block_s: int = BLOCK_S, kept_gap_s: float = 600
) -> Iterator[tuple[int, Readings]]:
    """Yield blocks of readings, each with its first second. Memory does not grow with the recording.

    Of a gap in the rows, only the first `kept_gap_s` with every channel absent are given. The next block
    then starts at the row after the gap, so that a gap costs nothing.
    """
    sources = [_Source(recording, name) for name in recording.channels]
    reach_s = max((source.hold_s for source in sources), default=0) + kept_gap_s + 1
    starts, stops = [0], []
    for times in blocks(recording.time_s, overlap=1):
        for row in np.flatnonzero(np.diff(times) > reach_s):
            stops.append(int(times[row] + 0.5 + reach_s))
            starts.append(int(times[row + 1] + 0.5))
    for first_s, stop_s in zip(starts, [*stops, sample_count(recording)], strict=True):
        for start_s in range(first_s, stop_s, block_s):
            by_slot = np.full((SLOTS, min(block_s, stop_s - start_s)), ABSENT, np.int32)
            by_slot[FRESH] = 0
            for source in sources:
                source.fill(by_slot, start_s)
            release()
            yield start_s, np.ascontiguousarray(by_slot.T)


def reading_blocks(recording: Recording, block_s: int = BLOCK_S) -> Iterator[Readings]:
    """Yield the readings of every second, gaps included, in blocks."""
    return (block for _, block in timed_blocks(recording, block_s, kept_gap_s=np.inf))


def readings(recording: Recording) -> Readings:
    """All seconds at once, as (seconds, slots). For a long recording, use `reading_blocks`."""
    return np.concatenate(list(reading_blocks(recording)))
