"""The whole firmware on a virtual board, against a real Mosquitto."""

import json
from functools import cache

import pytest

from host.data import public
from tests.device.links.desk import PASSWORD, SECRETS, Run, decode, lorawan, make_certificate, smoke, until
from tests.system.desk import air, first

BRIEF_SMOKE = smoke(260, 40, 50)  # its alarm is over by 130 s
JOINS_AT = """
import network, time
network.WLAN.isconnected, network.WLAN.joined_at_us = lambda _: time.time() >= %d, 0
"""


@cache
def alone(board="esp32"):
    return Run(BRIEF_SMOKE, board=board)


def changes(reports):
    states = [report["state"] for report in reports]
    return [state for state, before in zip(states, [None, *states], strict=False) if state != before]


def test_a_real_fire_reaches_a_subscriber_within_a_second_and_the_modem_as_an_alarm(broker, data_dir):
    fire = first(public.find("blattmann/smoke-a", data_dir).recording, 300)
    without_links, subscriber = Run(fire), broker.start().subscribe()
    pin_s = without_links.rises[0]

    def has_been_told():  # the board stands still meanwhile, so it has sent this already or never will
        until(lambda: "alarm" in changes(subscriber.reports))

    run = Run(fire, broker.settings() | lorawan(), {pin_s + 0.8: has_been_told})
    run.assert_undisturbed(without_links)
    sent_s, uplink = run.notes("modem", "uplink SF10 port 1 confirmed")[0]
    assert pin_s < sent_s < pin_s + 5  # the modem may be busy with the warning
    assert decode([uplink.split()[-1]])[0]["data"]["state"] == "alarm"
    assert not any(secret in str(run.events + subscriber.messages) for secret in SECRETS)


@pytest.mark.parametrize("outage", ["killed", "frozen", "refusing", "no-wifi", "no-broker"])
def test_an_outage_delays_nothing_and_the_alarm_that_it_hid_is_told_afterwards(broker, outage):
    subscribers = [broker.start().subscribe()]

    def restart():
        subscribers.append(broker.start().subscribe())

    acts = {
        "killed": {20: broker.kill, 170: restart},
        "frozen": {20: broker.freeze, 170: broker.thaw},
        "refusing": {20: lambda: broker.start(anonymous=False), 170: restart},
    }
    faults = [f"{outage}@20-170"] * outage.startswith("no-")
    run = Run(BRIEF_SMOKE, broker.settings(), acts.get(outage), faults=faults)
    run.assert_undisturbed(alone())
    assert run.faults("mqtt") == [{"refusing": "login", "no-wifi": "wifi"}.get(outage, "broker"), None]

    until(lambda: any(report["time_s"] > 245 for report in subscribers[-1].reports))
    late = [report for report in subscribers[-1].reports if report["time_s"] + report["age_s"] > 170]
    alarm = next(report for report in late if report["state"] == "alarm")
    assert (alarm["time_s"], alarm["age_s"] > 120) == (int(run.rises[0]), True)
    assert changes(late)[-2:] == ["alarm", "normal"]

    latecomer = broker.subscribe().wait_for_the_will()
    retained = until(lambda: latecomer.reports)[-1]
    assert (retained["state"], retained["alarms"], retained["age_s"]) == ("normal", 1, 0)
    assert retained["time_s"] - retained["last_alarm_age_s"] == alarm["time_s"]


def test_an_undelivered_alarm_outlasts_a_restart_and_is_told_once(broker):
    subscriber, faults = broker.start().subscribe(), ["no-wifi@20-160", "mute@20-160"]
    run = Run(BRIEF_SMOKE, broker.settings() | lorawan(), faults=faults, resets=[150, 220])
    until(lambda: subscriber.on("availability").count("offline") == 3)
    (alarm,) = (report for report in subscriber.reports if report["state"] == "alarm")
    assert (alarm["cause"], alarm["before_restart"]) == (run.timed[60][1].cause, True)
    ((sent_s, uplink),) = run.notes("modem", "uplink SF10 port 1 confirmed")
    assert 160 < sent_s < 220
    assert decode([uplink.split()[-1]])[0]["data"].items() >= {"state": "alarm", "ended": True}.items()


