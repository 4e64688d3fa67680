"""The board's serial port: a pty that keeps output until somebody reads it."""

import os
import pty
import select
import time
import tty
from contextlib import suppress

_BACKLOG_BYTES = 32 * 1024 * 1024  # about two days of telemetry
_CHUNK_BYTES = 65_536
# pyserial throws away what is waiting as it opens a port.
_OPENING_S = 0.2
# Flashing reads a few lines to see that the board runs. Handing them over slowly at first keeps a fast
# board's story for the monitor that comes next.
_TRICKLE_FOR_S = 1.5
_TRICKLE_EVERY_S = 0.1


class SerialPort:
    """Programs open its `path` as they would a real board's port."""

    def __init__(self) -> None:
        self._master, slave = pty.openpty()
        tty.setraw(slave)
        self.path = os.ttyname(slave)
        os.close(slave)  # so that the master hangs up whenever no program has the port open
        os.set_blocking(self._master, False)
        self._poller = select.poll()
        self._poller.register(self._master, select.POLLIN)
        self.is_open = False
        self._backlog = bytearray()
        self._hold_until = self._trickle_until = 0.0

    def fileno(self) -> int:
        return self._master

    def close(self) -> None:
        os.close(self._master)

    def read(self) -> bytes:
        """What was typed. Ctrl-C drops the backlog, as whoever sends it wants the prompt."""
        flags = sum(flags for _, flags in self._poller.poll(0))
        was_open, self.is_open = self.is_open, not flags & select.POLLHUP
        if self.is_open and not was_open:
            self._hold_until = time.monotonic() + _OPENING_S
            self.start_trickle()
        typed = b""
        if flags & select.POLLIN:
            with suppress(OSError):
                typed = os.read(self._master, _CHUNK_BYTES)
                self._hold_until = 0
        if b"\x03" in typed:
            self._backlog.clear()
            self.stop_trickle()
        return typed

    def write(self, data: bytes) -> None:
        self._backlog += data
        del self._backlog[:-_BACKLOG_BYTES]

    def forget_unread(self) -> None:
        if not self.is_open:
            self._backlog.clear()

    def start_trickle(self) -> None:
        self._trickle_until = time.monotonic() + _TRICKLE_FOR_S

    def stop_trickle(self) -> None:
        self._trickle_until = 0

    def has_output_due(self) -> bool:
        return self.is_open and bool(self._backlog) and time.monotonic() >= self._hold_until

    def deliver(self) -> None:
        if not self.has_output_due():
            return
        count = _CHUNK_BYTES
        if time.monotonic() < self._trickle_until:
            count = self._backlog.find(b"\n") + 1 or count
            self._hold_until = time.monotonic() + _TRICKLE_EVERY_S
        with suppress(OSError):  # the reader is behind, or has just left
            del self._backlog[: os.write(self._master, self._backlog[:count])]
