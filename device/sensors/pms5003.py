"""PMS5003: Adafruit's driver checks and unpacks each frame, and this finds the frames."""

from device.platform import adafruit, const, hal
from device.reading import ABSENT

if False:  # for the type checker; the compiler drops it
    from typing import Any

    from device.sensors.sensor import Sensor

_BAUD = const(9600)
_FRAME = const(32)
_FULL_COUNT = const(0xFFFF)
_WAKE = b"BM\xe4\x00\x01\x01\x74"
_ACTIVE_MODE = b"BM\xe1\x00\x01\x01\x71"

_Driver: "Any" = adafruit.load("adafruit_pm25").PM25


def counts_up_to(above_0_3: int, *above_size: int) -> "list[int]":
    """Turn "larger than" counts per 0.1 L into the SPS30's "up to" counts, in hundredths per cm³."""
    if above_0_3 == _FULL_COUNT:  # the differences would now shrink as the smoke thickens
        return [_FULL_COUNT] * len(above_size)
    if above_0_3 < max(above_size):  # the counter has wrapped
        return [ABSENT] * len(above_size)
    return [above_0_3 - count for count in above_size]


class Pms5003(_Driver):
    def __init__(self, sensor: "Sensor", uart: "tuple[int, Any, Any]") -> None:
        super().__init__()
        self._sensor = sensor
        self._uart = hal.uart(uart[0], uart[1], uart[2], _BAUD)
        self._pending = b""

    def start(self) -> None:
        """It sends from power-up, unless other firmware has told it not to."""
        if self._sensor.silent_s > self._sensor.HOLD_S:
            self._uart.write(_WAKE if self._sensor.silent_s & 4 else _ACTIVE_MODE)

    def maintain(self, calm: bool) -> None:
        """It has no status to read and no fan to clean."""

    def read(self) -> "list[int] | None":
        frame = self._newest_frame()
        if not frame:
            return None
        # "standard" is the manual's CF=1, and "pm10" and "10um" mean 1.0 µm.
        counts = [frame["particles %sum" % size] for size in ("03", "05", "10", "25")]
        return [frame["pm10 standard"] * 100, frame["pm25 standard"] * 100] + counts_up_to(*counts)

    def _newest_frame(self) -> "dict[str, int] | None":
        waiting = self._uart.any()
        if waiting:
            self._pending += self._uart.read(waiting)
        frame = None
        skipped = False
        while len(self._pending) >= _FRAME:
            try:
                frame = super().read()
                self._pending = self._pending[_FRAME:]
            except RuntimeError:
                # Slide on, rather than drop a frame's length: a real one may start inside this one.
                start = self._pending.find(b"B", 1)
                self._pending = self._pending[start:] if start > 0 else b""
                skipped = True
        if skipped:
            self._sensor.note_damage()
        return frame

    def _read_into_buffer(self) -> None:
        self._buffer[:] = self._pending[:_FRAME]