def test_an_alarm_tries_a_broker_that_has_come_back_without_waiting_out_the_pause(broker):
    subscribers = []
    Run(smoke(110, 100), broker.settings(), {99: lambda: subscribers.append(broker.start().subscribe())})
    alarm = until(lambda: [report for report in subscribers[0].reports if report["state"] == "alarm"])[0]
    assert alarm["age_s"] <= 1


@pytest.mark.parametrize("host", ["localhost", "homeassistant.local"])
def test_a_name_is_looked_up_once_dns_answers_and_remembered_when_it_stops(broker, host):
    subscriber, later = broker.start().subscribe(), []
    acts = {200: lambda: later.append(broker.start().subscribe())}
    run = Run(BRIEF_SMOKE, broker.settings(host=host), acts, faults=["no-dns@0-150", "no-dns@195"])
    run.assert_undisturbed(alone())
    assert run.faults("mqtt") == ["dns", None]
    assert "alarm" in changes(subscriber.reports)
    assert later[0].wait_for_the_will().reports


def test_home_assistant_is_told_of_each_entity(broker):
    name = 'Küche "1" {{ 7*7 }} \\ #/+'
    broker.start()
    Run(air(30), broker.settings(name=name), wiring={"battery_divider": 2.0})
    subscriber = broker.subscribe().wait_for_the_will()
    until(lambda: any(topic.endswith("/test/config") for topic, _ in subscriber.messages))
    subscriber.publish("unused", "behind the retained messages")
    until(lambda: subscriber.messages[-1][0] == "unused")
    configs = {topic: json.loads(text) for topic, text in subscriber.messages if topic.endswith("/config")}
    entities = {topic.split("/")[3]: config for topic, config in configs.items()}
    assert entities.keys() >= {"smoke", "warning", "fault", "event_class", "battery_v", "pm2_5", "gas_ohm"}
    assert "hush" not in entities
    assert configs["homeassistant/binary_sensor/firenose_hall/smoke/config"]["device_class"] == "smoke"
    assert len({config["unique_id"] for config in configs.values()}) == len(configs)
    report = subscriber.reports[-1]
    del configs["homeassistant/button/firenose_hall/test/config"]
    for config in configs.values():
        assert config["device"]["name"] == name
        assert (config["state_topic"], config["availability_topic"]) == (
            "firenose/hall/state",
            "firenose/hall/availability",
        )
        assert config["value_template"].split("value_json.")[1].split()[0] in report
    assert report["battery_v"] == pytest.approx(4, abs=0.02)
    assert report["temperature_c"] == pytest.approx(air(30).channels["temperature_c"][-1], abs=0.5)


@pytest.mark.parametrize(
    ("allowed", "message", "retain", "hushes"),
    [
        (True, "hush", False, True),
        (True, "hush", True, False),
        (True, "x" * 5000, False, False),
        (False, "hush", False, False),
    ],
    ids=["asked", "retained", "junk", "not-allowed"],
)
def test_remote_hush(broker, allowed, message, retain, hushes):
    user = broker.start().subscribe()
    user.publish("firenose/hall/hush", "hush", retain=True)
    acts = {40: lambda: user.publish("firenose/hall/hush", message, retain)}
    # The board joins in mid-alarm, which is when an old retained message would do harm.
    run = Run(smoke(60, 5), broker.settings(remote_hush=allowed), acts, prelude=JOINS_AT % 20)
    hushed_s = [time_s for time_s, sample in run.timed if "hushed" in sample.flags]
    assert bool(hushed_s) == hushes
    assert all(time_s > 40 for time_s in hushed_s)
    assert user.wait_for_the_will().on("availability") == ["online", "offline"]


def test_remote_hush_quiets_a_peer(broker):
    user = broker.start().subscribe()
    acts = {
        20: lambda: user.publish("firenose/shed/group/house", "alarm Shed"),
        24: lambda: user.publish("firenose/hall/hush", "hush"),
        45: lambda: user.publish("firenose/hall/hush", "hush"),  # only now has the origin fallen silent
    }
    run = Run(air(60), broker.settings(remote_hush=True, group="house"), acts)
    assert [run.timed[second][1].peer_alarm for second in (18, 23, 43, 58)] == [None, "Shed", "Shed", None]
    told = [(report["peer_alarm"], report["hushed"]) for report in user.wait_for_the_will().reports]
    assert ("Shed", False) in told
    assert ("Shed", True) in told


