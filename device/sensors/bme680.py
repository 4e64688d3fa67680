"""BME680: pressure, gas resistance and a spare climate reading. Sections are those of its datasheet.

Adafruit's driver calibrates it, sets its heater and converts its counts. That is done in floats, which
are allocated, so only the temperature is converted every second, here and in integers. The rest waits for
every eighth second, unless it is the node's gas sensor.
"""

from device.channels import GAS_LEVEL, GAS_OHM, PRESSURE, SPARE_HUMIDITY, SPARE_TEMPERATURE
from device.platform import const
from device.platform.i2c_device import I2CDevice
from device.reading import ABSENT
from device.sensors import adafruit
from device.sensors.part import DONE, Part

if False:  # for the type checker; the compiler drops it
    from collections.abc import Iterator
    from typing import Any

_HEATER_C = const(320)
_HEATER_MS = const(100)
_WARM_UP_S = const(60)  # a cold plate reads like strong gas
_SLOW_PERIOD_S = const(8)  # as long as its humidity takes to respond

# Section 5.2
_CHIP_ID = b"\xd0"
_BME68X = const(0x61)
_RESULTS = b"\x1d"
_CTRL_HUMIDITY = const(0x72)
_CTRL_MEASURE = const(0x74)
_TWICE = const(2)  # oversampling
_FOUR_TIMES = const(3)
_FORCED_MODE = const(1)
# Writes are pairs of register and value. A conversion takes 122 ms with the heater, and is not filtered.
_CONVERT = bytes((_CTRL_HUMIDITY, _TWICE, _CTRL_MEASURE, _TWICE << 5 | _FOUR_TIMES << 2 | _FORCED_MODE))

# Where each value is among the results
_STATUS = const(0)
_PRESSURE = const(2)
_TEMPERATURE = const(5)
_HUMIDITY = const(8)
_GAS = const(13)  # two bytes later on a BME688
_RESULT_BYTES = const(17)
_NEW_DATA = const(0x80)
_GAS_VALID_AND_STABLE = const(0x30)
_GAS_RANGE = const(0x0F)

_Adafruit: "Any" = adafruit.load("adafruit_bme680").Adafruit_BME680


class _Driver(_Adafruit):
    def __init__(self, chip: I2CDevice) -> None:
        self._chip = chip
        super().__init__()

    def _read(self, register: int, length: int) -> bytearray:
        values = bytearray(length)
        self._chip.write(bytes((register,)))
        self._chip.readinto(values)
        return values

    def _write(self, register: int, values: "list[int]") -> None:
        """Adafruit's driver only ever writes one register."""
        self._chip.write(bytes([register] + values))

    def _read_calibration(self) -> None:
        """Two of the trims are signed (Bosch's bme68x.c), and Adafruit reads them as unsigned."""
        super()._read_calibration()
        if self._heat_val >= 128:
            self._heat_val -= 256
        if self._sw_err >= 8:
            self._sw_err -= 16

    def _perform_reading(self) -> None:
        """Its properties convert the counts that `Bme680` has put in place, and do not wait for others."""


def _counts(results: bytearray, at: int) -> int:
    return results[at] << 12 | results[at + 1] << 4 | results[at + 2] >> 4


