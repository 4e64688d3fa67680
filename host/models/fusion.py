"""What `mlp` sees: evidence of particles, gas and heat. Each feature is 0 for none, and for a lost sensor."""

import math

import numpy as np
from numpy.typing import NDArray

from host.graph.features import Baseline, Feature, Level
from host.models.gas import ECO2, TVOC

_PM_OFFSET = 20
_CLEAN_PM = 30
_PM = Level("pm2_5", log_offset=_PM_OFFSET)
_TEMPERATURE = Level("temperature_c")
_HUMIDITY = Level("humidity_pct")
_SLOW = Baseline(up_s=4096, down_s=512)  # a smoulder can take an hour
_CLIMATE = Baseline(up_s=1024, down_s=512)  # sun and heating are slower than flames
_LOG_GAIN = 0.5
_KELVIN_GAIN = 0.0625

FEATURES = (
    Feature(_PM, centre=math.log(_CLEAN_PM + _PM_OFFSET), gain=_LOG_GAIN, low=0, high=2.5),
    Feature(_PM, Baseline(up_s=4096, down_s=512, start_below=100), gain=_LOG_GAIN, low=0, high=2.5),
    # A close view of the levels just under the safety floor, where particles alone start to count.
    Feature(_PM, centre=math.log(700 + _PM_OFFSET), gain=5, low=0, high=2.5),
    Feature(TVOC, _SLOW, gain=_LOG_GAIN, low=0, high=2.5),
    Feature(ECO2, _SLOW, gain=_LOG_GAIN, low=0, high=2),
    Feature(_TEMPERATURE, _CLIMATE, gain=_KELVIN_GAIN, low=0, high=2.5),
    Feature(_HUMIDITY, _CLIMATE, gain=1 / 32, low=-1, high=0),  # heat dries the air
)
TOWARDS_FIRE = np.array([1.0 if feature.high else -1.0 for feature in FEATURES], np.float32)

PARTICLES, GAS, HEAT = range(3)
SENSOR_OF = np.array([PARTICLES] * 3 + [GAS] * 2 + [HEAT] * 2)  # for each feature


def smoke_level(pm2_5: float) -> float:
    """The first feature, at this many µg/m³."""
    return _LOG_GAIN * math.log((pm2_5 + _PM_OFFSET) / (_CLEAN_PM + _PM_OFFSET))


def strengths(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    """(rows, features) -> (rows, sensors). A sensor stands clear of ordinary air at 1.

    That is 150 µg/m³ of PM2.5 and a threefold rise, a threefold rise of TVOC, or 8 K of heat.
    """
    threefold = _LOG_GAIN * math.log(3)
    particles = np.minimum(rows[:, 0] / smoke_level(150), rows[:, 1] / threefold)
    return np.stack([particles, rows[:, 3] / threefold, rows[:, 5] / (8 * _KELVIN_GAIN)], axis=1)
