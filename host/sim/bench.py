"""What is on the desk: a board, the parts wired to it, the air around them, and what goes wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import get_args

from host.catalog.channels import gas_source
from host.catalog.parts import PART_NAMES, PARTS, get_part
from host.catalog.roles import ROLES
from host.config.board_file import Board
from host.config.links import LoRaWan
from host.data.recording import Recording
from host.errors import FirenoseError
from host.sim.faults import KINDS, SENSORS, Fault

PARTICLE_SENSORS = PARTS["particles"].any_of
MODEMS = get_args(LoRaWan.model_fields["modem"].annotation)


@dataclass(frozen=True)
class Bench:
    """The setting for a virtual or emulated board. One that makes no sense is refused as it is made."""

    board: Board
    recording: Recording
    particles: str | None = None  # by default an SPS30, on I2C unless a fault calls for something else
    without: Sequence[str] = ()
    faults: Sequence[Fault] = ()
    presses: Sequence[tuple[float, float]] = ()  # (when, for how long), in seconds
    battery: Sequence[tuple[float, float]] = ()  # (from when, volts at the ADC pin)
    heap_bytes: int | None = None  # free when main.py starts; objects are twice a 32-bit board's size
    other_addresses: bool = False  # each part that has a second I2C address is at that
    modem: str | None = None
    wire: Path | None = None  # boards that name the same file have their interconnect pins joined
    sensors: Sequence[str] | None = None  # by default, parts that give the recording's channels

    def __post_init__(self) -> None:
        if self.particles not in (None, *PARTICLE_SENSORS):
            choices = ", ".join(PARTICLE_SENSORS)
            raise FirenoseError(f"unknown particle sensor {self.particles!r}: choose from {choices}")
        if self.modem not in (None, *MODEMS):
            raise FirenoseError(f"unknown modem {self.modem!r}: choose {' or '.join(MODEMS)}")
        if self.modem and not self.board.pins.modem:
            raise FirenoseError(f"{self.board.name} has no pins for a modem")
        for name in self.without:
            if name not in PART_NAMES:
                raise FirenoseError(f"cannot leave out {name!r}: choose from {', '.join(PART_NAMES)}")
        self._check_parts_can_share()
        for fault in self.faults:
            self._check_has_effect(fault)

    @cached_property
    def channels(self) -> set[str]:
        """Those in which the recording has any value."""
        return set(self.recording.measured)

    @cached_property
    def particle_sensor(self) -> str:
        if self.particles:
            return self.particles
        named = [fault.part for fault in self.faults if fault.part in PARTICLE_SENSORS]
        kinds = [KINDS[fault.kind] for fault in self.faults if fault.target == "particles"]
        able = [name for name in PARTICLE_SENSORS if all(kind.fits(PARTS[name]) for kind in kinds)]
        return (named or able or PARTICLE_SENSORS)[0]

    @cached_property
    def parts(self) -> list[str]:
        """The names of the parts that are fitted."""
        names = self._parts_for_recording() if self.sensors is None else self.sensors
        parts = [get_part(self.particle_sensor if name == "particles" else name) for name in names]
        return list(dict.fromkeys(part.name for part in parts if not part.is_among(self.without)))

    def _parts_for_recording(self) -> list[str]:
        """Of a part for TVOC and one for VOC ticks, a node has only the one that it takes its gas from."""
        unused = "tvoc_ppb" if gas_source(self.channels) == "voc_ticks" else "voc_ticks"
        parts = (role.fullest for main, role in ROLES.items() if main != unused)
        return [part.name for part in parts if self.channels.intersection(part.channels)]

    def _check_parts_can_share(self) -> None:
        holders: dict[str, str] = {}
        for name in self.parts:
            addresses = PARTS[name].addresses
            place = f"address {addresses[0]:#04x}" if addresses else "the UART"
            for shared in place, f"the name {PARTS[name].fault_name} in faults":
                if holders.setdefault(shared, name) != name:
                    raise FirenoseError(f"{holders[shared]} and {name} would share {shared}: fit one of them")

    def _check_has_effect(self, fault: Fault) -> None:
        """A fault that silently did nothing would pass for one that the firmware survived."""
        fitted = {PARTS[name].fault_name: name for name in self.parts}
        if fault.target in SENSORS and fault.target not in fitted:
            raise FirenoseError(
                f"the fault {fault.kind} is on {fault.target}, which is not fitted: "
                f"name one that is ({', '.join(fitted) or 'none'}), as in {fault.kind}:PART"
            )
        if not {"modem": self.modem, "wifi": self.board.wifi}.get(fault.target, True):
            raise FirenoseError(f"the fault {fault.kind} is on the {fault.target}, and this board has none")
        fits = KINDS[fault.kind].fits
        if fault.target in SENSORS and not fits(PARTS[fitted[fault.target]]):
            able = " or ".join(name for name, part in PARTS.items() if fits(part))
            raise FirenoseError(f"the fault {fault.kind} needs {able}")