class Bme680(Part):
    NAME = "bme680"
    SLOTS = (SPARE_TEMPERATURE, SPARE_HUMIDITY, PRESSURE, GAS_OHM, GAS_LEVEL)
    ADDRESSES = (0x77, 0x76)
    LAG_S = _SLOW_PERIOD_S

    def start(self, address: int) -> bool:
        self._chip = chip = I2CDevice(self.sensor.bus, address)
        identity = bytearray(1)
        chip.write(_CHIP_ID)
        chip.readinto(identity)
        if identity[0] != _BME68X:  # Adafruit's driver would reset whatever part this is
            return False
        adafruit.begin_turn()
        self._driver = driver = _Driver(chip)
        # Nothing it sends has a checksum, and a bad coefficient would skew every temperature.
        coefficients = driver._temp_calibration
        driver._read_calibration()
        if driver._temp_calibration != coefficients:
            raise ValueError("two reads of the calibration differ")
        self._coefficients = [int(value) for value in coefficients]
        self._is_converting, self._needs_heater = False, True
        self._find_level: Any = None
        if self.sensor.slots >> GAS_LEVEL & 1:
            from device.sensors.resistance import level_from_resistance

            self._find_level = level_from_resistance
        return True

    def maintain(self, calm: bool) -> None:
        """Start the conversion that the next sample reads."""
        if self._needs_heater:
            adafruit.begin_turn()
            self._needs_heater = not self._driver.set_gas_heater(_HEATER_C, _HEATER_MS)
        self._chip.write(_CONVERT)
        self._is_converting = True

    def measure(self) -> "Iterator[int]":
        sensor, whole, to_temperature = self.sensor, bytearray(_RESULT_BYTES), bytearray(_HUMIDITY)
        while True:
            is_due = not sensor.connected_s % _SLOW_PERIOD_S or sensor.values[PRESSURE] == ABSENT
            results = whole if is_due or self._find_level else to_temperature
            if self._is_converting:
                self._chip.write(_RESULTS)
                self._chip.readinto(results)
                if results[_STATUS] & _NEW_DATA:
                    self._is_converting = False
                    self._put_results(results, is_due)
            yield DONE

    def _put_results(self, results: bytearray, with_pressure: bool) -> None:
        sensor, driver = self.sensor, self._driver
        temperature = self._temperature(_counts(results, _TEMPERATURE))
        if with_pressure:
            driver._adc_pres = _counts(results, _PRESSURE)
            hpa = driver.pressure
            if not 200 < hpa < 1300:
                raise ValueError("an impossible pressure")
            sensor.put(PRESSURE, round(hpa * 1000))
        sensor.put(SPARE_TEMPERATURE, temperature)
        if len(results) == _RESULT_BYTES:
            driver._adc_hum = results[_HUMIDITY] << 8 | results[_HUMIDITY + 1]
            sensor.put(SPARE_HUMIDITY, round(driver.humidity * 100))
            self._put_gas(results, _GAS + 2 * driver._chip_variant)

    def _temperature(self, counts: int) -> int:
        """Section 3.3.1, in hundredths of a degree. The other conversions need its `t_fine`."""
        offset, gain, curve = self._coefficients
        change = (counts >> 3) - (offset << 1)
        fine = (change * gain >> 11) + (((change >> 1) * (change >> 1) >> 12) * (curve << 4) >> 14)
        self._driver._t_fine = fine
        temperature = (fine * 5 + 128) >> 8
        if not -6000 < temperature <= 12_500:
            raise ValueError("an impossible temperature")
        return temperature

    def _put_gas(self, results: bytearray, at: int) -> None:
        sensor, driver = self.sensor, self._driver
        if results[at + 1] & _GAS_VALID_AND_STABLE != _GAS_VALID_AND_STABLE:
            self._needs_heater = True  # a dip in its supply clears the setting
            sensor.connected_s = 0
        if self._needs_heater or (self._find_level and sensor.connected_s <= _WARM_UP_S):
            sensor.put(GAS_OHM, ABSENT)
            sensor.put(GAS_LEVEL, ABSENT)
        else:
            driver._adc_gas = results[at] << 2 | results[at + 1] >> 6
            driver._gas_range = results[at + 1] & _GAS_RANGE
            ohm = min(driver.gas, -ABSENT - 1)
            sensor.put(GAS_OHM, ohm)
            if self._find_level:
                values = sensor.values
                sensor.put(
                    GAS_LEVEL, self._find_level(ohm, values[SPARE_TEMPERATURE], values[SPARE_HUMIDITY])
                )


PART = Bme680
FACTS = {
    "label": "BME680",
    "supply": "3.3 V",
    "library": ("adafruit-circuitpython-bme680", "adafruit_bme680.py"),
    "question": "D0",  # from the chip's identity to its variant
    "reply_bytes": 33,
    "answer": "61.*00",
    "has_crc": False,
}
