"""The sensor parts, read from their own files in `device/sensors`."""

import pkgutil
from collections.abc import Collection, Iterable, Iterator
from importlib import import_module
from typing import NamedTuple

import device.sensors
from device.channels import GAS_LEVEL, HUMIDITY, SPARE_HUMIDITY, SPARE_TEMPERATURE, TEMPERATURE
from host.catalog.channels import CHANNEL_NAMES, NODE_CHANNELS, gas_source
from host.errors import FirenoseError

_STANDS_IN_FOR = {SPARE_TEMPERATURE: TEMPERATURE, SPARE_HUMIDITY: HUMIDITY}


class Part(NamedTuple):
    """A part's file has its driver as `PART`, and the fields from `label` on as `FACTS`."""

    name: str  # in settings, and of its file
    fault_name: str
    slots: tuple[int, ...]
    addresses: tuple[int, ...]  # on I2C
    may_sleep: bool

    label: str  # as the manual and messages write it
    supply: str
    max_hz: int = 400_000  # on I2C
    baud: int = 0  # on the UART
    has_status: bool = False  # it reports a failed fan or laser
    groups: tuple[str, ...] = ()  # other names that include it in `without`
    library: tuple[str, str] | None = None  # an installed distribution, and the one file of it that is used
    any_of: tuple[str, ...] = ()  # the parts that its driver chooses among
    # How it is found
    question: str = ""  # in hexadecimal. It must be harmless to any other part that can have the address
    wait_ms: int = 0
    reply_bytes: int = 0  # to read over I2C
    answer: str = ""  # in hexadecimal: on I2C a pattern for the reply less its CRCs, on the UART its start
    has_crc: bool = True  # in Sensirion's I2C framing
    afterwards: str = ""  # sent once it is found, to leave it safe while the board is held

    @property
    def channels(self) -> tuple[str, ...]:
        """The channels that it reports."""
        filled = {CHANNEL_NAMES[_STANDS_IN_FOR.get(slot, slot)] for slot in self.slots}
        return tuple(name for name in NODE_CHANNELS if name in filled)

    @property
    def file(self) -> str:
        """Its module in `device.sensors`."""
        return self.name.replace("-", "_")

    def is_among(self, names: Collection[str]) -> bool:
        """Whether it is listed, by its own name or a group's."""
        return any(name in names for name in (self.name, *self.groups))


def _declared_parts() -> Iterator[Part]:
    for file in pkgutil.iter_modules(device.sensors.__path__):
        module = import_module(f"device.sensors.{file.name}")
        if hasattr(module, "FACTS"):
            driver, name = module.PART, file.name.replace("_", "-")
            yield Part(name, driver.NAME, driver.SLOTS, driver.ADDRESSES, driver.may_sleep, **module.FACTS)


PARTS = {part.name: part for part in _declared_parts()}
PART_NAMES = sorted({name for part in PARTS.values() for name in (part.name, *part.groups)})


def get_part(name: str) -> Part:
    """The part of this name, or the first of this group."""
    part = PARTS.get(name) or next((part for part in PARTS.values() if name in part.groups), None)
    if not part:
        raise FirenoseError(f"unknown part {name!r}: choose from {', '.join(PART_NAMES)}")
    return part


def measured_channels(parts: Iterable[str]) -> tuple[str, ...]:
    """The channels that these parts report between them."""
    measured = {channel for name in parts for channel in PARTS[name].channels}
    return tuple(name for name in NODE_CHANNELS if name in measured)


def share_slots(present: Collection[str], gone: Collection[str] = ()) -> dict[str, int]:
    """The mask of the slots that each part fills, so that none has two. A module yields to a simpler part."""
    source = gas_source(measured_channels(present)) or gas_source(measured_channels(gone))
    masks, taken = {}, 0
    for names in present, gone:
        for part in sorted(map(PARTS.__getitem__, names), key=lambda part: len(part.slots)):
            slots = [slot for slot in part.slots if slot != GAS_LEVEL or source in part.channels]
            masks[part.name] = sum(1 << slot for slot in slots) & ~taken
            taken |= masks[part.name]
    return masks
