"""SGP41: an SGP40 with a second plate, for NOx. The commands are those of Sensirion's embedded-i2c-sgp41."""

from device.channels import GAS_LEVEL, NOX_TICKS, VOC_TICKS
from device.platform import const, ticks_diff, ticks_ms
from device.sensors.part import DONE
from device.sensors.sgp40 import Sgp40
from device.sensors.ticks import NO_TICKS, put_ticks

if False:  # for the type checker; the compiler drops it
    from collections.abc import Iterator

_CONDITION = const(0x2612)
_MEASURE = const(0x2619)
_COMMAND_MS = const(50)
_CONDITIONING_MS = const(8500)  # it ends at the next sample after this, and more than 10 s damages the part


class Sgp41(Sgp40):
    NAME = "sgp41"
    SLOTS = (VOC_TICKS, NOX_TICKS, GAS_LEVEL)

    def recall(self, stored: "list[int] | None", power_was_off: bool) -> None:
        # Only once, and not after a reset: a node that kept restarting would condition it without end.
        self._needs_conditioning = power_was_off

    def measure(self) -> "Iterator[int]":
        chip, began_ms = self.chip, ticks_ms()
        is_conditioning, self._needs_conditioning = self._needs_conditioning, False
        while is_conditioning and ticks_diff(ticks_ms(), began_ms) < _CONDITIONING_MS:
            chip.send_with(_CONDITION, Sgp40.humidity_word, Sgp40.temperature_word)
            yield _COMMAND_MS
            put_ticks(self.sensor, chip.receive(1)[0], NO_TICKS)
            yield DONE
        while True:
            chip.send_with(_MEASURE, self.humidity_word, self.temperature_word)
            yield _COMMAND_MS
            words = chip.receive(2)
            put_ticks(self.sensor, words[0], words[1])
            yield DONE


PART = Sgp41
FACTS = {
    "label": "SGP41",
    "supply": "3.3 V",
    # A measurement of both plates. The undocumented feature word will not do: newer SGP40s have an SGP41's.
    "question": "26198000A2666693",
    "wait_ms": 50,
    "reply_bytes": 6,
    "answer": "(....){2}",
    "afterwards": "3615",  # heater off
}
