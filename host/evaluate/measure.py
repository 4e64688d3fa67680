"""One recording, played to every detector.

Models run through the board's own alarm logic. A baseline gets the same accumulator and floor, but its
alarm is not held, which would cost as much again for each.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from device.channels import FRESH, GAS_LEVEL, PM2_5, TEMPERATURE, TVOC
from device.detect.detector import ALARM, WARNING
from device.detect.floor import HEAT, RISE
from device.detect.frozen import THRESHOLD
from device.reading import ABSENT
from host.catalog.channels import slot_mask
from host.catalog.profiles import get_profile
from host.evaluate.baselines import RECIPES, Rule
from host.evaluate.cases import CURVES, Case, Fire
from host.evaluate.contenders import Entrants, has_seen
from host.freeze.batch import BatchScorer
from host.graph.frontend import runs
from host.graph.ops import Floats
from host.replay.episodes import DAY_S, Flags, accumulated, episode_spans
from host.replay.playback import Replay, Trace, run_detectors, screened_blocks

FLOOR = "floor"
_ODDS = np.exp(np.linspace(6, -6, 25))
_PROBABILITIES = _ODDS / (1 + _ODDS)
_MULTIPLES = np.geomspace(4, 0.25, 25)


class Hit(NamedTuple):
    """The times are None for a miss, and where there is nothing to lead."""

    hit: bool
    alarm_s: int | None
    first_hit_s: int | None  # after ignition or onset
    lead_over_detector_s: float | None
    lead_over_floor_s: int | None
    warning_s: int | None = None  # the first second of a warning or an alarm
    warning_lead_s: float | None = None  # over the commercial detector


class Sweep(NamedTuple):
    """At each of a falling series of thresholds: false episodes without the floor, and each fire's lead."""

    episodes: list[int]
    leads_s: list[list[float]]


@dataclass(frozen=True)
class CaseOutcome:
    """How one detector did on one recording."""

    recording: str
    source: str  # its event or place
    group: str
    profile: str
    detector: str
    left_out: bool  # the detector learned nothing from this recording
    threshold: float | None
    fires: list[Hit]
    background_days: float
    false_episodes: int
    beyond_floor: int  # false episodes in which the floor never tripped
    heat_episodes: int  # false episodes of the floor's two heat rules
    warnings: int  # false episodes of a warning or an alarm
    flagged_s: int  # background seconds with the score at or above the threshold
    confusion: dict[str, int]  # in seconds
    alarms: list[list[int]]
    faults: list[dict[str, Any]]
    sweep: Sweep | None


