"""Requests from the host to a virtual board, through a real Mosquitto."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from host.deploy.broker import Broker
from host.deploy.requests import REPLIES, NoAnswer, ask
from host.errors import FirenoseError
from tests.device.links.desk import Run, smoke, until
from tests.device.links.mqtt.test_mqtt import changes

WITH_A_SERVICE = """
import device.links.mqtt as mqtt, ffi
class _Echo:
    def serve(link, body):
        if not body:
            raise ValueError("say something")
        for _ in range(100 // len(body) + 1):
            yield None
            yield body * 3
_commands, _borrow = mqtt.borrow("commands"), mqtt.borrow
_commands.SERVICES += ("echo",)
_commands.borrow = lambda name: _Echo
mqtt.borrow = lambda name: _commands if name == "commands" else _borrow(name)
_watch, _nap = mqtt.Mqtt.watch, ffi.open(None).func("i", "usleep", "i")
mqtt.Mqtt.watch = lambda link, status: (_watch(link, status), _nap(50_000))  # so that the host can keep up
"""


def test_a_reply_comes_in_bounded_pieces_and_an_alarm_goes_ahead_of_it(broker):
    subscriber, body = broker.start().subscribe(), bytes(range(256)) * 4

    def converse():
        with Broker(broker.url, [REPLIES]) as client:
            pieces = list(ask(client, "hall", "echo", body))
            assert (b"".join(pieces), max(map(len, pieces))) == (body * 3, 1024)
            for service, reason in ("echo", "say something"), ("connect", "no such service"):
                with pytest.raises(FirenoseError, match=reason):
                    list(ask(client, "hall", service))
            return b"".join(ask(client, "hall", "echo", b"x"))

    def begin():
        asked.append(pool.submit(converse))
        until(lambda: subscriber.on("request"))

    with ThreadPoolExecutor() as pool:
        asked = []
        run = Run(smoke(70, 22), broker.settings(), {18: begin}, prelude=WITH_A_SERVICE)
        assert asked[0].result() == b"x" * 303
    assert "alarm" in changes(subscriber.reports)
    assert not any(report["age_s"] for report in subscriber.reports)
    assert not run.faults("mqtt")
    left = broker.subscribe().wait_for_the_will()
    assert not (left.on("request") or left.on("reply"))


def test_a_node_that_is_not_there_is_named(broker):
    with (
        Broker(broker.start().url, [REPLIES]) as client,
        pytest.raises(NoAnswer, match="shed does not answer"),
    ):
        list(ask(client, "shed", "echo", timeout_s=0.1))
