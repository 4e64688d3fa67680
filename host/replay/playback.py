"""A recording's warnings, alarms and faults, by the board's own detector with batch scoring."""

from array import array
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from device.channels import PM2_5, TEMPERATURE
from device.detect.air import TICK_S
from device.detect.detector import ALARM, STATES, Detector
from device.detect.frozen import NO_SCORE
from host.catalog.channels import GAS_SOURCES, gas_source
from host.catalog.profiles import Profile, get_profile
from host.catalog.roles import ROLES
from host.data.recording import Recording
from host.data.sampling import FAST_PERIOD_S
from host.errors import FirenoseError
from host.freeze.batch import BatchScorer
from host.graph.gas_signal import adapted
from host.graph.model import Model
from host.graph.store import load_model
from host.replay.coasting import calm_ahead_s, coast
from host.replay.naming import Naming
from host.replay.screening import (
    KEPT_GAP_S,
    Block,
    LoggedFault,
    is_replayed,
    row_reader,
    screened,
    screened_blocks,
)

__all__ = [
    "Replay",
    "as_scorer",
    "load_scorer",
    "models_for",
    "replay",
    "require_channels",
    "run_detector",
    "run_detectors",
    "screened",
    "screened_blocks",
]

_WATCHED = ("pm2_5", *GAS_SOURCES, "eco2_ppm", "temperature_c")
_THERMOMETER = ROLES["temperature_c"].simplest.fault_name  # whom the screen blames


class Trace:
    """One value a second. A stretch in which it does not change takes no memory."""

    def __init__(self, dtype: type[np.integer]) -> None:
        self._dtype = dtype
        self._stretches: list[tuple[NDArray, int]] = []

    def add(self, values: ArrayLike, seconds: int) -> None:
        """`values` is one for each second, or one for all."""
        values = np.atleast_1d(np.asarray(values, self._dtype))
        self._stretches.append((values[:1].copy() if values.min() == values.max() else values, seconds))

    def stretches(self) -> list[NDArray]:
        return [np.broadcast_to(values, seconds) for values, seconds in self._stretches]

    def whole(self) -> NDArray:
        return np.concatenate(self.stretches())


@dataclass(frozen=True)
class Replay:
    """`traces` has each second's `state`, the floor's `rules`, and the scores in thousandths (-1 for none).

    Those are the alarm model's `score`, the `warning_score`, and in an event the classifier's `class`
    (an index into its labels) and `confidence`.
    """

    samples: int
    events: list[dict[str, Any]]
    faults: list[dict[str, Any]]
    gaps: list[dict[str, float]]
    traces: dict[str, Trace]

    @cached_property
    def states(self) -> NDArray[np.uint8]:
        return self.traces["state"].whole()

    @cached_property
    def scores(self) -> NDArray[np.int16]:
        return self.traces["score"].whole()

    @cached_property
    def rules(self) -> NDArray[np.uint8]:
        return self.traces["rules"].whole()

    @property
    def floor(self) -> NDArray[np.bool_]:
        return self.rules > 0

    def as_json(self) -> dict[str, Any]:
        return {"samples": self.samples, "events": self.events, "faults": self.faults, "gaps": self.gaps}


def load_scorer(name_or_path: str) -> Model:
    """Load a model, and refuse one that cannot drive the alarm."""
    return as_scorer(load_model(name_or_path), name_or_path)


def as_scorer(model: object, name: str = "this model") -> Model:
    """`model`, if it can drive the alarm."""
    if not isinstance(model, Model) or model.labels:
        raise FirenoseError(f"{name} is a classifier and cannot drive the alarm: see `firenose classify`")
    return model


def models_for(
    profile: Profile, channels: Collection[str], alarm: Model | None = None
) -> tuple[Model, Model | None]:
    """The alarm's model, and the warning's if that gives none, for a node with these channels.

    With gas and no particle sensor, every profile alarms as `bushfire` does, unless the user chose `alarm`.
    """
    is_gas_only = "pm2_5" not in channels and gas_source(channels)
    if alarm is None and is_gas_only:
        profile = get_profile("bushfire")
    alarm = alarm or load_scorer(profile.alarm_model)
    return alarm, load_model(profile.warning_model) if profile.warning_model and not alarm.warns else None


def require_channels(recording: Recording, profile_name: str) -> None:
    """A silent result on a recording that no detector reads would pass for clean air."""
    watched = [name for name in _WATCHED if is_replayed(name, get_profile(profile_name))]
    if not set(watched) & set(recording.measured):
        raise FirenoseError(
            f"{recording.name} has none of the channels that the {profile_name} profile detects with:"
            f" {', '.join(watched)}"
        )


def replay(
    recording: Recording,
    profile: Profile,
    alarm: Model | None,
    warning: Model | None = None,
    classifier: Model | None = None,
) -> Replay:
    """What a node with these models would have done in this air."""
    alarm, warning, classifier = (m and adapted(m, recording.channels) for m in (alarm, warning, classifier))
    scorers = alarm and BatchScorer(alarm), warning and BatchScorer(warning)
    return run_detector(screened_blocks(recording, profile), profile, *scorers, classifier)


