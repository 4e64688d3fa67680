"""SPS30 over UART, in Sensirion's SHDLC frames (datasheet, section 5)."""

import errno
import struct

from device.platform import const, hal, sleep_ms
from device.sensors.part import DONE
from device.sensors.sps30 import READ_VERSION, Sps30

if False:  # for the type checker; the compiler drops it
    from collections.abc import Iterator, Sequence

_BAUD = const(115_200)
_REPLY_MS = const(30)  # it answers within 20 ms, and the longest reply takes 8 ms to arrive
_LONGEST_FRAME = const(92)  # with every byte escaped
_REFUSED = const(0x7F)  # of the state. Its top bit only says that a status flag is set
_READ_VALUES = b"\x03\x00"

# In the order of the actions in `sps30`: command, length and data
_COMMANDS = (
    b"\x00\x02\x01\x03",  # start, sending floats
    b"\x01\x00",  # stop
    b"\xd1\x00",  # read the version
    b"\x80\x01\x00",  # read the cleaning interval
    b"\x80\x05\x00\x00\x00\x00\x00",  # set it to never
    b"\x56\x00",  # clean the fan
    b"\xd2\x01\x01",  # read the status and clear it, as a stopped fan latches
)
_ESCAPES = ((b"\x7e", b"\x7d\x5e"), (b"\x11", b"\x7d\x31"), (b"\x13", b"\x7d\x33"), (b"\x7d", b"\x7d\x5d"))


def encode(request: bytes) -> bytes:
    """The frame for a command, its length and its data."""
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
    def connect(self) -> None:
        if self._is_new:
            bus, tx, rx = self.sensor.sensors.wiring["uart"]
            self._uart = hal.uart(bus, tx, rx, _BAUD)
            self._pending = b""
            self._replies: dict[int, bytes] = {}  # the newest for each command
        try:
            self.version = self.command(READ_VERSION)[0]
        except OSError as error:
            if error.errno != errno.ETIMEDOUT:  # half a reply shows that it is there
                raise
        self.begin_measuring()

    def command(self, action: int) -> "Sequence[int]":
        request = _COMMANDS[action]
        late = self._send(request[0], encode(request))
        sleep_ms(_REPLY_MS + 1)
        reply = self._reply(request[0], late)
        return struct.unpack_from(">%dH" % (reply[2] // 2), reply, 3)

    def measure(self) -> "Iterator[int]":
        command, frame = _READ_VALUES[0], encode(_READ_VALUES)
        while True:
            late = self._send(command, frame)
            yield _REPLY_MS
            reply = self._reply(command, late)
            if reply[2]:  # an empty reply means that nothing is new
                self.put_floats(struct.unpack_from(">14H", reply, 3))
            yield DONE

    def _send(self, command: int, frame: bytes) -> "bytes | None":
        """Return the late answer to an earlier request, which is better than none."""
        self._receive()
        self._uart.write(frame)
        return self._replies.pop(command, None)

    def _reply(self, command: int, late: "bytes | None") -> bytes:
        self._receive()
        reply = self._replies.pop(command, late)
        if not reply:
            raise OSError(errno.ETIMEDOUT if self._pending[:2] == bytes((0, command)) else errno.ENODEV)
        if reply[1] & _REFUSED:
            raise OSError(errno.ETIMEDOUT)
        return reply

    def _receive(self) -> None:
        """File the whole frames that have come, and keep one that is still arriving."""
        waiting = self._uart.any()
        if not waiting:
            return
        bodies = (self._pending + self._uart.read(waiting)).split(b"\x7e")
        self._pending = bodies.pop()[-_LONGEST_FRAME:]
        for body in bodies:
            if frame := decode(body):
                self._replies[frame[0]] = frame
            elif body:
                self.sensor.note_damage()


PART = Sps30Uart
FACTS = {
    "label": "SPS30",
    "supply": "5 V",
    "baud": 115_200,
    "has_status": True,
    "groups": ("sps30", "particles"),
    "question": "7E00D1002E7E",
    "wait_ms": 500,
    "answer": "7E00D1",
}
