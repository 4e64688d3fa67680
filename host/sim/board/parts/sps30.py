"""Sensirion SPS30 with firmware 2.2, after datasheet 1.0: one sensor behind either of two interfaces."""

import struct

from device.reading import ABSENT, FRESH, NC0_5, NC1_0, NC2_5, PM1_0, PM2_5

from .. import power
from ..clock import clock
from ..uart import Device
from .part import Part, clip
from .sensirion import SensirionPart

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_FLOATS = 3
_INTEGERS = 5
_PRODUCT_TYPE = b"00080000"
_SERIAL = b"F1E05E0000000001"
_FAN_STOPPED = 1 << 4
_LASER_FAILED = 1 << 5
_RESERVED_STATUS = 1 << 20  # reserved bits may read 1, and a driver must mask them
_SECOND_US = 1_000_000
_CLEANING_US = 10_000_000
_WAKE_WINDOW_US = 100_000


class Sps30(Part):
    NAME = "particles"
    KEPT = ("format", "asleep", "latched", "quiet_until_us", "taken_us", "cleaned_us")
    FULL_SCALE = tuple((slot, 6_553_500) for slot in (PM1_0, PM2_5, NC0_5, NC1_0, NC2_5))

    def __init__(self) -> None:
        super().__init__()
        self.cleaning_interval_s = 604_800
        power.keep("sps30 settings", self, power.POWER_CUT, ("cleaning_interval_s",))

    def power_on(self) -> None:
        self.format = 0  # 0 while it is idle
        self.asleep = False
        self.latched = 0
        self.quiet_until_us = self.taken_us = self.cleaned_us = 0
        self._listening_until_us = 0
        self._values: Sequence[float] = (0,) * 10

    def start(self, output_format: int) -> None:
        self.note("start")
        self.format = output_format
        self.cleaned_us = clock.now_us
        self.quiet_until_us = clock.now_us + _SECOND_US

    def clean_fan(self, started_us: int) -> None:
        self.note("cleaning")
        self.cleaned_us = started_us
        self.quiet_until_us = started_us + _CLEANING_US

    def is_listening(self) -> bool:
        """Asleep, it misses the first thing sent, and then listens for a wake-up for 100 ms."""
        if not self.asleep or clock.now_us < self._listening_until_us:
            return True
        self._listening_until_us = clock.now_us + _WAKE_WINDOW_US
        return False

    def has_new_values(self) -> bool:
        cleaning_due_us = self.cleaned_us + self.cleaning_interval_s * _SECOND_US
        if self.format and self.cleaning_interval_s and clock.now_us >= cleaning_due_us:
            self.clean_fan(cleaning_due_us)
        if not self.format or clock.now_us < self.quiet_until_us or "hung" in self.faults:
            return False
        return self._newest_second() is not None

    def take_values(self) -> bytes:
        """The old values again, if there are no new ones."""
        second = self._newest_second() if self.has_new_values() else None
        if second is not None:
            self.taken_us = clock.origin_us + second * _SECOND_US
            self._values = self._measure(second)
        if self.format == _FLOATS:
            return struct.pack(">10f", *self._values)
        values = list(self._values[:9]) + [self._values[9] * 1000]  # the size is now in nanometres
        return struct.pack(">10H", *[clip(value, 0, 0xFFFF) for value in values])

    def read_status(self) -> int:
        if "fan" in self.faults:
            self.latched |= _FAN_STOPPED
        return self.latched | (_LASER_FAILED if "laser" in self.faults else 0) | _RESERVED_STATUS

    def _newest_second(self) -> "int | None":
        """A value that the recording only holds over is not a new one."""
        now = clock.recording_second()
        for second in range(now, max(now - 4, -1), -1):
            if clock.origin_us + second * _SECOND_US <= self.taken_us:
                break
            air = self.sense(second)
            if air[PM2_5] != ABSENT and air[FRESH] >> PM2_5 & 1:
                return second
        return None

    def _measure(self, second: int) -> "Sequence[float]":
        if "fan" in self.faults or "laser" in self.faults:
            return (0,) * 10
        air = self.sense(second)
        mass, count = air[PM2_5] / 100, air[NC2_5] / 100
        # Recordings have no coarse particles, so the larger sizes repeat PM2.5.
        return (
            air[PM1_0] / 100,
            mass,
            mass,
            mass,
            air[NC0_5] / 100,
            air[NC1_0] / 100,
            count,
            count,
            count,
            0.6,
        )