def test_a_test_button_that_is_pressed_again_and_again_runs_one_test(broker):
    user = broker.start().subscribe()
    user.publish("firenose/hall/test", "test", retain=True)
    acts = dict.fromkeys((30, 45, 90), lambda: user.publish("firenose/hall/test", "test"))
    testing_s = [
        at_s for at_s, sample in Run(air(120), broker.settings(), acts).timed if "testing" in sample.flags
    ]
    assert 30 < min(testing_s) < max(testing_s) < 44


def test_a_broker_that_forbids_the_topic_is_a_fault(broker):
    broker.start(acl="topic read #\n")
    assert Run(air(30), broker.settings()).faults("mqtt") == ["denied"]


# Keeps the handshake's module, which the link would otherwise load afresh, so that it can be changed.
KEEP_HANDSHAKE = """
import device.links.mqtt as mqtt
_handshake, _borrow = mqtt.borrow("handshake"), mqtt.borrow
mqtt.borrow = lambda name: _handshake if name == "handshake" else _borrow(name)
"""
# As on an ESP32, where each step of a handshake holds everything up.
SLOW_STEPS = (
    KEEP_HANDSHAKE
    + """
import time
_check = _handshake.Handshake.is_good_moment
def _then_slowly(handshake):
    return _check(handshake) and not time.sleep_ms(%d)
_handshake.Handshake.is_good_moment = _then_slowly
"""
)
# A fast board would finish its run before a real thread was given a turn, so it waits for this one.
ONLY_ON_THE_SECOND_CORE = (
    KEEP_HANDSHAKE
    + """
import _thread, ffi
class _SecondCore:
    stack_size = lambda _, size: _thread.stack_size(size)
    def start_new_thread(_, work, arguments, nap=ffi.open(None).func("i", "usleep", "i")):
        done = []
        _thread.start_new_thread(lambda: done.append(work(*arguments)), ())
        while not done:
            nap(2000)
_handshake._thread, _handshake.Handshake.is_good_moment = _SecondCore(), None
"""
)


def secure(broker, ca, host="localhost"):
    return broker.settings(
        host=host, port=broker.tls_port, ca_file=str(ca), username="node", password=PASSWORD
    )


@pytest.mark.parametrize(
    ("board", "key"), [("esp32", "rsa:2048"), ("esp32", "ec"), ("pico_w", "rsa:2048"), ("pico_w", "ec")]
)
def test_tls_and_a_password(broker, tmp_path, board, key):
    ca = make_certificate(tmp_path, "ca", key=key)
    broker.start(False, PASSWORD, make_certificate(tmp_path, "localhost", ca, key))
    subscriber = broker.subscribe(password=PASSWORD)
    prelude = SLOW_STEPS % 600 if board == "esp32" else ONLY_ON_THE_SECOND_CORE
    run = Run(BRIEF_SMOKE, secure(broker, ca), board=board, prelude=prelude)
    run.assert_undisturbed(alone(board))
    assert "alarm" in changes(subscriber.wait_for_the_will().reports)
    assert not run.faults("mqtt")


# Each borrowed module is made heavy, so that the heap shows whether anything still holds it.
WEIGHED = """
import gc, machine
import device.links.mqtt as mqtt
def _heavy(name, borrow=mqtt.borrow):
    module = borrow(name)
    module.ballast = [(None,) * 30 for _ in range(400)]
    print("borrowed", name)
    return module
def _weigh(_):
    gc.collect()
    print("held", gc.mem_alloc())
mqtt.borrow, _weighing = _heavy, machine.Timer(-1, period=29_900, callback=_weigh)
"""


