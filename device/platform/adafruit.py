"""Runs Adafruit's drivers unmodified and under a deadline, on any runtime.

To them this module is both `adafruit_bus_device` and `time`. Each of their loops sleeps, so a
`sleep` that raises at the deadline bounds them all.
"""

import errno
import sys

from device.platform import sleep_ms, ticks_add, ticks_diff, ticks_ms

if False:  # for the type checker; the compiler drops it
    from typing import Any

i2c_device = sys.modules[__name__]
spi_device = None

_deadline = 0
_turn = 0
_first_sleep_ms = 0


def load(name: str) -> "Any":
    stand_ins = ("adafruit_bus_device", "adafruit_bus_device.i2c_device")
    for stand_in in stand_ins:
        sys.modules[stand_in] = i2c_device
    try:
        driver: Any = __import__(name)
    finally:
        for stand_in in stand_ins:
            del sys.modules[stand_in]
    driver.time = i2c_device
    return driver


def begin_turn(limit_ms: int, first_sleep_ms: int = 0) -> None:
    """Set the deadline. A long first sleep spares a driver from polling for a slow result."""
    global _deadline, _turn, _first_sleep_ms
    _deadline = ticks_add(ticks_ms(), limit_ms)
    _turn += 1
    _first_sleep_ms = first_sleep_ms


def sleep(seconds: float) -> None:
    global _first_sleep_ms
    if ticks_diff(ticks_ms(), _deadline) > 0:
        raise OSError(errno.ETIMEDOUT)
    # One more, as the RP2040 counts the millisecond under way, and a part refuses an early read.
    sleep_ms((_first_sleep_ms or int(seconds * 1000 + 0.9)) + 1)
    _first_sleep_ms = 0


def monotonic() -> int:
    """Counts turns, which never wrap or round: a driver that caches by time measures once in each."""
    return _turn


class I2CDevice:
    """One address on a `hal.I2C`."""

    def __init__(self, bus: "Any", address: int) -> None:
        self._bus = bus
        self._address = address

    def __enter__(self) -> "I2CDevice":
        return self

    def __exit__(self, kind: object, error: object, trace: object) -> None:
        self._bus.failed = error is not None
        if isinstance(error, OSError) and error.errno == errno.ETIMEDOUT:
            self._bus.port = None  # spare the other sensors the same wait

    def write(self, data: "bytes | bytearray") -> None:
        self._port().writeto(self._address, data)

    def readinto(self, buffer: bytearray) -> None:
        self._port().readfrom_into(self._address, buffer)

    def _port(self) -> "Any":
        if not self._bus.port or self._bus.is_held():  # a transfer could then wait a second
            self._bus.port = None
            raise OSError(errno.EIO)
        return self._bus.port
