"""Parses the line that a node prints for each sample."""

from itertools import chain, repeat
from typing import Any, NamedTuple

from device.envelope import unseal
from host.catalog.channels import NODE_CHANNELS

_BITS_AND_SCALES = [(1 << bit, channel.scale) for bit, channel in enumerate(NODE_CHANNELS.values())]
_FLAG_BITS = ("hushed", "testing", "low_battery", "verifying")


class Sample(NamedTuple):
    """One second's telemetry, in the channels' own units."""

    time_s: int  # since boot
    state: str
    cause: str | None
    alarm_pin: bool  # asserted, whatever its polarity
    flags: tuple[str, ...]
    faults: tuple[tuple[str, str], ...]  # (part, kind)
    scores: dict[str, float | None]
    event_class: str | None
    confidence: float | None
    battery_v: float | None
    channels: dict[str, float | None]
    fresh: frozenset[str]  # the channels measured in this second; the others are held over
    peer_alarm: str | None = None  # the name of another node that is in alarm

    def as_json(self) -> dict[str, Any]:
        fields = self._asdict()
        fields["flags"] = list(self.flags)
        fields["faults"] = [{"sensor": part, "kind": kind} for part, kind in self.faults]
        fields["fresh"] = [name for name in self.channels if name in self.fresh]
        channels: dict[str, Any] = fields.pop("channels")
        return fields | channels


def parse_line(line: str) -> Sample | None:
    """None for anything but a whole telemetry line. Noise may come before it."""
    try:
        return _sample(*_fields(line))
    except (ValueError, TypeError):
        return None


def parse_measured(line: str) -> tuple[int, str, list[float | None]] | None:
    """Only a line's time, state and fresh values, as in NODE_CHANNELS. It is quicker, for long captures."""
    try:
        time_s, state, *_, fresh, values = _fields(line)[:12]
        measured = [
            value / scale if value is not None and fresh & bit else None
            for (bit, scale), value in zip(_BITS_AND_SCALES, chain(values, repeat(None)), strict=False)
        ]
        return int(time_s), str(state), measured
    except (ValueError, TypeError):
        return None


def _fields(line: str) -> Any:
    return unseal(line[line.rindex("FN1 ") :].rstrip().encode())


def _sample(
    time_s: int,
    state: str,
    cause: str | None,
    pin: int,
    bits: int,
    faults: list[tuple[str, str]],
    scores: list[tuple[str, int]],
    event_class: str | None,
    confidence: int,
    battery_mv: int,
    fresh: int,
    values: list[int | None],
    peer_alarm: str | None = None,
    *_added_later: object,
) -> Sample:
    flags = [name for bit, name in enumerate(_FLAG_BITS) if bits >> bit & 1] + ["fault"] * bool(faults)
    by_name = dict(zip(NODE_CHANNELS, values, strict=False))  # another release may have fewer, or more
    return Sample(
        time_s,
        state,
        cause,
        bool(pin),
        tuple(flags),
        tuple((part, kind) for part, kind in faults),
        {name: score / 1000 if score >= 0 else None for name, score in scores},
        event_class,
        confidence / 1000 if event_class else None,
        battery_mv / 1000 or None,
        {
            name: None if (value := by_name.get(name)) is None else value / channel.scale
            for name, channel in NODE_CHANNELS.items()
        },
        frozenset(name for bit, name in enumerate(by_name) if fresh >> bit & 1),
        peer_alarm,
    )
