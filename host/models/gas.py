"""What the gas anomaly models see of TVOC and eCO2."""

import numpy as np

from host.graph.features import Baseline, Feature, Level
from host.graph.model import on_int8_grid

# The offset keeps the sensor's noise near 0 ppb from looking like a large ratio.
TVOC = Level("tvoc_ppb", log_offset=100)
ECO2 = Level("eco2_ppm", log_offset=0)
GAS_CHANNELS = (TVOC.channel, ECO2.channel)

# A quick baseline shows a sudden rise and a slow one a steady climb. Ordinary air does either, but
# seldom both at once, so their sum parts fire from background better than each alone. Both sink in
# minutes: more slowly than an opened window clears a room, so that closing it again is no rise.
_BASELINES = (Baseline(up_s=128, down_s=512), Baseline(up_s=2048, down_s=512))
_BASELINE_SHARES = (1.0, 0.4)
_CHANNEL_SHARES = (1.0, 0.2)  # eCO2 swings more than TVOC does in ordinary air

# Only rises count, so falling gas is the same as level gas, and so is an absent channel.
RISES = tuple(Feature(level, baseline, low=0, high=2) for level in (TVOC, ECO2) for baseline in _BASELINES)
RISE_MIX = on_int8_grid(np.kron(np.diag(_CHANNEL_SHARES), _BASELINE_SHARES))  # RISES -> (TVOC, eCO2)

LEVELS = tuple(Feature(level, centre=8, low=-4, high=4) for level in (TVOC, ECO2))

# (earlier TVOC, earlier eCO2, TVOC, eCO2) -> (TVOC, eCO2, and the first difference of each)
WITH_DIFFERENCES = np.array([[0, 0, 1, 0], [0, 0, 0, 1], [-1, 0, 1, 0], [0, -1, 0, 1]])
