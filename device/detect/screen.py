"""Marks what a warming, stuck or wild sensor reports as absent. It depends on readings alone."""

from device.detect.gas import GasScreen
from device.platform import const
from device.reading import ABSENT, FRESH

if False:  # for type checkers only
    from array import array

# Bit n of the flags is FAULTS[n].
FAULTS = (
    ("sgp30", "stuck"),
    ("particles", "stuck"),
    ("sht31", "stuck"),
    ("bme680", "stuck"),
    ("sgp30", "jump"),
    ("particles", "jump"),
)
STUCK_CLIMATE = const(4)
STUCK_SPARE = const(8)
WILD_GAS = const(16)
WILD_PARTICLES = const(32)
ON_SPARE = const(64)  # the temperature comes from the BME680
STILL_CLIMATE = const(128)  # the SHT31 repeats itself, though not yet for long enough to be stuck

# Each sensor's slots in device.reading: its main value first, then the ones that flicker most.
_GAS = b"\x03\x05\x06\x04"
_PARTICLES = b"\x09\x0a\x0c\x08\x0b"
_CLIMATE = b"\x00\x01"
_SPARE = b"\x11\x07\x12\x02"
_TEMPERATURE = const(0)
_HUMIDITY = const(1)
_SPARE_TEMPERATURE = const(17)
_SPARE_HUMIDITY = const(18)

# How long all of a sensor's values may stand still.
_LIVELY_S = const(55)
_SLOW_S = const(1800)
_RESTING_S = const(43_200)
_HELD_ROWS = const(5)
_MOST_OFFSET = const(1500)
_DENSE_SMOKE = const(100_000)  # the highest floor
_ALL_ONES = const(6_553_500)  # 0xFFFF µg/m³


class _Watch:
    """Finds a sensor stuck by how long its values stand still, against how long they usually do."""

    def __init__(self, slots: bytes, least_s: int) -> None:
        self._slots, self._least_s = slots, least_s
        self._signature = self.value = ABSENT
        self.still_s = self._usual_s = self._changes = 0
        self._died = self.jumped = False

    def is_stuck(self, reading: "array[int]", contradicted: bool = False) -> bool:
        slots = self._slots
        value = reading[slots[0]]
        if value == ABSENT:
            return False
        signature = 0
        for slot in slots:
            signature = (signature * 31 + reading[slot]) & 0xFFFFFF
        if signature != self._signature:
            self._note_change(signature, value)
        else:
            self.still_s += self.still_s < _RESTING_S
        stuck = self.still_s >= self._least_s and (contradicted or self.still_s >= self._limit_s(reading))
        # Dense smoke can pin a sensor at its ceiling, so the floor goes on seeing such a value.
        if self._died or self.jumped or (stuck and not (slots is _PARTICLES and value >= _DENSE_SMOKE)):
            blank(reading, slots)
        return stuck and not self.jumped

    def _note_change(self, signature: int, value: int) -> None:
        usual_s = self._usual_s
        # Smoke does not vanish between two readings, so such zeros must not pass for clean air.
        self._died = not value and self._slots is _PARTICLES and self.value > 5000 and usual_s < 3
        # Nor does clean air become a 16-bit word of ones. Any other value, however high, is believed.
        leapt = self._slots is _PARTICLES and 0 <= self.value < 10_000 and usual_s < 3
        self.jumped = value == _ALL_ONES and (leapt or self.jumped)
        self._usual_s = min(64, max(self.still_s, usual_s * 15 >> 4))
        self._changes += self._changes < 20
        self._signature, self.value, self.still_s = signature, value, 0

    def _limit_s(self, reading: "array[int]") -> int:
        if self._died:
            return _LIVELY_S
        slots, value = self._slots, self.value
        second = reading[slots[1]]
        if slots is _GAS:
            resting = not value and reading[slots[3]] <= 400
        elif slots is _PARTICLES:  # a logger of whole numbers, in clean air
            resting = value <= 2000 and not value % 100 and (second == ABSENT or not second % 100)
            if resting and value and second == ABSENT:  # some report their lower limit for days
                return _RESTING_S + 1
        else:  # a logger of tenths
            resting = not value % 10 and (second == ABSENT or not second % 10)
        if resting:
            return _RESTING_S
        # The raw gas signals never repeat, even in a 10 s log. Other values in such a log do.
        pause_s = 12 if slots is _GAS and second != ABSENT else 8
        lively = self._usual_s <= pause_s and (self._changes == 20 or second != ABSENT)
        return _LIVELY_S if lively and not (slots is _GAS and value >= 60_000) else _SLOW_S


class Screen:
    def __init__(self, period_s: int = 1) -> None:
        """A recording with `period_s` between its rows stands still for that long by nature."""
        self._gas = GasScreen()
        least_s = max(_LIVELY_S, _HELD_ROWS * period_s)
        self._watches = [_Watch(slots, least_s) for slots in (_GAS, _PARTICLES, _CLIMATE, _SPARE)]
        self._warmer = self._damper = ABSENT  # the BME680 less the SHT31, times 256

    def expect_smoke(self) -> None:
        """After a reset in smoke, so that a particle sensor which has died to zeros is still doubted."""
        self._watches[1].value = _DENSE_SMOKE

    def step(self, reading: "array[int]") -> int:
        """Edit this second's reading, and return the flags."""
        gas, particles, climate, spare = self._watches
        flags = gas.is_stuck(reading) | particles.is_stuck(reading) << 1
        if not self._gas.step(reading, flags & 1):
            blank(reading, _GAS)
        if self._gas.wild:
            flags |= WILD_GAS
        if particles.jumped:
            flags |= WILD_PARTICLES
        if reading[_SPARE_TEMPERATURE] == ABSENT:
            return flags | climate.is_stuck(reading) << 2
        if spare.is_stuck(reading):
            return flags | STUCK_SPARE | climate.is_stuck(reading) << 2
        ahead = reading[_SPARE_TEMPERATURE] - reading[_TEMPERATURE] - (self._warmer >> 8)
        flags |= climate.is_stuck(reading, ahead > 300 and self._warmer != ABSENT) << 2
        if climate.still_s > 2:
            flags |= STILL_CLIMATE
        if reading[_TEMPERATURE] == ABSENT:
            flags |= ON_SPARE
        elif climate.still_s >= _LIVELY_S:  # if it has frozen, the offset would swallow a slow rise
            return flags
        self._warmer = _cover(reading, _TEMPERATURE, _SPARE_TEMPERATURE, self._warmer)
        self._damper = _cover(reading, _HUMIDITY, _SPARE_HUMIDITY, self._damper)
        return flags


def blank(reading: "array[int]", slots: bytes) -> None:
    for slot in slots:
        reading[slot] = ABSENT
        reading[FRESH] &= ~(1 << slot)


def _cover(reading: "array[int]", slot: int, spare: int, offset: int) -> int:
    """Learn the offset between two sensors while both work, so that the spare takes over without a step."""
    if reading[spare] == ABSENT:
        return offset
    if reading[slot] == ABSENT:
        reading[slot] = reading[spare] - (0 if offset == ABSENT else offset >> 8)
        reading[FRESH] |= (reading[FRESH] >> spare & 1) << slot
        return offset
    difference = max(-_MOST_OFFSET, min(reading[spare] - reading[slot], _MOST_OFFSET))
    return difference << 8 if offset == ABSENT else offset + difference - (offset >> 8)
