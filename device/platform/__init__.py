"""The only package that knows MicroPython from CircuitPython. It also imports on CPython.

`hal` holds the pins, buses and services of the runtime. Nothing touches hardware on import.
"""

import sys

if sys.implementation.name != "micropython":
    from device.platform.portable import const, sleep_ms, ticks_add, ticks_diff, ticks_ms
else:
    from time import sleep_ms, ticks_add, ticks_diff, ticks_ms  # type: ignore[assignment]

    from micropython import const  # type: ignore[assignment]

if sys.implementation.name == "circuitpython":
    from device.platform import circuit as hal
else:
    from device.platform import micro as hal  # type: ignore[no-redef]

CAN_WRITE_FILES = sys.implementation.name != "circuitpython"  # whose drive belongs to the computer
WATCHDOG_MS = 8000  # the longest that every board allows

__all__ = (
    "CAN_WRITE_FILES",
    "WATCHDOG_MS",
    "const",
    "hal",
    "skip_garbage",
    "sleep_ms",
    "ticks_add",
    "ticks_diff",
    "ticks_ms",
    "unload",
)


def skip_garbage() -> object:
    """Make the next calls quicker.

    Most calls allocate their locals, and search all the garbage for room. Only an allocation of one block
    moves the start of that search on.
    """
    return {}


def unload(name: str) -> None:
    """Give back the heap of a package's module that has done its work, and to which nothing refers."""
    package, leaf = name.rsplit(".", 1)
    if sys.modules.pop(name, None):
        delattr(sys.modules[package], leaf)
