"""TLS, with its slow arithmetic kept away from the samples.

Even on a non-blocking socket, mbedTLS works through all that it has been sent in one call. So it is
given a pipe instead, and one record at a time. An RP2 works on each with its second core, which must
never touch the network itself. An ESP32's threads share a lock that mbedTLS does not release, so it
works straight after a sample, and not while an alarm could be fewer than three samples away.
"""

import _thread
import io
import sys
from binascii import a2b_base64

import machine
import tls

from device.links.mqtt.wifi import REPLY_S, Wire
from device.platform import const, ticks_diff, ticks_ms

if False:  # for the type checker; the compiler drops it
    from typing import Any

    from device.links.link import Link, Steps

_JUST_SAMPLED_MS = const(30)
_PATIENCE_S = const(30)  # an accumulator stays part full for good when its sensor is lost
_STACK_BYTES = const(12_288)
_RECORD_HEADER_BYTES = const(5)
_LARGEST_RECORD_BYTES = const(18_432)


def valid_from(certificate: bytes) -> str:
    """Its notBefore as YYYYMMDDhhmmss, or nothing. That is the UTCTime that opens a sequence of two times."""
    for opening in b"\x30\x1e\x17\x0d", b"\x30\x20\x17\x0d":
        digits = certificate.partition(opening)[2][:12]
        if digits.isdigit() and digits < b"50":  # later years are of the 1900s
            return "20" + digits.decode()
    return ""


class Trust:
    """Checks the broker's chain and name. A board has no clock, and mbedTLS insists on a date.

    It is given the day of flashing or, for a certificate renewed since, the day that this was issued.
    A time server would prove no more, since anyone who can pose as the broker can pose as that too.
    """

    def __init__(self, settings: "dict[str, Any]") -> None:
        self._checked_at = self._now = settings["checked_at"]
        self._context: Any = tls.SSLContext(tls.PROTOCOL_TLS_CLIENT)
        self._context.verify_mode = tls.CERT_REQUIRED  # type: ignore[attr-defined]
        self._context.verify_callback = self._note_date  # type: ignore[attr-defined]
        for certificate in settings["certificates"]:
            self._context.load_verify_locations(a2b_base64(certificate))

    def _note_date(self, certificate: memoryview, depth: int) -> int:
        self._now = max(self._now, valid_from(bytes(certificate)))
        return 0  # no objection of our own: mbedTLS's verdict stands

    def wrap(self, pipe: "_Pipe", host: str) -> "Any":
        # A date is used once, so a forged one spoils only the next try.
        now, self._now = self._now, self._checked_at
        month, day, hour, minute, second = [int(now[at : at + 2]) for at in range(4, 14, 2)]
        try:
            machine.RTC().datetime((int(now[:4]), month, day, 0, hour, minute, second, 0))
        except (OSError, ValueError):  # no such date
            pass
        return self._context.wrap_socket(pipe, do_handshake_on_connect=False, server_hostname=host)


class _Pipe(io.IOBase):
    incoming = outgoing = b""

    def readinto(self, buffer: bytearray) -> "int | None":
        data, self.incoming = self.incoming[: len(buffer)], self.incoming[len(buffer) :]
        buffer[: len(data)] = data
        return len(data) or None

    def write(self, data: bytes) -> int:
        self.outgoing += bytes(data)
        return len(data)

    def ioctl(self, request: int, argument: int) -> int:
        return 0


class SecureWire:
    """As a Wire. The first `send` makes the handshake, and raises ValueError for a bad certificate."""

    def __init__(self, link: "Link", wire: Wire, trust: Trust, host: str) -> None:
        self._link, self._wire = link, wire
        self._pipe = _Pipe()
        self._stream = trust.wrap(self._pipe, host)
        self._unread = b""
        self._is_open = self._is_working = False
        self._outcome: Any = None
        self._patient_until_s = link.status.time_s + _PATIENCE_S

    def send(self, data: bytes) -> "Steps":
        while data:
            written = self._stream.write(data) if self._is_open else (yield from self._shake(data))
            outgoing, self._pipe.outgoing = self._pipe.outgoing, b""
            yield from self._wire.send(outgoing)
            if written:
                self._is_open, data = True, data[written:]
            else:
                self._pipe.incoming += yield from self._link.expect(REPLY_S, self._next_record)

    def receive(self) -> bytes:
        self._pipe.incoming += self._unread or self._wire.receive()
        self._unread = b""
        return self._stream.read(1024) or b""

    def close(self) -> None:
        self._wire.close()
        if not self._is_working:
            self._stream.close()

    def _next_record(self) -> bytes:
        if not self._whole_record_bytes():
            self._unread += self._wire.receive()
        end = self._whole_record_bytes()
        record, self._unread = self._unread[:end], self._unread[end:]
        return record

    def _whole_record_bytes(self) -> int:
        end = _RECORD_HEADER_BYTES + int.from_bytes(self._unread[3:5], "big")
        if end > _LARGEST_RECORD_BYTES:
            raise OSError("not TLS")
        return end if end <= len(self._unread) else 0

    def _shake(self, data: bytes) -> "Steps":
        """Let the handshake go as far as it can. Once it is over, return how much of `data` was taken."""
        if sys.platform == "rp2":
            yield from self._on_second_core(data)
        else:
            while not self._is_good_moment():
                yield
            self._work(data)
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome

    def _is_good_moment(self) -> bool:
        link = self._link
        must_wait = link.status.rising and link.status.time_s < self._patient_until_s
        return not must_wait and ticks_diff(ticks_ms(), link.sampled_at_ms) <= _JUST_SAMPLED_MS

    def _on_second_core(self, data: bytes) -> "Steps":
        _thread.stack_size(_STACK_BYTES)
        self._is_working = True
        try:
            _thread.start_new_thread(self._work, (data,))
        except Exception:
            self._is_working = False
            raise
        while self._is_working:
            yield
        yield  # the core is not free until its thread has returned

    def _work(self, data: bytes) -> None:
        try:
            self._outcome = self._stream.write(data)
        except Exception as error:  # noqa: BLE001  raised again on the first core
            self._outcome = error
        self._is_working = False
