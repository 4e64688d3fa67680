"""What a whole node keeps of an event, and that a replay of it gives the node's own verdict."""

import os
import sys
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from device.channels import GAS_LEVEL, PM2_5
from device.detect.detector import Detector
from device.detect.screen import Screen
from device.status import Status
from device.storage import event_files, history
from device.storage.history import encode
from host.data.event_file import save_event
from host.data.reader import read_recording
from host.data.recording import Recording
from host.deploy.lineup import choose_models
from host.errors import FirenoseError
from host.formats.captures import decode_capture, decode_values
from host.graph.store import load_model
from host.replay.outcome import outcome_of
from tests.system.desk import Run, firmware


def room(seconds, **courses):
    """Simulated: noisy clean air, and what each course adds to it, by the second."""
    time_s, random = np.arange(float(seconds)), np.random.default_rng(1)
    channels = {}
    for name, clean in {"pm2_5": 6, "tvoc_ppb": 90, "temperature_c": 21, "humidity_pct": 45}.items():
        course = courses.get(name, {0: 0})
        noise = random.lognormal(0, 0.03 if name in ("pm2_5", "tvoc_ppb") else 0.001, seconds)
        channels[name] = (clean + np.interp(time_s, list(course), list(course.values()))) * noise
    return Recording("room", time_s, channels)


def puff(*starts_s, pm2_5=1500, lasts_s=40):
    return {
        s + at: pm2_5 * level
        for s in starts_s
        for at, level in {0: 0, 10: 1, lasts_s: 1, lasts_s + 20: 0}.items()
    }


def kept(run):
    names = [name for name in run.result.files if "/event." in name]
    return {
        name.partition("event.")[2]: decode_capture(run.result.files[name], name) for name in sorted(names)
    }


def saved(capture, folder):
    path = folder / f"{capture.record.uptime_s}.csv"
    save_event(capture, path)
    return read_recording(path)


def replayed_as_saved(event):
    return outcome_of(event, None, None, print)


def rises(changes):
    order = ["normal", "warning", "alarm"]
    before = [0, *(order.index(state) for _, state, _ in changes)]
    return [change for change, was in zip(changes, before, strict=False) if order.index(change[1]) > was]


def assert_same_verdict(run, capture, folder, within_s=1):
    event = saved(capture, folder)
    record = event.node_record
    start_s = record.uptime_s - record.began_s
    states = [None, *(sample.state for sample in run.samples)]
    told = [
        (s.time_s - start_s, s.state, s.cause)
        for s, was in zip(run.samples, states, strict=False)
        if s.state != was
    ]
    told = [change for change in rises(told) if record.began_s <= change[0] <= event.duration_s]
    events = replayed_as_saved(event).events
    replayed = rises([(event["time_s"], event["state"], event["cause"]) for event in events])
    replayed = [change for change in replayed if change[0] >= record.whole_from_s]
    assert told and [change[1:] for change in replayed] == [change[1:] for change in told]
    assert [change[0] for change in replayed] == pytest.approx([change[0] for change in told], abs=within_s)
    return event


@given(st.integers(-(1 << 26) + 1, (1 << 26) - 1))
def test_a_code_keeps_its_value_within_half_a_thousandth(value):
    assert decode_values(PM2_5, np.array([encode(PM2_5, value)]))[0] == pytest.approx(value, rel=0.0005)
    level = abs(value) % 64_000
    assert level - decode_values(GAS_LEVEL, np.array([encode(GAS_LEVEL, level)]))[0] in (0, 1)


@pytest.fixture(scope="module")
def brief_alarm():
    return Run(room(1450, pm2_5=puff(800)))


def test_it_keeps_ten_minutes_on_each_side_and_no_sample_is_late(brief_alarm, tmp_path):
    [(name, capture)] = kept(brief_alarm).items()
    record = capture.record
    assert name == "1.alarm" and record.is_finished
    assert 600 <= record.began_s < 620 and capture.time_s[-1] >= record.began_s + 600
    start_s = record.uptime_s - record.began_s
    told = {sample.time_s - start_s: sample.channels["pm2_5"] for sample in brief_alarm.samples}
    known = np.isfinite(capture.channels["pm2_5"])
    assert known.sum() > 700
    assert capture.channels["pm2_5"][known] == pytest.approx(
        [told[t] for t in capture.time_s[known]], rel=0.0005
    )
    assert np.diff([time_s for time_s, _ in brief_alarm.timed[30:]]) == pytest.approx(1, abs=0.05)
    assert_same_verdict(brief_alarm, capture, tmp_path)


