"""Virtual boards and a real Mosquitto, in which board time passes only while the computer waits for them."""

import json
import os
import re
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from itertools import pairwise
from queue import Empty

import numpy as np

from host.config.fleet import load_fleet
from host.deploy.boards import load_board
from host.deploy.broker import Broker
from host.deploy.bundle import build_bundle
from host.deploy.part_set import choose_parts
from host.deploy.plan import FlashOptions, make_plan
from host.deploy.recall import Remembered
from host.deploy.requests import REPLIES
from host.deploy.updates import rollout
from host.deploy.updates.building import recorded
from host.deploy.updates.keys import with_update_key
from host.formats.telemetry import parse_line
from host.sim import headless
from host.sim.bench import Bench
from host.sim.image import read_image
from host.sim.soak import UNIX_PORT
from tests.device.links.desk import PASSWORD, WIFI_PASSWORD, until
from tests.system.desk import adding, air

_GO_ON, _CUT_NOW = 0, 255  # any other byte cuts the power halfway through that flash write from now

# A boot.py. At the start and every 100 ms, the board waits for a byte, which only the C library can see.
_IN_STEP = """
import ffi, machine
_libc, _byte = ffi.open(None), bytearray(1)
_read, _turns = _libc.func("i", "read", "ipi"), _libc.func("i", "open", "si")(%r, 0)
_flash = [holder for name, holder, _, _ in machine.power._kept if name == "flash"][0]
def _wait_for_a_turn(_):
    machine.emit("step", "")
    _read(_turns, _byte, 1)
    if _byte[0] == 255:
        machine.power.end("power")
    if _byte[0]:
        _flash._cut_at_write = _flash.writes + _byte[0]
_wait_for_a_turn(None)
_timer = machine.Timer(-1, period=100, callback=_wait_for_a_turn)
"""


def long_air(smoke_from_s=np.inf, smoke_until_s=np.inf):
    """Simulated: clean air played to and fro for 100 minutes, and smoke that is over the floor."""
    clean = air(1500)
    channels = {name: np.concatenate([values, values[::-1]] * 2) for name, values in clean.channels.items()}
    whole = replace(clean, time_s=np.arange(6000.0), channels=channels)
    return adding(whole, smoke_from_s, smoke_until_s, pm2_5=1500)


class Node:
    def __init__(self, folder, name, files, bench, stack):
        self.events, self.timed, self.time_s = [], [], 0
        self.image, self.at_next_boot, self._next = folder / f"{name}.img", _GO_ON, _GO_ON
        os.mkfifo(turns := folder / f"{name}.turns")
        self._turns = stack.enter_context(turns.open("r+b", buffering=0))
        stream = headless.stream(bench, files | {"boot.py": _IN_STEP % str(turns)}, image=self.image)
        self._stream = stack.enter_context(closing(stream))
        self._run_to_next_step()

    def cut_power(self, at_write=_CUT_NOW):
        self._next = at_write

    def step(self):
        self._turns.write(bytes([self._next]))
        self._next = _GO_ON
        self._run_to_next_step()

    def _run_to_next_step(self):
        for event in self._stream:
            self.time_s = event.time_s
            if event.kind == "step":
                return
            self.events.append(event)
            if event.kind == "boot":
                self._next, self.at_next_boot = self.at_next_boot, _GO_ON
            if event.kind == "line" and (sample := parse_line(event.value)):
                self.timed.append((event.time_s, sample))
        raise AssertionError("the recording has ended")

    @property
    def boots(self):
        return [(event.time_s, event.name) for event in self.events if event.kind == "boot"][1:]

    @property
    def gaps_s(self):
        """Between samples: within one run, and across a restart."""
        pairs = [(late - early, b.time_s > a.time_s) for (early, a), (late, b) in pairwise(self.timed)]
        return [gap for gap, is_run in pairs if is_run], [gap for gap, is_run in pairs if not is_run]

    @property
    def sample(self):
        return self.timed[-1][1]

    @property
    def files(self):
        return read_image(self.image)

    @property
    def runs(self):
        """Its alarm's model, if it is detecting with that, and the `hush_s` that it would start with."""
        files = self.files
        bank = re.search(rb'"/(firenose/.)"', files["main.py"])[1].decode()
        settings = json.loads(files.get(f"{bank}/settings.json") or files["firenose/settings.json"])
        assert self.time_s - self.timed[-1][0] < 1.2 and not self.sample.faults
        return next(iter(self.sample.scores)), settings["hush_s"]


