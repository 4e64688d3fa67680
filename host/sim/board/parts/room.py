"""The air around the board: a file of readings, one a second. The last one holds for ever."""

from device.channels import SLOTS
from device.reading import new_reading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

_ROW_BYTES = SLOTS * 4


class Room:
    def open_feed(self, path: str) -> None:
        self._file = open(path, "rb")  # noqa: SIM115
        self._last = self._file.seek(0, 2) // _ROW_BYTES - 1
        self._row = new_reading()
        self._loaded = -1

    def at(self, second: int) -> "array[int]":
        """The reading for this second, valid until the next call."""
        if second != self._loaded:
            self._file.seek(min(second, self._last) * _ROW_BYTES)
            self._file.readinto(self._row)
            self._loaded = second
        return self._row


air = Room()
