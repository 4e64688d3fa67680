"""Writes the timeline that the board plays: when each fault, press and reset starts and ends."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from host.sim.bench import Bench

_BATTERY_MV = 2000  # a charged cell behind a divider of two
_LOW_BATTERY_MV = 1500
_WRAP_AT_S = 30


class Cue(NamedTuple):
    """At `time_s`, a `condition` of `target` takes this value."""

    time_s: float
    target: str
    condition: str
    value: int | None = 1  # None ends the condition


def write_script(bench: Bench, disturbances: Iterable[Cue], path: Path) -> None:
    """Write the bench's cues and the `disturbances` in time order, one line of JSON each."""
    battery = [Cue(0, "battery", "millivolts", _BATTERY_MV)]
    battery += [Cue(time_s, "battery", "millivolts", round(volts * 1000)) for time_s, volts in bench.battery]
    # The sort is stable, so whatever shares its time with a reset has happened by then.
    cues = sorted([*battery, *_spells(bench), *disturbances], key=lambda cue: cue.time_s)
    path.write_text("".join(json.dumps([round(cue.time_s * 1e6), *cue[1:]]) + "\n" for cue in cues))


def wrap_at_us(bench: Bench) -> int | None:
    """When the board's tick counter is to wrap, or None if no fault asks for that."""
    starts = (fault.start_s or _WRAP_AT_S for fault in bench.faults if fault.kind == "tick-wrap")
    return next((round(start_s * 1e6) for start_s in starts), None)


def _spells(bench: Bench) -> Iterator[Cue]:
    spans = defaultdict(list)
    for fault in bench.faults:
        condition = "absent" if fault.kind == "unplugged" else fault.kind
        spans[fault.target, condition].append((fault.start_s, fault.end_s))
    spans["button", "pressed"] = [(time_s, time_s + held_s) for time_s, held_s in bench.presses]
    for (target, condition), times in spans.items():
        for start_s, end_s in _merged(times):
            yield Cue(start_s, target, condition, _LOW_BATTERY_MV if target == "battery" else int(start_s))
            if end_s < math.inf:
                yield Cue(end_s, target, condition, None)


def _merged(spans: list[tuple[float, float]]) -> list[tuple[float, float]]:
    merged: list[tuple[float, float]] = []
    for start_s, end_s in sorted(spans):
        if merged and start_s <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end_s))
        else:
            merged.append((start_s, end_s))
    return merged
