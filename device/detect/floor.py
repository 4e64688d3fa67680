"""The safety floor: plain thresholds that no model can silence or delay."""

from array import array

from device.detect.screen import ON_SPARE, STILL_CLIMATE, STUCK_CLIMATE, STUCK_SPARE
from device.platform import const
from device.reading import ABSENT, FRESH, PM2_5, SPARE_TEMPERATURE, TEMPERATURE

SMOKE = const(1)
HEAT = const(2)
RISE = const(4)

STEPS = const(3)
_RISE = const(830)  # 0.01 K in a minute
_NONE = const(-32_768)
_PATIENCE_S = const(10)


def accumulate(count: int, high: bool) -> int:
    """One step of a 3-step up/down accumulator."""
    if high:
        return count + 1 if count < STEPS else count
    return count - 1 if count else 0


class _Rise:
    """Compares one sensor with its own reading of 60 s earlier."""

    def __init__(self) -> None:
        self.count = 0
        self._ring = array("h", [_NONE] * 60)
        self._at = self._waited_s = 0
        self._earlier = self._last = _NONE

    def can_compare(self) -> bool:
        return self._waited_s < _PATIENCE_S

    def step(self, value: int, fresh: int, stuck: int) -> None:
        # A stuck sensor still reads its last value, and a rise from there counts.
        if stuck:
            value, fresh = self._last, 1
        elif fresh:
            self._last = value
        at = self._at
        leaving = self._ring[at]
        self._ring[at] = (value if -30_000 < value < 30_000 else _NONE) if fresh else _NONE
        self._at = at + 1 if at < 59 else 0
        if leaving != _NONE:
            self._earlier, self._waited_s = leaving, 0
        elif self.can_compare():
            self._waited_s += 1
        else:
            self._earlier, self.count = _NONE, 0
        # An earlier reading is used once, so a wild low one counts once, like a wild high one.
        if fresh and self._earlier != _NONE:
            self.count = accumulate(self.count, value - self._earlier >= _RISE)
            self._earlier = _NONE


class Floor:
    def __init__(self, pm2_5_limit: float = 1000, heat_limit_c: float = 57) -> None:
        self.tripped = 0
        self._smoke_limit = round(100 * max(300, min(1000, pm2_5_limit)))
        self._heat_limit = round(100 * max(54, min(70, heat_limit_c)))
        self._smoke = self._heat = 0
        self._rise, self._spare_rise = _Rise(), _Rise()

    def step(self, reading: "array[int]", flags: int) -> int:
        """Return the rules whose accumulators are full. An absent channel trips nothing."""
        fresh, smoke, heat = reading[FRESH], reading[PM2_5], reading[TEMPERATURE]
        tripped = 0
        if smoke != ABSENT:
            if fresh >> PM2_5 & 1:
                self._smoke = accumulate(self._smoke, smoke >= self._smoke_limit)
            if self._smoke == STEPS:
                tripped = SMOKE
        rise = self._step_rises(reading, flags)
        if heat != ABSENT:
            if fresh >> TEMPERATURE & 1:
                self._heat = accumulate(self._heat, heat >= self._heat_limit)
            if self._heat == STEPS:
                tripped |= HEAT
            if rise.count == STEPS:
                tripped |= RISE
        self.tripped = tripped
        return tripped

    def _step_rises(self, reading: "array[int]", flags: int) -> _Rise:
        """Return the one to go by: the SHT31's, unless it lacks a minute of readings or may have frozen."""
        fresh, heat, spare = reading[FRESH], reading[TEMPERATURE], reading[SPARE_TEMPERATURE]
        on_spare = flags & ON_SPARE
        uncovered = flags if heat == ABSENT else 0
        is_own = heat != ABSENT and not on_spare
        self._rise.step(heat, is_own and fresh >> TEMPERATURE & 1, uncovered & STUCK_CLIMATE)
        self._spare_rise.step(
            spare, spare != ABSENT and fresh >> SPARE_TEMPERATURE & 1, uncovered & STUCK_SPARE
        )
        overruled = flags & STILL_CLIMATE and self._spare_rise.count == STEPS
        return self._rise if is_own and self._rise.can_compare() and not overruled else self._spare_rise

    def counting(self) -> int:
        return (
            self._smoke % STEPS
            | self._heat % STEPS
            | self._rise.count % STEPS
            | self._spare_rise.count % STEPS
        )
