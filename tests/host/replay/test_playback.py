import json
from array import array
from dataclasses import replace

import numpy as np
import pytest

from device.detect.detector import ALARM, Detector
from device.detect.screen import Screen
from device.reading import new_reading
from host.catalog.profiles import PROFILES
from host.data.public import collection, find
from host.data.recording import Recording
from host.data.sampling import readings
from host.data.scenarios import simulate
from host.data.writer import write_recording
from host.freeze.batch import BatchScorer
from host.freeze.frozen import freeze
from host.freeze.running import load_module
from host.graph.store import load_model
from host.replay import playback, screening
from host.replay.playback import models_for, replay, run_detectors, screened_blocks

HOME, BUSHFIRE = PROFILES["home"], PROFILES["bushfire"]


@pytest.fixture(scope="module")
def smoulder():
    return simulate("smouldering", 4, 1200, under_floor=True)


def test_replay_agrees_with_the_frozen_modules_whatever_the_block_size(smoulder, monkeypatch):
    models = load_model("mlp"), load_model("gru-vae")
    screen, detector = Screen(), Detector(*(load_module(freeze(model).source) for model in models))
    rows = [array("i", row) for row in readings(smoulder.recording).tolist()]
    reading = new_reading()
    expected = [screen.step(row, reading) or detector.step(reading) for row in rows]
    assert ALARM in expected
    monkeypatch.setattr(screening, "BLOCK_S", 333)
    assert replay(smoulder.recording, HOME, *models).states.tolist() == expected


def test_the_command_prints_the_designs_json_and_draws(firenose, smoulder, tmp_path):
    write_recording(smoulder.recording, tmp_path / "$a_b^.csv")
    result = json.loads(firenose("replay", "$a_b^.csv", "--json", "--plot", cwd=tmp_path).stdout)
    alarm = next(event for event in result["events"] if event["state"] == "alarm")
    assert (list(result), result["samples"], alarm["cause"]) == (
        ["samples", "events", "faults", "gaps"],
        1200,
        "mlp",
    )
    assert alarm["time_s"] > smoulder.onset_s
    assert (tmp_path / "$a_b^-replay.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--profile", "boat"], "unknown profile"),
        (["--model", "classifier"], "cannot drive the alarm"),
        (["--out", "picture.doc"], "cannot draw"),
    ],
)
def test_a_mistake_gets_one_line(firenose, tmp_path, options, complaint):
    (tmp_path / "pm.csv").write_text("time_s,pm2_5\n0,1\n1,2\n")
    done = firenose("replay", "pm.csv", *options, cwd=tmp_path)
    assert done.returncode == 1
    assert complaint in done.stderr.splitlines()[-1]


def test_channels_that_the_profile_cannot_measure_are_named(firenose, tmp_path):
    (tmp_path / "both.csv").write_text("time_s,tvoc_ppb,photo\n0,1,5000\n")
    done = firenose("replay", "both.csv", "--profile", "bushfire", cwd=tmp_path)
    assert done.returncode == 0
    assert "no sensor for them: photo" in done.stderr
    (tmp_path / "damp.csv").write_text("time_s,humidity_pct\n0,50\n1,51\n")
    done = firenose("replay", "damp.csv", cwd=tmp_path)
    assert done.returncode == 1 and "none of the channels" in done.stderr


def test_a_sensor_that_stops_is_a_fault_and_a_logger_that_stops_is_not():
    recording = simulate("background", 1, 600, dropouts=False).recording
    kept = (recording.time_s < 100) | (recording.time_s > 200)
    channels = {name: values[kept] for name, values in recording.channels.items()}
    channels["pm2_5"][300:] = np.nan
    run = replay(replace(recording, time_s=recording.time_s[kept], channels=channels), HOME, None)
    assert run.faults == [{"time_s": 441.0, "sensor": "particles", "kind": "absent"}]


@pytest.mark.parametrize("period_s", [60, 3600])
def test_a_slow_logger_is_not_stuck_between_its_rows(period_s):
    rows = np.arange(8.0)
    channels = {"temperature_c": 22.13 + rows / 10, "humidity_pct": 45.67 + rows}
    assert replay(Recording("slow", rows * period_s, channels), HOME, None).faults == []


