"""SPS30 over I2C (datasheet, section 6.3)."""

from device.platform import const
from device.sensors.part import DONE
from device.sensors.sensirion import Sensirion
from device.sensors.sps30 import READ_STATUS, Sps30

if False:  # for the type checker; the compiler drops it
    from collections.abc import Iterator, Sequence

_COMMAND_MS = const(20)
_DATA_READY = const(0x0202)
_READ_VALUES = const(0x0300)
_VALUE_WORDS = const(14)  # of 20: as far as NC2.5
_READ_TYPE = const(0xD002)
_CLEAR_STATUS = const(0xD210)

# In the order of the actions in `sps30`: the command, the words that come back, and the words that it takes
_COMMANDS = (
    (0x0010, 0, (0x0300,)),  # start, sending floats
    (0x0104, 0, ()),  # stop
    (0xD100, 1, ()),  # read the version
    (0x8004, 2, ()),  # read the cleaning interval
    (0x8004, 0, (0, 0)),  # set it to never
    (0x5607, 0, ()),  # clean the fan
    (0xD206, 2, ()),  # read the status
)


class Sps30I2c(Sps30):
    ADDRESSES = (0x69,)

    def start(self, address: int) -> bool:
        self._chip = Sensirion(self.sensor.bus, address)
        # A SEN55 has the same address, and would obey some of the commands above.
        if self._chip.text(_READ_TYPE, _COMMAND_MS, 4) != b"00080000":
            return False
        self.begin_measuring()
        return True

    def command(self, action: int) -> "Sequence[int]":
        command, count, arguments = _COMMANDS[action]
        words = self._chip.ask(command, _COMMAND_MS, count, *arguments)
        if action == READ_STATUS and words[1]:
            self._chip.ask(_CLEAR_STATUS, _COMMAND_MS)  # a stopped fan latches
        return words

    def measure(self) -> "Iterator[int]":
        chip = self._chip
        while True:
            chip.send(_DATA_READY)  # without this flag, it would repeat its old values for ever
            if chip.receive(1)[0] & 0xFF:
                chip.send(_READ_VALUES)
                self.put_floats(chip.receive(_VALUE_WORDS))
            yield DONE


PART = Sps30I2c
FACTS = {
    "label": "SPS30",
    "supply": "5 V, SEL to ground",
    "max_hz": 100_000,
    "has_status": True,
    "groups": ("sps30", "particles"),
    "question": "D002",
    "wait_ms": 20,
    "reply_bytes": 12,
    "answer": b"00080000".hex(),
}
