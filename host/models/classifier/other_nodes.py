"""A recording as another node would have made it, so that no habit of one logger can stand for a class."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from host.data.recording import Recording
from host.data.sampling import period_s

SLOW_PERIOD_S = 10
SLOW_CHANCE = 0.4
COUNT_SPREAD = 0.12  # between particle sensors, in the log of the count that goes with a mass
PLANTOWER_CHANCE = 0.12
# In robwiss's smoke, what a PMS5003 reports beside an SPS30 that shows the same PM2.5
_PLANTOWER_SHARES = {"nc0_5": (0.04, 0.2), "pm1_0": (0.35, 0.7)}


def on_another_node(recording: Recording, random: Generator) -> Recording:
    """With a row every second or every ten, and with another particle sensor's idea of sizes."""
    recording = resampled(recording, SLOW_PERIOD_S if random.random() < SLOW_CHANCE else 1)
    gains = {name: random.lognormal(0, COUNT_SPREAD) for name in _PLANTOWER_SHARES}
    if random.random() < PLANTOWER_CHANCE:
        gains = {name: random.uniform(*shares) for name, shares in _PLANTOWER_SHARES.items()}
    return scaled(recording, gains)


def scaled(recording: Recording, gains: dict[str, float]) -> Recording:
    """The recording with each channel in `gains` multiplied by its gain."""
    channels = {name: values * gains.get(name, 1) for name, values in recording.channels.items()}
    return replace(recording, channels=channels)


def resampled(recording: Recording, new_period_s: int) -> Recording:
    """Rows between the recording's own lie on straight lines. Its gaps stay gaps."""
    old_s = recording.time_s
    time_s = np.arange(old_s[0], old_s[-1] + 1, new_period_s)
    since_row_s = time_s - old_s[np.searchsorted(old_s, time_s, "right") - 1]
    time_s = time_s[since_row_s < 2 * period_s(old_s)]
    channels = {name: np.interp(time_s, old_s, values) for name, values in recording.channels.items()}
    return Recording(recording.name, time_s, channels)
