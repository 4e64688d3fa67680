"""Write a recording as the project's CSV."""

from pathlib import Path
from typing import BinaryIO

import polars as pl

from host.catalog.channels import CHANNELS
from host.data.recording import Recording
from host.data.spool import BLOCK_ROWS, release
from host.outputs import write_whole

# A spreadsheet would run a label such as "=1+1". It shows one that starts with this mark as text.
TEXT_GUARD = "'"


def label_cell(label: str) -> str:
    """The label as a cell that no spreadsheet takes for a formula."""
    text = label.strip()
    return TEXT_GUARD + text if text.startswith(("=", "+", "-", "@")) else text


def write_recording(recording: Recording, path: Path) -> None:
    """Write it whole or not at all, and never over a file that is there."""

    def write_in_pieces(file: BinaryIO) -> None:
        for start in range(0, len(recording.time_s), BLOCK_ROWS):
            frame = pl.DataFrame(recording_columns(_rows(recording, slice(start, start + BLOCK_ROWS))))
            frame.write_csv(file, include_header=start == 0, float_scientific=False)
            release()

    write_whole({path: write_in_pieces})


def _rows(recording: Recording, rows: slice) -> Recording:
    channels = {name: values[rows] for name, values in recording.channels.items()}
    labels = None if recording.labels is None else recording.labels[rows]
    return Recording(recording.name, recording.time_s[rows], channels, labels)


def recording_columns(recording: Recording) -> list[pl.Series]:
    """Time, the channels in their declared order, and the labels if it has any."""
    columns = [pl.Series("time_s", recording.time_s)]
    for name in CHANNELS:
        if name in recording.channels:
            columns.append(_shortest(pl.Series(name, recording.channels[name], nan_to_null=True)))
    if recording.labels is not None:
        cells = {label: label_cell(label) or None for label in set(recording.labels)}
        columns.append(pl.Series("label", [cells[label] for label in recording.labels], pl.String))
    return columns


def _shortest(values: pl.Series) -> pl.Series:
    is_whole = ((values == values.round()) & (values.abs() < 2**53)).all()
    return values.cast(pl.Int64) if is_whole else values
