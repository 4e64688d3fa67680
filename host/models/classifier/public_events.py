"""The events that the shipped classifiers learn from: simulated scenarios, and NIST's house fires."""

from collections.abc import Iterator

import numpy as np

from host.data import public
from host.data.recording import Recording
from host.data.scenarios import simulate
from host.graph.features import channels_of
from host.models.classifier.examples import LabelledEvent
from host.models.classifier.inputs import CLASSES, PERIOD_S, Inputs, default_features
from host.models.classifier.other_nodes import on_another_node
from host.models.classifier.verdict import NAMING_TICKS
from host.models.classifier.windows import FeatureRows, Ticks, trace

TRAINING_SCENARIOS = {"node": 250, "panel": 100}  # of each class
TEST_SCENARIOS = 40
SCENARIO_S, ONSET_S = 1500, 240
AFTERMATH_S = 120  # what lingers after its source has stopped is still that event
NIST_PERIOD_S = 10


def simulated_events(inputs: Inputs, seed: int | None) -> list[LabelledEvent]:
    """A seed's training scenarios, or with None the test scenarios, which no seed trains on."""
    first, count = (0, TEST_SCENARIOS) if seed is None else ((seed + 1) * 1000, TRAINING_SCENARIOS[inputs])
    features, events, random = default_features(inputs), [], np.random.default_rng(first)
    trains_a_node = inputs == "node" and seed is not None
    for kind in (*CLASSES, "spray") if trains_a_node else CLASSES:
        label = CLASSES.index("interference" if kind == "spray" else kind)
        for number in range(first, first + count):
            scenario = simulate(kind, number, SCENARIO_S, ONSET_S, panel=inputs == "panel")
            recording = _as_nist_logs(scenario.recording) if inputs == "panel" else scenario.recording
            if trains_a_node:
                if kind == "flaming" and number % 3 == 0:
                    recording = _in_damp_gusts(recording, number)
                recording = on_another_node(recording, random)
            found, name = trace(features, recording), recording.name
            if len(ticks := _event_ticks(found, ONSET_S, (scenario.end_s or 0) + AFTERMATH_S)):
                events.append(LabelledEvent(name, name, label, found.windows(ticks), kind == "spray"))
    return events


def nist_events() -> list[LabelledEvent]:
    """At each station that noticed it, the time before the flames and the first minutes of the flames."""
    events = []
    for entry in public.collection("nist"):
        if entry.station != "room":
            found = trace(default_features("panel"), entry.recording)
            events += [
                LabelledEvent(entry.name, entry.group, CLASSES.index(kind), found.windows(ticks))
                for kind, ticks in _phases(entry, found)
                if len(ticks)
            ]
    return events


def _phases(entry: public.PublicRecording, found: FeatureRows) -> Iterator[tuple[str, Ticks]]:
    flame_s = 0 if entry.kind == "flaming" else entry.flame_s or np.inf
    # Flames reach the detectors up to a few rows before they have warmed the ceiling.
    yield entry.kind, _event_ticks(found, 0, flame_s - 3 * NIST_PERIOD_S)
    yield "flaming", _event_ticks(found, flame_s, np.inf)[:NAMING_TICKS]


def _event_ticks(found: FeatureRows, start_s: float, stop_s: float) -> Ticks:
    ticks = np.concatenate([np.zeros(0, np.int64), *found.events()])
    return ticks[(start_s <= ticks * PERIOD_S) & (ticks * PERIOD_S < stop_s)]


def _in_damp_gusts(fire: Recording, seed: int) -> Recording:
    """Simulated fires only grow. Real smoke also comes in gusts, as damp as steam, and is still a fire."""
    random = np.random.default_rng(seed)
    knots_s = np.arange(ONSET_S, SCENARIO_S, random.uniform(15, 60))
    stages_s = np.append(ONSET_S, ONSET_S + random.uniform(0, 300, len(knots_s) - 1))
    rows = np.where(fire.time_s < ONSET_S, fire.time_s, np.interp(fire.time_s, knots_s, stages_s)).astype(int)
    damp = simulate("steam", seed, SCENARIO_S, ONSET_S).recording.channels["humidity_pct"]
    channels = fire.channels | {"humidity_pct": damp}
    return Recording(fire.name, fire.time_s, {name: values[rows] for name, values in channels.items()})


def _as_nist_logs(recording: Recording) -> Recording:
    """A row every 10 s, or the period alone would tell real classes from simulated ones.

    It is the row with the most smoke, so that a wild reading is not lost.
    """
    starts = np.arange(0, SCENARIO_S, NIST_PERIOD_S)
    rows = starts + recording.channels["photo"].reshape(-1, NIST_PERIOD_S).argmax(axis=1)
    channels = {name: recording.channels[name][rows] for name in channels_of(default_features("panel"))}
    return Recording(recording.name, recording.time_s[starts], channels)
