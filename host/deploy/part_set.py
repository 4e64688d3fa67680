"""The parts that a node is flashed for: those that answer, and those that it should have and has lost."""

from collections.abc import Collection
from typing import NamedTuple

from host.catalog.channels import gas_source
from host.catalog.parts import PARTS, Part, get_part, measured_channels, share_slots
from host.config.settings import Wiring

SLOWEST_I2C_HZ = min(part.max_hz for part in PARTS.values())


class PartSet(NamedTuple):
    """A node's parts by name, and the I2C speed that suits them all."""

    present: tuple[str, ...]  # taken on trust, if the board was not asked
    gone: tuple[str, ...] = ()  # expected, but silent: the node shows each as a fault
    i2c_hz: int = SLOWEST_I2C_HZ
    remembered: tuple[str, ...] = ()  # what the next flash is to expect

    @property
    def slots(self) -> dict[str, int]:
        """By each part that gets a driver, the mask of the slots that it fills."""
        masks = share_slots(self.present, self.gone)
        return {name: mask for name, mask in masks.items() if mask or name in self.gone}

    @property
    def channels(self) -> tuple[str, ...]:
        """What the node's models are to read: gas from a part that is gone only if no other has any."""
        measured = measured_channels(self.present)
        return measured if gas_source(measured) else measured_channels((*self.present, *self.gone))


def choose_parts(
    wiring: Wiring,
    defaults: Collection[str],
    found: Collection[str] | None = None,
    remembered: Collection[str] = (),
) -> PartSet:
    """`found` is None for a board that was not asked. `defaults` serve when nothing else is known."""
    named = [get_part(name).name for name in wiring.sensors or ()]
    if wiring.particles != "auto" and (wiring.sensors or found or "particles" in defaults):
        named.append(wiring.particles)
    if not (found or remembered or wiring.sensors):
        return PartSet(_fitted([*named, *defaults], wiring))
    if found is None:
        return PartSet(_fitted([*named, *remembered], wiring), remembered=_fitted(remembered, wiring))
    present = _fitted(found, wiring)
    gone = _fitted([*present, *named, *remembered], wiring)[len(present) :]
    # A part that is left out still hears the bus.
    i2c_hz = min((PARTS[name].max_hz for name in (*found, *gone)), default=SLOWEST_I2C_HZ)
    return PartSet(present, gone, i2c_hz, (*present, *(name for name in gone if name in remembered)))


def _fitted(names: Collection[str], wiring: Wiring) -> tuple[str, ...]:
    """Less those under `without`, and those whose place an earlier one has taken, as after rewiring."""
    kept: list[Part] = []
    for part in map(PARTS.__getitem__, names):
        is_replaced = any(
            other.fault_name == part.fault_name or other.is_among([part.name]) for other in kept
        )
        if not is_replaced and not part.is_among(wiring.without):
            kept.append(part)
    return tuple(part.name for part in kept)