def _words(data: bytes) -> "Sequence[int]":
    return struct.unpack(">%dH" % (len(data) // 2), data)


class Sps30I2c(Sps30, SensirionPart):
    ADDRESSES = (0x69,)
    MAX_HZ = 100_000

    def power_on(self) -> None:
        Sps30.power_on(self)
        SensirionPart.power_on(self)

    def write(self, data: bytes) -> bool:
        return self.is_listening() and SensirionPart.write(self, data)

    def execute(self, command: int, words: "Sequence[int]") -> bool:
        if command == 0x1103:  # wake
            self.asleep = False
            return self.work(5)
        if self.asleep:
            return False
        if words:
            return self._set(command, words)
        answer = self._answer(command)
        return self._act(command) if answer is None else self.work(0, answer)

    def _answer(self, command: int) -> "Sequence[int] | None":
        if command == 0x0202:  # data ready
            return (int(self.has_new_values()),)
        if command == 0x0300 and self.format:
            return _words(self.take_values())
        if command == 0xD206:
            return divmod(self.read_status(), 0x10000)
        if command == 0x8004:
            return divmod(self.cleaning_interval_s, 0x10000)
        text = {0xD002: _PRODUCT_TYPE, 0xD033: _SERIAL + bytes(16), 0xD100: b"\x02\x02"}.get(command)
        return _words(text) if text else None

    def _set(self, command: int, words: "Sequence[int]") -> bool:
        if command == 0x0010 and not self.format and words in ([_FLOATS << 8], [_INTEGERS << 8]):
            self.start(words[0] >> 8)
        elif command == 0x8004 and len(words) == 2:
            self.cleaning_interval_s = words[0] << 16 | words[1]
        else:
            return False
        return self.work(20)

    def _act(self, command: int) -> bool:
        if command == 0x0104:  # stop
            self.format = 0
            return self.work(20)
        if command == 0xD304:  # reset
            self.power_on()
            return self.work(100)
        if command == 0x1001 and not self.format:
            self.asleep = True
        elif command == 0x5607 and self.format:
            self.clean_fan(clock.now_us)
        elif command == 0xD210:
            self.latched = 0
        else:
            return False
        return self.work(5)


_FLAG = b"\x7e"
_ESCAPES = ((b"\x7d", b"\x7d\x5d"), (b"\x7e", b"\x7d\x5e"), (b"\x11", b"\x7d\x31"), (b"\x13", b"\x7d\x33"))
_REPLY_US = 10_000
_OK, _WRONG_LENGTH, _UNKNOWN_COMMAND, _BAD_PARAMETER, _WRONG_MODE = 0x00, 0x01, 0x02, 0x04, 0x43
_DEVICE_ERROR = 0x80
_START, _STOP, _READ, _SLEEP, _WAKE, _CLEAN, _INTERVAL = 0x00, 0x01, 0x03, 0x10, 0x11, 0x56, 0x80
_INFORMATION, _VERSION, _STATUS, _RESET = 0xD0, 0xD1, 0xD2, 0xD3
_LENGTHS = {_START: (2,), _INTERVAL: (1, 5), _INFORMATION: (1,), _STATUS: (1,)}
_WHILE_IDLE = (_START, _SLEEP)
_WHILE_MEASURING = (_STOP, _READ, _CLEAN)


class Sps30Uart(Sps30, Device):
    """SHDLC frames. A request with a bad checksum gets no reply."""

    BAUD = 115_200

    def power_on(self) -> None:
        super().power_on()
        self._partial = b""

    def receive(self, data: bytes) -> None:
        if not self.is_listening():
            data = data[1:] if data[:1] == b"\xff" else b""  # anything but the wake-up pulse is lost
        *frames, self._partial = (self._partial + data).split(_FLAG)
        for frame in frames:
            for plain, escaped in reversed(_ESCAPES):
                frame = frame.replace(escaped, plain)
            if len(frame) >= 4 and frame[0] == 0 and frame[2] == len(frame) - 4 and sum(frame) & 0xFF == 0xFF:
                self._handle(frame[1], frame[3:-1])

    def _handle(self, command: int, data: bytes) -> None:
        if self.asleep and command != _WAKE:
            return
        if len(data) not in _LENGTHS.get(command, (0,)):
            self._reply(command, _WRONG_LENGTH)
        elif command in (_WHILE_IDLE if self.format else _WHILE_MEASURING):
            self._reply(command, _WRONG_MODE)
        else:
            answer = self._answer(command, data)
            self._reply(command, self._act(command, data) if answer is None else _OK, answer or b"")

    def _answer(self, command: int, data: bytes) -> "bytes | None":
        if command == _READ:
            return self.take_values() if self.has_new_values() else b""
        if command == _STATUS:
            status = struct.pack(">IB", self.read_status(), 0)
            self.latched = 0 if data[0] else self.latched
            return status
        if command == _INTERVAL and len(data) == 1:
            return struct.pack(">I", self.cleaning_interval_s)
        if command == _INFORMATION and data[0] in (0, 3):
            return (_SERIAL if data[0] else _PRODUCT_TYPE) + b"\0"
        return b"\x02\x02\x00\x07\x00\x02\x00" if command == _VERSION else None

    def _act(self, command: int, data: bytes) -> int:
        if command == _START and data[0] == 1 and data[1] in (_FLOATS, _INTEGERS):
            self.start(data[1])
        elif command == _STOP:
            self.format = 0
        elif command in (_SLEEP, _WAKE):
            self.asleep = command == _SLEEP
        elif command == _CLEAN:
            self.clean_fan(clock.now_us)
        elif command == _INTERVAL:
            self.cleaning_interval_s = int.from_bytes(data[1:], "big")
        elif command == _RESET:
            self.power_on()
        else:
            return _BAD_PARAMETER if command in _LENGTHS else _UNKNOWN_COMMAND
        return _OK

    def _reply(self, command: int, state: int, data: bytes = b"") -> None:
        if self.read_status() != _RESERVED_STATUS:
            state |= _DEVICE_ERROR
        frame = bytes([0, command, state, len(data)]) + data
        frame += bytes([~sum(frame) & 0xFF ^ ("bad-crc" in self.faults)])
        for plain, escaped in _ESCAPES:
            frame = frame.replace(plain, escaped)
        self.wire.send(_FLAG + frame + _FLAG, clock.now_us + _REPLY_US)