class Estate(ExitStack):
    """`overhear` is called with each request that the computer sends, and may return another in its place."""

    def __init__(self, mosquitto, folder):
        super().__init__()
        self.mosquitto, self.folder, self.nodes = mosquitto, folder, {}
        self.path, self.overhear, self.acts = folder / "firenose.toml", lambda request: None, []
        self.start_broker()
        self._client = self.enter_context(Broker(mosquitto.url, [REPLIES]))
        self._client._client.reconnect_delay_set(0.02, 0.02)
        self.messages = self

    def start_broker(self):
        self.mosquitto.start(password=PASSWORD)

    def write_fleet(self, *names, shared="", port=None):
        link = f'wifi_ssid = "home"\nwifi_password = "{WIFI_PASSWORD}"\nhost = "127.0.0.1"\n'
        link += f'port = {port or self.mosquitto.port}\nusername = "node"\npassword = "{PASSWORD}"\n'
        tables = "".join(f"[nodes.{name}]\n" for name in names or self.nodes)
        self.path.write_text(f"{shared}\n[links.mqtt]\n{link}{tables}", encoding="utf-8")

    def add(self, name, recording=None, board="esp32", profile=None, more_files=(), **on_bench):
        """As `flash` would leave it."""
        board, fleet = load_board(board), load_fleet(self.path)
        options = FlashOptions(name, profile, allow_failed_audit=True)
        plan = with_update_key(make_plan(options, fleet, Remembered()), Remembered())
        parts = choose_parts(plan.settings.wiring, plan.lineup.profile.sensors)
        bundle = build_bundle(board, plan.settings, plan.lineup, None, UNIX_PORT, parts)
        files = recorded(bundle, UNIX_PORT, parts).image() | dict(more_files)
        bench = Bench(board, long_air() if recording is None else recording, **on_bench)
        self.nodes[name] = node = Node(self.folder, name, files, bench, self)
        return node

    def update(self, *names, model=None, audits=False):
        fleet = load_fleet(self.path)
        options = FlashOptions(model=model and str(model), allow_failed_audit=not audits)
        rollout.update(self, fleet, rollout.choose_nodes(fleet, names), options)

    @property
    def time_s(self):
        return min(node.time_s for node in self.nodes.values())

    def later(self, seconds, act):
        self.acts.append((self.time_s + seconds, act))

    def cut_broker(self, for_s=20):
        def mend():
            self.start_broker()
            until(lambda: self._client.is_connected)

        self.mosquitto.kill()
        until(lambda: not self._client.is_connected)
        self.later(for_s, mend)

    def run(self, seconds):
        end_s = self.time_s + seconds
        while self.time_s < end_s:
            self._step()

    def _step(self):
        min(self.nodes.values(), key=lambda node: node.time_s).step()
        for due in [due for due in self.acts if due[0] <= self.time_s]:
            self.acts.remove(due)
            due[1]()

    # What a `Broker` offers.

    def publish(self, topic, message):
        self._client.publish(topic, self.overhear(message) or message)

    def get(self, timeout):
        start_s = self.time_s
        while self.time_s < start_s + timeout:
            # The broker runs in real time, so the boards slow down for it when an answer is overdue.
            is_overdue = self.time_s > start_s + 2
            with suppress(Empty):
                return self._client.messages.get(is_overdue, timeout=0.006 / len(self.nodes))
            self._step()
        raise Empty


def order_in(request):
    """The order's name and arguments, or ("greet", [])."""
    body = request.partition(b"\n")[2]
    name, _, arguments = json.loads(body[48:].partition(b"\n")[0]) if body else ("greet", False, [])
    return name, arguments
