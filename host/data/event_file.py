"""A saved event: an ordinary recording, whose first row also holds the node's record of it."""

import base64
import re
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from device.detect.detector import STATES
from host.data.containers import open_table
from host.data.recording import Recording
from host.data.table import RawTable
from host.data.track import Track
from host.data.writer import recording_columns
from host.errors import FirenoseError
from host.formats.captures import Capture, NodeRecord
from host.outputs import require_free, write_whole

_COLUMN = "node_record"
_PREFIX = "firenose-"  # then zlib's JSON in Base64, which no spreadsheet splits or runs
_LARGEST_RECORD_BYTES = 1 << 22


def save_event(capture: Capture, path: Path) -> None:
    """A file is replaced only if it is an earlier, unedited copy of the same event, which may be shorter."""
    record = capture.record
    name = f"{_PREFIX}{record.boot}-{record.uptime_s}-{zlib.crc32(repr(record.learned[0]).encode()):08x}-"
    cell = name + base64.b64encode(zlib.compress(record.model_dump_json().encode())).decode()
    columns = [
        *recording_columns(Recording(path.name, capture.time_s.astype(float), capture.channels)),
        pl.Series("node_state", [STATES[state] for state in capture.states]),
        pl.Series(_COLUMN, [cell] + [None] * (len(capture.states) - 1), pl.String),
    ]
    content = pl.DataFrame(columns).write_csv(float_scientific=False).encode()
    require_free([path], name.encode())
    if path.exists() and not _without_record(content).startswith(_without_record(path.read_bytes())):
        raise FirenoseError(f"{path} has been edited since it was saved: move it, or choose another name")
    write_whole({path: content}, name.encode())


def _without_record(content: bytes) -> bytes:
    """Unlike the rows, the record changes as the event goes on."""
    return re.sub(_PREFIX.encode() + rb"[\w+/=-]+", b"", content, count=1)


def with_node_record(recording: Recording, track: Track) -> Recording:
    """The recording that was made from this track alone, with its record if it is a saved event."""
    path = track.path
    if _COLUMN not in track.unknown or not path.is_file():
        return recording
    table = open_table(path)
    cell = table.sample[_COLUMN][0]
    if not cell:  # the rows have been sorted or cut, so it no longer fits them
        return recording
    try:
        packed = base64.b64decode(cell.rpartition("-")[2])
        record = NodeRecord.model_validate_json(
            zlib.decompressobj().decompress(packed, _LARGEST_RECORD_BYTES)
        )
    except (ValueError, zlib.error):
        raise FirenoseError(
            f"{path}: its {_COLUMN} is damaged, or from a newer Firenose: save the event again,"
            " or delete that column to read it as a plain recording"
        ) from None
    if recording.duration_s < record.began_s:
        raise FirenoseError(f"{path}: its rows end before the event begins: save the event again")
    track.notes[:] = [f"an event kept by a {record.profile} node, with its models and floor"]
    return replace(_with_gas_level(recording, table), node_record=record)


def _with_gas_level(recording: Recording, table: RawTable) -> Recording:
    """The reader would work it out again, but the node's own also rests on values that it does not keep."""
    if "gas_level" not in table.names:
        return recording
    cells = pl.concat(table.batches(["time_s", "gas_level"])).select("time_s", "gas_level").cast(pl.String)
    numbers = cells.select(pl.all().str.replace(",", ".").cast(pl.Float64, strict=False))
    by_time = dict(numbers.drop_nulls().iter_rows())
    level = np.array([by_time.get(time_s, np.nan) for time_s in recording.time_s])
    return replace(recording, channels=recording.channels | {"gas_level": level})