def run_detector(
    blocks: Iterable[Block],
    profile: Profile,
    alarm: Any,
    warning: Any = None,
    classifier: Model | None = None,
) -> Replay:
    """Run the board's detector over screened blocks. Each scorer is a BatchScorer, or None."""
    return run_detectors(blocks, profile, [(alarm, warning)], classifier)[0]


def run_detectors(
    blocks: Iterable[Block],
    profile: Profile,
    scorers: Sequence[tuple[Any, Any]],
    classifier: Model | None = None,
) -> list[Replay]:
    """One detector for each (alarm, warning) pair of scorers, in one pass over the blocks."""
    runs: list[_Run] = []
    for block in blocks:
        runs = runs or [_Run(*pair, classifier, block.periods_s) for pair in scorers]
        for run in runs:
            run.play(block)
    return [run.result(profile) for run in runs]


class _Run:
    def __init__(
        self, alarm: Any, warning: Any, classifier: Model | None, periods_s: dict[int, float]
    ) -> None:
        self._detector = Detector(alarm, warning, period_s=round(periods_s.get(TEMPERATURE, 1)))
        self._scorers = [scorer for scorer in (alarm, warning) if scorer]
        self._naming = Naming(classifier) if classifier else None
        self._period_s = periods_s.get(PM2_5) or min(periods_s.values(), default=1)
        self._seconds = 0
        self._events: list[dict[str, Any]] = []
        self._faults: list[LoggedFault] = []
        self._gaps: list[dict[str, float]] = []
        self._traces = {name: Trace(np.uint8) for name in ("state", "rules")}
        self._traces |= {name: Trace(np.int16) for name in ("score", "warning_score", "class", "confidence")}
        self._calls: list[tuple[dict[str, Any], int]] = []  # an alarm, and for how long it was called for

    def play(self, block: Block) -> None:
        for scorer in self._scorers:
            scorer.feed(block.readings)
        seconds = len(block.readings)
        traced: dict[str, Any] = dict.fromkeys(self._traces, NO_SCORE)
        if block.is_gap:
            self._gaps.append({"time_s": float(self._seconds - KEPT_GAP_S), "length_s": seconds + KEPT_GAP_S})
            traced |= {"state": self._detector.state, "rules": 0}
        else:
            events_before = len(self._events)
            traced |= self._detect(block)
            if self._naming:
                begun = self._events[events_before:]
                traced |= self._naming.follow(block.readings, traced["state"], self._seconds, begun)
        for name, trace in self._traces.items():
            trace.add(traced[name], seconds)
        self._faults += block.faults
        self._seconds += seconds

    def result(self, profile: Profile) -> Replay:
        for event, called_s in self._calls:
            if self._period_s > FAST_PERIOD_S and called_s < 1.5 * self._period_s:
                event["rests_on_one_row"] = True
        renamed = {_THERMOMETER: profile.thermometer}
        faults = [
            {"time_s": float(second), "sensor": renamed.get(sensor, sensor), "kind": kind}
            for second, sensor, kind in sorted(self._faults)
        ]
        return Replay(self._seconds, self._events, faults, self._gaps, self._traces)

    def _detect(self, block: Block) -> dict[str, Any]:
        detector, readings, seconds = self._detector, block.readings, len(block.readings)
        floor, alarm = detector.floor, detector.alarm
        warning = detector.warning if detector.warning.model else alarm
        states, rules = bytearray(seconds), bytearray(seconds)
        scores, warning_scores = (array("h", [NO_SCORE]) * seconds for _ in range(2))
        ahead_s, reading_at = calm_ahead_s(block, floor), row_reader(readings)
        row = 0
        while row < seconds:
            if detector.until_tick_s == TICK_S - 1 and not detector.is_watching and ahead_s[row]:
                passed_s = coast(detector, self._scorers, readings[row : row + ahead_s[row]])
                if passed_s:
                    self._skip_scores(scores, warning_scores, slice(row, row + passed_s))
                    row += passed_s
            state, had_jumped = detector.state, floor.has_jumped
            if detector.step(reading_at(row), block.wild_parts.get(row, "")) != state:
                self._note_event(self._seconds + row)
            if floor.has_jumped and not had_jumped:
                self._faults.append(LoggedFault(self._seconds + row, _THERMOMETER, "jump"))
            if detector.state == ALARM and detector.is_alarm_called():
                self._calls[-1] = self._calls[-1][0], self._calls[-1][1] + 1
            states[row], rules[row] = detector.state, floor.tripped
            scores[row], warning_scores[row] = alarm.score, warning.warning_score
            row += 1
        return {
            "state": np.frombuffer(states, np.uint8),
            "rules": np.frombuffer(rules, np.uint8),
            "score": scores,
            "warning_score": warning_scores,
        }

    def _skip_scores(self, scores: "array[int]", warning_scores: "array[int]", span: slice) -> None:
        for scorer in self._scorers:  # a warning model comes last, and has the last word on its trace
            outputs = scorer.skip(span.stop - span.start)
            np.asarray(warning_scores)[span] = outputs[:, int(scorer.WARNS)]
            if scorer is self._detector.alarm.model:
                np.asarray(scores)[span] = outputs[:, 0]

    def _note_event(self, second: int) -> None:
        detector = self._detector
        self._events.append(
            {"time_s": float(second), "state": STATES[detector.state], "cause": detector.cause}
        )
        if detector.state == ALARM:
            self._calls.append((self._events[-1], 0))
