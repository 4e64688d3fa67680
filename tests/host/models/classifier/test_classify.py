import json
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from host.data import public
from host.data.recording import Recording
from host.data.scenarios import simulate
from host.data.writer import write_recording
from host.errors import FirenoseError
from host.models.classifier.inputs import CLASSES
from host.models.classifier.other_nodes import resampled
from host.models.classifier.real_events import hall_pairs
from host.models.classifier.scoring import ScoredEvent, summary
from host.models.classifier.verdict import classify

FIRES = CLASSES[:2]
WITHOUT_JAX = "import sys; sys.modules['jax'] = sys.modules['equinox'] = None; import host.__main__"


def scenario(kind, seed, **options):
    return simulate(kind, seed, 1200, onset_s=240, **options).recording


@pytest.mark.parametrize("kind", CLASSES)
def test_the_shipped_classifier_names_simulated_events(kind):
    found = [classify(scenario(kind, seed)) for seed in range(500, 530)]
    labels = Counter(events[0].label for events in found if events)
    assert labels[kind] >= max(5, 0.7 * labels.total())


def test_the_command_prints_json_and_needs_no_jax(tmp_path):
    write_recording(scenario("steam", 501), tmp_path / "log.csv")
    command = [sys.executable, "-c", WITHOUT_JAX, "classify", tmp_path / "log.csv", "--json"]
    (event,) = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["events"]
    assert (event["label"], event["fire_from_s"]) == ("steam", None)
    assert 240 < event["start_s"] < event["end_s"] and 0.5 < event["confidence"] <= 1


def test_a_panel_polled_every_three_seconds_gets_the_panel_classifier():
    whole = scenario("flaming", 501, panel=True)
    channels = {name: whole.channels[name][::3] for name in ("photo", "ion")}
    assert classify(Recording("panel", whole.time_s[::3], channels))[0].label == "flaming"


def test_cooking_that_catches_fire_says_when():
    cooking, fire = scenario("cooking", 502), simulate("flaming", 501, 1200, onset_s=800).recording
    grown = {
        name: np.fmax(values - values[20], 0) * (fire.time_s > 800) for name, values in fire.channels.items()
    }
    event = classify(
        replace(cooking, channels={name: cooking.channels[name] + grown[name] for name in grown})
    )[0]
    assert event.label == "cooking"
    assert 800 < event.fire_from_s < 1000


def test_events_are_found_across_blocks_and_one_wild_row_is_none():
    seconds = np.arange(40_000.0)
    smoke = 5 + seconds % 2 + 2000 * ((seconds > 16_300) & (seconds < 16_600)) + 9000 * (seconds == 30_000)
    (event,) = classify(Recording("long", seconds, {"pm2_5": smoke}))
    assert (event.start_s, event.end_s) == pytest.approx((16_300, 16_600), abs=10)


def test_a_fire_whose_gas_comes_long_before_its_smoke_is_named_by_the_smoke():
    seconds = np.arange(2400.0)
    gas = np.interp(seconds, (300, 500, 2400), (30, 600, 4000)) + seconds % 2
    smoke = np.interp(seconds, (1200, 1500, 2400), (4, 400, 900)) + seconds % 2
    channels = {"tvoc_ppb": gas, "pm2_5": smoke, "nc0_5": 6.6 * smoke}
    (event,) = classify(Recording("wood", seconds, channels))
    assert event.start_s < 600 and event.label in FIRES
    (fumes,) = classify(
        Recording("fumes", seconds, channels | {"pm2_5": 4 + seconds % 2, "nc0_5": 26 + seconds % 2})
    )
    assert fumes.label == "interference"


@pytest.mark.parametrize(
    ("kept", "period_s"),
    [
        (("pm2_5",), 1),
        (("tvoc_ppb", "temperature_c", "humidity_pct"), 1),
        (("gas_ohm", "pm2_5", "temperature_c", "humidity_pct"), 1),
        (("tvoc_ppb", "pm2_5", "pm1_0", "nc0_5", "temperature_c", "humidity_pct"), 10),
    ],
)
def test_fires_are_named_with_fewer_sensors_or_rows(kept, period_s):
    called = []
    for kind, seed in product(FIRES, range(500, 505)):
        whole = scenario(kind, seed)
        channels = {name: whole.channels[name][::period_s] for name in kept}
        called += [
            event.label in FIRES
            for event in classify(Recording("log", whole.time_s[::period_s], channels))[:1]
        ]
    assert len(called) >= 8 and sum(called) >= len(called) - 2


def test_gas_is_read_from_a_part_that_has_no_ppb():
    seconds = np.arange(1200.0)
    ticks = np.interp(seconds, (300, 900), (30_000, 26_000)) + seconds % 2
    (event,) = classify(Recording("sgp41", seconds, {"voc_ticks": ticks}))
    assert 300 < event.start_s < 700


def test_the_hall_is_mostly_named_rightly_at_its_own_period_and_at_1_hz(data_dir):
    """These events were trained on. `firenose reproduce naming` gives the held-out figures."""
    for name, is_fire in ("wood-3", True), ("lunts-2", True), ("deodorant-3", False), ("ethanol-1", False):
        pairs = [pair.recording for pair in hall_pairs() if pair.group == f"vorwerk/{name}"][:5]
        for logs in pairs, [resampled(log, 1) for log in pairs]:
            found = [
                max(events, key=lambda e: e.end_s - e.start_s) for log in logs if (events := classify(log))
            ]
            assert np.mean([(event.label in FIRES) == is_fire for event in found]) > 0.5


def test_real_smoke_is_called_fire_and_a_quiet_room_has_no_events(data_dir):
    assert classify(public.find("blattmann/quiet").recording) == []
    for name in "blattmann/smoke-a", "blattmann/smoke-b", "robwiss/sps30_woodsmoke_20220824a":
        assert classify(public.find(name).recording)[0].label in ("smouldering", "flaming")


@pytest.mark.parametrize(
    ("channel", "model", "message"),
    [
        ("pressure_hpa", None, "none of this classifier's channels"),
        ("pm2_5", "classifier-panel", "photo, ion"),
        ("pm2_5", "reference-mlp", "is not a classifier"),
    ],
)
def test_a_log_and_a_model_that_do_not_match_are_refused(channel, model, message):
    with pytest.raises(FirenoseError, match=message):
        classify(Recording("log", np.arange(9.0), {channel: np.full(9, 900.0)}), model)


def test_a_panel_log_beyond_the_models_range_is_not_called_quiet():
    fire = scenario("flaming", 501, panel=True)
    with pytest.raises(FirenoseError, match="photo reaches"):
        classify(replace(fire, channels={"photo": 20_000 + fire.channels["photo"]}))


def test_a_fire_named_as_the_other_fire_is_not_missed():
    calls = [(0, 1), (0, 2), (1, 1), (2, 0), (2, 2)]
    scores = summary([ScoredEvent(label, named, np.array([named])) for label, named in calls])
    assert (scores["smouldering"], scores["flaming"], scores["cooking"]) == ("0/2", "1/1", "1/2")
    assert (scores["fires missed"], scores["nuisances called fire"]) == ("1/3", "1/2")
    assert scores["mean recall, events"] == 0.5
