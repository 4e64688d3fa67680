"""What a notebook may give as data, turned into what the reader takes."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol

from host.data.containers import frame_table
from host.data.recording import Recording
from host.data.table import RawTable
from host.errors import FirenoseError


class Frame(Protocol):
    """A pandas or Polars frame."""

    @property
    def columns(self) -> Any: ...


Input = Path | str | Recording | Frame
Inputs = Input | Iterable[Input]


def each_input(inputs: Inputs) -> list[Path | RawTable]:
    """Paths as paths, and frames and recordings as tables, with a name that messages can call them by."""
    if isinstance(inputs, list | tuple | set | Iterator):
        return [_opened(given, f"frame{number}") for number, given in enumerate(inputs, 1)]
    return [_opened(inputs, "frame")]


def _opened(given: object, name: str) -> Path | RawTable:
    if isinstance(given, str | os.PathLike):
        return Path(os.path.expanduser(given))
    if isinstance(given, Recording):
        return frame_table(Path(given.name), given.to_frame())
    if _is_frame(given):
        return frame_table(Path(name), given)
    raise FirenoseError(f"cannot read a {type(given).__name__}: give a path, or a pandas or Polars frame")


def _is_frame(given: object) -> bool:
    return hasattr(type(given), "columns")
