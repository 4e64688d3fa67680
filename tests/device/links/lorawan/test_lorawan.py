"""The whole firmware on a virtual board, with each simulated modem."""

from functools import cache
from itertools import pairwise

import pytest

from host.config.settings import Settings
from host.deploy.boards import load_board
from host.deploy.bundle import build_bundle
from host.sim import headless
from host.sim.bench import Bench
from tests.device.links.desk import APP_KEY, Run, decode, lorawan, smoke
from tests.device.platform.test_circuitpython import STAND_IN, pin_numbers
from tests.device.sensors.rig import as_circuitpython
from tests.system.desk import air, shipped

BRIEF_SMOKE = smoke(300, 40, 50)  # its alarm is over by 130 s
both_modems = pytest.mark.parametrize("modem", ["wio-e5", "rak3172"])


@cache
def alone():
    return Run(BRIEF_SMOKE)


def uplinks(run):
    """Each that has a payload, decoded, with its time and whether it was confirmed."""
    notes = [(time_s, text.split()) for time_s, text in run.notes("modem", "uplink") if "empty" not in text]
    decoded = decode(words[-1] for _, words in notes)
    return [
        result["data"] | {"at": time_s, "confirmed": "confirmed" in words}
        for (time_s, words), result in zip(notes, decoded, strict=True)
    ]


@both_modems
def test_an_event_is_told_at_once_watched_and_closed(modem):
    run = Run(BRIEF_SMOKE, lorawan(modem), wiring={"battery_divider": 2.0})
    run.assert_undisturbed(alone())
    hello, alarm, *bursts, over = uplinks(run)
    assert (hello["state"], hello["confirmed"]) == ("normal", False)
    assert hello["battery_v"] == pytest.approx(4, abs=0.02)
    assert (alarm["state"], alarm["confirmed"], alarm["ended"]) == ("alarm", True, False)
    assert 0 < alarm["at"] - run.rises[0] < 0.5
    assert alarm["pm2_5"] == pytest.approx(1500, rel=0.05)
    assert len(bursts) >= 2
    assert {(burst["state"], burst["confirmed"]) for burst in bursts} == {("alarm", False)}
    last_alarm_s = max(time_s for time_s, sample in run.timed if sample.state == "alarm")
    assert over["state"] == "normal"
    assert over["at"] - last_alarm_s < 5
    assert run.notes("modem", "sleep")
    assert not run.faults("lorawan")
    assert APP_KEY not in str(run.events)


@both_modems
@pytest.mark.parametrize(
    ("fault", "shown"),
    [
        ("mute@0-170", "silent"),
        ("mute@30-170", "silent"),
        ("busy@30-170", None),
        ("join-fails@0-170", "join"),
    ],
)
def test_a_modem_in_trouble_delays_nothing_and_the_alarm_is_sent_afterwards(modem, fault, shown):
    run = Run(BRIEF_SMOKE, lorawan(modem), faults=[fault])
    run.assert_undisturbed(alone())
    assert run.faults("lorawan") == [shown, None] * bool(shown)
    alarm, now = (uplink for uplink in uplinks(run) if uplink["at"] > 30)
    assert (alarm["state"], alarm["ended"], alarm["confirmed"], alarm["at"] > 170) == (
        "alarm",
        True,
        True,
        True,
    )
    assert now["state"] == "normal"


@both_modems
@pytest.mark.parametrize("at_s", [3, 30, 43.5])
def test_a_modem_that_restarts_is_joined_again(modem, at_s):
    run = Run(smoke(100, 40), lorawan(modem), faults=[f"modem-reset@{at_s}"])
    assert any(time_s > at_s for time_s, _ in run.notes("modem", "join AU915 accepted"))
    alarm = next(uplink for uplink in uplinks(run) if uplink["state"] == "alarm" and uplink["at"] > at_s)
    assert alarm["confirmed"]
    assert alarm["at"] < run.rises[0] + 35


@both_modems
def test_a_board_that_restarts_in_an_alarm_tells_of_it_again(modem):
    run = Run(smoke(100, 20), lorawan(modem), resets=[60])
    alarm = next(uplink for uplink in uplinks(run) if uplink["at"] > 60)
    assert (alarm["state"], alarm["confirmed"]) == ("alarm", True)


@both_modems
def test_an_alarm_is_retried_until_it_is_acknowledged(modem):
    run = Run(smoke(250, 30), lorawan(modem), faults=["no-downlink@20-120"])
    alarms = [uplink for uplink in uplinks(run) if uplink["state"] == "alarm"]
    tries_s = [alarm["at"] for alarm in alarms if alarm["confirmed"]]
    assert len(tries_s) > 5
    assert tries_s[-2] < 120 < tries_s[-1] < alarms[-1]["at"]
    assert run.faults("lorawan") == ["no-ack", None]


@both_modems
def test_an_alarm_gets_past_an_answer_that_the_modem_repeats_in_every_frame(modem):
    run = Run(smoke(80, 40), lorawan(modem), faults=["no-downlink"])
    assert run.notes("modem", "uplink SF9 port 1 confirmed 12")[0][0] < run.rises[0] + 15


