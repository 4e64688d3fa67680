"""The simulator shares the firmware's heap, and keeps out of the way of its limits."""

import gc

import micropython

_ballast: list[object] = []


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