@given(st.data())
def test_a_cut_or_damaged_file_gives_rows_or_one_error(brief_alarm, data):
    content = bytearray(brief_alarm.result.files["firenose/event.1.alarm"][: data.draw(st.integers(1, 5000))])
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    try:
        capture = decode_capture(bytes(content), "it")
    except FirenoseError as error:
        assert "damaged" in str(error)
    else:
        assert len(capture.time_s) == len(capture.states)


def test_a_slow_fire_replays_from_baselines_learned_long_before(tmp_path):
    run = Run(room(4800, pm2_5={100: 0, 10_000: 900}, tvoc_ppb={100: 0, 10_000: 2500}))
    captures = kept(run)
    assert list(captures) == ["1", "2.alarm"]
    for capture in captures.values():
        event = assert_same_verdict(run, capture, tmp_path)
    plain = replayed_as_saved(replace(event, node_record=None))
    assert [e["time_s"] for e in plain.events if e["state"] == "alarm"][:1] != [event.node_record.began_s]


def test_the_nodes_own_profile_model_floor_and_gas_sensor_are_replayed(tmp_path):
    own = replace(load_model("gru-vae"), name="mine")
    sensors = ["sgp40", "sht31", "sps30-i2c"]
    files = firmware(lineup=choose_models("workshop", own), floor_pm2_5=300, wiring={"sensors": sensors})
    air = room(500, pm2_5={300: 0, 400: 400}, tvoc_ppb={120: 0, 400: 4000})
    run = Run(air, files, sensors=sensors)
    [capture] = kept(run).values()
    event = assert_same_verdict(run, capture, tmp_path, within_s=2)
    assert (event.node_record.profile, event.node_record.floor[0]) == ("workshop", 300)
    assert replayed_as_saved(event).model.name == "mine" and "gas_level" in event.channels


@pytest.mark.parametrize("cut", ["resets", "power_cuts"])
def test_an_event_goes_on_in_its_file_after_a_restart(cut, tmp_path):
    run = Run(room(330, pm2_5=puff(100, lasts_s=400)), **{cut: [170, 240]})
    [capture] = kept(run).values()
    assert len(capture.record.learned) == 3 and len(capture.time_s) > 200
    event = saved(capture, tmp_path)
    assert replayed_as_saved(event).run.states[130:].min() == 2


def test_a_power_cut_at_any_write_leaves_the_alarm_and_sound_files():
    air = room(75, pm2_5=puff(20, lasts_s=400))
    for write in range(1, Run(air).result.flash_writes + 1, 2):
        run = Run(air, cut_at_write=write)
        assert run.samples[-1].state == "alarm"
        assert kept(run)


def test_a_full_flash_costs_only_the_capture():
    run = Run(room(90, pm2_5=puff(30, lasts_s=400)), faults=["fs-full"])
    assert run.rises and len(run.boots) == 1 and not kept(run)


def test_an_alarm_of_hours_is_kept_for_half_an_hour():
    run = Run(room(2300, pm2_5=puff(100, lasts_s=9000)), resets=[2100])
    [capture] = kept(run).values()
    assert capture.record.is_finished and capture.time_s[-1] == capture.record.began_s + 1800


def test_flapping_warnings_are_rationed_and_push_out_no_alarm():
    old = {f"firenose/event.{n}{kind}": b"old" for n, kind in enumerate([".alarm"] * 2 + [""] * 4, 1)}
    run = Run(room(4000, pm2_5=puff(*range(700, 4000, 650), pm2_5=200, lasts_s=60)), firmware() | old)
    assert sum("warning" in event.text for event in run.log) >= 5
    names = sorted(name.partition("event.")[2] for name in run.result.files if "/event." in name)
    assert names == ["1.alarm", "10", "2.alarm", "7", "8", "9"]


def test_it_can_be_turned_off():
    run = Run(room(60, pm2_5=puff(20)), firmware(keep_events=False))
    assert run.rises and not kept(run)


