"""Decodes the event log and the readings log that a node stores."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from device.envelope import unseal
from device.reading import ABSENT
from device.storage.reading_log import HEADER, row_bytes
from host.catalog.channels import NODE_CHANNELS
from host.errors import FirenoseError


class LogEntry(NamedTuple):
    """A line of a node's event log."""

    boot: int  # counts the node's starts, from 0
    time_s: int  # since that start
    text: str


class LoggedReadings(NamedTuple):
    """In the order of `Recording`'s own fields, with NaN where a channel was absent."""

    time_s: NDArray[np.float64]
    channels: dict[str, NDArray[np.float64]]


def decode_events(copies: Iterable[bytes]) -> list[LogEntry]:
    """The events in the newest sound copy of the stored state, oldest first."""
    lines = re.findall(r"^(\d+) (\d+) (.*)$", _newest(copies)["events"], re.MULTILINE)
    return [LogEntry(int(boot), int(time_s), text) for boot, time_s, text in lines]


def decode_traceback(copies: Iterable[bytes]) -> LogEntry | None:
    """The last traceback that the node kept, if there is one."""
    stored = _newest(copies).get("traceback")
    return LogEntry(*stored) if stored else None


def _newest(copies: Iterable[bytes]) -> dict[str, Any]:
    records: list[dict[str, Any]] = [{"sequence": 0, "events": ""}]
    for copy in copies:
        with suppress(ValueError):
            records.append(unseal(copy))
    return max(records, key=lambda record: record["sequence"])


def decode_readings(files: Iterable[bytes]) -> LoggedReadings:
    """The rows of all the log's files in time order, each second once. An empty log is refused."""
    tables = [table for table in map(_rows_of, files) if len(table)]
    if not tables:
        raise FirenoseError("the board has logged no readings: turn the readings log on in its settings")
    rows = np.concatenate(tables)
    times, first = np.unique(rows[:, 0], return_index=True)
    values = np.where(rows[first, 1:] == ABSENT, np.nan, rows[first, 1:])
    channels = {name: values[:, n] / channel.scale for n, (name, channel) in enumerate(NODE_CHANNELS.items())}
    measured = {name: column for name, column in channels.items() if np.isfinite(column).any()}
    return LoggedReadings((times - times[0]).astype(np.float64), measured)


def _rows_of(file: bytes) -> NDArray[np.int32]:
    """A file's whole rows, with today's columns whichever release wrote it."""
    length, body = row_bytes(file[: len(HEADER)]), file[len(HEADER) :]
    rows = np.full((length and len(body) // length, 1 + len(NODE_CHANNELS)), ABSENT, np.int32)
    if len(rows):
        stored = np.frombuffer(body[: len(rows) * length], "<i4").reshape(len(rows), -1)
        rows[:, : length // 4] = stored[:, : rows.shape[1]]
    return rows