# Each command that matches reaches the modem as the replacement, if at all.
INTERCEPT = """
import time
from device.links.lorawan.modem import Modem
_ask = Modem.ask
def _intercepted(modem, command, endings, *more):
    if any(word in command for word in %r) and time.time() < %d:
        command = %r
    return _ask(modem, command, endings, *more) if command else modem.link.expect(2, lambda: None)
Modem.ask = _intercepted
"""


@both_modems
@pytest.mark.parametrize("replacement", ["AT+UNKNOWN", None], ids=["refused", "unanswered"])
def test_firmware_without_the_optional_commands_still_sends_the_alarm(modem, replacement):
    optional = {"wio-e5": ["CLASS", "ADR", "RETRY", "LOWPOWER", "FORCE"], "rak3172": ["ADR", "RETY", "LPM"]}
    prelude = INTERCEPT % (optional[modem], 999, replacement)
    run = Run(smoke(110, 30), lorawan(modem), prelude=prelude, resets=[60])
    alarms_s = [uplink["at"] for uplink in uplinks(run) if uplink["state"] == "alarm" and uplink["confirmed"]]
    assert alarms_s[0] < run.rises[0] + 10
    assert alarms_s[-1] > 60
    assert not run.faults("lorawan")


def test_a_modem_that_lost_its_key_before_joining_is_given_it_again():
    run = Run(air(50), lorawan("rak3172"), prelude=INTERCEPT % (["APPKEY"], 10, "AT"))
    assert [text for _, text in run.notes("modem", "join")] == ["join AU915 failed", "join AU915 accepted"]


def test_a_rak3172_is_restarted_only_to_change_its_mode():
    run = Run(air(60), lorawan("rak3172"), resets=[30])
    assert [text for _, text in run.notes("modem", ("restart", "erase", "join"))] == [
        "erase for NWM",
        "restart",
        *["join AU915 accepted"] * 2,
    ]
    assert not run.faults("lorawan")


# Heartbeats 20 s apart, and a check at every second one
HURRIED = """
import device.links.lorawan as link
from device.links.lorawan import rak3172, schedule
link.CHECK_S = rak3172.CHECK_S = 35
def is_due(self, status):
    return status.time_s - self._sent_s >= 20
schedule.Schedule.is_due = is_due
"""


@pytest.mark.parametrize("region", ["AU915", "EU868"], ids=["full-frame", "room-to-spare"])
def test_a_rak3172_checks_its_link_without_erasing_and_notices_its_loss(region):
    run = Run(air(230), lorawan("rak3172", region=region), prelude=HURRIED, faults=["no-downlink@150-999"])
    erases_s = [time_s for time_s, _ in run.notes("modem", "erase for CFM")]
    assert len(erases_s) == 1 and erases_s[0] > 150
    assert run.timed[-1][1].faults == (("lorawan", "no-ack"),)


def test_a_rak3172_that_cannot_ask_the_time_is_checked_seldom_and_has_no_fault():
    run = Run(air(150), lorawan("rak3172"), prelude=HURRIED + INTERCEPT % (["TIMEREQ"], 999, "AT+UNKNOWN"))
    assert len(run.notes("modem", "erase for CFM")) == 2
    assert not run.faults("lorawan")


def test_joins_back_off_but_an_alarm_tries_at_once():
    run = Run(smoke(700, 650), lorawan(sub_band=1))  # the gateway listens on 2
    joins_s = [time_s for time_s, _ in run.notes("modem", "join AU915 failed")]
    quiet_s = [time_s for time_s in joins_s if time_s < run.rises[0]]
    urgent_s, again_s, *_ = joins_s[len(quiet_s) :]
    gaps_s = [later - earlier for earlier, later in pairwise(quiet_s)]
    assert len(gaps_s) == 5
    assert gaps_s == sorted(gaps_s)
    assert 0 < urgent_s - run.rises[0] < 1
    assert again_s - urgent_s < 25


@both_modems
@pytest.mark.parametrize(("region", "spreading_factor"), [("US915", 10), ("EU868", 12)])
def test_other_regions(modem, region, spreading_factor):
    run = Run(air(30), lorawan(modem, region=region, spreading_factor=spreading_factor))
    assert run.notes("modem", f"join {region} accepted")
    assert run.notes("modem", f"uplink SF{spreading_factor} port 1 ")
    assert uplinks(run)[0]["period_s"] == 1800 << spreading_factor - 10


@both_modems
def test_light_sleep_loses_no_reply(modem):
    wiring = {"particles": "sps30-i2c"}
    run = Run(smoke(200, 150), lorawan(modem), faults=["join-fails@0-70"], light_sleep=True, wiring=wiring)
    asleep_ms = sum(event.value for event in run.events if event.kind == "sleep")
    assert asleep_ms > 40_000
    assert len(run.notes("modem", "join AU915 accepted")) == 1
    assert [(uplink["state"], uplink["confirmed"]) for uplink in uplinks(run)][:2] == [
        ("normal", False),
        ("alarm", True),
    ]


def test_on_a_feather_with_fakes_for_circuitpython():
    feather = load_board("feather_rp2040")
    files = build_bundle(feather, Settings(links=lorawan()), shipped(), backend="fixed").image()
    files |= as_circuitpython(pin_numbers(feather)) | {"main.py": files["code.py"]}
    events = headless.run(Bench(STAND_IN, smoke(40, 25), modem="wio-e5"), files).events
    assert any(event.name == "modem" and "port 1 confirmed 12" in event.value for event in events)