class CaseRun:
    """Screens a case once, and then plays it to any number of detectors."""

    def __init__(self, case: Case) -> None:
        self.case, self._profile = case, get_profile(case.profile)
        self._blocks = list(screened_blocks(case.recording, self._profile))
        self.readings = np.concatenate([block.readings for block in self._blocks])
        watched = [TVOC, GAS_LEVEL, PM2_5] + [TEMPERATURE] * (case.profile != "bushfire")
        self._calm, self._burning = case.calm(), case.burning()
        self._measured = (self.readings[:, watched] != ABSENT).any(axis=1)
        self._background = self._calm & self._measured
        self.replays: dict[str, Replay] = {}

    def outcomes(self, lineup: Entrants, usual_rules: Sequence[Rule] = ()) -> Iterator[CaseOutcome]:
        """`usual_rules` centre the sweeps, so that every recording is swept at the same thresholds."""
        pairs = [
            (BatchScorer(alarm), other and BatchScorer(other)) for alarm, other in lineup.models.values()
        ]
        replays = run_detectors(self._blocks, self._profile, pairs or [(None, None)])
        self._floor = replays[0]
        for (label, (model, _)), run in zip(lineup.models.items(), replays, strict=False):
            sweep = self._sweep(run.scores / 1000, _PROBABILITIES, model.channels)
            yield self._outcome(label, run, THRESHOLD / 1000, sweep, not has_seen(model, self.case.source))
        yield self._outcome(FLOOR, self._beside_floor(np.zeros(len(self.readings), bool), ()), None, None)
        usual = {rule.name: rule.threshold / RECIPES[self.case.profile].margin for rule in usual_rules}
        for rule in lineup.rules:
            if rule.name not in self.replays:  # `--model reference-mlp` has had its turn
                yield self._rule_outcome(rule, usual.get(rule.name, rule.threshold))

    def _rule_outcome(self, rule: Rule, usual_threshold: float) -> CaseOutcome:
        scores, published = rule.scores(self.readings), rule.name == "reference-mlp"
        run = self._beside_floor(scores >= rule.threshold, rule.channels)
        sweep = self._sweep(scores, _ODDS if published else usual_threshold * _MULTIPLES, rule.channels)
        seen = published and self.case.source.startswith("blattmann/")
        return self._outcome(rule.name, run, rule.threshold, sweep, not seen)

    def _beside_floor(self, high: Flags, channels: Sequence[str]) -> Replay:
        traces = {"state": Trace(np.uint8), "score": Trace(np.int16)}
        traces["state"].add(ALARM * self._alarm(high, self._fresh(channels)), len(high))
        traces["score"].add(THRESHOLD * high, len(high))
        return replace(self._floor, events=[], traces=self._floor.traces | traces)

    def _fresh(self, channels: Sequence[str]) -> Flags:
        return self.readings[:, FRESH] & slot_mask(channels) > 0

    def _alarm(self, high: Flags, fresh: Flags) -> Flags:
        return accumulated(high, fresh) | self._floor.floor if high.any() else self._floor.floor

    def _outcome(
        self, name: str, run: Replay, threshold: float | None, sweep: Sweep | None, left_out: bool = True
    ) -> CaseOutcome:
        self.replays[name] = run
        case, alarm = self.case, run.states == ALARM
        flagged = run.floor if name == FLOOR else run.scores >= THRESHOLD
        return CaseOutcome(
            case.name,
            case.source,
            case.group,
            case.profile,
            name,
            left_out,
            threshold,
            fires=[self._hit(run.states, fire) for fire in case.fires],
            background_days=int(self._background.sum()) / DAY_S,
            false_episodes=len(self._false(alarm)),
            beyond_floor=self._beyond_floor(alarm),
            heat_episodes=len(self._false(run.rules & (HEAT | RISE) > 0)),
            warnings=len(self._false(run.states >= WARNING)),
            flagged_s=int((flagged & self._background).sum()),
            confusion=self._confusion(alarm),
            alarms=runs(alarm),
            faults=run.faults,
            sweep=sweep,
        )

    def _hit(self, states: NDArray[np.uint8], fire: Fire) -> Hit:
        second, floor_s = _first_start(states == ALARM, fire), self._floor_s(fire)
        roused = np.flatnonzero(states[fire.start_s : fire.end_s])
        warning_s = fire.start_s + int(roused[0]) if len(roused) else None
        warning = warning_s, _lead_over(fire.detector_s, warning_s)
        if second is None:
            return Hit(False, None, None, None, None, *warning)
        leads = _lead_over(fire.detector_s, second), floor_s and floor_s - second
        return Hit(True, second, second - fire.onset_s, *leads, *warning)

    def _floor_s(self, fire: Fire) -> int | None:
        return _first_start(self._floor.floor, fire._replace(end_s=fire.clear_s))

    def _false(self, alarm: Flags) -> list[tuple[int, int]]:
        return [span for span in episode_spans(alarm) if self._calm[span[0]]]

    def _beyond_floor(self, alarm: Flags) -> int:
        floor = self._floor.floor
        return sum(not floor[start:stop].any() for start, stop in self._false(alarm))

    def _confusion(self, alarm: Flags) -> dict[str, int]:
        fire, no_fire = self._burning, self._background
        if self.case.labels is not None:  # a label does not reach across a gap in the log
            fire, no_fire = fire & self._measured, ~fire & self._measured
        cells = {
            "true_positive": fire & alarm,
            "false_negative": fire & ~alarm,
            "false_positive": no_fire & alarm,
            "true_negative": no_fire & ~alarm,
        }
        return {name: int(seconds.sum()) for name, seconds in cells.items()}

    def _sweep(self, scores: Floats, thresholds: NDArray, channels: Sequence[str]) -> Sweep | None:
        """The accumulator and the floor, without the release rule."""
        if not any(self.case.group in groups for groups in CURVES):
            return None
        sweep, fresh = Sweep([], []), self._fresh(channels)
        for threshold in thresholds:
            alarm = self._alarm(scores >= threshold, fresh)
            sweep.episodes.append(self._beyond_floor(alarm))
            sweep.leads_s.append([self._lead(alarm, fire) for fire in self.case.fires])
        return sweep

    def _lead(self, alarm: Flags, fire: Fire) -> float:
        """Over the commercial detector if there was one, else over the floor. A miss leads by nothing."""
        second = _first_start(alarm, fire)
        return 0 if second is None else (fire.detector_s or self._floor_s(fire) or fire.end_s) - second


def _lead_over(detector_s: float | None, second: int | None) -> float | None:
    return None if detector_s is None or second is None else detector_s - second


def _first_start(alarm: Flags, fire: Fire) -> int | None:
    """An alarm that was already on when the window opened is no hit."""
    window = alarm[fire.start_s : fire.end_s]
    starts = np.flatnonzero(
        window & ~np.append(fire.start_s and alarm[fire.start_s - 1], window[:-1]).astype(bool)
    )
    return fire.start_s + int(starts[0]) if len(starts) else None
