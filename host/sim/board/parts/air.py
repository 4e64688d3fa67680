"""The air around the board: a file of readings, one a second. The last one holds for ever."""

from device.reading import SLOTS, new_reading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

_ROW_BYTES = SLOTS * 4

_row = new_reading()
_loaded = -1


def open_feed(path: str) -> None:
    global _file, _last
    _file = open(path, "rb")  # noqa: SIM115
    _last = _file.seek(0, 2) // _ROW_BYTES - 1


def at(second: int) -> "array[int]":
    """The reading for this second, valid until the next call."""
    global _loaded
    second = min(second, _last)
    if second != _loaded:
        _file.seek(second * _ROW_BYTES)
        _file.readinto(_row)
        _loaded = second
    return _row
