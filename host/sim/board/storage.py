"""A layer over the file system that injects storage faults. The image itself is never damaged."""

import io
from binascii import hexlify

from . import heap
from .timeline import conditions
from .tracer import emit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ENOSPC = 28
_EROFS = 30
# What the names of the files that each fault damages contain.
_DAMAGED = {"corrupt-settings": "settings.json", "corrupt-state": "state.", "corrupt-model": "_model."}


class Storage:
    def __init__(self, file_system: "Any", reports_removals: bool) -> None:
        self._files = file_system
        self._reports_removals = reports_removals
        self._faults = conditions("storage")

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._files, name)

    def __repr__(self) -> str:
        return repr(self._files)

    def spare_the_prompt(self) -> None:
        """End the faults with main.py, or a board that has one could never be flashed."""
        self._faults = {}

    def open(self, path: str, mode: str) -> "Any":
        if mode.strip("rbt"):
            self._need_room()
        file = heap.charged(self._files.open, path, mode)
        if mode.strip("rbt") or not self._is_damaged(path):
            return file
        file.close()
        with self._files.open(path, "rb") as file:
            content = bytearray(file.read())
        for at in range(len(content) // 2, len(content)):
            content[at] ^= 0x55
        return io.BytesIO(content) if "b" in mode else io.StringIO(content)

    def mkdir(self, path: str) -> None:
        self._need_room()
        self._files.mkdir(path)

    def rename(self, old: str, new: str) -> None:
        self._need_writing()
        self._files.rename(old, new)

    def remove(self, path: str) -> None:
        self._need_writing()
        if self._reports_removals:
            with self._files.open(path, "rb") as file:
                emit("removed", path, hexlify(file.read()).decode())
        self._files.remove(path)

    def rmdir(self, path: str) -> None:
        self._need_writing()
        self._files.rmdir(path)

    def statvfs(self, path: str) -> "tuple[int, ...]":
        figures = self._files.statvfs(path)
        return figures[:3] + (0, 0) + figures[5:] if "fs-full" in self._faults else figures

    def _is_damaged(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        return any(fault in self._faults and part in name for fault, part in _DAMAGED.items())

    def _need_writing(self) -> None:
        if "fs-readonly" in self._faults:
            raise OSError(_EROFS)

    def _need_room(self) -> None:
        self._need_writing()
        if "fs-full" in self._faults:
            raise OSError(_ENOSPC)
