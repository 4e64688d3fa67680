"""Seeded floods of malformed, large and plausible messages, at the whole firmware with its heap capped.

Board time does not count computing, so each poll's work is bounded by what it allocates.
"""

import random
import socketserver
import threading
from contextlib import contextmanager, nullcontext, suppress
from functools import cache

import pytest

from tests.device.links.desk import Run, smoke, until
from tests.device.links.mqtt.test_old_broker import gated

FIRE = smoke(70, 55)
HEAP_BYTES = 260_000  # objects are twice a board's size here
WORDS = [b"alarm ", b"hushed ", b"clear", b"hush", b"test", b"about tag\n", b"\xff\xfe", b" ", b"\n", b"\0"]
SIZES = [0, 0, 1, 5, 99, 100, 101, 1000, 1150, 1199, 1200, 1201, 5000, 70_000]

MEASURED = """
import gc
from device.links.mqtt import Mqtt
from device.links.mqtt.session import Session
_listen, _watch, _most = Session.listen, Mqtt.watch, [0]
def _counted(session):
    before = gc.mem_alloc()
    is_full = _listen(session)
    _most[0] = max(_most[0], gc.mem_alloc() - before)
    return is_full
def _weighed(link, status):
    _watch(link, status)
    if status.time_s % 5 == 0:
        gc.collect()
        print("heap", status.time_s, gc.mem_alloc(), _most[0], isinstance(link.error, MemoryError))
Session.listen, Mqtt.watch = _counted, _weighed
"""


@cache
def alone():
    return Run(FIRE)


def message(dice):
    size = dice.choice(SIZES)
    return dice.choice(WORDS) + dice.choice([dice.randbytes(size), b"x" * size, b"/" * size])


def topic(dice):
    stranger = f"firenose/{'n' * dice.choice([1, 30, 500])}{dice.randrange(50)}/group/house"
    return dice.choice([stranger, stranger, *(f"firenose/hall/{end}" for end in ("hush", "test", "request"))])


def run_beside(links, acts=None):
    run = Run(FIRE, links, acts, prelude=MEASURED, bench={"heap_bytes": HEAP_BYTES})
    assert [s.time_s for _, s in run.timed] == [s.time_s for _, s in alone().timed]
    assert (
        max(abs(ours - theirs) for (ours, _), (theirs, _) in zip(run.timed, alone().timed, strict=True))
        < 0.02
    )
    assert run.rises == pytest.approx(alone().rises, abs=0.02)
    assert "error" not in run.faults("mqtt")
    rows = [event.value.split()[1:] for event in run.events if str(event.value).startswith("heap ")]
    held = [int(heap) for time_s, heap, _, _ in rows if 15 <= int(time_s) <= 55]
    assert max(held) - min(held) < 24_000
    assert int(rows[-1][2]) < 24_000
    assert {row[3] for row in rows} == {"False"}
    return run


@pytest.mark.parametrize("version", [5, 3])
def test_whatever_is_published_the_node_keeps_time_and_tells_of_its_alarm(broker, version):
    dice, subscriber = random.Random(version), broker.start().subscribe("firenose/hall/state")

    def flood():
        for _ in range(300):
            subscriber.client.publish(topic(dice), message(dice), retain=dice.random() < 0.1)
        subscriber.publish("unused", "flushed")

    with gated(broker) if version == 3 else nullcontext(broker.port) as port:
        links = broker.settings(port=port, group="house", remote_hush=True)
        run = run_beside(links, dict.fromkeys(range(16, 60, 4), flood))
    assert any(sample.peer_alarm for _, sample in run.timed)  # so the flood did reach it
    alarm = until(lambda: [report for report in subscriber.reports if report["state"] == "alarm"], 10)[0]
    assert alarm["age_s"] <= 6


def packet(dice):
    """Seldom quite sound: its kind, its lengths and its properties may each be anything."""
    name = topic(dice).encode()
    name_length = dice.choice([len(name)] * 4 + [0, 1, 65_535])
    body = name_length.to_bytes(2) + name + dice.choice([b"\0"] * 4 + [b"", b"\x80", b"\xff\xff\xff"])
    body = (body + message(dice))[: dice.choice([None] * 4 + [0, 1, 2, len(name) + 2, len(name) + 3])]
    length = len(body) if dice.random() < 0.99 else dice.randrange(2**28)
    digits = [length >> shift & 0x7F | 0x80 for shift in range(0, max(1, length.bit_length()), 7)]
    digits[-1] &= 0x7F
    kind = dice.choice([0x30] * 6 + [0x31, 0x32, 0x40, 0x90, dice.randrange(256)])
    return bytes([kind, *digits]) + body


class Babbler(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError):
            self.request.recv(4096)
            self.request.sendall(b"\x20\x03\0\0\0")
            while True:
                self.request.sendall(packet(self.server.dice))


@contextmanager
def babbling(seed):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Babbler) as server:
        server.dice = random.Random(seed)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@pytest.mark.parametrize("seed", range(3))
def test_nor_does_a_broker_that_sends_nonsense_without_end_disturb_it(broker, seed):
    with babbling(seed) as port:
        run_beside(broker.settings(port=port, group="house", remote_hush=True))
