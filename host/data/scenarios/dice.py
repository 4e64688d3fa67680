"""Seeded random sizes and shapes on a one-second clock."""

import numpy as np
from numpy.typing import NDArray

Signal = NDArray[np.float64]
Range = tuple[float, float]


class Dice:
    """One scenario's source of chance. The same seed and order of calls give the same draws."""

    def __init__(self, seed: tuple[int, ...], duration_s: int) -> None:
        self.random = np.random.default_rng(seed)
        self.time_s = np.arange(duration_s, dtype=np.float64)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def between(self, limits: Range) -> float:
        return self.random.uniform(*limits)

    def size(self, limits: Range) -> float:
        """Each factor of two is equally likely, unless the range starts at zero or below."""
        low, high = limits
        return low * (high / low) ** self.random.random() if low > 0 else self.between(limits)

    def noise(self, deviation: float) -> Signal:
        return self.random.normal(0, deviation, len(self.time_s))

    def wander(self, deviation: float, period_s: float) -> Signal:
        """A line through independent values `period_s` apart."""
        knots_s = np.arange(-self.between((0, period_s)), len(self.time_s) + period_s, period_s)
        return np.interp(self.time_s, knots_s, self.random.normal(0, deviation, len(knots_s)))

    def moments(self, per_hour: float) -> NDArray[np.int64]:
        duration_s = len(self.time_s)
        return self.random.integers(0, duration_s, self.random.poisson(per_hour * duration_s / 3600))

    def puffs(self, per_hour: float, height: Range, rise_s: Range) -> Signal:
        """Occasional rises that die away four times as slowly as they came."""
        total = np.zeros(len(self.time_s))
        for start in self.moments(per_hour):
            rise = self.size(rise_s)
            stretch = total[start : start + int(30 * rise)]
            stretch += self.size(height) * pulse(self.time_s[: len(stretch)], rise, rise, 4 * rise)
        return total


def pulse(since_s: Signal, rise_s: float, stop_s: float, decay_s: float, power: float = 1) -> Signal:
    """From 0 up to 1 in `rise_s`, and exponentially down after `stop_s`."""
    grown = np.clip(np.minimum(since_s, stop_s) / rise_s, 0, 1) ** power
    return grown * np.exp(-np.maximum(since_s - stop_s, 0) / decay_s)


def lagged(signal: Signal, time_constant_s: float) -> Signal:
    """As a first-order sensor follows it."""
    weights = np.exp(-np.arange(int(6 * time_constant_s) + 1) / time_constant_s)
    padded = np.concatenate([np.full(len(weights) - 1, signal[0]), signal])
    return np.convolve(padded, weights / weights.sum(), "valid")
