"""Doubts values that no air could give. Warming up and freezing are each part's own business.

A doubted value is marked absent, or as not fresh. None is ever replaced by another.
"""

from device.channels import (
    ECO2,
    FRESH,
    HUMIDITY,
    NC0_5,
    NC1_0,
    NC2_5,
    PM1_0,
    PM2_5,
    RAW_ETHANOL,
    RAW_H2,
    SPARE_HUMIDITY,
    SPARE_TEMPERATURE,
    TEMPERATURE,
    TVOC,
)
from device.detect.floor import STEPS, accumulate
from device.platform import const
from device.reading import ABSENT, WHOLE

if False:  # for the type checker; the compiler drops it
    from array import array

_FULL_SCALE_PPB = const(60_000)
_CLEAN_PPB = const(3000)
_LEAP_PPB = const(5000)
_LEAP_WAIT_S = const(12)  # a 10 s log has its next row by then
_NOISE_PPB = const(100)
_STEADY_S = const(30)
_MOST_SWINGS = const(20)

_ALL_ONES = const(65_535_00)  # a 16-bit word of ones, in 0.01 µg/m³
_SMOKY = const(50_00)
_DEAD_S = const(10)

_MOST_OFFSET = const(15_00)
_OFFSET_S = const(256)
_STILL_S = const(5)
_SPARE_LEAD = const(3_00)


def blank(reading: "array[int]", slots: "tuple[int, ...]") -> None:
    """Mark these channels absent."""
    for slot in slots:
        reading[slot] = ABSENT
        reading[FRESH] &= ~(1 << slot)