@pytest.mark.parametrize(
    ("seconds", "courses"),
    [
        (3000, {"pm2_5": {100: 0, 160: 400, 3000: 700}}),
        (1900, {"pm2_5": {100: 0, 110: 1500, 150: 1500, 900: 90, 1300: 60, 1800: 600}}),
        (800, {"temperature_c": {700: 0, 800: 15}}),
    ],
    ids=["lasting smoke", "smoke that returns", "quick heat"],
)
def test_the_plain_rules_replay_too(seconds, courses, tmp_path):
    run = Run(room(seconds, **courses))
    name, capture = list(kept(run).items())[-1]
    assert name.endswith("alarm")
    assert_same_verdict(run, capture, tmp_path, within_s=5)


@pytest.mark.parametrize(
    ("free_bytes", "left"),
    [
        (50_000, ["1.alarm", "3.alarm", "4"]),
        (10_000, ["3.alarm", "4"]),
        (-10_000, ["1.alarm", "2", "3.alarm"]),
    ],
)
def test_a_full_flash_gives_up_old_events_but_never_the_latest_alarm(free_bytes, left, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "node_config", SimpleNamespace())
    from device.storage import capture_start as capture

    monkeypatch.setattr(capture.files, "FOLDER", f"{tmp_path}/")
    for name in "1.alarm", "2", "3.alarm":
        (tmp_path / f"event.{name}").write_bytes(bytes(40_000))
    with suppress(OSError):
        capture._make_room(capture.files.names(), free_bytes, is_alarm=True)
        (tmp_path / "event.4").touch()
    assert capture.files.names() == [f"event.{name}" for name in left]


def test_a_start_that_fails_leaves_the_next_one_no_old_view_of_the_flash(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "node_config", SimpleNamespace())
    monkeypatch.setattr(event_files, "FOLDER", f"{tmp_path}/")
    monkeypatch.setattr(os, "statvfs", lambda _: (4096, 4096, 100, 0))
    (tmp_path / "event.1.alarm").write_bytes(b"a fire")
    (tmp_path / "event.2").touch()
    logged, journal = [], SimpleNamespace(can_afford=lambda: True)
    node = SimpleNamespace(
        detector=Detector(None), status=Status(), screen=Screen(), journal=journal, log=logged.append
    )
    recent, node.status.rising = history.History(node, 0), True
    for node.detector.state in 0, 0, 1, 2:
        recent.step(is_busy=False)
    assert event_files.names() == ["event.1.alarm"]
    assert [line.count("the flash is full") for line in logged] == [1, 1]


@pytest.mark.parametrize("after_s", [0.7, 1.7, 3.7, 5.7])
def test_ctrl_c_in_an_alarms_first_seconds_loses_nothing_of_it(after_s, brief_start):
    air, rise_s = brief_start
    run = Run(air, interrupts=[rise_s + after_s], seconds=rise_s + 10)
    [(name, capture)] = kept(run).items()
    assert name == "1.alarm" and capture.record.model_choice and capture.record.notes[-1].state == 2
    assert [event.text.split()[0] for event in run.log][-2:] == ["alarm", "stopped"]


@pytest.fixture(scope="module")
def brief_start():
    air = room(70, pm2_5=puff(30, lasts_s=400))
    return air, Run(air).rises[0]


def test_the_capture_code_is_held_only_while_an_event_is_near(monkeypatch):
    opener = SimpleNamespace(survey=lambda: False)
    loads = [MemoryError(), opener]

    def load():
        if isinstance(loaded := loads.pop(0), Exception):
            raise loaded
        return loaded

    monkeypatch.setattr(history, "_load_opener", load)
    node = SimpleNamespace(detector=Detector(None), status=Status(), screen=Screen())
    recent, seen = history.History(node, 0), []
    for node.status.rising in False, True, True, True, False:
        seen.append((recent.step(is_busy=False), recent._opener))
    assert seen == [(False, None), (True, None), (True, opener), (False, opener), (False, None)]


def test_a_profiles_default_model_is_replayed_whatever_it_is_called(tmp_path):
    run = Run(room(400, pm2_5={60: 0, 120: 400}), firmware(lineup=choose_models("workshop")))
    [capture] = kept(run).values()
    assert run.rises
    assert_same_verdict(run, capture, tmp_path)
