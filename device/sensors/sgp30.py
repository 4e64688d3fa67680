"""SGP30: TVOC, eCO2 and the raw signals, with its baseline and humidity compensation.

Adafruit's driver starts it, and sets its baseline and humidity. The two measurements of each second are
sent from here, as that driver would wait 75 ms for them and allocate.
"""

from device.channels import ECO2, HUMIDITY, RAW_ETHANOL, RAW_H2, TEMPERATURE, TVOC
from device.platform import const
from device.reading import ABSENT
from device.sensors import adafruit
from device.sensors.part import DONE, Part
from device.sensors.sensirion import Sensirion

if False:  # for the type checker; the compiler drops it
    from collections.abc import Iterator
    from typing import Any

# Datasheet, table 10
_MEASURE = const(0x2008)
_MEASURE_MS = const(12)
_MEASURE_RAW = const(0x2050)
_MEASURE_RAW_MS = const(25)
_READ_BASELINE = const(0x2015)
_READ_BASELINE_MS = const(10)
_RESTING_PPM = const(400)
_FULL_SCALE = const(60_000)

_WARM_UP_S = const(16)  # it reads 400 ppm and 0 ppb for 15 s, whatever the air
_CHECK_S = const(10)
_AWAY_S = const(3)
_HOUR_S = const(3600)
_BASELINE_DUE_S = const(5400)  # it reads as zero for about an hour after a fresh start
_CLEAR_DROP_PPB = const(100)
_CLEAR_RISE = const(700)  # raw counts; in real recordings a running part rested at up to 534
_LEARNING_S = const(43200)
_MAX_AGE_H = const(168)
_POWER_CUT_H = const(24)  # with no clock, a cut of unknown length is taken to be this long

# The layout of its memory
_CHIP = const(0)
_ECO2_BASELINE = const(1)
_TVOC_BASELINE = const(2)
_AGE_H = const(3)

_Driver = adafruit.load("adafruit_sgp30").Adafruit_SGP30