def test_code_that_has_done_its_job_is_freed(broker, tmp_path):
    ca = make_certificate(tmp_path, "ca", key="ec")
    user = broker.start(False, PASSWORD, make_certificate(tmp_path, "localhost", ca, "ec")).subscribe(
        "-", PASSWORD
    )
    acts = {40: lambda: user.publish("firenose/hall/hush", "hush")}
    links = {"mqtt": secure(broker, ca)["mqtt"] | {"remote_hush": True}}
    run = Run(air(95), links, acts, prelude=WEIGHED)
    lines = [str(event.value).split() for event in run.events if event.kind == "line"]
    assert {words[1] for words in lines if words[0] == "borrowed"} == {
        "connect",
        "dns",
        "handshake",
        "commands",
    }
    connected, obeying, idle = (int(words[1]) for words in lines if words[0] == "held")
    assert obeying - max(connected, idle) > 90_000
    light = Run(air(35), links, prelude=WEIGHED.replace("range(400)", "()"))
    (unladen,) = (
        int(event.value.split()[1]) for event in light.events if str(event.value).startswith("held")
    )
    assert connected - unladen < 50_000


def test_even_a_very_slow_handshake_leaves_the_pin_on_time(broker, tmp_path):
    ca = make_certificate(tmp_path, "ca", key="ec")
    certificate = make_certificate(tmp_path, "localhost", ca, "ec")
    broker.start(False, PASSWORD, certificate)
    join_s = int(alone().rises[0]) - 6  # so that the handshake is under way as the smoke comes
    prelude = SLOW_STEPS % 1400 + JOINS_AT % join_s
    run = Run(first(BRIEF_SMOKE, 70), secure(broker, ca), prelude=prelude)
    assert run.rises == pytest.approx(alone().rises, abs=0.02)
    late_s = [time_s for time_s, sample in run.timed if time_s - alone().timed[sample.time_s][0] > 0.3]
    assert min(late_s) < run.rises[0] < max(late_s)


# The virtual board's TLS goes by the computer's clock. This fails it while the board's own is too early.
BY_THE_BOARDS_CLOCK = (
    KEEP_HANDSHAKE
    + """
import machine
_dates = []
_secure = _handshake.Trust.secure
def _dated(trust, link, host, packet):
    return _secure(trust, link, "too.early" if not _dates else host, packet)
def _checked(_, date):
    assert (date >= (2021, 3, 4, 0, 5, 6, 7, 0)) == bool(_dates)
    _dates.append(date)
machine.RTC.datetime, _handshake.Trust.secure = _checked, _dated
"""
)


def test_a_certificate_renewed_since_the_flash_is_accepted_at_the_second_try(broker, tmp_path):
    dates = "-not_before", "20210304050607Z", "-not_after", "20600101000000Z"
    ca = make_certificate(tmp_path, "ca", key="ec", dates=("-not_before", "20190101000000Z", *dates[2:]))
    broker.start(certificate=make_certificate(tmp_path, "localhost", ca, "ec", dates))
    subscriber = broker.subscribe()
    trust = {"certificates": ["".join(ca.read_text().splitlines()[1:-1])], "checked_at": "20200101000000"}
    links = broker.settings(host="localhost", port=broker.tls_port, trust=trust)
    run = Run(air(40), links, prelude=BY_THE_BOARDS_CLOCK)
    assert subscriber.wait_for_the_will().reports
    assert (tmp_path / "mosquitto.log").read_text().count(
        f"on port {broker.tls_port}"
    ) == 3  # and its opening
    assert not run.faults("mqtt")


@pytest.mark.parametrize("flaw", ["another CA", "another name", "expired", "not yet valid"])
def test_a_bad_certificate_gets_no_password(broker, tmp_path, flaw):
    ca, other = (make_certificate(tmp_path, name, key="ec") for name in ("ca", "other"))
    years = {"expired": (2020, 2021), "not yet valid": (2048, 2060)}.get(flaw, (2020, 2060))
    dates = "-not_before", f"{years[0]}0304050607Z", "-not_after", f"{years[1]}0101000000Z"
    name = "elsewhere" if flaw == "another name" else "localhost"
    broker.start(
        False, PASSWORD, make_certificate(tmp_path, name, other if flaw == "another CA" else ca, "ec", dates)
    )
    run = Run(air(40), secure(broker, ca))
    assert run.faults("mqtt") == ["certificate"]
    assert "firenose-hall" not in (tmp_path / "mosquitto.log").read_text()
    flashed, then, *_ = (date for _, date in run.notes("rtc"))
    assert then == ("2048-03-04 05:06:07" if flaw == "not yet valid" else flashed)
