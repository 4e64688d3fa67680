"""CircuitPython's drive, as a folder. The order of an install's steps is the same over the REPL."""

import json
import os
import threading
import tty
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from device.links.serial import telemetry
from device.reading import new_reading
from device.status import Status
from host.deploy import delivery
from host.deploy import drive as drive_module
from host.deploy import flash as flash_module
from host.deploy.boards import load_board
from host.deploy.bundle import Bundle
from host.deploy.drive import find_drive
from host.deploy.flash import flash
from host.deploy.install import clear_spare, commit, install, live_bank
from host.deploy.ports import Port
from host.deploy.stores import DriveStore
from host.errors import FirenoseError

OLD = Bundle({"device/main.py": b"one", "same.py": b"same", "gone.py": b"x"}, b"{}", "circuitpython", "ulab")
NEW = replace(OLD, files={"device/main.py": b"two", "same.py": b"same"}, settings=b'{"hush_s": 60}')


def make_drive(path, uid="AB12", version="9.2.8"):
    path.mkdir()
    (path / "boot_out.txt").write_text(
        f"Adafruit CircuitPython {version} on 2025-05-28; Feather\nUID:{uid}\n"
    )
    return path


@pytest.fixture
def drive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(drive_module, "usb_ports", list)
    return make_drive(tmp_path / "drive")


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def running(drive):
    return contents(drive / live_bank(DriveStore(drive), "circuitpython").lstrip("/"))


def test_a_first_install_leaves_the_bundles_image(drive):
    before = contents(drive)
    install(DriveStore(drive), OLD)
    assert contents(drive) == before | OLD.image()


def test_only_changed_files_are_sent_and_the_way_back_works(drive):
    store = DriveStore(drive)
    install(store, OLD)
    installed = install(store, NEW)
    assert (installed.sent, running(drive)) == (["device/main.py"], NEW.files)
    commit(store, installed.way_back)
    assert (running(drive), store.read("/firenose/settings.json")) == (OLD.files, OLD.settings)


def test_a_bank_is_cleaned_before_it_is_used_again(drive):
    store, third = DriveStore(drive), replace(NEW, files={"device/main.mpy": b"three"})
    for bundle in OLD, NEW, third:
        install(store, bundle)
    assert running(drive) == third.files


def test_an_unchanged_bundle_writes_nothing(drive, monkeypatch):
    install(DriveStore(drive), OLD)
    monkeypatch.delattr(DriveStore, "write")
    assert install(DriveStore(drive), OLD) == ([], {}, {})


def test_no_saved_program_is_ever_overwritten(drive):
    for program in b"first", b"second":
        (drive / "code.py").write_bytes(program)
        install(DriveStore(drive), OLD)
    assert [(drive / name).read_bytes() for name in ("code_saved.py", "code_saved1.py")] == [
        b"first",
        b"second",
    ]


def test_a_garbled_copy_is_never_started(drive):
    class Lossy(DriveStore):
        def write(self, path, content):
            super().write(path, content[:-1])

    install(DriveStore(drive), OLD)
    before = contents(drive)
    with pytest.raises(FirenoseError, match="did not read back"):
        install(Lossy(drive), NEW)
    clear_spare(DriveStore(drive), "circuitpython")
    assert contents(drive) == before


def test_flash_sends_source_on_ulab_and_keeps_the_boards_settings(drive, tmp_path, capsys):
    (tmp_path / "mine.toml").write_text("floor_pm2_5 = 400")
    flash(load_board("feather_rp2040"), str(drive), tmp_path / "mine.toml", "bushfire")
    flash(load_board("feather_rp2040"), str(drive), None, "bushfire")
    assert {name.rpartition(".")[2] for name in running(drive)} == {"py", "json", "map"}
    assert b"ulab" in running(drive)["alarm_model.py"]
    assert json.loads((drive / "firenose/settings.json").read_text())["floor_pm2_5"] == 400
    assert "Telemetry is unconfirmed" in capsys.readouterr().out


def test_flash_restarts_the_board_that_owns_the_drive(drive, monkeypatch, capsys):
    board, far = os.openpty()
    tty.setraw(far)
    monkeypatch.setattr(
        drive_module, "usb_ports", lambda: [Port("COM3", "FFFF"), Port(os.ttyname(far), "ab12")]
    )
    monkeypatch.setattr(flash_module, "hold", Mock(side_effect=FirenoseError))  # the stand-in has no raw REPL
    typed, done = [], threading.Event()

    def stand_in():
        for reply in b">>> ", b"Use CTRL-D to reload.", b">>> ", b"soft reboot\r\n":
            typed.append(os.read(board, 1))
            os.write(board, reply)
        status = Status()
        while not done.wait(0.1):
            status.time_s += 1
            os.write(board, telemetry(status, new_reading()))

    threading.Thread(target=stand_in, daemon=True).start()
    try:
        flash(load_board("feather_esp32s3"), str(drive), None, "bushfire")
    finally:
        done.set()
    assert typed == [b"\x03", b"\x01", b"\x02", b"\x04"], "Ctrl-D at a 0.1.0 node's own prompt would reset it"
    assert "Telemetry is flowing" in capsys.readouterr().out


@pytest.mark.parametrize("comes_back", [True, False])
def test_the_way_back_follows_a_drive_that_a_crash_has_unmounted(comes_back, drive, tmp_path, monkeypatch):
    install(DriveStore(drive), OLD)
    elsewhere = tmp_path / "CIRCUITPY1"

    def crash(*_):
        drive.rename(elsewhere)
        disks = [SimpleNamespace(mountpoint=str(elsewhere))] * comes_back
        monkeypatch.setattr(drive_module.psutil, "disk_partitions", lambda: disks)
        return ""

    monkeypatch.setattr(drive_module, "usb_ports", lambda: [Port("COM3", "AB12")])
    monkeypatch.setattr(flash_module, "open_port", lambda *_, **__: nullcontext())
    for name, value in {
        "reload_circuitpython": lambda *_: None,
        "steady_sample": crash,
        "REBOOT_S": 0,
    }.items():
        monkeypatch.setattr(delivery, name, value)
    with pytest.raises(FirenoseError, match="was put back" if comes_back else "may NOT be detecting"):
        flash(load_board("feather_rp2040"), str(drive), None, "bushfire")
    assert not drive.exists()
    assert (running(elsewhere) == OLD.files) == comes_back


def test_finding_the_drive(drive, tmp_path, monkeypatch):
    def mount(*paths):
        disks = [SimpleNamespace(mountpoint=str(path)) for path in (tmp_path, *paths)]
        monkeypatch.setattr(drive_module.psutil, "disk_partitions", lambda: disks)

    mount()
    with pytest.raises(FirenoseError, match="no CIRCUITPY drive found"):
        find_drive(None)
    mount(drive)
    assert find_drive(None) == (drive, None)
    mount(drive, make_drive(tmp_path / "old", version="8.2.0"))
    with pytest.raises(FirenoseError, match="more than one CIRCUITPY drive"):
        find_drive(None)
    with pytest.raises(FirenoseError, match=r"older than 9\.0"):
        find_drive(str(tmp_path / "old"))
    with pytest.raises(FirenoseError, match="not a CircuitPython drive"):
        find_drive(str(tmp_path))
