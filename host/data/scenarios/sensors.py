"""What the node's sensors and a fire panel's detectors report of the air, with their flaws."""

import numpy as np

from host.catalog.channels import CHANNELS
from host.data.scenarios.dice import Dice, Signal, lagged
from host.data.scenarios.emissions import Recipe
from host.data.scenarios.ordinary_day import AirSignals

Channels = dict[str, Signal]

_PARTS = (
    ("temperature_c", "humidity_pct"),
    ("pressure_hpa", "gas_ohm"),
    ("tvoc_ppb", "eco2_ppm", "raw_h2", "raw_ethanol"),
    ("pm1_0", "pm2_5", "nc0_5", "nc1_0", "nc2_5"),
    ("photo", "ion"),
    ("photo_neighbour", "ion_neighbour"),
)
# For each µg/m³ of PM2.5 in fine and in coarse particles, from Blattmann's SPS30 in clean air and in smoke A.
_PARTICLE_YIELDS = {
    "pm1_0": (0.963, 0.265),
    "pm2_5": (1, 1),
    "nc0_5": (6.62, 0),
    "nc1_0": (7.65, 1.15),
    "nc2_5": (7.67, 1.86),
}
_RAW_COUNTS_PER_E = 512  # SGP30 datasheet: concentration is proportional to exp(-signal / 512)
_PHOTO_THRESHOLD = 293
# The sizes of a wild reading, assumed.
_GLITCHES = {
    "pm2_5": (100, 30_000),
    "tvoc_ppb": (500, 50_000),
    "temperature_c": (3, 80),
    "photo": (100, 3000),
}


def node_channels(dice: Dice, air: AirSignals) -> Channels:
    """What the climate, gas and particle sensors report of `air`, by channel."""
    return _climate(dice, air) | _gases(dice, air) | _particles(dice, air)


