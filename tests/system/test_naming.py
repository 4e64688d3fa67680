"""The classifier in the whole firmware, where it is in memory only during an event."""

import numpy as np
import pytest

from host.data.recording import Recording
from host.data.scenarios import simulate
from host.deploy.probe import Target
from host.replay.playback import replay
from host.sim.soak import planted_air
from tests.system.desk import Run, air, firmware, shipped

WATCHING = """
import gc
from device import models
load_model = models.load_model
def watched(name, crc, report):
    if name.startswith("classifier"):
        gc.collect()
        print("loading", gc.mem_alloc())
        {fault}
    return load_model(name, crc, report)
models.load_model = watched
"""


def watched(fault="pass"):
    files = firmware(linked=False)
    head, _, rest = files["main.py"].decode().rpartition("from device")
    return files | {"main.py": (head + WATCHING.format(fault=fault) + "from device" + rest).encode()}


def loads(run):
    lines = (event.value.split() for event in run.events if event.kind == "line")
    return [int(words[1]) for words in lines if words[:1] == ["loading"]]


def test_it_is_loaded_for_each_event_and_leaves_nothing_behind():
    run = Run(planted_air(3300, [100, 1600, 3100]), watched())
    used = loads(run)
    assert len(used) == len(run.rises) == 3
    assert used[2] - used[1] < 2000  # the model is over three times that
    assert all(sample.event_class is None for sample in run.samples if sample.state == "normal")


def test_a_load_without_memory_costs_only_the_name():
    sound, starved = (Run(air(200, fire_at=100), watched(fault)) for fault in ("pass", "raise MemoryError"))
    assert starved.rises == pytest.approx(sound.rises, abs=0.002)
    assert len(starved.samples) == len(sound.samples)
    assert sound.samples[-1].event_class and not sound.samples[-1].faults
    assert (starved.samples[-1].event_class, starved.samples[-1].faults) == (None, (("classifier", "error"),))


def test_a_classifier_that_cannot_be_loaded_fails_the_self_test():
    run = Run(air(50), watched("raise MemoryError"), presses=[(30.7, 0.2)])
    assert "self-test failed: classifier self-test" in [event.text for event in run.log]


def test_a_damaged_classifier_is_reported_before_any_event():
    files = {name: data[:-1] if "classifier_model" in name else data for name, data in firmware().items()}
    run = Run(air(140, fire_at=100), files)
    assert run.samples[20].faults == (("classifier_model", "corrupt"),) and run.rises


def test_it_is_never_native_code():
    plain, native = (firmware(target=target) for target in (Target(), Target("xtensawin")))
    differing = [name for name in plain if "_model." in name and plain[name] != native[name]]
    assert differing and not any("classifier" in name for name in differing)


@pytest.mark.parametrize("target", [Target(), Target(mpy=False)])
def test_replay_gives_the_boards_names(target):
    recording, lineup = simulate("flaming", 3, 700, onset_s=200, dropouts=False).recording, shipped()
    samples = Run(recording, firmware(target=target)).samples
    # What the board itself read, as the parts round and measure on their own clocks
    channels = {
        name: np.array([s.channels[name] for s in samples], float) for name in lineup.classifier.channels
    }
    printed = Recording("telemetry", np.array([float(s.time_s) for s in samples]), channels)
    names = replay(printed, lineup.profile, *lineup[1:4]).traces["class"].whole()
    named = [sample.event_class for sample in samples]
    assert sum(map(bool, named)) > 300
    assert [lineup.classifier.labels[n] if n >= 0 else None for n in names] == named