def test_a_long_gap_is_skipped_and_reported_and_an_alarm_outlasts_it():
    year_s = 365 * 86_400
    time_s = np.r_[np.arange(100.0), year_s + np.arange(300.0)]
    run = replay(
        Recording("gap", time_s, {"pm2_5": np.where(time_s < 100, 1500, 5) + time_s % 2}), HOME, None
    )
    assert [(event["state"], event["time_s"] // year_s) for event in run.events] == [
        ("alarm", 0),
        ("normal", 1),
    ]
    assert run.gaps == [{"time_s": pytest.approx(100, abs=15), "length_s": pytest.approx(year_s, abs=120)}]
    assert (run.samples, run.states[year_s // 2]) == (year_s + 300, ALARM)


@pytest.mark.parametrize(("high_rows", "rests"), [(1, True), (2, False)])
@pytest.mark.parametrize("period_s", [10, 120])
def test_an_alarm_says_when_it_rests_on_one_row(high_rows, rests, period_s):
    pm2_5 = np.array([9.2] * 20 + [1090.5] * high_rows + [9.4] * 20)
    alarm = replay(Recording("row", np.arange(len(pm2_5)) * period_s, {"pm2_5": pm2_5}), HOME, None).events[0]
    assert (alarm["state"], alarm.get("rests_on_one_row", False)) == ("alarm", rests)


def test_every_models_scores_are_kept_for_each_second(smoulder):
    models = [load_model(name) for name in ("mlp", "gru-vae", "classifier")]
    run = replay(smoulder.recording, HOME, *models)
    traces = {name: trace.whole() for name, trace in run.traces.items()}
    assert {len(trace) for trace in traces.values()} == {1200}
    assert min(traces["score"].max(), traces["warning_score"].max()) >= 500
    assert np.array_equal(np.flatnonzero(traces["confidence"] > 0), np.flatnonzero(run.states)[3:])  # loading


def test_several_detectors_share_one_pass(smoulder):
    model = load_model("mlp")
    runs = run_detectors(
        screened_blocks(smoulder.recording), HOME, [(BatchScorer(model), None), (None, None)]
    )
    assert [run.events for run in runs] == [replay(smoulder.recording, HOME, m).events for m in (model, None)]


def test_each_file_can_be_replayed_apart(firenose, tmp_path):
    for name, pm2_5 in ("clean.csv", 5), ("smoke.csv", 1500):
        (tmp_path / name).write_text("time_s,pm2_5\n" + "".join(f"{n},{pm2_5 + n % 2}\n" for n in range(30)))
    lines = firenose("replay", "clean.csv", "smoke.csv", "--each", "--json", cwd=tmp_path).stdout.splitlines()
    found = [(result["file"], len(result["events"])) for result in map(json.loads, lines)]
    assert found == [("clean.csv", 0), ("smoke.csv", 1)]


def test_with_gas_alone_home_alarms_on_every_real_gas_fire_as_bushfire_does(data_dir):
    for entry in collection("nazir"):
        home, bushfire = (
            replay(entry.recording, profile, *models_for(profile, entry.recording.channels)).states
            for profile in (HOME, BUSHFIRE)
        )
        assert ALARM in home[: int(entry.detector_s)]
        assert np.array_equal(home, bushfire)


@pytest.mark.parametrize("name", ["blattmann", "nazir", "robwiss", "nist", "iiith"])
def test_no_healthy_recording_shows_a_stuck_or_wild_sensor(data_dir, name):
    faults = [fault for entry in collection(name) for fault in replay(entry.recording, HOME, None).faults]
    assert [fault for fault in faults if fault["kind"] != "absent"] == []


def test_the_five_wild_spells_are_faults_and_never_alarm(data_dir):
    run = replay(find("tugraz/log_1").recording, BUSHFIRE, load_model("gru-vae"))
    assert [(fault["sensor"], fault["kind"]) for fault in run.faults] == [("sgp30", "jump")] * 5
    for second in (int(fault["time_s"]) for fault in run.faults):
        assert ALARM not in run.states[second - 600 : second + 3000]


@pytest.mark.parametrize("seed", range(6))
def test_passing_over_calm_air_changes_nothing(seed, monkeypatch):
    """Rooms with all that ends a calm: smoke, gas, doors, steps, gains, lost sensors and wild readings."""
    random, period_s = np.random.default_rng(seed), [1, 2, 10][seed % 3]
    clean = {"pm2_5": 6, "tvoc_ppb": 80, "temperature_c": 12, "humidity_pct": 45}
    channels = {name: level * random.normal(1, 0.01, 20_000) for name, level in clean.items()}
    upsets = [("pm2_5", size) for size in (60, 200, 1500)] + [("tvoc_ppb", size) for size in (900, 60_000)]
    upsets += [("temperature_c", size) for size in (-9, 7, 9, 20)] + [(name, np.nan) for name in clean]
    for name, size in upsets:
        start, rise_s, length_s = random.integers(19_000), *random.choice([1, 2, 50, 400], 2)
        channels[name][start : start + length_s] += size * np.minimum(np.arange(1, length_s + 1) / rise_s, 1)
    channels = {name: values[::period_s] for name, values in channels.items()}
    room = Recording("room", np.arange(0.0, 20_000, period_s), channels)
    models = load_model("mlp"), load_model("gru-vae") if seed % 2 else None
    passed_s, coast = [], playback.coast
    monkeypatch.setattr(playback, "coast", lambda *given: passed_s.append(coast(*given)) or passed_s[-1])
    quick = replay(room, HOME, *models)
    monkeypatch.setattr(playback, "coast", lambda *given: 0)
    slow = replay(room, HOME, *models)
    assert sum(passed_s) > 5000
    assert quick.events
    assert quick.as_json() == slow.as_json()
    for name, trace in quick.traces.items():
        np.testing.assert_array_equal(trace.whole(), slow.traces[name].whole())


def test_an_alarm_that_the_node_reported_is_shown_though_its_readings_explain_none(firenose, tmp_path):
    reports = [
        {"node": "ridge", "link": "lorawan", "period_s": 600, "state": state, "pm2_5": pm2_5}
        for state, pm2_5 in [("normal", 3), ("alarm", 5), ("normal", 4)]
    ]
    (tmp_path / "ridge.jsonl").write_text("\n".join(map(json.dumps, reports)))
    result = json.loads(firenose("replay", "ridge.jsonl", "--json", cwd=tmp_path).stdout)
    assert (result["events"], result["reported_alarms_s"]) == ([], [600])
    assert "the node alarmed" in firenose("replay", "ridge.jsonl", cwd=tmp_path).stdout.splitlines()[-1]
