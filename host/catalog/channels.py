"""The columns of a recording, and how each sits in the board's integer reading."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from device.channels import DECLARED, REPORTED


class Channel(NamedTuple):
    """Where a column sits in a reading, and in what steps."""

    slot: int
    scale: int  # integer steps in one unit of the column
    low: float  # models clip their inputs to this range, in the column's unit
    high: float


CHANNELS = {name: Channel(slot, scale, *limits) for slot, name, scale, limits, _, _ in DECLARED}
TYPICAL = {name: typical for _, name, _, _, typical, _ in DECLARED}  # in clean air, and in thick smoke
CHANNEL_NAMES = {channel.slot: name for name, channel in CHANNELS.items()}
# What a node reports, in the order of telemetry and of the readings log
NODE_CHANNELS = {CHANNEL_NAMES[slot]: CHANNELS[CHANNEL_NAMES[slot]] for slot in REPORTED}
# Best first. A node keeps to one for good, as a switch between them would look like gas.
GAS_SOURCES = ("tvoc_ppb", "voc_ticks", "gas_ohm")


def gas_source(channels: Collection[str]) -> str | None:
    """The channel that a node or recording with these channels takes its gas from."""
    return next((name for name in GAS_SOURCES if name in channels), None)


def slot_mask(names: Iterable[str]) -> int:
    """Bit n is set if one of these channels sits in slot n."""
    return sum(1 << CHANNELS[name].slot for name in names)
