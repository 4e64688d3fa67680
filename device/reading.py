"""One second of sensor values: a preallocated integer array, laid out by `device.channels`."""

from array import array

from device.channels import FRESH, SLOTS

# Every value lies strictly between ABSENT and -ABSENT, so sums of two stay small integers.
ABSENT = -(1 << 28)


def new_reading() -> "array[int]":
    """A reading in which everything is absent."""
    reading = array("i", [ABSENT] * SLOTS)
    reading[FRESH] = 0
    return reading


class _Slices:
    """MicroPython has no `slice()`, and allocates one each time that it runs `[:]`."""

    def __getitem__(self, index: slice) -> slice:
        return index


WHOLE = _Slices()[:]  # `reading[WHOLE] = other` copies without allocating
del _Slices
