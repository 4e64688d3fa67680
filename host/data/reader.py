"""The one way in for recordings, whatever their format."""

import zlib
from collections.abc import Callable, Sequence
from gzip import BadGzipFile
from pathlib import Path
from zipfile import BadZipFile

from polars.exceptions import PolarsError

from host.catalog.channels import GAS_SOURCES
from host.data.columns import Choices, listed
from host.data.containers import SUFFIXES, open_table
from host.data.event_file import with_node_record
from host.data.layouts import read_table
from host.data.recording import Recording
from host.data.spool import has_values
from host.data.stamps import ELAPSED
from host.data.table import RawTable
from host.data.track import Track, join, overlap, to_recording
from host.errors import FirenoseError, printable

Inputs = Path | str | Sequence[Path | str | RawTable]  # files and folders, or frames that are already tables
Report = Callable[[str], None] | None

_SMOKE_OR_GAS = {"pm2_5", *GAS_SOURCES, "photo", "ion"}


def read_recording(
    inputs: Inputs, columns: Sequence[str] = (), report: Report = None, for_verdict: bool = False
) -> Recording:
    """Read files as one recording, joined by time.

    `columns` are --column options. `report` is given a line a file on what was used and ignored.
    `for_verdict` refuses files in which smoke or gas could only be in a column that was not understood.
    """
    choices = Choices(columns)
    return _recordings([_read_tracks(inputs, choices)], choices, report, for_verdict)[0]


def read_recordings(
    inputs: Inputs, columns: Sequence[str] = (), report: Report = None, for_verdict: bool = False
) -> list[Recording]:
    """Read a recording from each file, joining only files that hold other channels of the same time."""
    choices, groups = Choices(columns), list[list[Track]]()
    for track in _read_tracks(inputs, choices):
        group = next((group for group in groups if all(_complement(track, other) for other in group)), None)
        if group is None:
            groups.append(group := [])
        group.append(track)
    return _recordings(groups, choices, report, for_verdict)


def _recordings(groups: list[list[Track]], choices: Choices, report: Report, strict: bool) -> list[Recording]:
    for group in groups:
        watched = (track.channels[name] for track in group for name in _SMOKE_OR_GAS & track.sensed)
        if strict and not any(map(has_values, watched)):
            for track in (track for track in group if track.unknown):
                doubt = f"no smoke or gas channel was read, and it ignored {listed(track.unknown)}"
                choices.ask(track.path, doubt, track.unknown[0], "pm2_5", "tvoc_ppb", "ignore")
    choices.require_settled()
    recordings = [to_recording(join(group), group[-1].notes) for group in groups]
    recordings = [
        with_node_record(recording, group[0]) if len(group) == 1 else recording
        for recording, group in zip(recordings, groups, strict=True)
    ]
    # Nothing is reported before all is read, so that an error stays the only line.
    for track in (track for group in groups for track in group):
        if report:
            report(printable(f"{track.path.name}: {'; '.join(track.notes)}"))
    return recordings


def _complement(first: Track, second: Track) -> bool:
    same_clock = first.clock == second.clock != ELAPSED
    return same_clock and overlap(first, second) and first.sensed.isdisjoint(second.sensed)


def _read_tracks(inputs: Inputs, choices: Choices) -> list[Track]:
    named = [inputs] if isinstance(inputs, Path | str) else inputs
    files = [
        file for given in named for file in ([given] if isinstance(given, RawTable) else _files(Path(given)))
    ]
    if not files:
        raise FirenoseError("no recording was given")
    choices.names_files = len(files) > 1
    return [_read_track(file, choices) for file in files]


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if files := sorted(file for file in path.glob("[!.~]*") if file.suffix[1:].lower() in SUFFIXES):
        return files
    raise FirenoseError(f"{path}: no recordings in this folder")


def _read_track(path: Path | RawTable, choices: Choices) -> Track:
    try:
        return read_table(path if isinstance(path, RawTable) else open_table(path), choices)
    except (BadZipFile, BadGzipFile, zlib.error, EOFError, RuntimeError) as error:
        raise FirenoseError(f"{path}: cannot unpack it: {error}") from error
    except PolarsError as error:
        cause = str(error).splitlines()[0][:100]
        raise FirenoseError(f"{path}: damaged, or has an unpaired quotation mark ({cause})") from error
