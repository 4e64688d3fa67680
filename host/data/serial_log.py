"""A saved serial capture or `monitor --json` log as a table, whatever noise lies between its lines."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from host.catalog.channels import NODE_CHANNELS
from host.data.table import LINE, RawTable, TextOpener
from host.errors import FirenoseError
from host.formats.telemetry import parse_measured

_URGENT_UPLINK_S = 20  # the shortest time between LoRaWAN uplinks in a warning or an alarm
_COLUMNS = {"node": str, "time_s": float, "node_state": str} | dict.fromkeys(NODE_CHANNELS, float)


def is_capture(head: str) -> bool:
    """Another logger's JSON has no `state`, and its smoke would be under a key that is not read."""
    return any(_parse(line) for line in head.split("\n") if "FN1 " in line or '"state"' in line)


def _parse(line: str) -> tuple[str, float | None, float, list[Any]] | None:
    """The node, its time since boot if it says, when its next line is due, and the rest of a row."""
    try:
        if measured := parse_measured(line):
            return "", measured[0], 1, [measured[1], *measured[2]]
        fields = json.loads(line)
        node, state = str(fields.get("node", fields.get("name", ""))), fields.get("state")
        fresh = () if fields.get("silent") else fields.get("fresh", fields)
        values = (fields.get(name) if name in fresh else None for name in NODE_CHANNELS)
        row = [str(state), *(value if value is None else float(value) for value in values)]
        if fields.get("link") != "lorawan":
            return node, float(fields["time_s"]), 1, row
        return (
            f"{node}/lorawan",
            None,
            int(fields["period_s"]) if state == "normal" else _URGENT_UPLINK_S,
            row,
        )
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        return None


def capture_table(path: Path, open_text: TextOpener) -> RawTable:
    """A row for each sample. Time runs on across a node's resets."""
    notes: list[str] = []

    def rows() -> Iterator[list[Any]]:
        clocks: dict[str, tuple[float, float | None, float]] = {}  # each node's time, uptime and next line
        lines = noise = resets = 0
        with open_text() as text:
            for parsed in map(_parse, filter(str.strip, text)):
                if not parsed:
                    noise += 1
                    continue
                node, uptime_s, wait_s, row = parsed
                time_s, before_s, step_s = clocks.get(node, (0, None, 0))
                if uptime_s is not None and before_s is not None:
                    resets += uptime_s < before_s
                    step_s = uptime_s - before_s if uptime_s >= before_s else 1
                clocks[node] = time_s + step_s, uptime_s, wait_s
                lines += 1
                yield [node, time_s + step_s, *row]
        if resets > max(5, lines // 4):
            raise FirenoseError(f"{path}: its clock keeps going back, as if it mixed several nodes; split it")
        notes[:] = [f"read {lines} telemetry lines, with {resets} resets, and skipped {noise} other lines"]
        if any(node.endswith("/lorawan") for node in clocks):
            notes.append("LoRaWAN uplinks carry no time, so they are spaced as a node sends them")

    def batches(_names: Sequence[str]) -> Iterator[pl.DataFrame]:
        remaining = rows()
        while some := list(islice(remaining, 20_000)):
            yield pl.DataFrame(
                [*zip(*some, strict=True)], _COLUMNS, strict=False, orient="col"
            ).with_row_index(LINE, 1)

    sample = pl.DataFrame(list(islice(rows(), 1)), _COLUMNS, orient="row").cast(pl.String)
    return RawTable(path, sample, batches, notes=notes)
