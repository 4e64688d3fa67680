"""What `mlp` sees: evidence for and against fire. Each kind is 0 for none, and for an absent sensor."""

import math

import numpy as np

from host.graph.features import Baseline, Feature, Level
from host.models.gas import TVOC

_PM_OFFSET = 20
_PM = Level("pm2_5", log_offset=_PM_OFFSET)
_LOG_GAIN = 0.5
_WHOLE_RANGE = 4.25  # of the particle level, which must never be clipped: see _LASTING


def _rise(level: Level, up_s: int, down_s: int, start_below: float | None = None, **scale: float) -> Feature:
    """No baseline freezes, so that a score never depends on the warnings that came before it."""
    baseline = Baseline(up_s, down_s, freezes=False, start_below=start_below)
    return Feature(level, baseline, **{"gain": _LOG_GAIN, "low": 0, "high": 2} | scale)


class Evidence:
    """Named features, and how they become evidence: `matrix @ features`."""

    def __init__(self, features: dict[str, Feature]) -> None:
        self.names, self.features = tuple(features), tuple(features.values())
        self.towards_fire = np.array([-1 if name in _EXCUSES else 1 for name in self.names], np.float32)
        channels = [feature.level.channel for feature in self.features]
        self.is_gas = np.isin(channels, ["tvoc_ppb"])
        self.is_climate = np.isin(channels, ["temperature_c", "humidity_pct"])
        self.matrix = np.eye(len(features), dtype=np.float32)
        for row, name in enumerate(self.names):
            if name in _LASTING:
                self.matrix[row, [self.names.index(_LASTING[name]), row]] = 1, -1


# What has lasted is a baseline, which is no feature itself: it is the present value, named here, less the
# rise over that baseline.
_LASTING = {
    "smoke for minutes": "smoke",
    "smoke over the usual for a minute": "smoke over the usual",
    "smoke for half an hour": "smoke",
}
_SMOKE = {
    "smoke": Feature(_PM, centre=math.log(_PM_OFFSET), gain=_LOG_GAIN, low=0, high=_WHOLE_RANGE),
    "smoke over the usual": _rise(_PM, 16_384, 2048, start_below=100, high=_WHOLE_RANGE),
    "smoke for minutes": _rise(_PM, 256, 64, low=-_WHOLE_RANGE, high=_WHOLE_RANGE),
    "smoke over the usual for a minute": _rise(_PM, 64, 32, low=-_WHOLE_RANGE, high=_WHOLE_RANGE),
}
# A spray gives its gas all at once, and a pan or a shower gives water. Both excuses fade with their
# baselines, so they can delay a score but not hold it down.
_EXCUSES = {
    "sudden gas": _rise(TVOC, 128, 128, centre=0.3, gain=1, high=1.5),
    "damp": _rise(Level("humidity_pct"), 1024, 512, centre=1, gain=1 / 16, high=0.75),
}
_OTHER_SIGNS = {
    "heat": _rise(Level("temperature_c"), 1024, 512, centre=2, gain=1 / 8),
    # From -1 to 0: smoke that is clearing has no fire behind it, until it turns.
    "smoke thinning": _rise(_PM, 32, 256, centre=-0.05, gain=2, low=-1, high=0),
    **_EXCUSES,
}
HOME = Evidence(
    {
        **_SMOKE,
        # Polluted air hides a fire's gas, whose rise is a ratio. A meal's smoke soon passes its peak, so
        # the longer smoke holds, the less gas has to agree.
        "smoke for half an hour": _rise(_PM, 1024, 512, low=-_WHOLE_RANGE, high=_WHOLE_RANGE),
        # It starts low enough for a fire that was burning at power-on, but above polluted air: a part
        # without ppb gets no such head start, so the model must not come to need it.
        "gas in the last hours": _rise(TVOC, 16_384, 512, start_below=8000),
        **_OTHER_SIGNS,
    }
)
# Here a few minutes of smoke are enough on their own. With `HOME`, it alarms more in hazy rooms.
WORKSHOP = Evidence(
    {
        **_SMOKE,
        "gas in the last hour": _rise(TVOC, 2048, 512),
        # For a fire that builds for hours, or was burning at power-on.
        "gas in the last hours": _rise(TVOC, 16_384, 512, start_below=3000),
        **_OTHER_SIGNS,
    }
)


def smoke_level(pm2_5: float) -> float:
    """The evidence of smoke, at this many µg/m³."""
    return _LOG_GAIN * math.log1p(pm2_5 / _PM_OFFSET)