def _climate(dice: Dice, air: AirSignals) -> Channels:
    # Blattmann's logger switched the SHT31's heater every 30 s: a ripple of 2.7 K and 6.6 %RH.
    heater = lagged((dice.time_s + dice.between((0, 60))) % 60 // 30 - 0.5, 5) * dice.chance(0.15)
    # SHT31 datasheet: humidity responds in 8 s, and temperature in over 2 s, as the enclosure allows.
    temperature = lagged(air.temperature_c, dice.size((3, 20))) + 2.7 * heater
    return {
        "temperature_c": temperature + dice.noise(0.02),  # noise here and below is Blattmann's
        "humidity_pct": lagged(air.humidity_pct, 8) - 6.6 * heater + dice.noise(0.1),
        "pressure_hpa": dice.between((850, 1030)) + dice.wander(0.2, 3600) + dice.noise(0.01),
    }


def _gases(dice: Dice, air: AirSignals) -> Channels:
    lag_s = dice.size((2, 8))  # Blattmann A: eCO2 rises and falls within 10 s
    tvoc, eco2 = lagged(air.tvoc_ppb, lag_s), lagged(air.eco2_ppm, lag_s)
    # TU Graz: the raw ethanol signal falls by 1,100 counts between 0 and 2,270 ppb.
    log_ethanol, log_h2 = np.log1p(tvoc / 300), np.log(eco2 / 400)
    return {
        "tvoc_ppb": tvoc * (1 + dice.noise(0.007)) + dice.noise(dice.size((2, 8))),
        "eco2_ppm": eco2 * (1 + dice.noise(0.01)),
        "raw_h2": dice.between((12_500, 14_800)) - _RAW_COUNTS_PER_E * log_h2 + dice.noise(3),
        "raw_ethanol": dice.between((19_500, 21_300)) - _RAW_COUNTS_PER_E * log_ethanol + dice.noise(5),
        # Assumed: no public recording has a BME680.
        "gas_ohm": dice.size((50e3, 400e3)) * np.exp(-0.5 * log_ethanol + dice.noise(0.004)),
    }


def _particles(dice: Dice, air: AirSignals) -> Channels:
    lag_s = dice.size((1, 4))  # PMS5003 datasheet: a full response within 10 s
    flicker = np.exp(dice.wander(dice.size((0.005, 0.05)), 6) + dice.noise(0.008))
    fine, coarse = lagged(air.fine, lag_s) * flicker, lagged(air.coarse, lag_s) * flicker
    # Dense smoke reads as coarser: Blattmann's PM1.0 is 87 % of PM2.5 at 9,650 µg/m³ and 33 % at 40,000.
    seen_as_coarse = fine**2 / (fine**2 + 17_000**2)
    # On robwiss's PMS5003, PM1.0 is 31 to 52 % of PM2.5 in smoke.
    if dice.chance(0.15):
        seen_as_coarse = np.maximum(seen_as_coarse, dice.between((0.4, 0.9)))
    fine, coarse = fine * (1 - seen_as_coarse), coarse + fine * seen_as_coarse
    return {name: fine * one + coarse * other for name, (one, other) in _PARTICLE_YIELDS.items()}


def panel_channels(dice: Dice, recipe: Recipe, smoke: Signal) -> Channels:
    """A photoelectric and an ionisation detector, and the pair in the next room."""
    photo, ion_response = dice.size(recipe.photo) * smoke, dice.size(recipe.ion_response)
    # NIST: smoke reaches the next station 10 to 60 s later in a flaming fire, and minutes later otherwise.
    next_door = np.interp(dice.time_s - dice.size((10, 200)), dice.time_s, photo)
    beside = _detectors(dice, next_door * dice.between(recipe.neighbour_share), ion_response)
    return _detectors(dice, photo, ion_response) | {f"{name}_neighbour": beside[name] for name in beside}


def _detectors(dice: Dice, smoke: Signal, ion_response: float) -> Channels:
    """Clean-air levels, noise and the ion current's full swing are those of NIST's live stations."""
    entered = lagged(smoke, dice.size((3, 15)))
    ion_drop = dice.between((3.8, 5)) * -np.expm1(-ion_response * entered / _PHOTO_THRESHOLD)
    return {
        "photo": dice.between((195, 450)) + entered + dice.wander(4, 600) + dice.noise(dice.size((3, 10))),
        "ion": dice.between((5.2, 6.3)) - ion_drop + dice.wander(0.01, 600) + dice.noise(0.015),
    }


def add_interference(dice: Dice, channels: Channels, onset_s: int) -> float:
    """Add a burst of wild readings, one or two at a time, and return when it ends."""
    starts = onset_s + np.cumsum([0, *dice.random.integers(7, 25, dice.random.integers(2, 12))])
    starts = starts[starts < len(dice.time_s)]
    wild = np.zeros(len(dice.time_s) + 1)
    wild[starts] = dice.random.uniform(0.2, 1, len(starts))
    wild[starts + 1] = wild[starts] * (dice.random.random(len(starts)) < 0.4)
    struck = dice.random.permutation(list(_GLITCHES)[:3])[: dice.random.integers(1, 4)]
    for name in (*struck, "photo"):
        glitch = dice.size(_GLITCHES[name]) * wild[:-1]
        for channel, share in _glitch_shares(dice, name).items():
            if channel in channels:
                channels[channel] += share * glitch
    return float(min(starts[-1] + 1, len(dice.time_s) - 1))


def _glitch_shares(dice: Dice, name: str) -> dict[str, float]:
    """The channels of one part go wild together, and so may the detectors on one loop of cable."""
    if name == "pm2_5":
        return {channel: fine for channel, (fine, _) in _PARTICLE_YIELDS.items()}
    if name == "photo":
        ion, loop = dice.between((-0.0015, 0.0005)), float(dice.chance(0.5))
        return {"photo": 1, "ion": ion, "photo_neighbour": loop, "ion_neighbour": ion * loop}
    return {name: 1, "eco2_ppm": 0.5} if name == "tvoc_ppb" else {name: 1}


def digitise(channels: Channels) -> None:
    """Saturate each channel at its sensor's range, and round it to the board's steps."""
    for name, values in channels.items():
        _, scale, low, high = CHANNELS[name]
        channels[name] = np.rint(np.clip(values, low, high) * scale) / scale


def drop_out(dice: Dice, channels: Channels) -> None:
    """Silence each part now and then. Nazir's logger skips seconds; NIST's loses up to 360 s."""
    for part in _PARTS:
        for start in dice.moments(per_hour=0.6):
            spell = slice(start, start + int(dice.size((1, 60))))
            for name in channels.keys() & set(part):
                channels[name][spell] = np.nan
