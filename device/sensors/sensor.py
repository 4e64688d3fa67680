"""What all sensors share: holding values briefly, judging health and trying again."""

import errno

from device.platform import adafruit, const
from device.reading import ABSENT, FRESH

if False:  # for the type checker; the compiler drops it
    from array import array
    from collections.abc import Callable
    from typing import Any

FAULT_KINDS = ("", "absent", "corrupt", "timeout", "bus", "fan", "laser")
MISSING = const(1)
CORRUPT = const(2)
_TIMEOUT = const(3)
BUS = const(4)

TURN_MS = const(180)
_RETRY_S = const(4)  # longer than the 2.3 s between a PMS5003's frames
# Damage that comes and goes is a fault once it spoils more than one second in eight.
_DAMAGE_STEP = const(8)
_DAMAGE_LIMIT = const(30)


class Sensor:
    """A part that fills its `SLOTS` of the shared values.

    A subclass overrides `connect`, which sets `driver`, and `measure` or `maintain`. They raise
    OSError when the part does not answer, and anything else when its answer is wrong.
    """

    SLOTS: "tuple[int, ...]" = ()
    HOLD_S = 10

    def __init__(self, bus: "Any", values: "array[int]") -> None:
        self.bus = bus
        self.values = values
        self.driver: Any = None
        self.silent_s = 0
        self.error = 0  # why it has been silent
        self.status = 0  # a fault that the part itself reports
        self._retry_s = 0
        self._damage = 0
        self._is_damaged = False

    def connect(self) -> None:
        raise NotImplementedError

    def measure(self) -> None:
        """Work for the first half of each second."""

    def maintain(self, calm: bool) -> None:
        """Work for the second half."""

    def sample(self) -> int:
        """Measure, and return the index of the present fault."""
        self.silent_s += 1
        if self.driver:
            self._attempt(self.measure)
        if self._damage:
            self._is_damaged |= self._damage >= _DAMAGE_LIMIT
            self._damage -= 1
        else:
            self._is_damaged = False
        fault = self.status or (CORRUPT if self._is_damaged else 0)
        if self.silent_s <= self.HOLD_S:
            return fault
        for slot in self.SLOTS:
            self.values[slot] = ABSENT
        return fault or self.error or _TIMEOUT

    def service(self, calm: bool) -> None:
        if self._retry_s:
            self._retry_s -= 1
        if not self._retry_s and (self.silent_s >= _RETRY_S or not self.driver):
            self._retry_s = _RETRY_S
            self._attempt(self.connect)
        elif self.driver:
            self._attempt(self.maintain, calm)

    def publish(self, *measured: int) -> None:
        values = self.values
        for slot, value in zip(self.SLOTS, measured):
            values[slot] = value
            if value != ABSENT:
                values[FRESH] |= 1 << slot
        self.silent_s = self.error = 0

    def note_damage(self) -> None:
        self.error = CORRUPT
        self._damage = min(self._damage + _DAMAGE_STEP, _DAMAGE_LIMIT)

    def find(self, driver: "Any", usual: int, other: int) -> "Any":
        """Start a driver at either of a part's I2C addresses."""
        try:
            return driver(self.bus, usual)
        except (OSError, RuntimeError):  # nothing is there, or another make of part is
            return driver(self.bus, other)

    def _attempt(self, work: "Callable[..., None]", *arguments: bool) -> None:
        adafruit.begin_turn(TURN_MS)
        try:
            work(*arguments)
        except OSError as error:
            self.error = BUS if not self.bus.port else _TIMEOUT if error.errno == errno.ETIMEDOUT else MISSING
        except Exception:  # noqa: BLE001 - drivers raise all sorts on bad data, and none may stop the others
            self.note_damage()
