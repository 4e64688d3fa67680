"""Replays a saved event as its node lived it: with that node's models and floor, and all it had learned.

The node keeps its baselines as they were when the event began. They are wound back from there, so that the
detector runs into that second by itself. The older, thinned rows decide nothing: they only settle it.
"""

from array import array
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from device.channels import FRESH
from device.detect.air import TICK_S, USUAL_GAS_TICKS
from device.detect.detector import ALARM, NORMAL, STATES, WARNING, Detector
from device.detect.frozen import NO_SCORE
from device.detect.restoring import restore
from device.reading import ABSENT
from host.catalog.channels import CHANNELS
from host.catalog.profiles import Profile, get_profile
from host.data.recording import Recording
from host.data.sampling import Readings, readings
from host.errors import FirenoseError
from host.formats.captures import Learned, NodeRecord
from host.freeze.fixed import fixed_source
from host.freeze.running import load_module
from host.graph.frontend import Frontend, FrontendState
from host.graph.gas_signal import adapted
from host.graph.model import Model
from host.graph.store import load_model, parse_model, shipped_names
from host.replay.naming import Naming
from host.replay.playback import Replay, Trace, models_for, replay

_STEPPING_DOWN = ("clearing", "level", "button")
_SLOW_SHIFT = 8  # a baseline that is quicker than 256 s has forgotten its start within the thinned rows
_AIR_BASELINES = slice(4, 7)  # of `memory.save`
_MODEL_BASELINES = 7


class NodeModels(NamedTuple):
    """The model for each of a node's jobs, or None."""

    alarm: Model | None
    warning: Model | None
    classifier: Model | None


def profile_name_of(recording: Recording, wanted: str | None) -> str:
    """The one that is wanted, or else a saved event's own, or the default."""
    return wanted or (recording.node_record.profile if recording.node_record else "home")


def models_of(recording: Recording, profile_name: str, chosen: Model | None) -> NodeModels:
    """Those that a saved event's node ran, or else the profile's. `chosen` replaces the alarm's."""
    profile, record = get_profile(profile_name), recording.node_record
    classifier = load_model(profile.classifier) if profile.classifier else None
    if chosen or not record or record.profile != profile_name:
        return NodeModels(*models_for(profile, recording.measured, chosen), classifier)
    alarm, warning = record.models
    own = parse_model(record.own_model.encode(), "the event's model") if alarm and record.own_model else None
    # A model's own name need not be that of its file, so the default is looked up as `flash` did.
    default = models_for(profile, recording.measured)[0]
    is_default = record.model_choice in (None, "default") and alarm == default.name
    named = record.model_choice if alarm and record.model_choice in shipped_names() else alarm
    return NodeModels(own or (default if is_default else _shipped(named)), _shipped(warning), classifier)


def _shipped(name: str | None) -> Model | None:
    if name and name not in shipped_names():
        raise FirenoseError(f"the event does not hold the node's model, {name}: name its file with --model")
    return load_model(name) if name else None


def replay_any(recording: Recording, profile: Profile, *models: Model | None) -> Replay:
    """`playback.replay`, or for a saved event what its node would have done with these models."""
    if recording.node_record:
        return _replay_event(recording, NodeModels(*models))
    return replay(recording, profile, *models)


def _record(event: Recording) -> NodeRecord:
    assert event.node_record
    return event.node_record


def event_readings(event: Recording) -> Readings:
    """What the detector saw. Between thinned rows values lie on a line, and count as held over."""
    seen, whole_from_s = readings(event), _record(event).whole_from_s
    for slot in (CHANNELS[name].slot for name in event.channels):
        thinned = seen[: whole_from_s + 1]
        known = np.flatnonzero(thinned[:, FRESH] >> slot & 1)
        if len(known):
            line = np.interp(np.arange(len(thinned)), known, thinned[known, slot])
            thinned[:, slot] = np.where(thinned[:, slot] == ABSENT, ABSENT, np.rint(line))
            # A median takes five values. Without these, a model would start 40 s late.
            thinned[: min(whole_from_s, 5), FRESH] |= (thinned[0, slot] != ABSENT) << slot
    return seen


