"""Runs Adafruit's drivers under a deadline, on any runtime.

To them this module is both `adafruit_bus_device` and `time`. Each of their loops sleeps, so a
`sleep` that raises at the deadline bounds them all.
"""

import errno
import sys

from device.platform import const, sleep_ms, ticks_add, ticks_diff, ticks_ms
from device.platform.i2c_device import I2CDevice  # noqa: F401

if False:  # for the type checker; the compiler drops it
    from typing import Any

_TURN_MS = const(180)
_LEAST_SLEEP_MS = const(10)  # Bosch's own driver waits this long after a reset, and Adafruit's half of it

i2c_device = sys.modules[__name__]
spi_device = None

_deadline = 0


def load(name: str) -> "Any":
    """Import a driver's module."""
    stand_ins = ("adafruit_bus_device", "adafruit_bus_device.i2c_device")
    for stand_in in stand_ins:
        sys.modules[stand_in] = sys.modules[__name__]
    try:
        driver: Any = __import__(name)
    finally:
        for stand_in in stand_ins:
            del sys.modules[stand_in]
    driver.time = sys.modules[__name__]
    return driver


def begin_turn() -> None:
    """Set the deadline. Call it before any method of a driver that may sleep."""
    global _deadline
    _deadline = ticks_add(ticks_ms(), _TURN_MS)


def sleep(seconds: float) -> None:
    """What a driver gets for `time.sleep`."""
    if ticks_diff(ticks_ms(), _deadline) > 0:
        raise OSError(errno.ETIMEDOUT)
    # One more, as the RP2040 counts the millisecond under way, and a part refuses an early read.
    sleep_ms(max(int(seconds * 1000 + 0.9), _LEAST_SLEEP_MS) + 1)
