"""Uses the manual's CO100 wherever a part is used. test_new_part.py runs it in a copy of the project."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np

from device.channels import CO
from device.reading import ABSENT
from device.storage.history import History
from host.catalog.parts import measured_channels
from host.catalog.profiles import PROFILES
from host.config.links import Mqtt
from host.config.settings import Settings
from host.data.reader import read_recording
from host.data.recording import Recording
from host.deploy.boards import load_board
from host.deploy.discovery import discovery_file
from host.deploy.doctor import examine
from host.deploy.flash import flash
from host.deploy.ports import Port
from host.deploy.stream import steady_sample
from host.freeze.frozen import freeze
from host.freeze.sweep import swept_readings
from host.graph.features import Feature, Level
from host.graph.model import Graph
from host.replay.audit import audit
from host.replay.playback import replay
from host.sim.bench import Bench
from host.sim.faults import parse_fault
from host.sim.feed import write_feed
from host.sim.virtual import VirtualBoard

PICO = load_board("pico")


def above(ppm):
    graph = Graph([Feature(Level("co_ppm", log_offset=1))])
    logit = graph.dense(graph.inputs, weight=[[4]], bias=-4 * np.log(ppm + 1))
    return graph.finish("co", graph.curve(logit, "sigmoid"))


def check_bundle_and_doctor(recording):
    with VirtualBoard(Bench(PICO, recording, sensors=["co100", "sgp40"]), speed=10) as board:
        flash(PICO, board.port, profile="bushfire")
        assert "CO100      found at 0x2a" in list(examine(Port(board.port), None))
        sample = steady_sample(Port(board.port), 60).as_json()
    assert sample["co_ppm"] in (12.3, 13.3) and "co_ppm" in sample["fresh"] and not sample["faults"]


def check_simulator(recording):
    assert Bench(PICO, recording, faults=[parse_fault("unplugged:co100")]).parts == ["co100"]
    without_co = Recording("smoke", np.arange(10.0), {"pm2_5": np.ones(10)})
    write_feed(Bench(PICO, without_co, sensors=["co100"]), Path("feed"))
    resting = np.fromfile("feed", np.int32).reshape(11, -1)[:, CO]
    assert abs(resting - 10).max() <= 2 and np.ptp(resting)


def check_settings_and_discovery():
    assert Settings(wiring={"without": ["co100"]}).wiring.without == ["co100"]
    announced = discovery_file(Mqtt(wifi_ssid="home", host="127.0.0.1"), measured_channels(["co100"]), False)
    assert b'"device_class":"carbon_monoxide"' in announced


def check_events_keep_it():
    scorer = SimpleNamespace(model=SimpleNamespace(CHANNELS=1 << CO))
    node = SimpleNamespace(detector=SimpleNamespace(alarm=scorer, warning=scorer))
    assert CO in History(node, 1 << CO).slots


def check_freezing_and_audit():
    assert len(set(swept_readings(2000)[:, CO]) - {ABSENT}) > 100
    assert freeze(above(50)).parity.passed
    assert audit(above(50)) == []
    assert audit(above(900))[0].startswith("dense smoke")


def check_replay():
    time_s = np.arange(600.0)
    co_ppm = np.select([time_s < 200, time_s < 400], [1, 300], np.nan) + time_s % 2
    recording = Recording("leak", time_s, {"co_ppm": co_ppm, "pm2_5": 3 + time_s % 2})
    run = replay(recording, PROFILES["home"], above(50))
    assert any(event["state"] == "alarm" and 200 < event["time_s"] < 230 for event in run.events), run.events
    assert [(fault["sensor"], fault["kind"]) for fault in run.faults] == [("co100", "absent")]


Path("air.csv").write_text("time_s,co_ppm\n" + "".join(f"{n},{12.3 + n % 2}\n" for n in range(3000)))
air = read_recording(Path("air.csv"))
check_settings_and_discovery()
check_events_keep_it()
check_freezing_and_audit()
check_replay()
check_simulator(air)
check_bundle_and_doctor(air)
