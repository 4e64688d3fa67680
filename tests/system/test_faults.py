"""With each fault: clean air is quiet, the fault shows, a fire alarms on time, and the node recovers."""

from functools import cache

import numpy as np
import pytest

from tests.system.desk import Run, adding, air

START, FIRE, END, OVER = 90, 180, 260, 330
FLOOR_S = 28  # the smoke passes the floor after 24 s, and three fresh readings follow

SENSOR_FAULTS = [
    *(f"{kind}:{part}" for kind in ("unplugged", "stuck", "hung") for part in ("sgp30", "sht31", "bme680")),
    *(f"{kind}:particles" for kind in ("unplugged", "stuck", "hung", "bad-crc", "fan", "laser")),
    "saturated:particles",
    *("bad-crc:sgp30", "bad-crc:sht31", "saturated:sgp30", "saturated:sht31", "saturated:bme680"),
]


@cache
def healthy():
    return Run(air(OVER, FIRE))


def check(run, part, start=START, within_s=FLOOR_S):
    assert len(run.boots) == 1
    assert len(run.rises) == 1
    assert FIRE < run.rises[0] <= FIRE + within_s
    assert [sample.time_s for sample in run.samples] == list(range(len(run.samples)))
    if part:
        assert start <= run.faulty(part)[0] <= start + 60
    assert run.samples[-1].faults == ()


def test_a_healthy_node_shows_no_fault():
    check(healthy(), None)
    assert not healthy().flagged("fault")


@pytest.mark.parametrize("fault", SENSOR_FAULTS)
def test_a_failing_sensor(fault):
    check(Run(air(OVER, FIRE), faults=[f"{fault}@{START}-{END}"]), fault.split(":")[1])


@pytest.mark.parametrize("kind", ["unplugged", "stuck", "bad-crc", "saturated"])
@pytest.mark.parametrize("sensor", ["sps30-uart", "pms5003"])
def test_a_failing_sensor_on_the_uart(sensor, kind):
    check(Run(air(OVER, FIRE), particles=sensor, faults=[f"{kind}:particles@{START}-{END}"]), "particles")


@pytest.mark.parametrize("part", ["sgp30", "sht31", "bme680", "particles"])
def test_a_sensor_absent_at_boot(part):
    check(Run(air(OVER, FIRE), faults=[f"absent:{part}@0-{END}"]), part, start=0)


def test_zeros_are_a_fault_at_once_only_where_the_air_was_not_clean():
    faults = [f"zeros@{START}-{END}"]
    check(Run(air(OVER, FIRE), faults=faults), None)
    check(Run(adding(air(OVER, FIRE), pm2_5=60), faults=faults), "particles")


def test_a_particle_sensor_at_full_scale_from_power_on_alarms_as_dense_smoke_would():
    run = Run(air(OVER), faults=["saturated:particles@0"])
    assert run.rises[0] < 10
    assert run.faulty("particles")[0] <= 60
    assert run.samples[-1].state == "alarm"


def test_a_bus_held_low():
    check(Run(air(OVER, FIRE), particles="sps30-uart", faults=[f"bus-low@{START}-{END}"]), "sgp30")


def test_a_stalled_bus_is_clocked_out():
    run = Run(air(OVER, FIRE), faults=[f"bus-stalled@{START}"])
    check(run, None)
    assert not run.flagged("fault")


@pytest.mark.parametrize(("kind", "shown_as"), [("uart-noise", "particles"), ("uart-split", None)])
@pytest.mark.parametrize("sensor", ["sps30-uart", "pms5003"])
def test_smoke_is_seen_through_a_bad_uart(sensor, kind, shown_as):
    smoke = adding(air(OVER), FIRE, pm2_5=2000)
    check(Run(smoke, particles=sensor, faults=[f"{kind}@{START}-{END}"]), shown_as, within_s=15)


@pytest.mark.parametrize("start", [0, START])
@pytest.mark.parametrize("kind", ["fs-full", "fs-readonly", "corrupt-state"])
def test_failing_storage(kind, start):
    run = Run(air(OVER, FIRE), faults=[f"{kind}@{start}-{END}"])
    check(run, "storage", start)
    assert run.rises == pytest.approx(healthy().rises, abs=0.2)
    assert any(event.text.startswith("alarm") for event in run.log)


@pytest.mark.parametrize(
    ("kind", "part"), [("corrupt-settings", "settings"), ("corrupt-model", "alarm_model")]
)
def test_damaged_files_leave_the_floor_running(kind, part):
    # They are read again once the alarm is over.
    check(Run(air(850, FIRE), faults=[f"{kind}@0-{END}"]), part, start=0)


def test_a_model_that_can_be_read_again_scores_again():
    run = Run(air(120), faults=["corrupt-model@0-40"])
    assert run.samples[30].scores == {}
    assert None not in run.samples[-1].scores.values()
    assert run.samples[-1].scores.keys() == healthy().samples[-1].scores.keys()


@pytest.mark.parametrize("board", ["esp32", "pico"])
def test_a_port_that_nobody_reads(board):
    run = Run(air(OVER, FIRE), board=board, faults=[f"serial-unread@{START}-{END}"])
    assert run.rises == pytest.approx(healthy().rises, abs=0.3)
    assert run.timed[-1][0] - run.samples[-1].time_s < 1
    assert run.timed[-1][0] > OVER - 2


@pytest.mark.parametrize("wrap_s", [START, FIRE + 2, FIRE + 30])
def test_the_loop_keeps_time_across_a_tick_wrap(wrap_s):
    run = Run(air(OVER, FIRE), faults=[f"tick-wrap@{wrap_s}"])
    check(run, None)
    assert run.rises == pytest.approx(healthy().rises, abs=0.01)
    assert np.ptp([time_s - sample.time_s for time_s, sample in run.timed]) < 0.05
