"""Decodes the file in which a node has kept an event. `device.storage.capture` writes it."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, AwareDatetime, BaseModel, Field

from device.channels import GAS_LEVEL
from device.storage import event_files as files
from device.storage.history import ABSENT_CODE, MANTISSA_BITS, STATE_BIT, WILD_BIT
from host.catalog.channels import CHANNEL_NAMES, CHANNELS
from host.errors import FirenoseError, printable

Text = Annotated[str, AfterValidator(printable)]
State = Annotated[int, Field(ge=0, le=2)]
Second = Annotated[int, Field(ge=0)]  # from the capture's first row
Word = Annotated[int, Field(ge=-(2**31), lt=2**31)]


class Note(NamedTuple):
    """What the node said from this second on."""

    second: Second
    state: State
    cause: Text
    likely: Text | None  # the classifier's label
    confidence: int  # thousandths
    rules: int  # the floor's that had tripped


class Learned(NamedTuple):
    """What the node knew at the end of a second, and the readings around it cannot tell."""

    second: Second
    detector: Annotated[list[Word | Text], Field(min_length=11)]  # from `device.detect.memory.save`
    thick_s: Word
    was_seen_clean: bool
    usual_gas: int
    usual_temperature: Word
    usual_air: list[Word]  # the classifier's


class NodeRecord(BaseModel):
    """All of a capture but its readings."""

    version: Literal[1] = 1
    boot: int
    uptime_s: int  # when the event began
    date: AwareDatetime | None = None  # of that moment
    release: Text | None = None
    profile: Text
    floor: tuple[float, float]  # PM2.5 and temperature
    models: tuple[
        Text, Text
    ]  # the names of the alarm's and the warning's; empty for one that was not running
    model_choice: Text | None = None  # as the slot's node.json has it: `default`, or a shipped name
    own_model: str | None = None  # the alarm's, as it was saved, unless it is a shipped one
    whole_from_s: Second  # before this, only some seconds were kept
    states_before: list[tuple[Second, State]]  # each change before the event began
    cause_before: Text
    learned: Annotated[list[Learned], Field(min_length=1)]  # when the event began, and after each restart
    notes: Annotated[list[Note], Field(min_length=1)]
    wild_s: list[Second]  # in which the screen doubted a part
    is_finished: bool

    @property
    def began_s(self) -> int:
        return self.learned[0].second

    @property
    def changes(self) -> list[Note]:
        """The first note of each state."""
        states = [None, *(note.state for note in self.notes)]
        return [note for note, before in zip(self.notes, states, strict=False) if note.state != before]


class Capture(NamedTuple):
    """A kept event's readings, with the node's state at each and its own record of the event."""

    time_s: NDArray[np.int64]
    channels: dict[str, NDArray[np.float64]]  # NaN where there was no new value
    states: NDArray[np.int64]
    record: NodeRecord


def decode_capture(content: bytes, name: str) -> Capture:
    """A file that a power cut has shortened gives what it has."""
    try:
        return _decode(content)
    except (ValueError, LookupError, TypeError, ArithmeticError, AttributeError) as error:
        raise FirenoseError(f"{name} is damaged, or from a newer Firenose") from error


def decode_values(slot: int, codes: NDArray[np.int64]) -> NDArray[np.float64]:
    """The inverse of `history.encode`, with NaN for an absent value."""
    size = np.abs(codes)
    exponent = np.maximum((size >> MANTISSA_BITS) - 1, 0)
    values = (
        2 * codes
        if slot == GAS_LEVEL
        else np.sign(codes) * ((size - (exponent << MANTISSA_BITS)) << exponent)
    )
    return np.where(codes == ABSENT_CODE, np.nan, values)


def _parts(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = 0
    while (end := at + 3 + int.from_bytes(content[at + 1 : at + 3], "little")) <= len(content):
        yield content[at : at + 1], content[at + 3 : end]
        at = end


def _history(start: dict, rings: NDArray[np.int64]) -> dict[int, NDArray[np.int64]]:
    """The rings' rows, by their count since the node started."""
    (recent, every_s), count = start["rings"], start["count"]
    older = len(rings) - recent
    rows = {n: rings[recent + n // every_s % older] for n in range(0, count, every_s)[-older:]}
    return rows | {n: rings[n % recent] for n in range(count)[-min(recent, len(rings)) :]}


def _decode(content: bytes) -> Capture:
    rows: dict[int, NDArray[np.int64]] = {}  # by second
    learned: list[Any] = []
    notes, others = [], defaultdict[bytes, bytes](bytes)
    first = start = json.loads(next(_parts(content), (b"", b""))[1])
    if first["format"] != 1:
        raise ValueError("unknown format")
    offset = 0  # from a row's count since the node's latest start to its second
    for kind, body in _parts(content):
        if kind == files.START:
            start = json.loads(body)
            if start["slots"] != first["slots"]:  # flashed anew in mid-event
                break
        elif kind in (files.RINGS, files.ROWS):
            table = np.frombuffer(body, "<i2").astype(np.int64).reshape(-1, 1 + len(first["slots"]))
            after = max(rows, default=-1) + 1
            if kind == files.ROWS:
                rows |= dict(enumerate(table, after))
                continue
            history = _history(start, table)
            offset = after - min(history)
            rows |= {count + offset: row for count, row in history.items()}
            learned.append((max(rows), start["detector"], *start["rules"], start["usual_air"] or []))
        elif kind == files.NOTES:
            notes += [(note[0] + offset, *note[1:]) for note in json.loads(body)]
        else:
            others[kind] += body
    time_s = np.array(sorted(rows))
    table = np.array([rows[second] for second in time_s])
    flags, began_s = table[:, 0], learned[0][0]
    states, whole_from_s = flags >> STATE_BIT, max(0, began_s + 1 - first["rings"][0])
    changed = (np.diff(states, prepend=-1) != 0) & (time_s < began_s)
    identity = json.loads(others[files.IDENTITY] or b"{}")
    record = NodeRecord.model_validate(
        {key: first[key] for key in ("boot", "profile", "floor", "models", "cause_before")}
        | {
            "uptime_s": first["time_s"],
            "date": int(others[files.DATE]) + first["time_s"] if files.DATE in others else None,
            "release": identity.get("release"),
            "model_choice": identity.get("model"),
            "own_model": others[files.MODEL].decode() or None,
            "whole_from_s": whole_from_s,
            "states_before": np.column_stack([time_s, states])[changed].tolist(),
            "learned": learned,
            "notes": notes,
            "wild_s": time_s[flags >> WILD_BIT & 1 == 1].tolist(),
            "is_finished": files.END in others,
        }
    )
    channels = {}
    for index, slot in enumerate(first["slots"]):
        name, is_new = CHANNEL_NAMES[slot], (flags >> index & 1 == 1) | (time_s <= whole_from_s)
        values = np.where(is_new, decode_values(slot, table[:, 1 + index]), np.nan)
        if np.isfinite(values).any():
            channels[name] = values / CHANNELS[name].scale
    return Capture(time_s, channels, states, record)
