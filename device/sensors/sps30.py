"""SPS30: what is the same over I2C and UART."""

import errno
import struct

from device.platform import const
from device.reading import ABSENT

if False:  # for the type checker; the compiler drops it
    from device.sensors.sensor import Sensor

_FAN = const(5)  # in FAULT_KINDS
_LASER = const(6)

_FAN_STOPPED = const(1 << 4)
_LASER_FAILED = const(1 << 5)
_FAN_SPEED = const(1 << 21)
_FIRST_VERSION_WITH_STATUS = const(0x0202)
_STATUS_PERIOD_S = const(5)

_FIRST_CLEANING_S = const(21_600)  # soon enough for a node that is switched off every night
_CLEANING_PERIOD_S = const(604_800)
_SMOKE = const(10_000)  # 100 µg/m³
_CEILING = const(2_000_000)  # keeps hundredths inside a reading's range

# Each link names its own command for these.
START = const(0)
STOP = const(1)
VERSION = const(2)
READ_INTERVAL = const(3)
STOP_CLEANING_ITSELF = const(4)
CLEAN = const(5)
STATUS = const(6)


def hundredths(values: "tuple[float, ...]") -> "list[int]":
    for value in values:
        if not value >= 0:  # NaN too
            raise ValueError
    return [round(min(value, _CEILING) * 100) for value in values]


class Sps30:
    MAY_ANSWER_LATE = True
    cleaning_in_s = _FIRST_CLEANING_S

    def __init__(self, sensor: "Sensor") -> None:
        self.sensor = sensor
        self._is_new = True
        self._version = 0
        self._flags = 0

    def command(self, action: int) -> bytes:
        raise NotImplementedError

    def fetch(self) -> "bytes | None":
        """PM1.0, PM2.5, NC0.5, NC1.0 and NC2.5 as big-endian floats, if there are new ones."""
        raise NotImplementedError

    def start(self) -> None:
        try:
            self._read_version()
        except OSError as error:
            if not (self.MAY_ANSWER_LATE and error.errno == errno.ETIMEDOUT):  # which shows it is there
                raise
        is_new, self._is_new = self._is_new, False
        # Other firmware may have left it sending integers; a long silence may be a hang.
        if is_new or self.sensor.silent_s > self.sensor.HOLD_S:
            self._try(STOP)
        self._try(START)
        # Its own timer would blind it for 10 s at any moment, in a fire too.
        if is_new and any(self._try(READ_INTERVAL)):
            self._try(STOP_CLEANING_ITSELF)

    def read(self) -> "list[int] | None":
        floats = self.fetch()
        if not floats:
            return None
        measured = hundredths(struct.unpack(">5f", floats))
        # Smoke can drift in past a stopped fan, but a low reading then proves nothing.
        if self._flags & _LASER_FAILED or (self._flags & _FAN_STOPPED and measured[1] < _SMOKE):
            return [ABSENT] * len(measured)
        return measured

    def maintain(self, calm: bool) -> None:
        self.cleaning_in_s -= 1
        if calm and self.cleaning_in_s <= 0:
            self.cleaning_in_s = _CLEANING_PERIOD_S
            self.command(CLEAN)
        elif not self._version:
            self._read_version()
        elif self._version >= _FIRST_VERSION_WITH_STATUS and not self.cleaning_in_s % _STATUS_PERIOD_S:
            flags = self._flags = struct.unpack_from(">I", self.command(STATUS))[0] & 0xFFFFFF
            self.sensor.status = (
                _LASER if flags & _LASER_FAILED else _FAN if flags & (_FAN_STOPPED | _FAN_SPEED) else 0
            )

    def _read_version(self) -> None:
        self._version = struct.unpack_from(">H", self.command(VERSION))[0]

    def _try(self, action: int) -> bytes:
        """For commands that it refuses in the wrong mode. If one was needed, silence will show it."""
        try:
            return self.command(action)
        except OSError:
            return b""
