"""The REPL's serial port as the firmware sees it: `print`, `sys.stdout`, and the rest of `sys`."""

import builtins
import io
import sys
from collections import namedtuple

from . import wiring
from .clock import clock
from .timeline import conditions, watch
from .tracer import emit_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_POLL = 3
_POLLOUT = 4
_EINVAL = 22
# A USB port that is open but unread takes one buffer, and then stalls each write until it gives up.
_TRANSMIT_BUFFER_BYTES = 256
_WRITE_TIMEOUT_US = 500_000

_real_print = print


class ConsolePort:
    """Sends bytes to the pty or, on a headless board, reports each line as an event."""

    def __init__(self, has_pty: bool) -> None:
        self._has_pty = has_pty
        self._faults = conditions("serial")
        self._unread_bytes = 0
        self._line = b""
        watch("serial", self._reader_changed)

    def spare_the_prompt(self) -> None:
        self._faults = {}

    def has_room(self) -> bool:
        """The ESP32 port always says so, whatever is true."""
        return not self._faults or wiring.family == "esp32" or self._unread_bytes < _TRANSMIT_BUFFER_BYTES

    def send(self, data: bytes, is_text: bool) -> None:
        if self._faults:
            self._unread_bytes += len(data)
            if self._unread_bytes > _TRANSMIT_BUFFER_BYTES:
                clock.spend(_WRITE_TIMEOUT_US)
        elif not self._has_pty:
            self._report_lines(data)
        elif is_text:
            sys.stdout.buffer.write(data)
        else:  # the host turns LF into CR LF, so binary data has its LFs escaped
            sys.stdout.buffer.write(data.replace(b"\xff", b"\xff\x01").replace(b"\n", b"\xff\x00"))

    def _report_lines(self, data: bytes) -> None:
        self._line += data
        if b"\n" in data:
            *lines, self._line = self._line.split(b"\n")
            for line in lines:
                emit_line(line.rstrip(b"\r").decode())

    def _reader_changed(self, _: str) -> None:
        self._unread_bytes = 0


class Output(io.IOBase):
    def __init__(self, port: ConsolePort, is_text: bool) -> None:
        self._port, self._is_text = port, is_text
        if is_text:
            self.buffer = Output(port, False)

    def write(self, data: "Any", first: "int | None" = None, second: "int | None" = None) -> int:
        """As a built-in stream's: write(data), write(data, count) or write(data, offset, count)."""
        data = data.encode() if isinstance(data, str) else bytes(data)
        if first is not None:
            data = data[:first] if second is None else data[first : first + second]
        self._port.send(data, self._is_text)
        return len(data)

    def ioctl(self, request: int, flags: int) -> int:
        if request != _POLL:
            return -_EINVAL
        return flags & _POLLOUT if self._port.has_room() else 0


class System:
    """Stands in for `sys`, whose attributes cannot be assigned."""

    def __init__(self, port: ConsolePort, platform: str, machine: str) -> None:
        self.stdout = self.stderr = Output(port, True)
        self.platform = platform
        real = sys.implementation
        described = namedtuple("implementation", ("name", "version", "_machine", "_mpy"))  # type: ignore[misc, name-match]
        self.implementation = described(real.name, real.version, machine, real._mpy)

    def __getattr__(self, name: str) -> "Any":
        return getattr(sys, name)

    def print_exception(self, error: BaseException, file: "Any" = None) -> None:
        sys.print_exception(error, file or self.stdout)

    def take_over_print(self) -> None:
        def board_print(*values: object, file: "Any" = None, **options: "Any") -> None:
            _real_print(*values, file=file or self.stdout, **options)

        builtins.print = board_print
