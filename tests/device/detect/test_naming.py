"""The Namer, with the shipped classifier and with the one that release 0.1.0 saved."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

from device.detect.detector import ALARM, NORMAL, WARNING
from device.detect.naming import Namer, likeliest
from device.reading import new_reading
from host.data.scenarios import simulate
from host.freeze.fixed import fixed_source
from host.freeze.running import load_module
from host.graph.store import load_model
from host.replay.playback import screened
from tests.device.detect.rooms import Room, Script, gas_model, smoke_model
from tests.device.detect.test_floor import scores, stories

RELEASED = str(Path(__file__).parents[2] / "released/v1/models/classifier.json")
FIRES = ("smouldering", "flaming")


class Fixed:
    LABELS, OUTPUT, BASELINES, CLOCK = (*FIRES, "steam"), 0, 0, 3

    def __init__(self, *chances):
        self.chances, self.memory = chances, [0, 0, 0, 0]

    def step(self, reading, hold):
        self.memory[:3] = self.chances
        return self.chances[0]


def play(namer, states):
    for second, state in enumerate(states):
        namer.step(new_reading(), state, second)
        yield namer.label, namer.verifying, namer.failed


@given(stories, scores)
def test_no_classifier_output_changes_the_pin_or_its_timing(story, outputs):
    alone, room = Room(smoke_model(), gas_model()), Room(smoke_model(), gas_model())
    namer, verifying_s = Namer(lambda: Script(outputs)), 0
    for seconds, air in story:
        for second, expected in enumerate(alone.play(seconds, **air)):
            (state,) = room.play(1, **air)
            namer.step(room.reading, state, second)
            verifying_s = verifying_s + namer.verifying if state == ALARM else 0
            assert room.detector.state == expected
            assert verifying_s <= 60


def test_a_fire_split_between_its_kinds_is_still_a_fire():
    assert likeliest([280, 300, 420, 0]) == 1
    assert likeliest([450, 0, 250, 300]) == 3


def test_the_model_is_loaded_once_an_event_and_names_it_three_seconds_in():
    loads = []
    namer = Namer(lambda: loads.append(1) or Fixed(800, 100, 100))
    labels = [label for label, *_ in play(namer, ([NORMAL] * 50 + [WARNING] * 40) * 2)]
    assert labels == ([""] * 53 + ["smouldering"] * 37) * 2
    assert (len(loads), namer.confidence) == (2, 800)


def test_it_tells_in_which_seconds_it_has_loaded_the_model_or_run_its_network():
    classifier = load_model("classifier")
    module, runs = load_module(fixed_source(classifier, viper=False, compact=True)), []
    network, namer, worked = module._network, Namer(lambda: module), []
    module._network = lambda: runs.append(second) or network()
    for second, reading in enumerate(screened(simulate("flaming", 0, 600, dropouts=False).recording)[30:60]):
        namer.step(reading.tolist(), WARNING if second >= 10 else NORMAL, second)
        worked += [second] * namer.has_worked
    assert runs == list(range(13, 30, classifier.period_s))
    assert worked == [11, 12, *runs]


@pytest.mark.parametrize(("chances", "seconds"), [((100, 100, 800), 60), ((800, 100, 100), 3)])
def test_an_alarm_is_verified_until_it_looks_like_a_fire_and_for_a_minute_at_most(chances, seconds):
    flags = [verifying for _, verifying, _ in play(Namer(lambda: Fixed(*chances)), [ALARM] * 100)]
    assert flags == [True] * seconds + [False] * (100 - seconds)


@pytest.mark.parametrize("raises", [True, False])
def test_a_failed_load_costs_the_name_until_it_is_tried_again(raises):
    answers = [None, Fixed(800, 100, 100)]

    def load():
        model = answers.pop(0)
        if raises and not model:
            raise MemoryError
        return model

    seen = list(play(Namer(load), [ALARM] * 40))
    assert seen[1:31] == [("", False, True)] * 30
    assert seen[33:] == [("smouldering", False, False)] * 7


@pytest.mark.parametrize("model", ["classifier", RELEASED])
@pytest.mark.parametrize("kind", ["flaming", "steam", "dust"])
def test_an_event_is_named_though_the_model_missed_its_start(model, kind):
    module, right = load_module(fixed_source(load_model(model), viper=False)), []
    for seed in range(500, 508):
        scenario = simulate(kind, seed, 1200, onset_s=240, dropouts=False)
        if scenario.visible_s:
            namer, warned_s, labels = Namer(lambda: module), int(scenario.visible_s) + 10, []
            for second, reading in enumerate(screened(scenario.recording)[: warned_s + 60].tolist()):
                namer.step(reading, WARNING if second >= warned_s else NORMAL, second)
                labels.append(namer.label)
            assert all(labels[warned_s + 3 :])
            right.append(labels[-1] == kind)
    assert np.mean(right) >= 0.7
