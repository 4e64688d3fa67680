"""The flash chip: a littlefs image in a file. Power can fail in the middle of any write."""

import os

import vfs

from . import heap, power
from .clock import clock

BLOCK_BYTES = 4096
_PAGE_BYTES = 256
_ESP32_PROGRAM_BYTES = 32  # littlefs's buffers, in the heap, are four times this
# Typical times of a W25Q-series NOR chip.
_PAGE_US = 400
_ERASE_US = 45_000
_COUNT_BLOCKS, _BLOCK_SIZE, _ERASE = 4, 5, 6


class Flash:
    def __init__(self, path: str, cut_at_write: "int | None" = None) -> None:
        self._image = open(path, "r+b")  # noqa: SIM115
        self._blocks = self._image.seek(0, 2) // BLOCK_BYTES
        self._cut_at_write = cut_at_write
        self._erased_page = b"\xff" * _PAGE_BYTES
        self.writes = 0  # programs and erases

    def file_system(self) -> "vfs.VfsLfs2":
        program_bytes = _ESP32_PROGRAM_BYTES if heap.board_heap else _PAGE_BYTES
        # Time stamps would make two runs differ.
        return heap.charged(vfs.VfsLfs2, self, progsize=program_bytes, mtime=False)

    def readblocks(self, block: int, buffer: bytearray, offset: int = 0) -> None:
        self._image.seek(block * BLOCK_BYTES + offset)
        self._image.readinto(buffer)

    def writeblocks(self, block: int, data: bytearray, offset: int = 0) -> None:
        self._write(block * BLOCK_BYTES + offset, data, 1)
        clock.stall(len(data) * _PAGE_US // _PAGE_BYTES)

    def ioctl(self, operation: int, block: int) -> int:
        if operation == _ERASE:
            self._write(block * BLOCK_BYTES, self._erased_page, BLOCK_BYTES // _PAGE_BYTES)
            clock.stall(_ERASE_US)
        return self._blocks if operation == _COUNT_BLOCKS else BLOCK_BYTES if operation == _BLOCK_SIZE else 0

    def _write(self, address: int, data: "bytes | bytearray", repeats: int) -> None:
        self.writes += 1
        self._image.seek(address)
        if self.writes == self._cut_at_write:
            self._image.write((bytes(data) * repeats)[: len(data) * repeats // 2])
            power.end("power")
        for _ in range(repeats):
            self._image.write(data)


def format_image(path: str) -> None:
    vfs.VfsLfs2.mkfs(Flash(path), progsize=_PAGE_BYTES)  # type: ignore[arg-type]


def copy_in(path: str, folder: str) -> None:
    vfs.mount(Flash(path).file_system(), "/image")
    _copy_tree(folder, "/image")


def copy_out(path: str, folder: str) -> None:
    vfs.mount(Flash(path).file_system(), "/image")
    _copy_tree("/image", folder)


def _copy_tree(source: str, target: str) -> None:
    for name in os.listdir(source):
        old, new = source + "/" + name, target + "/" + name
        if os.stat(old)[0] & 0x4000:
            if name not in os.listdir(target):
                os.mkdir(new)
            _copy_tree(old, new)
        else:
            with open(old, "rb") as reader, open(new, "wb") as writer:
                writer.write(reader.read())
