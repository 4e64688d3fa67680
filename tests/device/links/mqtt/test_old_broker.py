"""A broker that knows only MQTT 3.1.1: a real Mosquitto, behind a gate that lets no MQTT 5 through."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

import pytest

from tests.device.links.desk import Run, smoke
from tests.device.links.mqtt.test_mqtt import JOINS_AT, changes

HUSH = "firenose/hall/hush"
ANSWERS = {"refuses": b"\x20\x02\x00\x01", "misreads": b"\x20\x02\x00\x00", "hangs up": None, "hangs": b""}


class Gate(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(ConnectionError):
            connect = self.request.recv(4096)
            if b"MQTT\x04" in connect:
                self.relay(connect)
            elif self.server.answer is not None:
                self.request.sendall(self.server.answer)
                self.request.recv(1)

    def relay(self, data):
        with socket.create_connection(("127.0.0.1", self.server.broker_port)) as broker:
            source, other_end = self.request, {broker: self.request, self.request: broker}
            while data:
                other_end[source].sendall(data)
                source = select.select(list(other_end), [], [])[0][0]
                data = source.recv(4096)


@contextmanager
def gated(broker, manner="refuses"):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Gate) as gate:
        gate.answer, gate.broker_port = ANSWERS[manner], broker.port
        threading.Thread(target=gate.serve_forever, args=(0.01,)).start()
        try:
            yield gate.server_address[1]
        finally:
            gate.shutdown()


@pytest.mark.parametrize("manner", ANSWERS)
def test_the_alarm_is_told_however_the_broker_takes_mqtt_5(broker, manner):
    subscriber = broker.start().subscribe()
    with gated(broker, manner) as port:
        run = Run(smoke(40, 25), broker.settings(port=port))
    told = changes(subscriber.wait_for_the_will().reports)
    assert (told[0], told[-1]) == ("normal", "alarm")
    assert any(topic.endswith("/smoke/config") for topic, _ in subscriber.messages)
    assert not run.faults("mqtt")


@pytest.mark.parametrize("left_on_the_broker", ["hush", "x" * 5000], ids=["hush", "junk"])
def test_only_a_hush_that_is_not_retained_is_obeyed(broker, left_on_the_broker):
    user = broker.start().subscribe()
    user.publish(HUSH, left_on_the_broker, retain=True)
    acts = {35: lambda: user.publish(HUSH, "hush", retain=True), 50: lambda: user.publish(HUSH, "hush")}
    with gated(broker) as port:
        run = Run(smoke(70, 5), broker.settings(port=port, remote_hush=True), acts, prelude=JOINS_AT % 20)
    assert min(time_s for time_s, sample in run.timed if "hushed" in sample.flags) > 50
    assert user.wait_for_the_will().on("availability") == ["online", "offline"]