def wound_back(model: Model, event: Recording) -> dict[int, list[int]]:
    """The model's baselines before the first row, and before the first whole second. 0 is one not yet begun.

    `model` is adapted to the event's channels. One with other baselines than the node's gets none.
    """
    record, seen, frontend = _record(event), event_readings(event), Frontend(model.features)
    learned = _learned_baselines(record.learned[0], model)
    if not (learned and record.whole_from_s):
        return {}
    held = np.roll(_states_before(record, record.began_s + 1), 1) > 0
    thinned, whole = slice(record.whole_from_s), slice(record.whole_from_s, record.began_s + 1)
    settled = FrontendState()
    frontend.run(seen[thinned], held[thinned], settled)
    middle = _leading_to(learned, frontend, seen[whole], held[whole], settled)
    first = _leading_to(middle, frontend, seen[thinned], held[thinned], FrontendState())
    slow = [min(row.up, row.down) >= _SLOW_SHIFT for row in frontend.baselines]
    return {0: [value * is_slow for value, is_slow in zip(first, slow, strict=True)], whole.start: middle}


def _learned_baselines(learned: Learned, model: Model) -> list[int]:
    rest: list[Any] = learned.detector[_MODEL_BASELINES:]
    while len(rest) >= 2:
        if rest[0] == model.fingerprint:
            return rest[2 : 2 + rest[1]]
        rest = rest[2 + rest[1] :]
    return []


def _leading_to(
    ends: list[int], frontend: Frontend, seen: Readings, held: Any, before: FrontendState
) -> list[int]:
    """The baselines from which these readings lead to `ends`. A higher start never ends lower, so bisect."""
    low, high = np.ones(len(ends), np.int64), np.full(len(ends), 1 << 29)
    while (low < high).any():
        middle, state = (low + high) // 2, deepcopy(before)
        state.baselines = {key: (int(value), 0) for key, value in enumerate(middle)}
        frontend.run(seen, held, state)
        is_short = np.array([state.baselines[key][0] < end for key, end in enumerate(ends)]) & (low < high)
        low, high = np.where(is_short, middle + 1, low), np.where(is_short, high, middle)
    return np.where(np.array(ends) > 0, low, 0).tolist()


def _states_before(record: NodeRecord, seconds: int) -> np.ndarray:
    states = np.zeros(seconds, np.uint8)
    for second, state in record.states_before:
        states[second:] = state
    return states


def _replay_event(event: Recording, models: NodeModels) -> Replay:
    alarm, warning, classifier = (model and adapted(model, event.channels) for model in models)
    record, seen = _record(event), event_readings(event)
    node = _Node(event, [alarm, warning])
    columns = {name: np.full(len(seen), NO_SCORE) for name in ("state", "rules", "score", "warning_score")}
    events, state = [], NORMAL
    for second, reading in enumerate(seen.tolist()):
        detector = node.step(second, array("i", reading))
        if detector.state != state:
            state = detector.state
            events.append({"time_s": float(second), "state": STATES[state], "cause": detector.cause})
        warner = detector.warning if warning else detector.alarm
        values = state, detector.floor.tripped, detector.alarm.score, warner.warning_score
        for column, value in zip(columns.values(), values, strict=True):
            column[second] = value
    columns |= {name: np.full(len(seen), NO_SCORE) for name in ("class", "confidence")}
    if classifier:
        start, naming = record.whole_from_s, Naming(classifier, record.learned[0].usual_air)
        for name, named in naming.follow(seen[start:], columns["state"][start:], start, events).items():
            columns[name][start:] = named
    traces = {name: Trace(np.uint8 if name in ("state", "rules") else np.int16) for name in columns}
    for name, trace in traces.items():
        trace.add(columns[name], len(seen))
    return Replay(len(seen), events, [], [], traces)


