"""Resets, power cuts, crashes and long runs."""

import zlib
from itertools import count

import pytest

from device.envelope import seal
from host.sim import soak
from host.sim.trace import TraceEntry
from tests.system.desk import Run, adding, air, firmware

# Under the floor, so that only a remembered alarm can hold the pin once the smoke has thinned to this.
THIN = 400


def thinning_smoke(seconds):
    return adding(adding(air(seconds), 30, 50, pm2_5=1500), 30, 200, pm2_5=THIN)


@pytest.mark.parametrize("how", ["resets", "power_cuts"])
def test_an_alarm_and_its_baseline_survive(how):
    run = Run(thinning_smoke(400), **{how: [80]})
    _, dropped, restored, released = run.edges("alarm")
    assert dropped == pytest.approx(80, abs=0.1)
    assert restored < 81
    assert 259 < released < 400  # the 60th sample of clean air, at the earliest


def test_an_alarm_that_has_ended_stays_ended():
    run = Run(thinning_smoke(420), power_cuts=[400])
    assert len(run.rises) == 1


def test_a_power_cut_at_every_write_leaves_a_node_that_detects():
    recording = adding(adding(air(190), 10, 20, pm2_5=1500), 170, pm2_5=1500)
    files = firmware(log_readings_s=4)
    for write in count(1):
        run = Run(recording, files, cut_at_write=write)
        if len(run.boots) == 1:
            break
        assert len(run.boots) == 2, write
        assert run.rises[0] < 20, write
        assert run.result.edges("alarm")[-1][1] == 1, write
        assert (run.samples[-1].state, run.samples[-1].faults) == ("alarm", ()), write
        assert run.log, write
    assert write > 8


def with_alarm_model(source):
    files = firmware()
    models = (("own_model.py", zlib.crc32(source.encode())), None, None)
    config = f"from old_config import *\nMODELS = {models}"
    files["firenose/a/old_config.mpy"] = files.pop("firenose/a/node_config.mpy")
    return files | {"firenose/a/node_config.py": config, "firenose/a/own_model.py": source}


MODEL = "NAME, ID, CHANNELS, BASELINES, memory, KNOWN_SCORES = 'own', 1, 512, 0, [], b'd'\ndef step(r, h): "


@pytest.mark.parametrize("source", ["raise ImportError", "NAME = 'own'", "", MODEL + "return 1 // 0"])
def test_a_model_that_fails_leaves_the_floor_running(source):
    run = Run(air(90, 50), with_alarm_model(source))
    assert run.flagged("fault")[0] < 2
    assert (len(run.boots), run.cause) == (1, "floor")
    assert 50 < run.rises[0] < 65


def test_the_self_test_finds_a_model_that_computes_wrongly():
    run = Run(air(60), with_alarm_model(MODEL + "return 0"), presses=[(30.7, 0.2)])
    assert run.samples[-1].faults == (("own", "self-test"),)


@pytest.mark.parametrize("text", ["", "[]", '{"floor_pm2_5": 1e9}', '{"hush_s": "long"}', '{"links": 7}'])
def test_senseless_settings_give_the_defaults(text):
    run = Run(adding(air(40), 20, pm2_5=1500), firmware() | {"firenose/settings.json": text})
    assert run.samples[-1].faults == (("settings", "corrupt"),)
    assert 20 < run.rises[0] < 26


def test_a_crash_is_logged_and_restarts_the_node():
    files = firmware(linked=False)
    sabotage = "import machine, device.signals as s\ndef fail(_): s.Signals.sound_briefly = None\n"
    sabotage += "timer = machine.Timer(1, period=20000, callback=fail)\nrun()"
    run = Run(air(30), files | {"main.py": files["main.py"].replace(b"run()", sabotage.encode())})
    assert [event.text.split()[0] for event in run.log] == ["boot", "crash", "boot"]
    assert run.timed[-1][0] > 28


def test_a_board_that_keeps_restarting_spares_its_flash_and_still_stores_an_alarm():
    run = Run(adding(air(100), 90, pm2_5=1500), power_cuts=list(range(4, 84, 4)))
    assert len(run.boots) == 21
    assert [event.text for event in run.log] == ["boot power"] * 9 + ["alarm floor"]


def test_a_crash_at_every_start_spares_the_flash():
    files = firmware(linked=False)
    sabotage = b"import device.signals as s\ns.Signals.sound_briefly = None\nrun()"
    run = Run(air(40), files | {"main.py": files["main.py"].replace(b"run()", sabotage)})
    assert len(run.boots) > 20
    assert run.result.flash_writes < 30


def test_a_particle_sensor_that_died_to_zeros_holds_the_alarm_through_a_reset():
    run = Run(adding(air(200), 30, pm2_5=1500), faults=["zeros:particles@50"], resets=[80])
    assert (run.samples[-1].state, run.samples[-1].faults) == ("alarm", (("particles", "stuck"),))


def test_a_short_soak(firenose):
    done = firenose("soak", "--days", 0.25, "--seed", 1)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "fires found   3 of 3" in done.stdout


def test_the_soak_notices_what_it_looks_for():
    lines = [event for event in Run(air(40)).events if event.kind == "line"]
    lines[20] = lines[20]._replace(time_s=lines[20].time_s + 0.6)
    del lines[10]
    heap = [TraceEntry(0, "line", "", f"heap {50_000 - 500 * step}") for step in range(20)]
    others = [
        TraceEntry(0, "boot", "power", ""),
        TraceEntry(5, "pin", "alarm", 1),
        TraceEntry(9, "boot", "watchdog", ""),
    ]
    report = soak.SoakResult(40, [soak.StagedFire(30)], [])
    soak.judge(lines + heap + others, report)
    assert len(report.problems()) == 6


def test_the_sgp30_gets_its_baseline_back_after_each_kind_of_restart():
    chip = 0x0148_5A3C  # from the simulated part's serial number
    stored = {"sgp30": [chip, 36865, 36866, 0], "detector": [1, 0], "sequence": 1, "boot": 0, "events": ""}
    files = firmware() | {"firenose/state.1": seal(stored)}
    run = Run(air(60), files, resets=[20], power_cuts=[40])
    restored = [event.value for event in run.events if str(event.value).startswith("baseline")]
    assert restored == ["baseline eco2=36865 tvoc=36866"] * 3
