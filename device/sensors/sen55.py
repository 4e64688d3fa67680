"""SEN55, and the SEN54, which is the same without NOx."""

from device.platform import const
from device.sensors.sen import COMMAND_MS, Sen

_CLEAN_FAN = const(0x5607)
_SET_CLEANING_INTERVAL = const(0x8004)


class Sen55(Sen):
    NAME = "sen55"
    ADDRESSES = (0x69,)  # an SPS30's too, which has no command to read a name
    PRODUCTS = (b"SEN55\0", b"SEN54\0")
    READ_VALUES = 0x03C4
    READ_COUNTS = 0x0413
    FIRST_COUNT = 4
    READ_RAW = 0x03D2
    OPTICS_FAILED = 1 << 5

    def start(self, address: int) -> bool:
        if not super().start(address):
            return False
        self.chip.ask(_SET_CLEANING_INTERVAL, COMMAND_MS, 0, 0, 0)  # never
        return True

    def maintain(self, calm: bool) -> None:
        if self.is_cleaning_due(calm):
            self.chip.send(_CLEAN_FAN)
        else:
            super().maintain(calm)


PART = Sen55
FACTS = {
    "label": "SEN55",
    "supply": "5 V, SEL to ground",
    "max_hz": 100_000,
    "has_status": True,
    "question": "D014",
    "wait_ms": 50,
    "reply_bytes": 9,
    "answer": b"SEN5".hex() + "3[45]00",
}
