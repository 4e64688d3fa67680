"""The only package that knows MicroPython from CircuitPython. It also imports on CPython."""

import sys

if sys.implementation.name == "micropython":
    from time import sleep_ms, ticks_add, ticks_diff, ticks_ms

    from micropython import const
else:
    from device.platform.portable import const, sleep_ms, ticks_add, ticks_diff, ticks_ms

__all__ = ("const", "sleep_ms", "ticks_add", "ticks_diff", "ticks_ms")
