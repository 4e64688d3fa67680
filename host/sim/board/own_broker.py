"""The `socket` module of a board that has its broker within it, so that every run is the same.

Any address reaches that broker, and nothing leaves the process.
"""

import errno
import io
import select

from . import broker, heap, network
from .broker import AF_INET, SOCK_STREAM
from .tracer import emit

_POLL = 3


class _Connection(broker.socket):
    """Without Wi-Fi it falls silent, and without the broker it is reset. Either is for good."""

    _is_silent = _is_reset = False

    def ioctl(self, request: int, events: int) -> int:
        self._meet_faults()
        if request == _POLL and (self._is_reset or self._is_silent):
            return select.POLLHUP * self._is_reset
        return super().ioctl(request, events)

    def write(self, data: bytes) -> int:
        return super().write(data) if self._is_open() else len(data)

    def read(self, count: int = 1024) -> "bytes | None":
        data = super().read(count) if self._is_open() else None
        return data and heap.charged(io.BytesIO(data).read, count)

    def report(self, topic: bytes, properties_and_message: bytes) -> None:
        emit("published", topic.decode(), properties_and_message[1:].decode())  # a node sets no properties

    def _meet_faults(self) -> None:
        self._is_silent |= not network.is_up()
        self._is_reset |= "no-broker" in network.faults and not self._is_silent

    def _is_open(self) -> bool:
        self._meet_faults()
        if self._is_reset:
            raise OSError(errno.ECONNRESET)
        return not self._is_silent


def socket(family: int = AF_INET, kind: int = SOCK_STREAM) -> _Connection:
    return heap.charged(_Connection)
