"""The firmware's `select`. The Unix port's sleeps for a real millisecond before it polls a Python object."""

import select

from . import heap
from .console import Output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_POLL = 3


class Poller:
    """Answers at once while the console has room, and leaves everything else to a real poller."""

    def __init__(self) -> None:
        self._real = heap.charged(select.poll)
        self._console: Output | None = None

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._real, name)

    def register(self, stream: "Any", *flags: int) -> None:
        heap.charged(self._real.register, stream, *flags)
        if isinstance(stream, Output):
            self._console = stream

    def poll(self, *timeout_ms: int) -> "Any":
        if self._console and self._console.ioctl(_POLL, select.POLLOUT):
            return [(self._console, select.POLLOUT)]
        return self._real.poll(*timeout_ms)

    ipoll = poll


poll = Poller


def __getattr__(name: str) -> "Any":
    return getattr(select, name)
