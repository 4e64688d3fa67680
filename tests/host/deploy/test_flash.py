"""Flashing and the bench tools, against real MicroPython on the virtual board."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from device.envelope import seal
from host.cli import main
from host.config.settings import Settings
from host.data.reader import read_recording
from host.data.recording import Recording
from host.deploy import delivery
from host.deploy import flash as flash_module
from host.deploy import session as session_module
from host.deploy.boards import load_board
from host.deploy.bundle import build_bundle
from host.deploy.doctor import examine
from host.deploy.flash import flash
from host.deploy.install import install
from host.deploy.lineup import choose_models
from host.deploy.ports import Port
from host.deploy.probe import Target
from host.deploy.read_back import show_logs
from host.deploy.session import ReplSession, hold
from host.deploy.stores import ReplStore
from host.deploy.stream import steady_sample
from host.errors import FirenoseError
from host.formats.telemetry import parse_line
from host.freeze.compiler import compile_mpy
from host.sim.bench import Bench
from host.sim.faults import parse_fault
from host.sim.headless import run
from host.sim.image import read_image
from host.sim.virtual import VirtualBoard
from tests.device.sensors.rig import as_circuitpython

PICO = load_board("pico")
MINE = {"main.py": b"print('mine')", "notes.txt": b"keep", "lib/adafruit_sgp30.py": b"# my own copy"}


def air(temperature_c=21.0):
    levels = {
        "temperature_c": temperature_c,
        "humidity_pct": 45,
        "pressure_hpa": 1000,
        "tvoc_ppb": 20,
        "pm2_5": 4,
    }
    return Recording(
        "air", np.arange(3600.0), {name: np.full(3600, float(level)) for name, level in levels.items()}
    )


def virtual(files, board=PICO, **bench):
    return VirtualBoard(Bench(board, air(), **bench), speed=10, files=files)


def bundle(profile="bushfire", linked=True, **settings):
    lineup = choose_models("bushfire", allow_failed_audit=True)._replace(profile_name=profile)
    return build_bundle(PICO, Settings(**settings), lineup, target=Target("x64"), linked=linked)


def sample_from(board):
    return steady_sample(Port(board.port), 120)


def live_files(files):
    bank = "firenose/a/" if b"/firenose/a" in files["main.py"] else "firenose/b/"
    return {name.removeprefix(bank): content for name, content in files.items() if name.startswith(bank)}


@pytest.fixture(autouse=True)
def no_settings_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_flashing_again_skips_what_is_there_and_loses_nothing(tmp_path, capsys):
    (tmp_path / "shed.toml").write_text("floor_temperature_c = 60")
    with virtual(MINE) as board:
        flash(PICO, board.port, tmp_path / "shed.toml", "bushfire")
        assert "Saved the board's own /main.py as /main_saved.py" in capsys.readouterr().out
        flash(PICO, board.port, None, "bushfire")
        assert "Sent 0 files" in capsys.readouterr().out
        flash(PICO, board.port, None, "home")
        assert "mlp" in sample_from(board).scores
        show_logs(board.port, None)
        files = read_image(board.image)
    assert "    0           0:00:00  boot" in capsys.readouterr().out, (
        "the first start is still in the stored state"
    )
    assert not [event for event in board.events if (event.kind, event.name) == ("boot", "watchdog")]
    assert json.loads(files["firenose/settings.json"])["floor_temperature_c"] == 60
    assert [files[name] for name in ("main_saved.py", "notes.txt", "lib/adafruit_sgp30.py")] == [
        *MINE.values()
    ]


def images_after_each_step(files, new, monkeypatch):
    """The board is idle between commands, so its flash is then what a power cut would leave."""
    images, call = {}, ReplSession.call

    def call_and_copy(*arguments):
        result = call(*arguments)
        images[board.image.read_bytes()] = None
        return result

    with virtual(files) as board, hold(Port(board.port)) as session, monkeypatch.context() as patch:
        patch.setattr(ReplSession, "call", call_and_copy)
        install(ReplStore(session), new)
    return list(images)


@pytest.mark.parametrize("is_update", [True, False], ids=["update", "first"])
def test_a_cut_at_any_step_leaves_the_old_or_the_new_running(is_update, tmp_path, monkeypatch):
    old, new = bundle(), bundle("home", hush_s=60)
    outcomes, heat = [], Bench(PICO, air(temperature_c=80))
    for image in images_after_each_step(old.image() if is_update else MINE, new, monkeypatch):
        (tmp_path / "cut").write_bytes(image)
        result = run(heat, {}, image=tmp_path / "cut", seconds=8)
        if not is_update and result.files["main.py"] == MINE["main.py"]:
            outcomes.append("old")
            continue
        found = live_files(result.files), result.files["firenose/settings.json"]
        assert found in [(old.files, old.settings), (new.files, new.settings)]
        outcomes.append("new" if found[0] == new.files else "old")
        last = [*filter(None, map(parse_line, result.lines))][-1]
        assert (last.alarm_pin, last.faults, result.edges()[-1][1]) == (True, (), 1)
    assert len(outcomes) > len(new.files)
    assert outcomes == ["old"] * (len(outcomes) - 1) + ["new"]


def test_a_board_whose_computer_dies_in_mid_copy_restarts_by_itself():
    dies_in_mid_copy = (
        "import os, sys; from host.deploy.stores import ReplStore; from host.cli import main\n"
        "ReplStore.write = lambda store, path, _: (store._call('create', path), os._exit(9))\n"
        "main(sys.argv[1:])"
    )
    with virtual(bundle().image()) as board:
        arguments = ["flash", "--board", "pico", "--port", board.port, "--profile", "home"]
        assert subprocess.run([sys.executable, "-c", dies_in_mid_copy, *arguments]).returncode == 9
        board.wait_for(lambda event: (event.kind, event.name) == ("boot", "watchdog"))
        assert list(sample_from(board).scores) == ["gru-vae"]


def test_a_board_that_loses_power_in_mid_copy_gets_a_message_and_no_hang(monkeypatch):
    monkeypatch.setattr(session_module, "_REPLY_TIMEOUT_S", 2)
    with virtual(bundle().image()) as board:
        with pytest.raises(FirenoseError, match="lost contact"), hold(Port(board.port)) as session:
            board.power_cycle()
            install(ReplStore(session), bundle("home"))
        assert sample_from(board).state == "normal"


def test_firmware_that_crashes_at_every_start_can_be_replaced():
    crashing = bundle(linked=False).image() | {"firenose/a/device/node.py": b"def Node(*_): raise ValueError"}
    with virtual(crashing) as board:
        board.wait_for(lambda event: (event.kind, event.name) == ("boot", "reset"))
        flash(PICO, board.port, None, "bushfire")
        assert sample_from(board).state == "normal"


def test_firmware_that_does_not_start_is_rolled_back(monkeypatch):
    good = bundle()
    broken = replace(good, files=good.files | {"node_config.mpy": compile_mpy("", "node_config.py")})
    monkeypatch.setattr(flash_module, "build_bundle", lambda *_: broken)
    monkeypatch.setattr(delivery, "_TELEMETRY_S", 1)
    with virtual(good.image()) as board:
        with pytest.raises(FirenoseError, match=r"no telemetry .* the old firmware was put back"):
            flash(PICO, board.port, None, "bushfire")
        assert sample_from(board).state == "normal"


def sabotage_models(monkeypatch, step, native_only=True):
    def build(board, settings, lineup, backend, target, *more):
        built = build_bundle(board, settings, lineup, backend, target, *more)
        if native_only and not target.viper:
            return built
        files = {name.replace("alarm_model", "real"): content for name, content in built.files.items()}
        source = f"from real import *\nimport machine, time\ndef step(reading, hold):\n {step}\n"
        return replace(built, files=files | {"alarm_model.py": source.encode()})

    monkeypatch.setattr(flash_module, "build_bundle", build)
    monkeypatch.setattr(session_module, "_REPLY_TIMEOUT_S", 3)


@pytest.mark.parametrize(
    ("step", "said"), [("machine.reset()", "crashed or hung"), ("return 900", "gave wrong scores")]
)
def test_a_model_that_fails_as_native_code_is_sent_as_bytecode(step, said, monkeypatch, capsys):
    sabotage_models(monkeypatch, step)
    with virtual({}) as board:
        flash(PICO, board.port, None, "bushfire")
        sample = sample_from(board)
        model = live_files(read_image(board.image))["alarm_model.mpy"]
    assert f"As native code, alarm_model {said}" in capsys.readouterr().out
    assert (list(sample.scores), sample.faults, model[2] >> 2) == (["gru-vae"], (), 0)


def test_a_model_that_fails_in_every_form_never_goes_live_and_its_traceback_can_be_had(monkeypatch, capsys):
    sabotage_models(monkeypatch, "return 1 // 0", native_only=False)
    with virtual(bundle().image()) as board:
        with pytest.raises(SystemExit, match=r"ZeroDivisionError.*keeps its old firmware"):
            main(["flash", "--board", "pico", "--port", board.port, "--profile", "bushfire", "--traceback"])
        assert live_files(read_image(board.image)) == bundle().files
    assert 'alarm_model.py", line 4, in step' in capsys.readouterr().err


def test_log_shows_the_last_traceback(capsys):
    crashing = bundle(linked=False).image() | {
        "firenose/a/device/node.py": b"def Node(*_): raise ValueError('no')"
    }
    with virtual(crashing) as board:
        board.wait_for(lambda event: (event.kind, event.name) == ("boot", "reset"))
        show_logs(board.port, None)
    assert 'device/node.py", line 1, in Node\nValueError: no' in capsys.readouterr().out


def test_a_full_file_system_keeps_the_old_firmware_and_gets_its_room_back():
    with virtual(bundle().image() | {"big.bin": bytes(520_000)}) as board:
        with pytest.raises(FirenoseError, match=r"cannot write to the board .* keeps its old firmware"):
            flash(PICO, board.port, None, "home")
        assert list(sample_from(board).scores) == ["gru-vae"]
        assert [name for name in read_image(board.image) if name.startswith("firenose/b/")] == []


def test_the_wrong_board_is_refused_and_detects_again():
    with virtual(bundle().image()) as board:
        with pytest.raises(FirenoseError, match="choose pico or pico_w"):
            flash(load_board("esp32"), board.port, None, "bushfire")
        assert sample_from(board).state == "normal"


def test_watching_neither_stops_nor_resets_a_board():
    with virtual(bundle().image()) as board:
        assert sample_from(board).time_s < sample_from(board).time_s
    assert [event.kind for event in board.events if event.kind in ("boot", "prompt")] == ["boot"]


@pytest.mark.parametrize(
    ("particles", "found"),
    [
        ("sps30-i2c", "SPS30 found at 0x69"),
        ("sps30-uart", "SPS30 found on the UART"),
        ("pms5003", "PMS5003 found"),
    ],
)
def test_doctor_finds_sensors_on_a_blank_board(particles, found):
    with virtual({}, load_board("esp32"), particles=particles, without=["sht31"]) as board:
        report = "\n".join(examine(Port(board.port), None))
    for expected in found, "MicroPython 1.", "fixed (viper)", "SGP30      found at 0x58", "not installed":
        assert expected in report
    assert "Climate    missing (SEN55, SEN66, SHT31, SHT40): check SDA to GPIO21, SCL to GPIO22" in report


def test_doctor_names_a_held_bus():
    with virtual({}, load_board("esp32"), faults=[parse_fault("bus-low")]) as board:
        assert "a line is held low" in "\n".join(examine(Port(board.port), None))


@pytest.mark.parametrize("profile", ["home", "bushfire"])
def test_doctor_asks_for_the_profiles_parts_and_leaves_a_detector_running(profile):
    with virtual(bundle(profile).image(), without=["particles"]) as board:
        report = "\n".join(examine(Port(board.port), None))
    assert ("its RX to GPIO0 and its TX to GPIO1" in report) == (profile == "home")
    assert "detecting again" in report


def test_doctor_and_log_on_circuitpythons_modules(capsys):
    """MicroPython's REPL stands in for CircuitPython's, over fakes of its hardware modules."""
    state = seal({"sequence": 1, "events": "3 75 alarm floor\n"})
    files = as_circuitpython({"SDA": 4, "SCL": 5, "TX": 0, "RX": 1}) | {
        "nvm": (bytes(2048) + state).ljust(4096)
    }
    with virtual(files, particles="pms5003") as board:
        report = "\n".join(examine(Port(board.port), None))
        show_logs(board.port, None)
    for expected in "CircuitPython 9.2.8", "feather_rp2040", "SHT31      found at 0x44", "PMS5003 found":
        assert expected in report
    assert "0:01:15  alarm floor" in capsys.readouterr().out


def test_log_downloads_the_readings_and_never_overwrites(tmp_path):
    path, image = tmp_path / "shed.csv", tmp_path / "flash"
    run(Bench(PICO, air()), bundle(log_readings_s=2).image(), image=image, seconds=300, interrupts=[299])
    with VirtualBoard(Bench(PICO, air()), speed=10, image=image) as board:
        show_logs(board.port, path)
        with pytest.raises(FirenoseError, match="already exists"):
            show_logs(board.port, path)
        assert sample_from(board).state == "normal"
    recording = read_recording(path)
    assert len(recording.time_s) >= 145
    assert np.nanmedian(recording.channels["pressure_hpa"]) == pytest.approx(1000, abs=0.1)
