"""Days of uplinks, against an airtime worked out here from Semtech's formula."""

import math
from bisect import bisect_right
from itertools import pairwise

import pytest

from device.links.lorawan.modem import Modem
from device.links.lorawan.rak3172 import Rak3172
from device.links.lorawan.schedule import Schedule
from device.status import Status

DAY_S = 86_400


def airtime_s(spreading_factor, frame_bytes=13 + 11):
    symbol_s = 2**spreading_factor / 125_000
    bits_a_group = 4 * (spreading_factor - 2 * (spreading_factor > 10))
    groups = math.ceil((8 * frame_bytes - 4 * spreading_factor + 44) / bits_a_group)
    return (12.25 + 8 + 5 * groups) * symbol_s


def live(spreading_factor, seconds, change, step_s=5, modem=Modem, answers=True):
    """The time, state and confirmation of each uplink, on a network that acknowledges."""
    schedule, status, sent = Schedule(spreading_factor, "70B3D57ED0000001", modem.check_s), Status(), []
    for status.time_s in range(0, seconds, step_s):
        change(status)
        schedule.watch(status)
        if schedule.is_due(status):
            payload, confirmed = schedule.uplink(status)
            schedule.record(payload, confirmed, confirmed and answers, status.time_s)
            sent.append((status.time_s, payload[0] & 3, confirmed))
    return sent


def calm(status):
    pass


def restless(status):
    status.faults = [("sht31", "absent")] * (status.time_s // 30 % 2)
    status.scores = [("mlp", 450 * (status.time_s // 45 % 2))]


def restless_on_the_second_day(status):
    if status.time_s > DAY_S:
        restless(status)


@pytest.mark.parametrize("spreading_factor", [7, 10, 11, 12])
@pytest.mark.parametrize("change", [calm, restless, restless_on_the_second_day])
def test_quiet_traffic_and_a_join_fit_30_s_in_any_day(spreading_factor, change):
    sent = live(spreading_factor, 2 * DAY_S + 3600, change, step_s=15)
    times = [time_s for time_s, _, _ in sent]
    busiest = max(bisect_right(times, start + DAY_S) - at for at, start in enumerate(times))
    assert (busiest + 1) * airtime_s(spreading_factor) <= 30
    heartbeat_s = 1800 << max(0, spreading_factor - 10)
    assert max(later - earlier for earlier, later in pairwise(times)) <= heartbeat_s
    assert 0 < sum(confirmed for time_s, _, confirmed in sent if time_s >= times[-1] - DAY_S) <= 10


@pytest.mark.parametrize("answers", [True, False])
def test_a_year_with_an_alarm_a_month_erases_a_rak3172s_flash_under_300_times(answers):
    def monthly_alarm(status):
        status.state = 2 if status.time_s % (30 * DAY_S) // 1800 == 100 else 0

    sent = live(10, 365 * DAY_S, monthly_alarm, step_s=600, modem=Rak3172, answers=answers)
    assert 0 < sum(before[2] != after[2] for before, after in pairwise(sent)) < 300


def test_a_spent_budget_holds_back_no_change_of_state():
    def change(status):
        restless(status)
        status.state = (status.time_s >= 5000) + (status.time_s >= 5005)

    sent = live(12, 5010, change)
    assert sent[-2:] == [(5000, 1, False), (5005, 2, True)]


def test_a_rising_score_brings_bursts_that_thin_out():
    def change(status):
        status.scores = [("gru-vae", 450 * (status.time_s >= 1000))]

    times = [time_s for time_s, _, _ in live(10, 1200, change)]
    assert times[1:6] == [1000, 1020, 1040, 1060, 1080]
    assert times[-1] - times[-2] > 20


def test_an_alarm_starts_the_back_off_of_joins_again():
    schedule, status = Schedule(10, "70B3D57ED0000001", Modem.check_s), Status()
    status.time_s, status.state = DAY_S, 2
    schedule.watch(status)
    assert schedule.join_gap_s(30) < 25
    status.time_s += 1000
    schedule.watch(status)
    assert 120 <= schedule.join_gap_s(40) < 130


def test_joins_stay_within_the_limits_of_lorawan():
    schedule, times = Schedule(10, "70B3D57ED0000001", Modem.check_s), [0]
    while times[-1] < 35 * 3600:
        times.append(times[-1] + schedule.join_gap_s(len(times)))
    for start_h, end_h, limit_s in (0, 1, 36), (1, 11, 36), (11, 35, 8.7):
        assert sum(start_h <= time_s / 3600 < end_h for time_s in times) * airtime_s(10, 23) <= limit_s