class _Node:
    """The board's detector, with what the node had learned put in at the right seconds."""

    def __init__(self, event: Recording, models: list[Model | None]) -> None:
        self._record = record = _record(event)
        self._models = models
        self._baselines = [wound_back(model, event) if model else {} for model in models]
        self._states = _states_before(record, record.began_s)
        self._restarts = {learned.second: learned for learned in record.learned[1:]}
        self._dismissals = {note.second for note in record.changes if note.cause == "button"}
        self._wild_s = set(record.wild_s)
        known = ("floor", "smoke", "gas", "heat", "clear", *_STEPPING_DOWN, *record.models)
        self._wild_part = next((note.cause for note in record.notes if note.cause not in known), "sensor")
        self._start()

    def _start(self) -> None:
        self._modules: list[Any] = [
            model and load_module(fixed_source(model, viper=False)) for model in self._models
        ]
        self._detector = Detector(self._modules[0], self._modules[1], *self._record.floor)

    def step(self, second: int, reading: "array[int]") -> Detector:
        record = self._record
        if second in self._restarts:
            self._start()
            restore(self._detector, self._restarts[second].detector)
        if record.whole_from_s and second in (0, record.whole_from_s):
            self._recall([baselines.get(second, []) for baselines in self._baselines], second)
        detector = self._detector
        detector.step(reading, self._wild_part if second in self._wild_s else "")
        if second in self._dismissals:
            detector.dismiss()
        if second < record.began_s:
            state = int(self._states[second])
            has_fallen = state < self._states[max(second - 1, 0)]
            if state != detector.state and (second < record.whole_from_s or has_fallen):
                self._put_in(state)
        elif second == record.began_s:
            self._recall(
                [_learned_baselines(record.learned[0], m) if m else [] for m in self._models], second
            )
        return detector

    def _put_in(self, state: int) -> None:
        detector, cause = self._detector, self._record.cause_before
        if state == WARNING and cause in _STEPPING_DOWN:
            detector.enter(ALARM, cause)
            detector.alarm_muted = True
        detector.enter(state, cause)

    def _recall(self, baselines: list[list[int]], second: int) -> None:
        record, detector, air = self._record, self._detector, self._detector.air
        learned = record.learned[0]
        for module, values in zip(self._modules, baselines, strict=True):
            for index, value in enumerate(values):
                module.memory[index] = value
        for track, baseline in zip(air.tracks, learned.detector[_AIR_BASELINES], strict=True):
            track.baseline = int(baseline)
        detector.floor.usual, air.usual_gas = learned.usual_temperature, learned.usual_gas
        if second == record.began_s:
            air.thick_s, air.was_seen_clean = learned.thick_s, learned.was_seen_clean
        elif second:
            self._wind_back_rules(record.began_s - second)

    def _wind_back_rules(self, seconds: int) -> None:
        """A plain rule is judged at a tick and acts a second later, which tells when the ticks fell."""
        detector, air, learned = self._detector, self._detector.air, self._record.learned[0]
        is_returning = detector.stepped_down  # and that acts at the tick itself
        detector.until_tick_s = (seconds - (not is_returning)) % TICK_S
        ticks = (seconds - 1) // TICK_S + 1
        if learned.thick_s > ticks * TICK_S:
            air.thick_s, air.was_seen_clean = learned.thick_s - ticks * TICK_S, learned.was_seen_clean
        if ABSENT not in (air.usual_gas, air.gas.level):
            air.usual_gas -= (ticks + 1) * (air.gas.level - air.usual_gas // USUAL_GAS_TICKS)
        air.has_lasting_smoke = air.has_dense_gas = False
        detector.warning_muted = detector.state == NORMAL and self._record.cause_before == "level"
