"""The last ten minutes of readings, kept in memory so that a warning or an alarm can be explained.

The latest RECENT_ROWS are all there, and before them one in every OLDER_EVERY_S. A row is 16-bit integers:
its flags, then a code for each channel. `capture` stores them, and is loaded only for an event.
"""

from array import array

from device.channels import (
    FRESH,
    GAS_LEVEL,
    GAS_OHM,
    HUMIDITY,
    NC0_5,
    PM1_0,
    PM2_5,
    SLOTS,
    TEMPERATURE,
    TVOC,
    VOC_TICKS,
)
from device.detect.floor import STEPS
from device.platform import const, unload
from device.reading import ABSENT

if False:  # for the type checker; the compiler drops it
    from typing import Any

    from device.storage.capture import EventWriter
    from device.storage.capture_start import Opener

RECENT_ROWS = const(70)  # the floor looks back for a minute
OLDER_ROWS = const(61)
OLDER_EVERY_S = const(10)

# In the flags, bit n says that the row's channel n is fresh.
WILD_BIT = const(12)  # the screen doubts a part
STATE_BIT = const(13)  # and the next

# A code is a float with 12 significant bits, so values to 4,095 are exact and the rest within 0.05 %.
MANTISSA_BITS = const(11)
ABSENT_CODE = const(-32768)
_LARGEST_CODE = const(32767)

_ALWAYS_KEPT = (PM2_5, TVOC, GAS_LEVEL, VOC_TICKS, TEMPERATURE, HUMIDITY, PM1_0, NC0_5)


def encode(slot: int, value: int) -> int:
    """The code of a channel's value."""
    if value == ABSENT:
        return ABSENT_CODE
    if slot == GAS_LEVEL:  # a logarithm already, which needs even steps
        return min(max(value, 0) >> 1, _LARGEST_CODE)
    if 0 <= value < 2 << MANTISSA_BITS:
        return value
    size, exponent = abs(value), 0
    while size >> (MANTISSA_BITS + 1):
        size >>= 1
        exponent += 1
    code = min(size + (exponent << MANTISSA_BITS), _LARGEST_CODE)
    return -code if value < 0 else code


def _load_opener() -> "Opener":
    """Its code is freed once the caller has dropped it, and the capture that it began."""
    from device.storage.capture_start import Opener

    unload("device.storage.capture_start")
    return Opener()


class History:
    """Keeps those of the `fitted` slots that the floor, the rules or a model read."""

    def __init__(self, node: "Any", fitted: int) -> None:
        wanted = sum(1 << slot for slot in _ALWAYS_KEPT)
        fitted |= 1 << TEMPERATURE | 1 << HUMIDITY  # which a spare sensor may fill
        if not fitted & (1 << TVOC | 1 << VOC_TICKS):
            wanted |= 1 << GAS_OHM
        for scorer in node.detector.alarm, node.detector.warning:
            wanted |= scorer.model.CHANNELS if scorer.model else 0
        self.node = node
        self.slots = bytes(slot for slot in range(SLOTS) if (wanted & fitted) >> slot & 1)[:WILD_BIT]
        self.width = 1 + len(self.slots)
        self.rows = array("h", bytes(2 * self.width * (RECENT_ROWS + OLDER_ROWS)))  # two rings
        self.count = 0  # of rows since the start
        self.state, self.cause = 0, ""  # in the second before
        self.warnings_paid_s = 0  # for `capture_start`, which rations them
        self.capture: EventWriter | None = None
        self._opener: Opener | None = None

    def step(self, is_busy: bool) -> bool:
        """Call after each sample, and it returns whether it did slow work.

        In a second that `is_busy` already, only an event's start is stored.
        """
        detector = self.node.detector
        self._fill(self.count % RECENT_ROWS)
        if not self.count % OLDER_EVERY_S:
            self._fill(RECENT_ROWS + self.count // OLDER_EVERY_S % OLDER_ROWS)
        self.count += 1
        has_worked = False
        try:
            if self.capture:
                has_worked = self.capture.step(is_busy)
            if detector.state > self.state and not self.capture:
                opener, self._opener, has_worked = self._opener, None, True  # it will outdate its own survey
                self.capture = (opener or _load_opener()).begin(self)
        except Exception as error:  # noqa: BLE001  it may cost the capture, and nothing else
            self.capture = None
            self.node.log("event not kept: %r" % error)
        self.state, self.cause = detector.state, detector.cause
        if self.capture or not (self.node.status.rising or detector.alarm.warning_count % STEPS):
            self._opener = None
            return has_worked
        return has_worked or self._get_ready()

    def _get_ready(self) -> bool:
        """While an accumulator fills, as an event's first second has enough to do."""
        try:
            if self._opener:
                return self._opener.survey()
            self._opener = _load_opener()
        except Exception:  # noqa: BLE001  an event will try again, and log a failure
            pass
        return True

    def _fill(self, row: int) -> None:
        node, rows, at = self.node, self.rows, row * self.width
        reading = node.status.reading
        flags = node.status.state << STATE_BIT | (node.screen.wild_slot() >= 0) << WILD_BIT
        for index in range(self.width - 1):
            slot = self.slots[index]
            rows[at + 1 + index] = encode(slot, reading[slot])
            flags |= (reading[FRESH] >> slot & 1) << index
        rows[at] = flags