class GasCheck:
    """Finds spells in which TVOC jumps to full scale and swings about. Gas that climbs there is believed."""

    SLOTS = (TVOC, ECO2, RAW_H2, RAW_ETHANOL)
    CALM = _LEAP_PPB  # unless it `is_busy`, a value up to this is only remembered

    def __init__(self) -> None:
        self.fault = ""
        self._believed = self._last = ABSENT
        self._leap_s = self._steady_s = self._swings = 0

    def is_busy(self) -> bool:
        return bool(self.fault or self._leap_s)

    def step(self, reading: "array[int]") -> None:
        tvoc, last, believed = reading[TVOC], self._last, self._believed
        if tvoc == ABSENT:
            return
        self._last = tvoc
        if self.fault:
            is_wild = not self._has_settled(tvoc, last)
        elif self._leap_s:
            if tvoc == last and self._leap_s < _LEAP_WAIT_S:
                self._wait(reading)
                return
            self._leap_s = 0
            # Smoke goes on from where it leapt. A faulty part leaps again, to full scale, or swings.
            is_wild = 3 * last < _FULL_SCALE_PPB <= tvoc or 2 * believed + _NOISE_PPB < tvoc < last // 2
        else:
            is_wild = tvoc >= _FULL_SCALE_PPB and 0 <= believed < _CLEAN_PPB
            if not is_wild and 0 < believed < min(tvoc - _LEAP_PPB, tvoc // 3):
                self._wait(reading)
                return
        self.fault = "jump" if is_wild else ""
        if is_wild:
            blank(reading, self.SLOTS)
        else:
            self._believed = tvoc

    def _wait(self, reading: "array[int]") -> None:
        """A leap is shown as it is, but counts for nothing until the next value says what it was."""
        self._leap_s += 1
        reading[FRESH] &= ~(1 << TVOC | 1 << ECO2)

    def _has_settled(self, tvoc: int, last: int) -> bool:
        """The more it has swung, the longer it must be steady: a wild spell has its calm minutes."""
        has_swung = abs(tvoc - last) > last // 4 + _NOISE_PPB
        if has_swung:
            self._swings = min(self._swings + 1, _MOST_SWINGS)
        self._steady_s = 0 if has_swung or tvoc >= _FULL_SCALE_PPB else self._steady_s + 1
        if self._steady_s < _STEADY_S * max(1, self._swings):
            return False
        self._steady_s = self._swings = 0
        return True


class SmokeCheck:
    """Smoke does not vanish between two readings, and clean air does not become a word of ones."""

    SLOTS = (PM2_5, PM1_0, NC0_5, NC1_0, NC2_5)
    CALM = _SMOKY

    def __init__(self) -> None:
        self.fault = ""
        self._last = ABSENT
        self._smoky_count = self._dead_s = 0

    def expect_smoke(self) -> None:
        """After a reset in smoke, so that a sensor which has died to zeros is still doubted."""
        self._smoky_count = STEPS

    def is_busy(self) -> bool:
        return bool(self.fault or self._smoky_count)

    def step(self, reading: "array[int]") -> None:
        smoke = reading[PM2_5]
        if smoke == ABSENT:
            return
        if smoke == 0 and self._smoky_count == STEPS:
            self._dead_s = min(self._dead_s + 1, _DEAD_S)
            self.fault = "stuck" if self._dead_s == _DEAD_S else ""
        elif smoke == _ALL_ONES and 0 <= self._last < 2 * _SMOKY:
            self.fault = "jump"
        else:
            self.fault, self._last, self._dead_s = "", smoke, 0
            if reading[FRESH] >> PM2_5 & 1:
                self._smoky_count = accumulate(self._smoky_count, smoke > _SMOKY)
            return
        blank(reading, self.SLOTS)


class _Spare:
    """A second sensor that takes over without a step, less the offset that it showed while both worked."""

    def __init__(self, slot: int, spare_slot: int, lead: int = -ABSENT) -> None:
        """It also takes over from a value that stands still while its own gains `lead`."""
        self._slot, self._spare_slot, self._lead = slot, spare_slot, lead
        self._offset = ABSENT  # times _OFFSET_S
        self._last, self._still_s = ABSENT, 0

    def step(self, reading: "array[int]") -> None:
        slot = self._slot
        value, spare = reading[slot], reading[self._spare_slot]
        if spare == ABSENT:
            return
        self._still_s = min(self._still_s + 1, _STILL_S) if value == self._last else 0
        self._last = value
        is_still = self._still_s == _STILL_S
        offset = 0 if self._offset == ABSENT else self._offset // _OFFSET_S
        if value == ABSENT or (is_still and self._offset != ABSENT and spare - offset - value > self._lead):
            reading[slot] = spare - offset
            reading[FRESH] = reading[FRESH] & ~(1 << slot) | (reading[FRESH] >> self._spare_slot & 1) << slot
            return
        difference = max(-_MOST_OFFSET, min(spare - value, _MOST_OFFSET))
        if self._offset == ABSENT:
            self._offset = difference * _OFFSET_S
        elif not is_still:  # if the first has frozen, the offset would swallow a slow rise
            self._offset += difference - offset


class Screen:
    """`checks` each have a `fault`, which belongs to the part that fills the first of their `SLOTS`."""

    def __init__(self) -> None:
        self.gas, self.smoke = self.checks = GasCheck(), SmokeCheck()
        self._temperature = _Spare(TEMPERATURE, SPARE_TEMPERATURE, _SPARE_LEAD)
        self._humidity = _Spare(HUMIDITY, SPARE_HUMIDITY)

    def step(self, measured: "array[int]", reading: "array[int]") -> None:
        """Fill `reading` with what is believed of `measured`.

        The spare's values go into `measured` too, so that a replay of telemetry sees what the board saw.
        """
        self._temperature.step(measured)
        self._humidity.step(measured)
        reading[WHOLE] = measured
        self.gas.step(reading)
        self.smoke.step(reading)

    def wild_slot(self) -> int:
        """A slot of the part that has jumped to full scale, which a fire could have caused; or -1."""
        return TVOC if self.gas.fault == "jump" else PM2_5 if self.smoke.fault == "jump" else -1
