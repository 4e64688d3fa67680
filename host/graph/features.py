"""What a model sees of a reading. Features are defined in integers, so every backend agrees exactly."""

from collections.abc import Iterable
from dataclasses import dataclass

from host.catalog.channels import CHANNELS

TIME_CONSTANTS_S = tuple(1 << shift for shift in range(16))
FEATURE_LIMIT = 64
FORGET_S = 300


@dataclass(frozen=True)
class Level:
    """One channel as `ln(value + log_offset)`, or as it is when there is no offset.

    With `median`, the value is the median of the last five fresh readings, and absent until there are five.
    """

    channel: str
    log_offset: float | None = None
    median: bool = True

    def __post_init__(self) -> None:
        if self.channel not in CHANNELS:
            raise ValueError(f"{self.channel!r} is not a channel")


@dataclass(frozen=True)
class Baseline:
    """An exponential average of a level, with one time constant upwards and one downwards.

    It starts at the first level, or at `start_below` (in the channel's unit) if that is lower, so that
    smoke which is there at power-on is still a rise. If it `freezes`, it stands still during a warning
    or an alarm. A short one that does not freeze turns a rise into a rate.

    It starts again once its channel has been absent for FORGET_S outside a warning or an alarm, so that a
    sensor which comes back to different air does not look like a rise.
    """

    up_s: int
    down_s: int
    freezes: bool = True
    start_below: float | None = None

    def __post_init__(self) -> None:
        if self.up_s not in TIME_CONSTANTS_S or self.down_s not in TIME_CONSTANTS_S:
            raise ValueError("a baseline's time constants are powers of two up to 32,768 s")


@dataclass(frozen=True)
class Feature:
    """`clip((level - baseline - centre) * gain, low, high)`, or `absent` while the channel is."""

    level: Level
    baseline: Baseline | None = None
    centre: float = 0.0
    gain: float = 1.0
    low: float = -8.0
    high: float = 8.0
    absent: float = 0.0

    def __post_init__(self) -> None:
        if not (self.gain > 0 and -FEATURE_LIMIT <= self.low <= self.high <= FEATURE_LIMIT):
            raise ValueError(f"a feature needs a positive gain and a range within ±{FEATURE_LIMIT}")


def channels_of(features: Iterable[Feature]) -> list[str]:
    """Each channel that the features read, once, in the order of first use."""
    return list(dict.fromkeys(feature.level.channel for feature in features))


def missing(level: Level) -> Feature:
    """A mask: 1 while the channel is absent, otherwise 0."""
    return Feature(level, low=0, high=0, absent=1)
