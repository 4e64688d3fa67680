"""`firenose init` on a virtual ESP32. No boot loader is simulated, so the test plays esptool's part."""

import io
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from host.cli import main
from host.config.settings import Settings
from host.data.scenarios import simulate
from host.deploy import session
from host.deploy.boards import load_board
from host.deploy.bundle import build_bundle
from host.deploy.lineup import choose_models
from host.deploy.ports import Port
from host.deploy.probe import Target
from host.deploy.recall import recall_over_usb
from host.deploy.setup import loaders
from host.graph.store import load_model
from host.sim.bench import Bench
from host.sim.serial_port import SerialPort
from host.sim.virtual import VirtualBoard
from tests.host.deploy.setup.images import esp_image, serving

ESP32 = load_board("esp32")
IMAGE = Path("ESP32_GENERIC-20251209-v1.27.0.bin")


def virtual(files=None):
    return VirtualBoard(Bench(ESP32, simulate("background", 1, 900).recording), speed=10, files=files)


@pytest.fixture
def socket(tmp_path, monkeypatch):
    """A port's name, behind which esptool leaves a new board with MicroPython and no files."""
    IMAGE.write_bytes(esp_image("esp32", tmp_path))
    socket = SimpleNamespace(path=tmp_path / "port", commands=[])

    def esptool(command, **_):
        socket.commands.append(command[3:])
        socket.board = stack.enter_context(virtual())
        socket.path.unlink()
        socket.path.symlink_to(socket.board.port)
        return SimpleNamespace(returncode=0)

    monkeypatch.setattr(loaders, "subprocess", SimpleNamespace(run=esptool, DEVNULL=None))
    with ExitStack() as stack:
        yield socket


def run(command, socket, *arguments):
    with pytest.raises(SystemExit) as done:
        main([command, "--board", "esp32", "--port", str(socket.path), *arguments])
    return done.value.code


def test_a_blank_board_becomes_a_node_once_the_user_agrees(socket, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(session, "_interrupt", quick_on_silence(session._interrupt, socket))
    blank = SerialPort()
    socket.path.symlink_to(blank.path)
    assert "firenose init" in run("flash", socket)
    with serving(tmp_path) as url:
        for typed in "", "n\n":
            monkeypatch.setattr("sys.stdin", io.StringIO(typed))
            assert "--yes" in run("init", socket, "--mirror", url)
        assert "--name" in run("init", socket, "--mirror", url, "--yes")
        assert socket.commands == []
        monkeypatch.setattr("sys.stdin", io.StringIO("y\nGarage\nworkshop\n\n"))
        assert run("init", socket, "--mirror", url) == 0
    blank.close()
    ((*command, image),) = socket.commands
    assert (
        " ".join(command) == f"--chip esp32 --port {socket.path} --baud 460800 write-flash --erase-all 0x1000"
    )
    assert Path(image).read_bytes() == IMAGE.read_bytes()
    said = capsys.readouterr().out
    assert said.index("SGP30") < said.index("room") < said.index("The self-test passed")
    assert said.count("Parts: ") == said.count("This node can") == 1
    pins = [event.name for event in socket.board.events if event.kind == "pin" and event.value]
    assert pins.count("sounder") >= 3 and "alarm" not in pins
    remembered = recall_over_usb(Port(socket.board.port))
    assert (remembered.name, remembered.identity.profile) == ("Garage", "workshop")


def quick_on_silence(interrupt, socket):
    def quickly(transport):
        if not socket.commands:
            transport.serial.timeout = 0.05
        interrupt(transport)

    return quickly


def test_a_node_keeps_its_settings_and_its_own_model_through_an_erase(socket):
    own = replace(load_model("gru-vae"), name="mine")
    lineup = choose_models("bushfire", own, allow_failed_audit=True)
    with virtual(
        build_bundle(ESP32, Settings(name="shed", hush_s=60), lineup, target=Target("x64")).image()
    ) as old:
        socket.path.symlink_to(old.port)
        assert run("init", socket, "--firmware", str(IMAGE), "--yes") == 0
    kept = recall_over_usb(Port(socket.board.port))
    assert (kept.name, kept.settings.hush_s) == ("shed", 60)
    assert (kept.identity.profile, kept.identity.model.name) == ("bushfire", "mine")
