"""The faults that the virtual board can inject, and how `--fault` spells them."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from host.catalog.parts import PART_NAMES, PARTS, Part, get_part
from host.errors import FirenoseError
from host.tables import Column, RowLayout

ORIGINAL_SENSORS = ("sgp30", "sht31", "bme680", "particles")


def _sensors(*first: str, having: Callable[[Part], object] = bool) -> tuple[str, ...]:
    """The fault names of the parts that have something, after those given."""
    return tuple(dict.fromkeys([*first, *(part.fault_name for part in PARTS.values() if having(part))]))


SENSORS = _sensors(*ORIGINAL_SENSORS)
_OPTICAL = _sensors("particles", having=lambda part: "pm2_5" in part.channels)
_BOSCH = _sensors(having=lambda part: "gas_ohm" in part.channels)
_SPELLING = re.compile(r"([\w-]+)(?::([\w-]+))?(?:@(\d+(?:\.\d+)?)(?:-(\d+(?:\.\d+)?))?)?")


def _has_status(part: Part) -> bool:
    return part.has_status


def _is_on_uart(part: Part) -> bool:
    return bool(part.baud)


class Kind(NamedTuple):
    """One sort of fault: what it can strike, and its `effect` as `--help` puts it."""

    targets: tuple[str, ...]  # the first is the default
    effect: str
    fits: Callable[[Part], object] = bool  # whether a sensor that goes by a target's name can have it


KINDS = {
    "absent": Kind(SENSORS, "not there at boot"),
    "unplugged": Kind(SENSORS, "the same from START; it powers up afresh at END"),
    "brownout": Kind(SENSORS, "restarts at START, without ever leaving the bus"),
    "bad-crc": Kind(
        tuple(name for name in SENSORS if name not in _BOSCH), "every checksum it sends is wrong"
    ),
    "stuck": Kind(SENSORS, "repeats the values it had at START"),
    "saturated": Kind(SENSORS, "reads full scale"),
    "zeros": Kind(_OPTICAL, "reads zero"),
    "hung": Kind(_sensors(*_BOSCH), "answers, but never finishes a conversion"),
    "warm": Kind(_BOSCH, "reads 3.5 °C high"),
    "fan": Kind(_OPTICAL, "a Sensirion part's fan stops: zeros, and a latched status bit", _has_status),
    "laser": Kind(_OPTICAL, "a Sensirion part's laser fails: zeros, and a status bit", _has_status),
    "bus-low": Kind(("i2c",), "SDA is held low until END"),
    "bus-stalled": Kind(("i2c",), "SDA is held low until it is clocked out"),
    "uart-noise": Kind(("particles",), "stray bytes, and one frame in three damaged", _is_on_uart),
    "uart-split": Kind(("particles",), "the second half of each frame comes 0.6 s late", _is_on_uart),
    "fs-full": Kind(("storage",), "no file can be written (ENOSPC)"),
    "fs-readonly": Kind(("storage",), "nothing can be written or removed (EROFS)"),
    "corrupt-settings": Kind(("storage",), "the settings file reads back damaged"),
    "corrupt-state": Kind(("storage",), "every copy of the stored state reads back damaged"),
    "corrupt-model": Kind(("storage",), "the model files read back damaged"),
    "serial-unread": Kind(("serial",), "nobody reads the port: writes stall, and output is lost"),
    "tick-wrap": Kind(("clock",), "ticks_ms wraps at START (30 s if that is 0)"),
    "stuck-button": Kind(("button",), "the button stays down"),
    "stuck-wire": Kind(("interconnect",), "the interconnect is held low"),
    "low-battery": Kind(("battery",), "the battery pin reads 1.5 V instead of 2 V"),
    "mute": Kind(("modem",), "the LoRaWAN modem neither hears nor answers"),
    "busy": Kind(("modem",), "the modem answers each join and uplink with busy"),
    "join-fails": Kind(("modem",), "no join request is accepted"),
    "no-downlink": Kind(("modem",), "after its join the modem hears nothing, and so no acknowledgement"),
    "modem-reset": Kind(("modem",), "the modem restarts at START, and has to join again"),
    "no-wifi": Kind(("wifi",), "the access point is gone"),
    "no-broker": Kind(("wifi",), "every connection is reset"),
    "no-dns": Kind(("wifi",), "no name is looked up"),
}


@dataclass(frozen=True)
class Fault:
    """Times are seconds of the recording."""

    kind: str
    part: str | None = None
    start_s: float = 0
    end_s: float = math.inf

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise FirenoseError(f"unknown fault {self.kind!r}: choose from {', '.join(KINDS)}")
        targets = KINDS[self.kind].targets
        if self.target not in targets:
            raise FirenoseError(f"the fault {self.kind} applies to {' or '.join(targets)}, not {self.part}")
        if not 0 <= self.start_s < self.end_s:
            raise FirenoseError(f"the fault {self.kind} must end after it starts")

    @property
    def target(self) -> str:
        return sensor_name(self.part) if self.part else KINDS[self.kind].targets[0]


def sensor_name(part: str) -> str:
    """What faults call this part."""
    return get_part(part).fault_name if part in PART_NAMES else part


def parse_fault(text: str) -> Fault:
    """Read `KIND[:PART][@START[-END]]`, as in `unplugged:sgp30@60-90`."""
    match = _SPELLING.fullmatch(text)
    if not match:
        raise FirenoseError(f"cannot read the fault {text!r}: write KIND[:PART][@START[-END]], in seconds")
    kind, part, start, end = match.groups()
    return Fault(kind, part, float(start or 0), float(end or math.inf))


def describe_faults() -> list[str]:
    """One line a fault, for --help."""
    layout = RowLayout(Column(width=max(map(len, KINDS))), Column(), gap=1)
    return [layout.row(name, kind.effect + _choices(kind)) for name, kind in KINDS.items()]


def _choices(kind: Kind) -> str:
    if set(kind.targets) == set(SENSORS):
        return f" [{kind.targets[0]}, or any sensor]"
    return f" [{'|'.join(kind.targets)}]" if len(kind.targets) > 1 else ""
