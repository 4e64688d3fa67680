"""SPS30 over UART, in Sensirion's SHDLC frames."""

import errno

from device.platform import const, hal, sleep_ms
from device.sensors.sps30 import Sps30

if False:  # for the type checker; the compiler drops it
    from typing import Any

    from device.sensors.sensor import Sensor

_BAUD = const(115_200)
_POLL_MS = const(6)
_POLLS = const(6)  # it answers within 20 ms, and the longest reply takes 8 ms to arrive
_LONGEST_FRAME = const(92)  # with every byte escaped
_READ = b"\x03\x00"

# In the order of the actions in `sps30`: command, length and data
_COMMANDS = (
    b"\x00\x02\x01\x03",
    b"\x01\x00",
    b"\xd1\x00",
    b"\x80\x01\x00",
    b"\x80\x05\x00\x00\x00\x00\x00",
    b"\x56\x00",
    b"\xd2\x01\x01",  # read and clear, as a stopped fan latches
)
_ESCAPES = ((b"\x7e", b"\x7d\x5e"), (b"\x11", b"\x7d\x31"), (b"\x13", b"\x7d\x33"), (b"\x7d", b"\x7d\x5d"))


def encode(request: bytes) -> bytes:
    body = b"\x00" + request + bytes((~sum(request) & 0xFF,))
    for plain, escaped in reversed(_ESCAPES):
        body = body.replace(plain, escaped)
    return b"\x7e" + body + b"\x7e"


def decode(body: bytes) -> "bytes | None":
    """Command, state, length and data, from what lay between two flags. None if it is damaged."""
    for plain, escaped in _ESCAPES:
        body = body.replace(escaped, plain)
    if len(body) < 5 or body[0] or body[3] != len(body) - 5 or sum(body) & 0xFF != 0xFF:
        return None
    return body[1:-1]


class Sps30Uart(Sps30):
    def __init__(self, sensor: "Sensor", uart: "tuple[int, Any, Any]") -> None:
        super().__init__(sensor)
        self._uart = hal.uart(uart[0], uart[1], uart[2], _BAUD)
        self._pending = b""
        self._replies: dict[int, bytes] = {}  # the newest for each command

    def command(self, action: int) -> bytes:
        return self._exchange(_COMMANDS[action])

    def fetch(self) -> "bytes | None":
        data = self._exchange(_READ)
        return data[:8] + data[16:28]

    def _exchange(self, request: bytes) -> bytes:
        command = request[0]
        self._receive()
        late = self._replies.pop(command, None)  # the answer to an earlier request is better than none
        self._uart.write(encode(request))
        for _ in range(_POLLS):
            sleep_ms(_POLL_MS)
            self._receive()
            if command in self._replies:
                break
        reply = self._replies.pop(command, late)
        if not reply:
            raise OSError(errno.ETIMEDOUT if self._pending[:2] == b"\x00" + request[:1] else errno.ENODEV)
        if reply[1] & 0x7F:  # refused. The top bit only says that a status flag is set
            raise OSError(errno.ETIMEDOUT)
        return reply[3:]

    def _receive(self) -> None:
        """File the whole frames that have come, and keep one that is still arriving."""
        waiting = self._uart.any()
        if not waiting:
            return
        bodies = (self._pending + self._uart.read(waiting)).split(b"\x7e")
        self._pending = bodies.pop()[-_LONGEST_FRAME:]
        for body in filter(None, bodies):
            if frame := decode(body):
                self._replies[frame[0]] = frame
            else:
                self.sensor.note_damage()
