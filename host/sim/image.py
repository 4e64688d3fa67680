"""A board's flash as a littlefs image in a file, read and written by MicroPython's own littlefs."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from host.config.board_file import Board
from host.errors import FirenoseError
from host.sim import runtimes
from host.sim.wasm import read_files, write_files

ROOT = Path(__file__).parents[2]

_BLOCK_BYTES = 4096
# What MicroPython leaves for files on a 4 MB ESP32, a Pico W (the smallest of the RP2040s) and a Pico 2 W.
_KILOBYTES = {"rp2040": 848, "rp2350": 2560}
_USUAL_KILOBYTES = 2048


def board_environment() -> dict[str, str]:
    """Lets the Unix port import `host.sim.board`."""
    return os.environ | {"MICROPYPATH": f"{ROOT}:.frozen"}


def prepare_image(path: Path, board: Board, files: Mapping[str, str | bytes] | None = None) -> None:
    """Make a blank image unless there is one, and add `files` to it."""
    if not path.exists() or path.stat().st_size == 0:
        path.write_bytes(b"\xff" * 1024 * _KILOBYTES.get(board.chip, _USUAL_KILOBYTES))
        _call("format_image", path)
    elif not _is_littlefs(path):
        raise FirenoseError(f"{path} is not a flash image: name a new file, or one from an earlier run")
    if files:
        with tempfile.TemporaryDirectory(prefix="firenose-") as folder:
            write_files(Path(folder), files)
            _call("copy_in", path, Path(folder))


def claim_image(image: Path, stack: ExitStack) -> None:
    """Two boards writing one image would wreck it."""
    import fcntl  # which Windows lacks

    try:
        fcntl.flock(stack.enter_context(image.open("ab")), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise FirenoseError(
            f"another virtual board is using {image}: stop it, or name another file"
        ) from None


def read_image(path: Path) -> dict[str, bytes]:
    """All files in the image, by path."""
    with tempfile.TemporaryDirectory(prefix="firenose-") as folder:
        _call("copy_out", path, Path(folder))
        return read_files(Path(folder))


def _is_littlefs(path: Path) -> bool:
    with path.open("rb") as file:
        return b"littlefs" in file.read(2 * _BLOCK_BYTES)  # either of two blocks holds the superblock


def _call(function: str, *paths: Path) -> None:
    code = f"import sys; from host.sim.board import flash_chip; flash_chip.{function}(*sys.argv[1:])"
    command = [str(runtimes.micropython()), "-X", "heapsize=16M", "-c", code, *map(os.path.abspath, paths)]
    done = subprocess.run(command, env=board_environment(), capture_output=True, text=True)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise FirenoseError(f"cannot use the flash image {paths[0]}: {cause}")
