"""The `socket` module that the firmware sees: non-blocking only, and with no way off this computer.

A simulated fire must never reach a real home. So TCP goes to loopback addresses alone, and no datagram
leaves at all: the board answers DNS itself, with 127.0.0.1 for `localhost` and for any name in `.local`.
"""

import errno
import io
import select
import socket as _real

from . import network

AF_INET, SOCK_STREAM, SOCK_DGRAM = _real.AF_INET, _real.SOCK_STREAM, _real.SOCK_DGRAM

_POLL = 3
_EINVAL = 22
_MQTT_PUBLISH = 0x30
# Real time for a reply to come in, or a fast board's timeouts would pass before any server could answer.
_PATIENCE_MS = 20
_LOOPBACK_RECORD = b"\xc0\x0c\x00\x01\x00\x01\x00\x00\x00\x3c\x00\x04\x7f\x00\x00\x01"


def _need_broker() -> None:
    if "no-broker" in network.faults:
        raise OSError(errno.ECONNRESET)


class _Socket(io.IOBase):
    def setblocking(self, blocks: bool) -> None:
        if blocks:
            raise OSError(errno.EOPNOTSUPP)

    def ioctl(self, request: int, flags: int) -> int:
        return self.ready(flags) if request == _POLL else -_EINVAL

    def ready(self, flags: int) -> int:
        raise NotImplementedError


class _Packets:
    """Follows a broker's packets. A PUBLISH comes unasked, so the reply may still be behind it."""

    _length_shift = _left = 0
    _in_length = False

    def begin_a_reply(self, data: bytes) -> bool:
        has_reply = False
        for byte in data:
            if self._in_length:
                self._left |= (byte & 0x7F) << self._length_shift
                self._length_shift += 7
                self._in_length = byte >= 0x80 and self._length_shift < 28
            elif self._left:
                self._left -= 1
            else:
                has_reply |= byte & 0xF0 != _MQTT_PUBLISH
                self._in_length, self._length_shift = True, 0
        return has_reply


class _Stream(_Socket):
    def __init__(self) -> None:
        self._socket = _real.socket()
        self._socket.setblocking(False)
        self._poller = select.poll()
        self._awaits_reply = self._is_closed = False
        self._packets = _Packets()

    def connect(self, address: "tuple[str, int]") -> None:
        host, port = address
        _need_broker()
        if not (network.is_up() and host.startswith("127.") and host.replace(".", "").isdigit()):
            raise OSError(errno.EHOSTUNREACH)
        self._socket.connect(_real.getaddrinfo(host, port, AF_INET)[0][-1])

    def ready(self, flags: int) -> int:
        self._poller.register(self._socket, flags)
        for _, happened in self._poller.ipoll(_PATIENCE_MS):
            return happened
        return 0

    def write(self, data: bytes) -> "int | None":
        self._awaits_reply = network.is_up()
        return self._socket.write(data) if self._awaits_reply else len(data)

    def read(self, count: int) -> "bytes | None":
        data = self._socket.read(count) if self._may_read() else None
        if data and self._packets.begin_a_reply(data):
            self._awaits_reply = False
        return data

    def readinto(self, buffer: bytearray) -> "int | None":
        """Only TLS reads this way, and there any bytes are taken for the reply."""
        count = self._socket.readinto(buffer) if self._may_read() else None
        if count:
            self._awaits_reply = False
        return count

    def close(self) -> None:
        if not self._is_closed:
            self._socket.close()
        self._is_closed = True

    def _may_read(self) -> bool:
        _need_broker()
        if network.is_up() and self._awaits_reply:
            self.ready(select.POLLIN)
        return network.is_up()


class _Datagrams(_Socket):
    _answer = b""

    def sendto(self, question: bytes, address: "tuple[str, int]") -> None:
        if network.is_up() and "no-dns" not in network.faults:
            is_known = (b"\x05local\x00" if address[1] == 5353 else b"\x09localhost\x00") in question
            header = b"\x81\x80\x00\x01\x00\x01" if is_known else b"\x81\x83\x00\x01\x00\x00"
            self._answer = question[:2] + header + question[8:] + _LOOPBACK_RECORD * is_known

    def ready(self, flags: int) -> int:
        return flags & (select.POLLOUT | select.POLLIN * bool(self._answer))

    def recv(self, count: int) -> bytes:
        answer, self._answer = self._answer, b""
        return answer[:count]

    def close(self) -> None:
        self._answer = b""


def socket(family: int = AF_INET, kind: int = SOCK_STREAM) -> _Socket:
    return _Stream() if kind == SOCK_STREAM else _Datagrams()
