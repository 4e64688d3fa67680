"""The work of an update, timed by the emulated RP2040's own cycles. Its flash takes no time to erase."""

import random
from contextlib import suppress
from dataclasses import replace
from queue import Empty

import numpy as np

from host.benchmark import firmware
from host.config.settings import Settings
from host.deploy.boards import load_board
from host.deploy.bundle import build_bundle
from host.deploy.requests import NoAnswer
from host.deploy.updates.keys import keyed
from host.deploy.updates.launchers import for_trial
from host.deploy.updates.orders import Orders
from host.freeze.compiler import compile_mpy
from host.sim.bench import Bench
from host.sim.emulator.board import EmulatedBoard
from host.sim.emulator.profile import count_heap
from tests.host.deploy.updates.test_cuts import FEEDS_AND_SLEEPS
from tests.system.desk import air

# From its 20th second, the benchmark's broker passes on the next request whenever the last has been answered.
SCRIPTED = """
import polite, time
from polite import AF_INET, SOCK_STREAM
class socket(polite.socket):
    script, is_due = open("/script", "rb"), True
    def write(self, data):
        if b"/reply" in data and b" more" not in data[:50]:
            print("answered", data[24:])
            self.is_due = True
        return super().write(data)
    def read(self, count):
        if self.is_due and not self._replies and time.ticks_ms() > 20_000:
            self._replies, self.is_due = self.script.read(int.from_bytes(self.script.read(2), "big")), False
        return super().read(count)
"""
NO_CHANCE = "from uos import *\ndef urandom(count): return bytes(count)"  # so that orders can be signed ahead


class Script:
    """A broker that only takes note of the packets that the node is to get."""

    def __init__(self):
        self.packets, self.messages = [], self

    def publish(self, topic, message):
        body = len(topic).to_bytes(2) + topic.encode() + b"\0" + message
        packet = bytes([0x30, len(body) & 0x7F | 0x80, len(body) >> 7]) + body
        self.packets.append(len(packet).to_bytes(2) + packet)

    def get(self, timeout):
        raise Empty


def signed_orders(key):
    script, data = Script(), random.Random(1).randbytes(900)
    signer = Orders(script, "hall", lambda _: key)
    signer._challenge = bytes(32)
    orders = [("describe",), ("hashes", "/firenose/a"), ("read", "board.json"), ("check",)]
    orders += [("write", "/firenose/b/deep/file", number == 0) for number in range(8)]
    orders += [("copy", "/firenose/b/deep/file", "/firenose/b/copy"), ("remove", "/firenose/b/deep/file")]
    for order in orders:
        with suppress(NoAnswer):
            signer.send(*order, data=data * (order[0] == "write"), secret=True)
    return script.packets


def test_no_sample_is_late_and_the_heap_is_given_back():
    board = load_board("pico_w")
    link = firmware.SETUPS["mqtt"]["links"]["mqtt"] | {"id": "hall"}
    settings = keyed(Settings(links={"mqtt": link}), bytes(32), bytes(16))
    packets = signed_orders(bytes.fromhex(settings.update_key.key))
    sources = {"network": firmware.STAND_INS["lib/network"].read_text(), "socket": SCRIPTED, "os": NO_CHANCE}
    sources["polite"] = firmware.STAND_INS["lib/socket"].read_text()
    files = build_bundle(board, settings).image() | {"script": b"".join(packets)}
    files |= {f"lib/{name}.mpy": compile_mpy(source, f"{name}.py") for name, source in sources.items()}

    def answers():
        return [line for line in emulated.lines if line.startswith("answered")]

    def heap_bytes():
        return sum(held.heap_bytes for held in count_heap(emulated))

    with EmulatedBoard(Bench(board, air(300)), files=files, profile=True) as emulated:
        emulated.run(17)
        before = heap_bytes()
        emulated.run(90, until=lambda: len(answers()) == 8)
        during = heap_bytes()
        emulated.run(90, until=lambda: len(answers()) == len(packets))
        emulated.run(35)
        after = heap_bytes()
    late_s = np.array(emulated.sample_times_s) - np.arange(len(emulated.samples))
    assert len(answers()) == len(packets) and all(" done" in answer for answer in answers())
    assert [sample.time_s for sample in emulated.samples] == list(range(len(emulated.samples)))
    assert not any(sample.faults for sample in emulated.samples)
    # Each line is printed when its sample's work is done, which itself varies by tens of milliseconds.
    assert np.ptp(late_s[3:]) < 0.1
    assert during - before < 13_000 and after - before < 1000


def test_firmware_that_never_samples_is_rolled_back():
    """The garbage collector stops an RP2040's timer if nothing refers to it."""
    board = load_board("pico_w")
    sound = build_bundle(board)
    hung = FEEDS_AND_SLEEPS.replace(b"watchdog.feed()", b"watchdog.feed(); __import__('gc').collect()")
    staged = for_trial(replace(sound, files={"device/main.py": hung}), "/firenose/a", has_watchdog=True).files
    files = sound.image() | {f"firenose/b/{name}": content for name, content in staged.items()}
    with EmulatedBoard(Bench(board, air(300)), files=files | {"main.py": staged["trial.py"]}) as emulated:
        emulated.run(45, until=lambda: emulated.samples)
    assert 30 < emulated.sample_times_s[0] < 40 and not emulated.samples[0].faults
