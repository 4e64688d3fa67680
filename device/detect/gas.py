"""The SGP30's own ways of being wrong: fixed values while it warms up, and wild spells."""

from device.platform import const
from device.reading import ABSENT, ECO2, FRESH, TVOC

if False:  # for type checkers only
    from array import array

_WARM_UP_S = const(20)  # the datasheet's 15 s, and room for a slow or late logger
_SATURATED = const(60_000)
_JUMP_FROM = const(1000)
_LEAP_PPB = const(5000)
_LEAP_WAIT_S = const(12)
_STEADY_S = const(30)
_MOST_SWINGS = const(20)
_MEDIAN_LENGTH = const(5)
_BOTH_FRESH = const(0b11000)


def _jumped(before: int, now: int) -> bool:
    return now >= _SATURATED and 0 <= before < _JUMP_FROM


class GasScreen:
    def __init__(self) -> None:
        self.wild = False
        self._tvoc = self._eco2 = ABSENT  # the last values that were believed
        self._last = ABSENT
        self._warming_s = _WARM_UP_S
        self._leap_s = self._steady_s = self._swings = 0
        self._stuck_tvoc = self._stuck_eco2 = ABSENT
        self._reminders = 0

    def step(self, reading: "array[int]", stuck: int) -> bool:
        """Return whether the gas channels count. After a leap they repeat the values from before it."""
        tvoc, eco2, last = reading[TVOC], reading[ECO2], self._last
        if stuck:
            self._stuck_tvoc, self._stuck_eco2, self._reminders = self._tvoc, self._eco2, _MEDIAN_LENGTH
        if tvoc == ABSENT and eco2 == ABSENT:
            self._warming_s = _WARM_UP_S
            return True
        self._last = tvoc
        if self.wild:
            self.wild = eco2 >= _SATURATED or not self._has_settled(tvoc, last)
        elif self._leap_s:
            if tvoc == last and self._leap_s < _LEAP_WAIT_S:
                return self._wait(reading)
            self._leap_s = 0
            # Smoke goes on from where it leapt. A faulty part leaps again, to its ceiling, or swings.
            self.wild = 3 * last < _SATURATED <= tvoc or 2 * self._tvoc + 100 < tvoc < last // 2
        elif _jumped(self._tvoc, tvoc) or _jumped(self._eco2, eco2):
            self.wild = True
        elif self._tvoc > 0 and tvoc - self._tvoc > _LEAP_PPB and tvoc // 3 > self._tvoc:
            return self._wait(reading)
        if self.wild:
            return False
        self._tvoc, self._eco2 = tvoc, eco2
        if tvoc > 0 or eco2 > 400:
            self._warming_s = 0
        elif last > _JUMP_FROM:  # air does not clear in one step: the part has restarted
            self._warming_s = _WARM_UP_S
        if self._warming_s:
            self._warming_s -= 1
            return False
        if self._reminders:
            self._remind(reading)
        return True

    def _remind(self, reading: "array[int]") -> None:
        """Models forget an absent channel's baseline. Show it again, so that a big step is a rise."""
        if self._stuck_tvoc < 0 or self._tvoc + 100 < 3 * (self._stuck_tvoc + 100):
            self._reminders = 0
        else:
            reading[TVOC], reading[ECO2] = self._stuck_tvoc, self._stuck_eco2
            self._reminders -= reading[FRESH] >> TVOC & 1

    def _wait(self, reading: "array[int]") -> bool:
        self._leap_s += 1
        reading[TVOC], reading[ECO2] = self._tvoc, self._eco2
        reading[FRESH] &= ~_BOTH_FRESH
        return True

    def _has_settled(self, tvoc: int, last: int) -> bool:
        """The more it has swung, the longer it must be steady: a wild spell has its calm minutes."""
        swung = abs(tvoc - last) > (last >> 2) + 100
        self._steady_s = 0 if swung or tvoc >= _SATURATED else self._steady_s + 1
        self._swings += swung and self._swings < _MOST_SWINGS
        if self._steady_s < _STEADY_S * max(1, self._swings):
            return False
        self._steady_s = self._swings = 0
        return True
