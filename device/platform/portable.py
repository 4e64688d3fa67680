"""What MicroPython has built in, for CircuitPython and CPython."""

import time

_TICKS_MASK = (1 << 29) - 1  # supervisor.ticks_ms wraps here
_TICKS_HALF = 1 << 28
_EARLY_MS = 2  # CircuitPython 9 rounds a sleep down to whole ticks, and counts the one under way

try:
    from supervisor import ticks_ms
except ImportError:

    def ticks_ms() -> int:
        return time.monotonic_ns() // 1_000_000 & _TICKS_MASK  # type: ignore[attr-defined]


def const(value: int) -> int:
    return value


def ticks_add(ticks: int, delta: int) -> int:
    return (ticks + delta) & _TICKS_MASK


def ticks_diff(later: int, earlier: int) -> int:
    return ((later - earlier + _TICKS_HALF) & _TICKS_MASK) - _TICKS_HALF


def sleep_ms(duration_ms: int) -> None:
    if duration_ms > 0:
        time.sleep((duration_ms + _EARLY_MS) / 1000)
