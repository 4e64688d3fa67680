"""Columns of numbers that may be larger than memory: a long one is an array mapped from a temporary file."""

import mmap
import weakref
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

BLOCK_ROWS = 1 << 20
_mapped: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()


class Spool:
    """A column that is built piece by piece."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(8 * BLOCK_ROWS)  # noqa: SIM115
        self._close = weakref.finalize(self, self._file.close)

    def add(self, values: Floats) -> None:
        self._file.write(np.ascontiguousarray(values, np.float64).data)

    def finish(self) -> Floats:
        if self._file.tell() <= 8 * BLOCK_ROWS:
            self._file.seek(0)
            memory: bytearray | mmap.mmap = bytearray(self._file.read())
        else:
            self._file.flush()
            _mapped.add(memory := mmap.mmap(self._file.fileno(), 0))
        self._close()
        return np.frombuffer(memory)


def spooled(pieces: Iterable[Floats]) -> Floats:
    """The pieces joined into one column, without all being in memory at once."""
    spool = Spool()
    for piece in pieces:
        spool.add(piece)
    return spool.finish()


def blocks(column: NDArray, overlap: int = 0) -> Iterator[NDArray]:
    """Views of a column in turn, each running `overlap` rows into the next. Only one is in memory at once."""
    for start in range(0, len(column), BLOCK_ROWS):
        yield column[start : start + BLOCK_ROWS + overlap]
        release()


def release() -> None:
    """Give back the memory of all that was read from long columns. Their files keep the values."""
    if hasattr(mmap, "MADV_DONTNEED"):
        for memory in _mapped:
            memory.madvise(mmap.MADV_DONTNEED)


def has_values(column: Floats) -> bool:
    """Whether any value is finite, read a block at a time."""
    return any(np.isfinite(block).any() for block in blocks(column))
