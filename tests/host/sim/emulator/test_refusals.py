"""What the emulator refuses before it starts. Running it is for `make test-chips`."""

import struct

import pytest

from host.deploy.boards import load_board
from host.errors import FirenoseError
from host.sim.emulator import flash_file, tools
from host.sim.emulator.pins import gpio_numbers

RP2040, RP2350 = 0xE48BFF56, 0xE48BFF59


def block(address, data, family=RP2040):
    header = struct.pack("<8I", 0x0A324655, 0x9E5D5157, 0x2000, address, len(data), 0, 1, family)
    return header + data.ljust(476, b"\0") + struct.pack("<I", 0x0AB16F30)


def test_a_uf2_file_is_laid_out_on_erased_flash(tmp_path):
    (tmp_path / "a.uf2").write_bytes(block(0x10000100, b"second") + block(0x10000000, b"first"))
    content = flash_file.read_uf2(tmp_path / "a.uf2")
    assert (content[:6], content[256:263], len(content)) == (
        b"first\xff",
        b"second\xff",
        flash_file.FLASH_BYTES,
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a whole UF2"),
        (block(0x10000000, b"x")[:300], "not a whole UF2"),
        (b"<html>".ljust(512), "not a UF2"),
        (block(0x10000000, b"x", RP2350), "not firmware for an RP2040"),
        (block(0x20000000, b"x"), "not firmware for an RP2040"),
    ],
    ids=["empty", "cut short", "a web page", "for a Pico 2", "for RAM"],
)
def test_other_files_are_refused(content, cause, tmp_path):
    (tmp_path / "a.uf2").write_bytes(content)
    with pytest.raises(FirenoseError, match=cause):
        flash_file.read_uf2(tmp_path / "a.uf2")


def test_a_feathers_pin_names_are_known():
    assert gpio_numbers(load_board("feather_rp2040")).items() >= {"i2c.sda": 2, "alarm": 7}.items()


def test_another_chip_is_refused():
    with pytest.raises(FirenoseError, match="only the RP2040"):
        gpio_numbers(load_board("esp32"))


def test_one_line_says_what_the_build_needs(monkeypatch, tmp_path):
    monkeypatch.setattr(tools.runtimes.shutil, "which", lambda program: program)
    monkeypatch.setattr(tools.runtimes, "_has_package", lambda package: package != "cmake")
    with pytest.raises(FirenoseError, match=r"^[^\n]*`apt-get install cmake`, or pass --firmware FILE.uf2$"):
        tools._build_micropython(tmp_path)
