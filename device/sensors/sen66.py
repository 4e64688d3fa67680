"""SEN66. Its fan is never cleaned, as that would stop all of its sensors."""

from device.sensors.sen import Sen


class Sen66(Sen):
    NAME = "sen66"
    ADDRESSES = (0x6B,)
    PRODUCTS = (b"SEN66\0", bytes(6))  # early ones have no name
    READ_VALUES = 0x0300
    READ_COUNTS = 0x0316
    FIRST_COUNT = 0
    READ_RAW = 0x0405
    OPTICS_FAILED = 1 << 11


PART = Sen66
FACTS = {
    "label": "SEN66",
    "supply": "3.3 V",
    "max_hz": 100_000,
    "has_status": True,
    "question": "D014",
    "wait_ms": 50,
    "reply_bytes": 9,
    "answer": b"SEN66\0".hex() + "|0{12}",
}
