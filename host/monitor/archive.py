"""`monitor --mqtt --record`: a dated recording for each node, which later runs add to."""

import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from host.catalog.channels import NODE_CHANNELS
from host.errors import FirenoseError
from host.formats.reports import Report
from host.monitor.recorder import append_row, number_cell
from host.monitor.roster import HeardNode

_FIRST_COLUMNS = ["timestamp", "node_state"]
_RADIO_COLUMNS = ["rssi_dbm", "snr_db"]
_LONGEST_NAME = 100
_TAIL_BYTES = 4096  # many rows
_SLOWEST_PACE = 0.999  # of real seconds in a node's, so that a crystal's error cannot add up
_LONGEST_STEP_S = 86_400
_LARGEST_VALUE = 1e15


@dataclass
class _File:
    path: Path
    columns: list[str]
    last_s: float = 0  # the date of its last row
    node_s: float | None = None  # and the node's own clock then


class Archive:
    """Adds each report to its node's file in `folder`, which is made if need be."""

    def __init__(self, folder: Path) -> None:
        if folder.exists() and not folder.is_dir():
            raise FirenoseError(f"{folder} is a file: with --mqtt, --record takes a folder")
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._files: dict[str, _File] = {}

    def add(self, node: HeardNode, report: Report, now_s: float) -> None:
        """Record a report that arrived at `now_s`, in seconds since 1970."""
        if report.ended:  # its readings are of an unknown age
            return
        file = self._file_of(node)
        date_s = _date(report, file, now_s)
        if date_s is None:
            return
        values = report.model_dump() | {"label": None}
        cells = [datetime.fromtimestamp(int(date_s), UTC).isoformat(), report.state]
        cells += [_cell(values.get(name)) for name in file.columns[len(_FIRST_COLUMNS) :]]
        with file.path.open("ab", buffering=0) as opened:
            if not opened.tell():
                append_row(opened, file.columns)
            append_row(opened, cells)
        file.last_s, file.node_s = date_s, report.time_s

    def _file_of(self, node: HeardNode) -> _File:
        # Anyone who can publish chooses the id, so it must not steer the path.
        name = quote(node.id, safe="").replace(".", "%2E")[:_LONGEST_NAME] or "%"
        name += ".csv" if node.link == "mqtt" else f".{node.link}.csv"
        file = self._files.get(name)
        if not (file and file.path.exists()):
            radio = _RADIO_COLUMNS if node.link == "lorawan" else []
            file = _File(self._folder / name, [*_FIRST_COLUMNS, *NODE_CHANNELS, "battery_v", *radio, "label"])
            if file.path.exists() and file.path.stat().st_size:
                _resume(file)
            self._files[name] = file
        return file


def _resume(file: _File) -> None:
    with file.path.open("r+b") as opened:
        file.columns = opened.readline(_TAIL_BYTES).decode(errors="replace").strip().split(",")
        if file.columns[: len(_FIRST_COLUMNS)] != _FIRST_COLUMNS:
            raise FirenoseError(f"{file.path} is not one of the monitor's recordings: move it away")
        opened.seek(max(0, opened.seek(0, os.SEEK_END) - _TAIL_BYTES))
        tail = opened.read()
        if not tail.endswith(b"\n"):
            opened.write(b"\n")
    with suppress(ValueError):  # the header, or a row that was cut
        file.last_s = datetime.fromisoformat(tail.splitlines()[-1].split(b",")[0].decode()).timestamp()


def _date(report: Report, file: _File, now_s: float) -> float | None:
    """Rows stay in order, and as far apart as the node's clock says. None for one that is there already."""
    least_step_s = 1.0
    if report.time_s is not None and file.node_s is not None:
        step_s = report.time_s - file.node_s
        if step_s == 0:
            return None
        if step_s < _LONGEST_STEP_S:
            least_step_s = max(1, step_s * _SLOWEST_PACE)
    return max(now_s - report.age_s, file.last_s + least_step_s)


def _cell(value: object) -> str:
    return number_cell(value if isinstance(value, int | float) and abs(value) < _LARGEST_VALUE else None)
