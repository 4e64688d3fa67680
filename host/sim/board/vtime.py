"""The `time` module that the firmware sees."""

import time as _real

from .clock import clock

_PERIOD = 1 << 30  # of ticks, on a 32-bit board
_MASK = _PERIOD - 1
_HALF = _PERIOD // 2
# Reading the clock takes time, or a loop that only watches it would never end.
_READ_US = 20


class Counter:
    """The chip's time base, which only a hard reset clears."""

    started_us = 0
    first_ms = 0

    def start(self, wrap_at_us: "int | None") -> None:
        self.started_us = clock.now_us
        if wrap_at_us is not None:
            self.first_ms = -((clock.origin_us + wrap_at_us - clock.now_us) // 1000) & _MASK


counter = Counter()
gmtime, mktime = _real.gmtime, _real.mktime


def ticks_ms() -> int:
    clock.spend(_READ_US)
    return ((clock.now_us - counter.started_us) // 1000 + counter.first_ms) & _MASK


def ticks_us() -> int:
    clock.spend(_READ_US)
    return (clock.now_us - counter.started_us) & _MASK


def ticks_add(ticks: int, delta: int) -> int:
    if not -_HALF < delta < _HALF:
        raise OverflowError("ticks interval overflow")
    return (ticks + delta) & _MASK


def ticks_diff(later: int, earlier: int) -> int:
    return ((later - earlier + _HALF) & _MASK) - _HALF


def sleep_us(duration_us: int) -> None:
    clock.spend(duration_us if duration_us > 0 else _READ_US)


def sleep_ms(duration_ms: int) -> None:
    if not isinstance(duration_ms, int):
        raise TypeError("can't convert float to int")
    clock.spend(duration_ms * 1000 if duration_ms > 0 else _READ_US)


def sleep(duration_s: float) -> None:
    sleep_ms(int(duration_s * 1000))


def time_ns() -> int:
    clock.spend(_READ_US)
    return (clock.now_us - counter.started_us) * 1000


def time() -> int:
    return time_ns() // 1_000_000_000


def localtime(seconds: "int | None" = None) -> object:
    return gmtime(time() if seconds is None else seconds)
