"""The one way in for recordings, whatever their format."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from host.data.capture import is_capture, read_capture
from host.data.columns import Choices
from host.data.layouts import read_table
from host.data.recording import Recording
from host.data.stamps import ELAPSED
from host.data.table import as_text_file, head, open_table
from host.data.track import Track, join, overlap, to_recording
from host.errors import FirenoseError

Paths = Path | str | Sequence[Path | str]
Report = Callable[[str], None] | None

_SUFFIXES = {".csv", ".tsv", ".txt", ".log", ".jsonl", ".xlsx", ".xls", ".ods", ".zip", ".gz"}


def read_recording(paths: Paths, columns: Sequence[str] = (), report: Report = None) -> Recording:
    """Read files as one recording, joined by time.

    `columns` are --column options. `report` is given a line a file on what was used and ignored.
    """
    return _reported([_read_tracks(paths, columns)], report)[0]


def read_recordings(paths: Paths, columns: Sequence[str] = (), report: Report = None) -> list[Recording]:
    """Read a recording from each file, joining only files that hold other channels of the same time."""
    groups: list[list[Track]] = []
    for track in _read_tracks(paths, columns):
        group = next((group for group in groups if all(_complement(track, other) for other in group)), None)
        if group is None:
            groups.append([track])
        else:
            group.append(track)
    return _reported(groups, report)


def _reported(groups: list[list[Track]], report: Report) -> list[Recording]:
    # Nothing is reported before all is read, so that an error stays the only line.
    recordings = [to_recording(join(group)) for group in groups]
    for recording in recordings:
        if all(np.isnan(values).all() for values in recording.channels.values()):
            raise FirenoseError(f"{recording.name}: its sensor columns hold no values")
    for track in (track for group in groups for track in group):
        if report:
            report(f"{track.name}: {'; '.join(track.notes)}")
    return recordings


def _complement(first: Track, second: Track) -> bool:
    same_clock = first.clock == second.clock != ELAPSED
    return same_clock and overlap(first, second) and first.channels.keys().isdisjoint(second.channels)


def _read_tracks(paths: Paths, columns: Sequence[str]) -> list[Track]:
    choices = Choices(columns)
    named = [paths] if isinstance(paths, Path | str) else paths
    tracks = [_read_track(file, choices) for path in named for file in _files(Path(path))]
    choices.require_all_used()
    return tracks


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.glob("[!.~]*") if file.suffix.lower() in _SUFFIXES)
    if not files:
        raise FirenoseError(f"{path}: no recordings in this folder")
    return files


def _read_track(path: Path, choices: Choices) -> Track:
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        text_file = as_text_file(path, Path(folder, "unpacked"))
        if is_capture(head(text_file)):
            return read_capture(path, text_file)
        try:
            return read_table(open_table(path, text_file), choices)
        except pl.exceptions.PolarsError as error:
            cause = str(error).splitlines()[0][:100]
            raise FirenoseError(
                f"{path}: not a readable table; look for an unpaired quote ({cause})"
            ) from error
