"""The soak with every feature on notices what it looks for."""

import json

import pytest

from host.deploy.boards import load_board
from host.deploy.bundle import build_bundle
from host.formats.telemetry import parse_line
from host.sim.bench import Bench
from host.sim.faults import Fault
from host.sim.headless import run
from host.sim.soak import UNIX_PORT, planted_air
from host.sim.soak_features import Features, Rise
from host.sim.trace import TraceEntry


@pytest.fixture(scope="module")
def fire():
    board = load_board("esp32")
    return run(Bench(board, planted_air(200, [100])), build_bundle(board, target=UNIX_PORT).image())


def judged(fire, seconds=200, faults=(), files=None, **changes):
    features = Features(seconds, list(faults))
    for entry in fire.events:
        sample = parse_line(str(entry.value))
        features.take(entry, sample and sample._replace(**changes))
    features.take_flash(fire.files if files is None else files)
    return features


def test_a_sound_node_names_and_keeps_its_events(fire):
    features = judged(fire)
    assert features.rises[-1].state == 2
    assert (features.unnamed, features.not_kept, features.failures) == ([], [], {})


def test_an_event_without_a_name_is_noticed(fire):
    features = judged(fire, event_class=None)
    assert features.unnamed == [features.rises[0].second]


def test_a_capture_may_be_missing_or_cut_short_only_while_the_flash_refuses_writes(fire):
    every = [rise.second for rise in judged(fire).rises]
    assert judged(fire, files={}).not_kept == judged(fire, seconds=1000).not_kept == every
    assert judged(fire, files={}, faults=[Fault("fs-full", None, 90, 200)]).not_kept == []
    assert judged(fire, seconds=1000, faults=[Fault("fs-full", None, 190, 300)]).not_kept == []


def test_warnings_beyond_the_ration_need_not_be_kept_but_alarms_must():
    rises = [Rise(second, 1) for second in (100, 200, 300, 400, 1000, 7400)] + [Rise(1010, 2)]
    features = Features(9000, [Fault("fs-full", None, 0, 500)], rises)
    assert features.not_kept == [7400, 1010]


@pytest.mark.parametrize(
    ("at_s", "outage_s", "is_late"),
    [(101, (300, 400), False), (130, (300, 400), True), (430, (90, 400), False), (500, (90, 400), True)],
)
def test_only_an_outage_excuses_a_late_report(at_s, outage_s, is_late):
    features = Features(1000, [Fault("no-wifi", None, *outage_s)])
    report = json.dumps({"state": "alarm", "alarms": 1})
    features.take(TraceEntry(at_s, "published", "firenose/hall/state", report), None)
    assert features.unreported([100, 800]) == [100] * is_late + [800]


def test_a_caught_memory_error_and_a_failed_classifier_are_problems(fire):
    features = judged(fire)
    sample = next(filter(None, map(parse_line, fire.lines)))._replace(faults=(("classifier", "error"),))
    features.take(TraceEntry(0, "line", "", ""), sample)
    features.take(TraceEntry(31, "heap", "refused", "1536 bytes in classifier_model"), None)
    findings = features.findings([])
    assert findings["MemoryErrors"] == "1, from 1536 bytes in classifier_model at 31 s"
    assert findings["failures first at"] == {"classifier error": 0}
