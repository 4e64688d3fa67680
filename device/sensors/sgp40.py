"""SGP40: the raw VOC signal, compensated for humidity. Tables are those of its datasheet."""

from device.channels import GAS_LEVEL, HUMIDITY, SPARE_HUMIDITY, SPARE_TEMPERATURE, TEMPERATURE, VOC_TICKS
from device.platform import const
from device.reading import ABSENT
from device.sensors.part import DONE, Part
from device.sensors.sensirion import Sensirion
from device.sensors.ticks import NO_TICKS, put_ticks

if False:  # for the type checker; the compiler drops it
    from collections.abc import Iterator

_MEASURE = const(0x260F)  # table 8
_MEASURE_MS = const(30)
_READ_SERIAL = const(0x3682)


class Sgp40(Part):
    NAME = "sgp40"
    SLOTS: "tuple[int, ...]" = (VOC_TICKS, GAS_LEVEL)
    ADDRESSES = (0x59,)
    # Table 9: these mean no compensation.
    humidity_word = 0x8000
    temperature_word = 0x6666

    def start(self, address: int) -> bool:
        self.chip = Sensirion(self.sensor.bus, address)
        self.chip.ask(_READ_SERIAL, 1, 3)
        return True

    def measure(self) -> "Iterator[int]":
        while True:
            self.chip.send_with(_MEASURE, self.humidity_word, self.temperature_word)
            yield _MEASURE_MS
            put_ticks(self.sensor, self.chip.receive(1)[0], NO_TICKS)
            yield DONE

    def maintain(self, calm: bool) -> None:
        """Follow one part's climate. Its last values stand if it is lost: a switch would look like gas."""
        values = self.sensor.values
        if self.sensor.sensors.name_of(HUMIDITY):
            temperature, humidity = values[TEMPERATURE], values[HUMIDITY]
        else:  # a BME680 reads warm and dry, which comes to the same amount of water
            temperature, humidity = values[SPARE_TEMPERATURE], values[SPARE_HUMIDITY]
        if temperature != ABSENT and humidity != ABSENT:
            # Table 9: %RH * 65535 / 100, and (°C + 45) * 65535 / 175
            self.humidity_word = (min(max(humidity, 0), 10_000) * 13_107 + 1000) // 2000
            self.temperature_word = (min(max(temperature + 4500, 0), 17_500) * 13_107 + 1750) // 3500


PART = Sgp40
FACTS = {
    "label": "SGP40",
    "supply": "3.3 V",
    "question": "3682",  # an SGP41 answers too, and is asked first
    "wait_ms": 1,
    "reply_bytes": 9,
    "answer": "(....){3}",
}
