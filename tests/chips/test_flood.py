"""A flood of messages, and a broker that keeps hanging up, timed by the emulated RP2040's own cycles."""

import random

import numpy as np

from host.benchmark import firmware
from host.config.settings import Settings
from host.deploy.boards import load_board
from host.deploy.bundle import build_bundle
from host.freeze.compiler import compile_mpy
from host.sim.bench import Bench
from host.sim.emulator.board import EmulatedBoard
from host.sim.soak import planted_air
from tests.device.links.mqtt.test_strangers import message

# Between its replies, the benchmark's broker always has another message. It hangs up after the last.
FLOODING = """
import polite
from polite import AF_INET, SOCK_STREAM
class socket(polite.socket):
    flood = None
    def write(self, data):
        if b"/hush" in data and not self.flood:
            self.flood = open("/flood", "rb")
            print("flooding")
        return super().write(data)
    def read(self, count):
        if self.flood and not self._replies:
            size = int.from_bytes(self.flood.read(2), "big")
            if not size:
                return b""
            self._replies = self.flood.read(size)
        return super().read(count)
"""


def flood(count):
    dice = random.Random(1)
    for _ in range(count):
        topic = dice.choice([f"{dice.randrange(50)}/group/house", "hall/request", "hall/test", "hall/hush"])
        topic = f"firenose/{topic}".encode()
        body = (len(topic).to_bytes(2) + topic + b"\0" + message(dice))[:1300]
        packet = bytes([0x30, len(body) & 0x7F | 0x80, len(body) >> 7]) + body
        yield len(packet).to_bytes(2) + packet


def test_no_sample_is_late():
    board, setup = load_board("pico_w"), firmware.SETUPS["mqtt"]
    settings = Settings(**setup | {"links": {"mqtt": setup["links"]["mqtt"] | {"id": "hall"}}})
    sources = {"network": firmware.STAND_INS["lib/network"].read_text(), "socket": FLOODING}
    sources["polite"] = firmware.STAND_INS["lib/socket"].read_text()
    files = build_bundle(board, settings).image() | {"flood": b"".join(flood(300))}
    files |= {f"lib/{name}.mpy": compile_mpy(source, f"{name}.py") for name, source in sources.items()}
    with EmulatedBoard(Bench(board, planted_air(1000, [20])), files=files) as emulated:
        emulated.run(50)
    assert emulated.lines.count("flooding") >= 2
    assert any(sample.peer_alarm for sample in emulated.samples)
    assert not any(sample.faults for sample in emulated.samples)
    assert emulated.samples[-1].state == "alarm"
    assert [sample.time_s for sample in emulated.samples] == list(range(len(emulated.samples)))
    # Each line is printed when its sample's work is done, which itself varies by tens of milliseconds.
    late_s = np.array(emulated.sample_times_s) - np.arange(len(emulated.samples))
    assert np.ptp(late_s[3:]) < 0.1
