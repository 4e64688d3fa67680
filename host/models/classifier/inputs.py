"""What the classifier sees: 120 s of a node's channels or of a panel's detectors, and what is absent."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from host.graph.features import Baseline, Feature, Level, channels_of, missing
from host.graph.gas_signal import on_gas_level

Inputs = Literal["node", "panel"]

CLASSES = ("smouldering", "flaming", "cooking", "steam", "dust", "interference")
FIRE_CLASSES = 2  # the first two
PERIOD_S = 5
TICKS = 24

# Every change over a slow baseline is scaled so that this much starts an event.
NOTABLE = 1.0
SPIKE = 4.0  # the same for a rate
_UNREMARKABLE = 0.9  # the limit in the direction that is no event, such as clearing air
_RATE = Baseline(16, 16, freezes=False)

_PM2_5, _PM1_0 = Level("pm2_5", log_offset=30), Level("pm1_0", log_offset=30)
_TVOC = Level("tvoc_ppb", log_offset=100)
_TEMPERATURE, _HUMIDITY = Level("temperature_c"), Level("humidity_pct")
_PARTICLES = Baseline(4096, 256, start_below=100)


def _rise(level: Level, baseline: Baseline, notable: float, high: float = 6) -> Feature:
    return Feature(level, baseline, gain=NOTABLE / notable, low=-_UNREMARKABLE, high=high)


def _rate(level: Level, spike: float) -> Feature:
    """Without the median, because spikes are what tells interference."""
    return Feature(replace(level, median=False), _RATE, gain=SPIKE / spike, low=-SPIKE / 2, high=SPIKE + 1)


# What starts and ends an event in a node's log, whichever classifier then names it
_NODE_SIGNS = (
    _rise(_PM2_5, _PARTICLES, 1.0),
    _rise(_PM1_0, _PARTICLES, 1.0),
    _rise(_TVOC, Baseline(1024, 256), 1.0),
    _rise(_TEMPERATURE, Baseline(1024, 512), 4.0),
    _rise(_HUMIDITY, Baseline(1024, 512), 12.0, high=4),
    _rate(_PM2_5, 1.0),
    _rate(_TVOC, 1.0),
    _rate(_TEMPERATURE, 4.0),
)


def _over_usual(
    level: Level, notable: float, start_below: float | None = None, high: float = 6
) -> tuple[Feature, Feature]:
    """A rise and its mask, with no median or rate: a board starts the model from one reading of usual air.

    The baseline moves as device.detect.naming's usual air does.
    """
    level = replace(level, median=False)
    return _rise(level, Baseline(2048, 256, start_below=start_below), notable, high), missing(level)


# Fine smoke has 6.6 particles a cm³ for each µg/m³. It lifts the first three alike, and coarse dust does not.
NODE_FEATURES: tuple[Feature, ...] = (
    *_over_usual(Level("pm2_5", log_offset=15), 1.0, start_below=100, high=7),
    *_over_usual(Level("pm1_0", log_offset=15), 1.0, start_below=100, high=7),
    *_over_usual(Level("nc0_5", log_offset=100), 1.0, start_below=660, high=7),
    *_over_usual(_TVOC, 1.0),
    *_over_usual(_TEMPERATURE, 4.0),
    *_over_usual(_HUMIDITY, 12.0, high=4),
)
PARTICLE_CHANNELS = ("pm2_5", "pm1_0", "nc0_5")

# A quarter of the way to a commercial alarm's threshold, in the raw units of NIST's detectors.
NIST_NOTABLE = {"photo": 293 / 4, "ion": -1.78 / 4}


def panel_features(notable: Mapping[str, float]) -> tuple[Feature, ...]:
    """Features for detectors that smoke moves by `notable`, up or down, at the start of an event."""
    features = []
    for name, coarser in ("photo", 8), ("ion", 3):
        if name in notable:
            # A panel polls too slowly for a median.
            own, neighbour = Level(name, median=False), Level(f"{name}_neighbour", median=False)
            step = notable[name]
            features += [
                _drift(own, step),
                _drift(own, step * coarser),
                Feature(own, _RATE, gain=4 / abs(step * coarser), low=-3, high=3),
                _drift(neighbour, step * coarser / 2),
                missing(own),
                missing(neighbour),
            ]
    return tuple(features)


def _drift(level: Level, notable: float) -> Feature:
    if notable > 0:
        return _rise(level, Baseline(4096, 1024), notable, high=4)
    return Feature(level, Baseline(1024, 4096), gain=NOTABLE / -notable, low=-4, high=_UNREMARKABLE)


def default_features(inputs: Inputs) -> tuple[Feature, ...]:
    """The features for these inputs, with a panel's scaled as for NIST's detectors."""
    return NODE_FEATURES if inputs == "node" else panel_features(NIST_NOTABLE)


def own_channels(features: Sequence[Feature]) -> list[str]:
    """The channels that the features read, less those of a neighbouring detector."""
    return [name for name in channels_of(features) if not name.endswith("_neighbour")]


def event_signs(features: Sequence[Feature]) -> Sequence[Feature]:
    """The features that tell when there is an event for a classifier with these features to name."""
    channels = channels_of(features)
    if inputs_for(channels) == "panel":
        return features
    signs = map(on_gas_level, _NODE_SIGNS) if "gas_level" in channels else _NODE_SIGNS
    return [sign for sign in signs if sign.level.channel in channels] or features


def smoke_rises(values: NDArray[np.float32], features: Sequence[Feature]) -> NDArray[np.float32]:
    """(ticks, features) -> the rise of log PM2.5 at each tick, or 0 if the features have none."""
    for column, feature in enumerate(features):
        if feature.level.channel == "pm2_5" and feature.baseline and feature.baseline.freezes:
            return values[:, column]
    return np.zeros(len(values), np.float32)


def event_threshold(feature: Feature) -> float:
    """The value at which this feature marks an event. It is infinite for one that never does."""
    if not (feature.baseline and own_channels([feature])):
        return math.inf
    if not feature.baseline.freezes:
        return SPIKE
    # Sun, heating and a sensor's own heater move these further than they move smoke or gas.
    return 2 * NOTABLE if feature.level in (_TEMPERATURE, _HUMIDITY) else NOTABLE


def inputs_for(channels: Collection[str]) -> Inputs:
    """The panel inputs if a fire panel's detector is among the channels, or else the node inputs."""
    return "panel" if "photo" in channels or "ion" in channels else "node"
