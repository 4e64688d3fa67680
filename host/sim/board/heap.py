"""Keeps the simulator out of the way of the firmware's limits.

They share one heap, except on the build of MicroPython in `host/sim/esp32_heap`.
"""

import gc

import micropython

from .clock import Scheduled, clock
from .tracer import emit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

try:
    import board_heap
except ImportError:
    board_heap = None

_REPORT_EVERY_US = 120_000_000

_ballast: list[object] = []


def _call(function: "Any", *arguments: object, **options: object) -> "Any":
    return function(*arguments, **options)


# Calls a built-in function whose allocations would be in the firmware's heap on a board.
charged = board_heap.charged if board_heap else _call


def split() -> None:
    """Give the firmware a heap of its own, and report on that. Call after the simulator's last import."""

    def report() -> None:
        emit("heap", "figures", "%d %d %d" % board_heap.figures())
        job.start(clock.now_us + _REPORT_EVERY_US)

    job = Scheduled(report)
    job.start(clock.now_us + _REPORT_EVERY_US)
    board_heap.split(_report_refusal)


def _report_refusal(size: int, module: str) -> None:
    emit("heap", "refused", "%d bytes in %s" % (size, module))


def cap(free_bytes: int) -> None:
    """Leave the firmware one free stretch of this size, by filling all the rest."""
    gc.collect()
    _ballast.extend([None] * 1024)
    reserved = [None] * (free_bytes // 8)
    used = 0
    for words in (8190, 510, 62, 14, 2):
        try:
            while used < len(_ballast):
                _ballast[used] = (None,) * words
                used += 1
        except MemoryError:
            pass
    reserved.clear()


def unlock() -> int:
    """Lift any heap_lock() that the firmware holds, and return how many there were."""
    micropython.heap_lock()
    depth = micropython.heap_unlock()
    for _ in range(depth):
        micropython.heap_unlock()
    return depth


def relock(depth: int) -> None:
    for _ in range(depth):
        micropython.heap_lock()


def release() -> None:
    """Lift every limit, so that even a firmware that has used up its heap can be reset."""
    unlock()
    _ballast.clear()
