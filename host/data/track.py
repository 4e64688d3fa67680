"""Rows on a clock, as files give them, and how they become one recording in time order."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from itertools import chain, combinations, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from host.catalog.channels import CHANNELS
from host.data.columns import ROW_NUMBER, Ask
from host.data.recording import Recording
from host.data.sampling import period_s
from host.data.spool import Floats, blocks, has_values, spooled
from host.data.stamps import DAY_S, TIME_OF_DAY
from host.errors import FirenoseError, printable

MAX_DAYS = 800

_RESTART_ROWS = 10
_COARSE_S = 10
_SHORTEST_GAP_S = 600  # that is worth a word
_MOST_RESTARTS = 200  # with more steps back than this, the rows are shuffled


@dataclass(frozen=True)
class Track:
    """One source's rows in the project's units, still on that source's own clock."""

    path: Path
    clock: str
    time_s: Floats
    channels: dict[str, Floats]  # and columns of text, as the `text_code`s that `labels` explains
    labels: dict[float, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what the user should know about the reading
    unknown: list[str] = field(default_factory=list)  # columns that hold numbers, and were not understood

    @property
    def sensed(self) -> set[str]:
        return self.channels.keys() & CHANNELS.keys()


def text_code(text: str) -> float:
    """Text travels as numbers, so that it is sorted, merged and joined like any channel."""
    return float(hash(text) % 2**52) if text else np.nan


def _where_step(time_s: Floats, compare: np.ufunc, limit_s: float = 0) -> NDArray[np.intp]:
    """The rows whose step to the next row compares so with the limit."""
    return np.flatnonzero(np.concatenate([compare(np.diff(b), limit_s) for b in blocks(time_s, overlap=1)]))


def in_order(track: Track, ask: Ask) -> Track:
    """One row for each stamp, earliest first."""
    if 0 < len(backs := _where_step(track.time_s, np.less) + 1) <= _MOST_RESTARTS:
        _carry_on_past_restarts(track, backs)
    if not len(_where_step(track.time_s, np.less_equal)):
        return track
    merged = _merged([track])
    if repeats := len(track.time_s) - len(merged.time_s):
        if repeats >= len(merged.time_s) and (finer := _with_finer_stamps(track, ask)):
            return finer
        track.notes.append(f"merged {repeats} rows that repeat a stamp")
    return replace(merged, path=track.path, notes=track.notes)


def _carry_on_past_restarts(track: Track, backs: NDArray[np.intp]) -> None:
    """Where the clock was set back, sorting would shuffle two stretches together."""
    time_s, start = track.time_s, 0
    for row, end in pairwise([*backs, len(time_s)]):
        if end - row >= _RESTART_ROWS and _contradicts(track, start, row, end):
            back_s = time_s[row - 1] - time_s[row]
            time_s[row:] += time_s[row + 1] - time_s[row] + back_s
            track.notes.append(f"the clock goes back {back_s:.0f} s; later rows follow on")
            start = row


def _contradicts(track: Track, start: int, row: int, end: int) -> bool:
    """Whether rows `row` to `end` give other values for times that the rows from `start` already cover."""
    time_s = track.time_s
    reach_s = np.median(np.diff(time_s[row : row + _RESTART_ROWS])) / 2
    earlier = start + np.flatnonzero(time_s[start:row] > time_s[row] - reach_s)
    if not len(earlier):
        return False
    earlier = earlier[np.argsort(time_s[earlier], kind="stable")]
    again = np.arange(row, row + np.searchsorted(time_s[row:end], time_s[earlier[-1]], side="right"))
    nearest = earlier[np.searchsorted(time_s[earlier], time_s[again] - reach_s, side="right") % len(earlier)]
    differs = sum(np.abs(values[nearest] - values[again]) > 0 for values in track.channels.values())
    same_time = np.abs(time_s[nearest] - time_s[again]) < reach_s
    return bool(np.count_nonzero(differs * same_time) >= _RESTART_ROWS // 2)


def _with_finer_stamps(track: Track, ask: Ask) -> Track | None:
    """Most rows share a stamp, so merging them could drop a whole fire."""
    order = np.argsort(track.time_s, kind="stable")
    if (np.diff(track.time_s) <= 0).all():  # newest first, within each stamp too
        order = np.arange(len(order))[::-1]
    channels = {name: values[order] for name, values in track.channels.items()}
    track = replace(track, time_s=track.time_s[order], channels=channels)
    is_first = np.diff(track.time_s, prepend=-np.inf) > 0
    starts = np.flatnonzero(is_first)
    step_s = np.diff(track.time_s[starts]).min(initial=np.inf)
    sensed = [channels[name] for name in track.sensed]
    if step_s == 60 and any(np.isfinite(values).sum() >= 3 * len(starts) for values in sensed):
        counts = np.diff(starts, append=len(is_first))
        places = np.maximum(counts, int(np.median(counts)))
        starts[0] -= places[0] - counts[0]  # the first minute's rows are its last ones
        share = (np.arange(len(is_first)) - np.repeat(starts, counts)) / np.repeat(places, counts)
        track.notes.append("its stamps have no seconds, so each minute's rows are spread evenly")
        return replace(track, time_s=track.time_s + 60 * share)
    lost = (np.sum((np.abs(np.diff(values)) > 0) & ~is_first[1:]) for values in sensed)
    if step_s >= _COARSE_S and max(lost, default=0) >= max(3, len(starts) * 2):
        doubt = f"its {len(is_first):,} rows have only {len(starts):,} different time stamps"
        ask(f"{doubt}; save them with their seconds, or take a row a second", ROW_NUMBER, "time")
    return None


def join(tracks: Sequence[Track]) -> Track:
    """Ordered tracks as one."""
    for first, second in combinations(tracks, 2):
        _check_joinable(first, second)
    return _merged(tracks) if len(tracks) > 1 else tracks[0]


def _merged(tracks: Sequence[Track]) -> Track:
    """A row for every stamp, in order. Of the values that share a stamp, each channel keeps its last."""
    stamps = spooled(block for track in tracks for block in blocks(track.time_s))
    stamps.sort(kind="stable")
    later = (block[1:][np.diff(block) > 0] for block in blocks(stamps, overlap=1))
    time_s = spooled(chain([stamps[:1]], later))
    channels = {}
    for name in {name for track in tracks for name in track.channels}:
        channels[name] = spooled(np.full(len(block), np.nan) for block in blocks(time_s))
        for track in (track for track in tracks if name in track.channels):
            for times, values in zip(blocks(track.time_s), blocks(track.channels[name]), strict=True):
                known = np.isfinite(values)
                channels[name][np.searchsorted(time_s, times[known])] = values[known]
    labels = {code: label for track in tracks for code, label in track.labels.items()}
    path = Path("+".join(track.path.name for track in tracks))
    return Track(path, tracks[0].clock, time_s, channels, labels)


def overlap(first: Track, second: Track) -> bool:
    """Whether their spans of time overlap. Each must be in time order."""
    return max(first.time_s[0], second.time_s[0]) < min(first.time_s[-1], second.time_s[-1])


def _check_joinable(first: Track, second: Track) -> None:
    both = f"{first.path} and {second.path}"
    if first.clock != second.clock:
        raise FirenoseError(f"cannot join {both}: one is stamped in {first.clock}, one in {second.clock}")
    if not overlap(first, second):
        if first.clock == TIME_OF_DAY and max(first.time_s[-1], second.time_s[-1]) >= DAY_S:
            raise FirenoseError(f"cannot join {both}: one passes midnight, and neither gives a date")
        return
    shared = (second.time_s >= first.time_s[0]) & (second.time_s <= first.time_s[-1])
    for name in sorted(first.sensed & second.sensed):
        theirs = np.interp(second.time_s[shared], first.time_s, first.channels[name])
        if (np.abs(theirs - second.channels[name][shared]) > 1e-6).any():
            raise FirenoseError(
                f"cannot join {both}: they give different {name} for the same time; "
                "read them one at a time, or leave one out with --column ignore=FILE:COLUMN"
            )


def to_recording(track: Track, notes: list[str]) -> Recording:
    """Adds to `notes` what a verdict on the recording should be read with."""
    time_s = track.time_s
    if time_s[-1] - time_s[0] > MAX_DAYS * DAY_S:  # as when a clock says 1970 until it is set
        near = np.flatnonzero(np.abs(time_s - time_s[len(time_s) // 2]) < MAX_DAYS * DAY_S)
        if len(near) < 0.9 * len(time_s) or np.ptp(time_s[near]) > MAX_DAYS * DAY_S:
            span = f"{(time_s[-1] - time_s[0]) / DAY_S:.0f} days, past the limit of {MAX_DAYS}"
            raise FirenoseError(f"{track.path}: spans {span}; check its time stamps, or split it")
        notes.append(f"left out {len(time_s) - len(near)} rows whose stamps are years from the rest")
        kept = slice(near[0], near[-1] + 1)
        track = replace(track, time_s=time_s[kept], channels={n: v[kept] for n, v in track.channels.items()})
    time_s, start_s = track.time_s, track.time_s[0]
    for block in blocks(time_s):
        np.round(block - start_s, 6, out=block)  # microseconds are all that a float holds of an epoch stamp
    if len(gaps := _where_step(time_s, np.greater, max(_SHORTEST_GAP_S, 10 * period_s(time_s)))):
        longest = gaps[np.argmax(time_s[gaps + 1] - time_s[gaps])]
        length = timedelta(seconds=round(time_s[longest + 1] - time_s[longest]))
        notes.append(f"gaps with no rows: {len(gaps)}, the longest of {length} from {time_s[longest]:.0f} s")
    states = blocks(track.channels.get("node_state", time_s[:0]))
    in_alarm = np.concatenate([[False], *(codes == text_code("alarm") for codes in states)])
    if alarms_s := tuple(time_s[np.flatnonzero(in_alarm[1:] & ~in_alarm[:-1])].tolist()):
        notes.append(f"the node itself reported alarms: {len(alarms_s)}, the first at {alarms_s[0]:.0f} s")
    channels = {n: track.channels[n] for n in CHANNELS if n in track.sensed and has_values(track.channels[n])}
    if not channels:
        raise FirenoseError(f"{track.path}: its sensor columns hold no values")
    return Recording(printable(track.path.name), time_s, channels, _labels(track), alarms_s)


def _labels(track: Track) -> NDArray[np.object_] | None:
    if "label" not in track.channels:
        return None
    if not has_values(track.channels["label"]):
        return np.broadcast_to(np.array("", object), len(track.time_s))
    codes = sorted(track.labels)
    texts = np.array([*map(track.labels.get, codes), ""], object)  # NaN sorts last
    labels = np.empty(len(track.time_s), object)
    for block, found in zip(blocks(labels), blocks(track.channels["label"]), strict=True):
        block[:] = texts[np.searchsorted(codes, found)]
    return labels
