import json
import os
import select
import string
import subprocess
import sys
import tty
from contextlib import closing
from itertools import cycle

import numpy as np
import pytest
from rich.console import Console

from device.channels import FRESH, PM2_5, TVOC
from device.links.serial import telemetry
from device.reading import new_reading
from device.status import Status
from host.data.reader import read_recording
from host.deploy import stream as stream_module
from host.deploy.ports import Port
from host.deploy.stream import Connection, Text, listen, steady_sample
from host.errors import FirenoseError
from host.formats.telemetry import Sample, parse_line
from host.models.corpus import FIRE_LABELS, OTHER_LABELS
from host.monitor import recorder as recorder_module
from host.monitor.lines import plain
from host.monitor.recorder import Recorder
from host.monitor.terminal import next_label
from host.monitor.view import LiveView, sparkline


def line(time_s, pm2_5=5, fresh=True, **fields):
    status, reading = Status(), new_reading()
    vars(status).update({"time_s": time_s, "scores": [("mlp", 20)]} | fields)
    reading[PM2_5], reading[TVOC], reading[FRESH] = pm2_5 * 100, 12, fresh << PM2_5 | 1 << TVOC
    return telemetry(status, reading)


def sample(*arguments, **fields):
    return parse_line(line(*arguments, **fields).decode())


class Cable:
    """A port whose name stays the same when it is unplugged and plugged in again."""

    def __init__(self, path):
        self.path = path
        self.plug()

    def plug(self):
        self.board, self._far = os.openpty()
        tty.setraw(self._far)
        self.path.symlink_to(os.ttyname(self._far))

    def unplug(self):
        self.path.unlink()
        os.close(self.board)
        os.close(self._far)


@pytest.fixture
def cable(tmp_path):
    cable = Cable(tmp_path / "port")
    yield cable
    cable.unplug()


def test_listening_survives_noise_and_unplugging_and_never_writes(cable):
    with closing(listen(Port(str(cable.path)))) as stream:
        messages = filter(None, stream)
        assert next(messages) == Connection(True)
        os.write(cable.board, b"\xff\x1b[2Jrst:0x1\r\n" + line(1)[:20] + b"\r\n" + line(2))
        assert next(messages) == Text("\ufffd[2Jrst:0x1")
        assert isinstance(next(messages), Text)
        assert next(messages).time_s == 2
        assert select.select([cable.board], [], [], 0)[0] == []
        cable.unplug()
        assert next(messages) == Connection(False)
        assert next(stream) is None
        cable.plug()
        assert next(messages) == Connection(True)
        os.write(cable.board, line(3))
        assert isinstance(next(messages), Sample)


def test_a_crash_loop_is_not_taken_for_telemetry(monkeypatch):
    def heard(*messages):
        monkeypatch.setattr(stream_module, "listen", lambda _: (message for message in cycle(messages)))
        return steady_sample(Port("COM7"), 0.3)

    assert (
        heard(sample(0), sample(1), Text("crash MemoryError()"), Text("boot noise")) == "crash MemoryError()"
    )
    assert heard(sample(0), None, sample(1), sample(2)).time_s == 2


def test_a_killed_monitor_leaves_json_and_a_whole_recording(cable, tmp_path):
    path = tmp_path / "kitchen.csv"
    command = [sys.executable, "-m", "host", "monitor", "--port", cable.path, "--json", "--record", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as monitor:
        try:
            assert monitor.stderr.readline() == "Listening.\n"
            os.write(cable.board, line(40) + line(41, 7) + line(42, 1200, state=2, cause="floor"))
            printed = [json.loads(monitor.stdout.readline()) for _ in range(3)]
        finally:
            monitor.kill()
    assert [(row["time_s"], row["state"], row["alarm_pin"], row["pm2_5"]) for row in printed[1:]] == [
        (41, "normal", False, 7),
        (42, "alarm", True, 1200),
    ]
    assert read_recording(path).channels["pm2_5"].tolist() == [5, 7, 1200]


def test_a_recording_keeps_time_through_resets_and_leaves_out_held_values(tmp_path, monkeypatch):
    clock = iter([0, 1, 2, 6, 306])
    monkeypatch.setattr(recorder_module, "time", type("Clock", (), {"time": lambda: next(clock)}))
    with closing(Recorder(tmp_path / "a.csv")) as recorder:
        recorder.add(sample(100))
        recorder.label = "cooking"
        recorder.add(sample(101, 900))
        recorder.label = ""
        recorder.add(sample(102, 900, fresh=False))
        recorder.add(sample(0))
        recorder.note_absence()
        recorder.add(sample(9))
    recording = read_recording(tmp_path / "a.csv")
    assert recording.time_s.tolist() == [0, 1, 2, 6, 306]
    assert list(recording.labels) == ["", "cooking", "", "", ""]
    np.testing.assert_equal(recording.channels["pm2_5"], [5, 900, np.nan, 5, 5])


def test_a_recording_never_overwrites_and_an_empty_one_is_not_left(tmp_path):
    path = tmp_path / "a.csv"
    Recorder(path).close()
    assert not path.exists()
    path.write_text("mine")
    with pytest.raises(FirenoseError, match="already exists"):
        Recorder(path)
    assert path.read_text() == "mine"


def test_keys_start_and_end_labels():
    assert next_label("", "3") == "cooking"
    assert next_label("cooking", "x") == "cooking"
    assert next_label("cooking", "f") == "fire"
    assert next_label("cooking", "3") == next_label("cooking", " ") == ""


def test_training_understands_every_label():
    assert {next_label("", key) for key in string.printable} <= {"", *FIRE_LABELS, *OTHER_LABELS}


def test_plain_lines():
    alarm = sample(7, 1200, state=2, cause="floor", faults=[("sht31", "absent")])
    assert (
        plain(alarm)
        == "7s alarm fault alarm_pin=1 cause=floor mlp=0.02 tvoc_ppb=12 pm2_5=1200 fault=sht31:absent"
    )


def test_sparklines():
    assert sparkline([0, None, 3, 7], 0, 7) == "▁ ▄█"
    assert sparkline([5, 5], 5, 5) == "▁▁"


@pytest.mark.parametrize("width", [50, 80, 200])
def test_the_view_shows_state_scores_and_faults_but_no_stale_state(width):
    def screen():
        console = Console(width=width)
        with console.capture() as captured:
            console.print(view)
        return captured.get()

    view = LiveView("COM7")
    view.update(sample(1))
    view.update(
        sample(2, 900, state=2, cause="[red]m", scores=[("[red]m", 990)], faults=[("sht31", "absent")])
    )
    for expected in "ALARM", "cause [red]m", "0.99", "threshold 0.5", "5 to 900", "▁█", "sht31 absent":
        assert expected in screen()
    view.update(Connection(False))
    assert "UNPLUGGED" in screen()
    assert "ALARM" not in screen()
