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


class _Socket(io.IOBase):
    def setblocking(self, blocks: bool) -> None:
        if blocks:
            raise OSError(errno.EOPNOTSUPP)

    def ioctl(self, request: int, flags: int) -> int:
        return self.ready(flags) if request == _POLL else -_EINVAL

    def ready(self, flags: int) -> int:
        raise NotImplementedError


class _Stream(_Socket):
    def __init__(self) -> None:
        self._socket = _real.socket()
        self._socket.setblocking(False)
        self._poller = select.poll()
        self._awaits_reply = False

    def connect(self, address: "tuple[str, int]") -> None:
        host, port = address
        if not (network.is_up() and host.startswith("127.") and host.replace(".", "").isdigit()):
            raise OSError(errno.EHOSTUNREACH)
        self._socket.connect(_real.getaddrinfo(host, port, AF_INET)[0][-1])

    def ready(self, flags: int) -> int:
        self._poller.register(self._socket, flags)
        happened = self._poller.poll(_PATIENCE_MS)
        return happened[0][1] if happened else 0

    def write(self, data: bytes) -> "int | None":
        self._awaits_reply = network.is_up()
        return self._socket.write(data) if self._awaits_reply else len(data)

    def read(self, count: int) -> "bytes | None":
        if not network.is_up():
            return None
        if self._awaits_reply:
            self.ready(select.POLLIN)
        data = self._socket.read(count)
        if data and data[0] & 0xF0 != _MQTT_PUBLISH:  # which comes unasked, so the reply may be behind it
            self._awaits_reply = False
        return data

    def close(self) -> None:
        self._socket.close()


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
