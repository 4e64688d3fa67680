"""Which sensors a node has, and which models do which job on it."""

from typing import NamedTuple

from host.catalog.parts import PARTS, measured_channels
from host.errors import FirenoseError


class Profile(NamedTuple):
    """The parts that a node is assumed to have, and its shipped models by name."""

    sensors: tuple[str, ...]
    alarm_model: str
    warning_model: str | None  # runs only beside an alarm model that gives no warnings of its own
    classifier: str | None
    place: str = ""  # what it is for, as `init` puts it

    @property
    def channels(self) -> tuple[str, ...]:
        return measured_channels(self.sensors)

    @property
    def thermometer(self) -> str:
        """What faults call the part that gives the temperature: the simplest of those that can."""
        able = (PARTS[name] for name in self.sensors if "temperature_c" in PARTS[name].channels)
        return min(able, key=lambda part: len(part.slots)).fault_name


_SENSORS = ("sgp30", "bme680", "sht31", "particles")
PROFILES = {
    "home": Profile(_SENSORS, "mlp", "gru-vae", "classifier", "rooms where people cook"),
    "workshop": Profile(_SENSORS, "mlp-workshop", "gru-vae", "classifier", "places with no smoke"),
    "bushfire": Profile(("sgp30", "bme680", "particles"), "gru-vae", None, None, "outdoors"),
}


def get_profile(name: str) -> Profile:
    """An unknown name is refused with the choices."""
    if name not in PROFILES:
        raise FirenoseError(f"unknown profile {name!r}: choose {', '.join(PROFILES)}")
    return PROFILES[name]
