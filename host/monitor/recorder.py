"""Writes samples to a recording as they come, so that a crash costs no more than the row in hand."""

import os
import time
from collections.abc import Iterable
from io import FileIO
from pathlib import Path

from host.catalog.channels import NODE_CHANNELS
from host.errors import FirenoseError
from host.formats.telemetry import Sample


class Recorder:
    """Creates `path`, and refuses one that exists."""

    def __init__(self, path: Path) -> None:
        try:
            self._file = path.open("xb", buffering=0)
        except FileExistsError:
            raise FirenoseError(f"{path} already exists: choose another name for the recording") from None
        self.path = path
        self.label = ""  # goes on each row from now on
        self.rows = 0
        self._time_s = 0
        self._previous: tuple[int, float] | None = None  # the board's clock and ours
        self._was_away = False
        append_row(self._file, ["time_s", *NODE_CHANNELS, "label"])

    def note_absence(self) -> None:
        """The board may restart unseen, and its clock with it."""
        self._was_away = True

    def add(self, sample: Sample) -> None:
        self._advance(sample.time_s)
        # A held value is left out: written again, one wild reading would replay as several.
        values = (sample.channels[name] if name in sample.fresh else None for name in NODE_CHANNELS)
        append_row(self._file, [str(self._time_s), *map(number_cell, values), self.label])
        os.fsync(self._file.fileno())
        self.rows += 1

    def close(self) -> None:
        self._file.close()
        if not self.rows:
            self.path.unlink()

    def _advance(self, board_s: int) -> None:
        now_s = time.time()  # unlike the monotonic clock, it runs on while the computer sleeps
        if self._previous:
            step_s = board_s - self._previous[0]
            if step_s <= 0 or self._was_away:
                step_s = max(1, step_s, round(now_s - self._previous[1]))
            self._time_s += step_s
        self._previous, self._was_away = (board_s, now_s), False


def number_cell(value: float | None) -> str:
    """Up to ten digits, or an empty cell for an absent value."""
    return "" if value is None else f"{value:.10g}"


def append_row(file: FileIO, cells: Iterable[str]) -> None:
    """Whole or not at all."""
    row, end = (",".join(cells) + "\n").encode(), file.tell()
    if file.write(row) != len(row):
        file.truncate(end)
        raise FirenoseError(f"the disk is full: {file.name!s} holds the rows up to now")
