"""The board's 2 MB of flash as a file: the runtime in it, and the files that the runtime keeps there."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from host.config.board_file import Board, Runtime
from host.deploy.setup.images import UF2_BLOCK, UF2_FAMILIES, UF2_MAGIC
from host.errors import FirenoseError
from host.sim import wasm
from host.sim.image import prepare_image, read_image

FLASH_BYTES = 2 * 1024 * 1024
_FLASH_ADDRESS = 0x10000000
_SECTOR_BYTES = 4096


def read_uf2(path: Path) -> bytes:
    """The flash of a new board once this file has been dropped on it."""
    if not path.is_file():
        raise FirenoseError(f"there is no file {path}")
    size = path.stat().st_size
    if not 0 < size <= 2 * FLASH_BYTES or size % UF2_BLOCK.size:
        raise FirenoseError(f"{path} is not a whole UF2 file for 2 MB of flash")
    flash = bytearray(blank_flash(b""))
    for magic, _, address, count, _, _, family, data in UF2_BLOCK.iter_unpack(path.read_bytes()):
        if magic != UF2_MAGIC:
            raise FirenoseError(f"{path} is not a UF2 file")
        offset, payload = address - _FLASH_ADDRESS, data[:count]
        if family != UF2_FAMILIES["rp2040"] or not 0 <= offset <= FLASH_BYTES - len(payload):
            raise FirenoseError(f"{path} is not firmware for an RP2040's flash")
        flash[offset : offset + len(payload)] = payload
    return bytes(flash)


def read_saved(path: Path) -> bytes:
    """The file's bytes. One that is not the size of the flash is refused."""
    if path.stat().st_size != FLASH_BYTES:
        raise FirenoseError(f"{path} is not an emulated board's flash: name a new file")
    return path.read_bytes()


def blank_flash(program: bytes) -> bytes:
    """A flash that holds `program`, and is otherwise erased."""
    return program.ljust(FLASH_BYTES, b"\xff")


def runtime_in(flash: bytes) -> Runtime | None:
    """The runtime whose name is found in the flash, if any."""
    if b"Adafruit CircuitPython" in flash:
        return "circuitpython"
    return "micropython" if b"MicroPython" in flash else None


def file_system_offset(flash: bytes, runtime: Runtime) -> int | None:
    """Where the runtime has made its file system, which then takes up the rest of the flash."""
    signature, at = (b"littlefs", 8) if runtime == "micropython" else (b"FAT", 54)
    sectors = range(0, FLASH_BYTES, _SECTOR_BYTES)
    return next((offset for offset in sectors if flash.startswith(signature, offset + at)), None)


def write_files(flash: Path, board: Board, files: Mapping[str, str | bytes]) -> None:
    """Put files into the runtime's own file system in `flash`."""
    with _file_system(flash, board) as image:
        if board.runtime == "micropython":
            prepare_image(image, board, files)
            return
        with tempfile.TemporaryDirectory(prefix="firenose-") as folder:
            wasm.write_files(Path(folder), files)
            _mcopy(image, *Path(folder).iterdir(), "::/")


def read_files(flash: Path, board: Board) -> dict[str, bytes]:
    """All files in the runtime's own file system in `flash`, by path."""
    with _file_system(flash, board) as image:
        if board.runtime == "micropython":
            return read_image(image)
        with tempfile.TemporaryDirectory(prefix="firenose-") as folder:
            _mcopy(image, "::/*", folder)
            return wasm.read_files(Path(folder))


@contextmanager
def _file_system(flash: Path, board: Board) -> Iterator[Path]:
    """The file system as an image of its own, which is put back afterwards."""
    content = flash.read_bytes()
    offset = file_system_offset(content, board.runtime)
    if offset is None:
        raise FirenoseError("the emulated board's firmware has made no file system")
    with tempfile.TemporaryDirectory(prefix="firenose-") as folder:
        image = Path(folder, "files")
        image.write_bytes(content[offset:])
        yield image
        flash.write_bytes(content[:offset] + image.read_bytes())


def _mcopy(image: Path, *paths: Path | str) -> None:
    if not shutil.which("mcopy"):
        raise FirenoseError("CircuitPython's emulated drive needs mcopy: install mtools")
    command = ["mcopy", "-i", image, "-s", "-o", "-Q", *paths]
    environment = os.environ | {"MTOOLS_SKIP_CHECK": "1"}
    done = subprocess.run([*map(str, command)], env=environment, capture_output=True, text=True)
    if done.returncode:
        raise FirenoseError(f"cannot use CircuitPython's emulated drive: {' '.join(done.stderr.split())}")