class Sgp30(Part):
    NAME = "sgp30"
    SLOTS = (TVOC, ECO2, RAW_H2, RAW_ETHANOL)
    ADDRESSES = (0x58,)
    _driver: "Any" = None
    _running_s = _hour_s = 0
    _may_have_restarted = _was_away = False

    def recall(self, stored: "list[int] | None", power_was_off: bool) -> None:
        self._memory = self.sensor.sensors.memory[self.NAME] = stored or [0, 0, 0, 0]
        self._age_is_known = not power_was_off
        if power_was_off:
            self._age(_POWER_CUT_H)

    def start(self, address: int) -> bool:
        self._chip = Sensirion(self.sensor.bus, address)
        if not self._driver or self._has_restarted():
            self._restart()
        return True

    def count_second(self) -> None:
        sensor = self.sensor
        self._running_s += 1
        self._hour_s += 1
        if self._hour_s == _HOUR_S:
            self._hour_s = 0
            self._age(1)
        if sensor.silent_s > 1 and sensor.error in ("absent", "bus"):
            self._may_have_restarted = True
            self._was_away |= sensor.error == "absent" and sensor.silent_s > _AWAY_S

    def measure(self) -> "Iterator[int]":
        sensor, chip = self.sensor, self._chip
        while True:
            chip.send(_MEASURE)
            yield _MEASURE_MS
            words = chip.receive(2)
            eco2, tvoc, tvoc_before = words[0], words[1], sensor.values[TVOC]
            if not (_RESTING_PPM <= eco2 <= _FULL_SCALE and tvoc <= _FULL_SCALE):
                raise ValueError("out of the SGP30's range")
            is_resting = eco2 == _RESTING_PPM and not tvoc
            is_warm = self._running_s > _WARM_UP_S
            self._was_away &= is_resting
            sensor.put(ECO2, eco2 if is_warm else ABSENT)
            sensor.put(TVOC, tvoc if is_warm else ABSENT)

            try:
                chip.send(_MEASURE_RAW)
                yield _MEASURE_RAW_MS
                words = chip.receive(2)
            except (OSError, ValueError):  # or they would be held for as long as TVOC goes on
                sensor.put(RAW_H2, ABSENT)
                sensor.put(RAW_ETHANOL, ABSENT)
                raise
            sensor.put(RAW_H2, words[0])
            sensor.put(RAW_ETHANOL, words[1])
            if is_warm and not self._had_baseline:
                self._watch_algorithm(is_resting, tvoc_before, words[1])
            yield DONE

    def maintain(self, calm: bool) -> None:
        is_check_due = self._may_have_restarted or not self._running_s % _CHECK_S
        if not self._driver or (is_check_due and not self.sensor.silent_s and self._has_restarted()):
            self._restart()
        elif calm and self._running_s >= self._save_at_s:
            self._save()
        else:
            self._send_humidity()

    def _restart(self) -> None:
        self._driver = None
        self._running_s = 0
        adafruit.begin_turn()
        driver = _Driver(self.sensor.bus)  # which starts the algorithm afresh
        self._identity = (driver.serial[1] & 0x3FFF) << 16 | driver.serial[2]
        memory = self._memory
        restore = memory[_ECO2_BASELINE] and memory[_CHIP] == self._identity and memory[_AGE_H] < _MAX_AGE_H
        if restore:
            driver.set_iaq_baseline(memory[_ECO2_BASELINE], memory[_TVOC_BASELINE])
        # A baseline of unknown age may be stale, so what grows from it must prove itself like a new one.
        self._save_at_s = _HOUR_S if restore and self._age_is_known else _LEARNING_S
        self._cleanest = 0
        self._temperature = self._humidity = ABSENT
        self._had_baseline = self._may_have_restarted = self._was_away = False
        self.sensor.error = ""
        self._driver = driver

    def _watch_algorithm(self, is_resting: bool, tvoc_before: int, ethanol: int) -> None:
        """With no baseline to lose, a restart shows only as values that rest when they should not."""
        self._cleanest = max(self._cleanest, ethanol)
        if not is_resting:
            self._may_have_restarted = False
        elif tvoc_before > _CLEAR_DROP_PPB or self._cleanest - ethanol > _CLEAR_RISE:
            self._may_have_restarted = True

    def _has_restarted(self) -> bool:
        """Whether it lost power. Starting it without need would blind it, and forget what clean air is."""
        baseline = self._chip.ask(_READ_BASELINE, _READ_BASELINE_MS, 2)
        if baseline[0] or baseline[1]:
            self._had_baseline, self._may_have_restarted = True, False
            return self._was_away  # the datasheet does not say what the baseline reads before a start
        if self.sensor.error == "bus":
            return False  # the next measurement will tell
        is_overdue = self._running_s > _BASELINE_DUE_S and self.sensor.values[TVOC] <= 0
        return self._had_baseline or self._may_have_restarted or is_overdue

    def _save(self) -> None:
        adafruit.begin_turn()
        eco2, tvoc = self._driver.get_iaq_baseline()
        self._save_at_s = self._running_s + _HOUR_S
        if eco2:
            self.recall([self._identity, eco2, tvoc, 0], False)
            self._hour_s = -_CHECK_S  # so that the next save comes just before it ages, in one write
            self.sensor.sensors.memory_changed = True

    def _age(self, hours: int) -> None:
        memory = self._memory
        if memory[_ECO2_BASELINE] and memory[_AGE_H] < _MAX_AGE_H:
            memory[_AGE_H] += hours
            self.sensor.sensors.memory_changed = True

    def _send_humidity(self) -> None:
        """Never a BME680's. The last value stands if its source is lost: a switch would look like gas."""
        temperature, humidity = self.sensor.values[TEMPERATURE], self.sensor.values[HUMIDITY]
        has_moved = abs(temperature - self._temperature) >= 20 or abs(humidity - self._humidity) >= 50
        if humidity == ABSENT or not has_moved:
            return
        # These limits keep the result inside its 16 bits, and above the zero that means "off".
        celsius = min(max(temperature / 100, -10), 70)
        adafruit.begin_turn()
        self._driver.set_iaq_relative_humidity(celsius, max(humidity / 100, 1))
        self._temperature, self._humidity = temperature, humidity


PART = Sgp30
FACTS = {
    "label": "SGP30",
    "supply": "3.3 V",
    "library": ("adafruit-circuitpython-sgp30", "adafruit_sgp30.py"),
    "question": "202F",  # its feature set
    "wait_ms": 10,
    "reply_bytes": 3,
    "answer": "0...",
}
