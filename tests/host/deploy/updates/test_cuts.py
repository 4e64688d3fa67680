"""Whatever is cut or broken, the node is left detecting, with a bank and settings that belong together."""

from contextlib import suppress
from dataclasses import replace
from itertools import count

import pytest

from host.deploy import bundle
from host.deploy.updates import rollout
from host.errors import FirenoseError
from tests.host.deploy.updates.estate import long_air, order_in

OLD, NEW = ("mlp", 600), ("taught", 60)
ORDERS = {"greet", "describe", "read", "hashes", "remove", "copy", "write", "restart", "check", "keep"}


def start(estate, **options):
    hall = estate.add("hall", more_files={"firenose/b/stale/file.py": b""}, **options)
    estate.run(10)
    assert hall.runs == OLD
    estate.write_fleet(shared="hush_s = 60")
    return hall


@pytest.mark.parametrize("what", ["power", "broker"])
def test_a_cut_at_each_step_leaves_a_node_that_detects(estate, taught, what):
    hall, cut_at = start(estate, recording=long_air(1300)), set()

    def cut_each_step_once(request):
        if (order := order_in(request)[0]) not in cut_at:
            cut_at.add(order)
            estate.later(0.2, hall.cut_power if what == "power" else estate.cut_broker)

    estate.overhear = cut_each_step_once
    for _ in range(4):  # a trial that loses its power is over, and the user runs the command again
        with suppress(FirenoseError):
            estate.update(model=taught)
        estate.run(25)
        assert hall.runs in (OLD, NEW)
    assert (cut_at, hall.runs) == (ORDERS, NEW)
    running_s, restarts_s = hall.gaps_s
    assert max(running_s) < 1.1 and max(restarts_s) < 3
    assert len(hall.boots) == 1 if what == "broker" else len(hall.boots) > len(ORDERS)
    estate.run(1306 - estate.time_s)
    assert hall.sample.state == "alarm"


@pytest.mark.parametrize("step", ["restart", "trial", "keep"])
def test_the_power_may_fail_halfway_through_any_write_of_a_switch(estate, taught, step):
    hall, runs = start(estate), OLD
    for write in count(1):
        wanted = NEW if runs == OLD else OLD
        estate.write_fleet(shared=f"hush_s = {wanted[1]}")
        boots, armed = len(hall.boots), []

        def arm(request, write=write, armed=armed):
            order = order_in(request)[0]
            if not armed and order == ("restart" if step == "trial" else step):
                armed.append(True)
                if step == "trial":
                    hall.at_next_boot = write
                else:
                    hall.cut_power(write)
                estate.later(3, lambda: hall.cut_power(254))  # what has not been cut by then is past

        estate.overhear = arm
        with suppress(FirenoseError):
            estate.update(model=taught if wanted == NEW else "default")
        estate.run(3)
        runs = hall.runs
        assert runs in (OLD, NEW)
        if "power" not in dict(map(reversed, hall.boots[boots:])):
            break
    assert write > 2 and runs == wanted and max(hall.gaps_s[1]) < 3


FEEDS_AND_SLEEPS = b"""
import machine, time
def run(on_start):
    watchdog = machine.WDT(timeout=8000)
    while True:
        watchdog.feed()
        time.sleep_ms(500)
"""
BAD_FIRMWARE = {
    "does not compile": b"def (",
    "returns to the prompt": b"def run(on_start): pass",
    "feeds the watchdog and does nothing else": FEEDS_AND_SLEEPS,
}
BAD_MODELS = {
    "KNOWN_SCORES = bytes(score ^ 128 for score in KNOWN_SCORES)": "wrong scores",
    "raise MemoryError": "new fault: alarm_model corrupt",
    "def step(reading, hold): __import__('machine').power.end('watchdog')": "crashed",
}


def test_firmware_that_is_unsound_is_rolled_back_without_its_help(estate, taught, monkeypatch):
    hall, rebuild = start(estate), rollout.rebuild
    for source in BAD_FIRMWARE.values():

        def broken(*arguments, source=source):
            sound = rebuild(*arguments)
            return replace(sound, files=sound.files | {"device/main.py": source})

        monkeypatch.setattr(rollout, "rebuild", broken)
        with pytest.raises(FirenoseError, match="has gone back"):
            estate.update(model=taught)
        assert hall.runs == OLD
    assert max(hall.gaps_s[1]) < 33


def test_a_model_that_fails_on_the_board_is_rolled_back_and_reaches_no_other(estate, taught, monkeypatch):
    estate.write_fleet("hall", "loft")
    hall, freeze, topics = start(estate), bundle.freeze, set()
    estate.write_fleet("hall", "loft", shared="hush_s = 60")
    publish = estate.publish
    estate.publish = lambda topic, message: (topics.add(topic), publish(topic, message))
    for ending, cause in BAD_MODELS.items():

        def broken(model, *arguments, ending=ending, **options):
            frozen = freeze(model, *arguments, **options)
            return type("Frozen", (), {"source": frozen.source + f"\n{ending}\n" * (model.name == "taught")})

        monkeypatch.setattr(bundle, "freeze", broken)
        with pytest.raises(FirenoseError, match=f"{cause}.*gone back.*left alone"):
            estate.update(model=taught)
        assert hall.runs == OLD
    assert topics == {"firenose/hall/request"}


def test_settings_that_do_not_reach_the_broker_are_rolled_back(estate):
    hall = start(estate)
    estate.path.write_text(estate.path.read_text(encoding="utf-8").replace('"node"', '"nobody"'), "utf-8")
    with pytest.raises(FirenoseError, match="did not reach the broker"):
        estate.update()
    assert hall.runs == OLD and max(hall.gaps_s[0]) < 1.1
    assert b"nobody" not in hall.files["firenose/settings.json"]


def test_a_trial_is_finished_by_the_next_command_if_the_first_is_stopped(estate, taught):
    hall = start(estate)

    def press_control_c(request):
        if order_in(request)[0] == "check":
            raise KeyboardInterrupt

    estate.overhear = press_control_c
    with pytest.raises(KeyboardInterrupt):
        estate.update(model=taught)
    estate.overhear = lambda request: None
    estate.update()
    assert (hall.runs, len(hall.boots)) == (NEW, 1)
