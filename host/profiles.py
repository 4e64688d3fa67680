"""Which sensors a node has, and which models do which job on it."""

from typing import NamedTuple

from host.errors import FirenoseError


class Profile(NamedTuple):
    sensors: tuple[str, ...]
    channels: tuple[str, ...]  # what those sensors measure
    alarm_model: str
    warning_model: str | None
    classifier: str | None


_CLIMATE_AND_GAS = (
    "temperature_c",
    "humidity_pct",
    "pressure_hpa",
    "tvoc_ppb",
    "eco2_ppm",
    "raw_h2",
    "raw_ethanol",
    "gas_ohm",
)
_PARTICLES = ("pm1_0", "pm2_5", "nc0_5", "nc1_0", "nc2_5")

PROFILES = {
    # Indoors, gas alone also means cleaning spray, so it only warns.
    "home": Profile(
        ("sgp30", "bme680", "sht31", "particles"),
        _CLIMATE_AND_GAS + _PARTICLES,
        "mlp",
        "gru-vae",
        "classifier",
    ),
    "bushfire": Profile(("sgp30", "bme680"), _CLIMATE_AND_GAS, "gru-vae", None, None),
}


def get_profile(name: str) -> Profile:
    if name not in PROFILES:
        raise FirenoseError(f"unknown profile {name!r}: choose {' or '.join(PROFILES)}")
    return PROFILES[name]
