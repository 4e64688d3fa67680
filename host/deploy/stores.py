"""A board's file system, reached over the REPL or as a USB drive. Paths start at the board's root."""

import base64
import hashlib
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from rich.progress import track

from host.deploy.session import ReplSession
from host.tables import live_console

_CHUNK_BYTES = 1536


class Store(Protocol):
    """What installing needs of a board's files. Reading one that is not there gives None."""

    def hashes(self, folder: str) -> dict[str, str]:
        """The SHA-256 of each file below `folder`, by its path from there."""

    def read(self, path: str) -> bytes | None: ...

    def write(self, path: str, content: bytes) -> None: ...

    def copy(self, source: str, path: str) -> None: ...

    def remove(self, path: str) -> None: ...

    def rename(self, pairs: list[tuple[str, str]]) -> None:
        """Move each file over its destination, in order."""


def sha256(content: bytes) -> str:
    """The digest in hexadecimal, as `Store.hashes` gives it."""
    return hashlib.sha256(content).hexdigest()


def with_progress(names: list[str]) -> Iterable[str]:
    """`names`, with a progress bar if the output is a terminal."""
    return track(names, "Copying", console=live_console(), transient=True, disable=not sys.stdout.isatty())


class ReplStore:
    """Content travels as Base64, which takes half the time of mpremote's own escaping."""

    def __init__(self, session: ReplSession) -> None:
        self._session = session

    def names(self, folder: str) -> list[str]:
        return self._call("names", folder)

    def hashes(self, folder: str) -> dict[str, str]:
        return {name: digest.decode() for name, digest in self._call("hashes", folder)}

    def read(self, path: str) -> bytes | None:
        content = bytearray()
        while (encoded := self._call("read", path, len(content), _CHUNK_BYTES)) is not None:
            chunk = base64.b64decode(encoded)
            content += chunk
            if len(chunk) < _CHUNK_BYTES:
                return bytes(content)
        return None

    def write(self, path: str, content: bytes) -> None:
        self._call("create", path)
        for start in range(0, len(content), _CHUNK_BYTES):
            self._call("write", base64.b64encode(content[start : start + _CHUNK_BYTES]))
        self._call("close")

    def copy(self, source: str, path: str) -> None:
        self._call("copy", source, path)

    def remove(self, path: str) -> None:
        self._call("remove", path)

    def rename(self, pairs: list[tuple[str, str]]) -> None:
        self._call("rename", pairs)

    def _call(self, function: str, *arguments: Any) -> Any:
        return self._session.call("files", function, *arguments)


class DriveStore:
    """The files of a CircuitPython drive that is mounted at `root`."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def hashes(self, folder: str) -> dict[str, str]:
        top = self._local(folder)
        # macOS keeps a "._" companion beside each file, and removes it with the file.
        files = [path for path in top.rglob("[!.]*") if path.is_file()]
        return {path.relative_to(top).as_posix(): sha256(path.read_bytes()) for path in files}

    def read(self, path: str) -> bytes | None:
        return self._local(path).read_bytes() if self._local(path).is_file() else None

    def write(self, path: str, content: bytes) -> None:
        self._local(path).parent.mkdir(parents=True, exist_ok=True)
        with self._local(path).open("wb") as file:
            file.write(content)
            _flush(file)

    def copy(self, source: str, path: str) -> None:
        self.write(path, self._local(source).read_bytes())

    def remove(self, path: str) -> None:
        self._local(path).unlink()
        with suppress(OSError):  # unless it still has files
            self._local(path).parent.rmdir()

    def rename(self, pairs: list[tuple[str, str]]) -> None:
        for source, path in pairs:
            with self._local(source).replace(self._local(path)).open("ab") as file:
                _flush(file)

    def _local(self, path: str) -> Path:
        return self._root / path.lstrip("/")


def _flush(file: BinaryIO) -> None:
    """The computer's cache would otherwise reach the board late, and in any order."""
    file.flush()
    os.fsync(file.fileno())
