"""Whether the air is back, level or much worse. Judged from the channels, as a model may score rates."""

from array import array

from device.platform import const
from device.reading import ABSENT

# PM2.5, TVOC and temperature, in the reading's units. Bit n of a mask is channel n.
_SLOTS = b"\x09\x03\x00"
_MARGINS = (1500, 100, 400)
_CEILINGS = (10_000, 60_000, 4000)  # smoke or heat that is there at power-on is no baseline
_SMOKE = const(0)
_HEAT = const(2)

# Where each kind of value starts in `levels`.
_BASELINE = const(0)
_SMOOTH = const(3)
_ANCHOR = const(6)
_MARK = const(9)
_GLANCE = const(12)


def _exceeds(channel: int, value: int, reference: int) -> bool:
    return value > reference + _MARGINS[channel] + (0 if channel == _HEAT else reference >> 1)


class Air:
    def __init__(self) -> None:
        self.levels = array("i", [ABSENT] * 15)
        self.present = self.raised = 0
        self.level_s = 0  # for how long no channel has left its band
        self.climbed = False  # one left it upwards this second

    def learn(self, reading: "array[int]") -> None:
        """Call every 8 s of normal air. Baselines rise in 1,024 s and fall in 256 s."""
        levels = self.levels
        for channel in range(3):
            value, baseline = min(reading[_SLOTS[channel]], _CEILINGS[channel]), levels[channel]
            levels[_SMOOTH + channel] = ABSENT
            before, levels[_GLANCE + channel] = levels[_GLANCE + channel], value
            # Two in a row must agree, so that a wild reading neither starts a baseline nor moves it.
            if value == ABSENT or _exceeds(channel, value, before) or _exceeds(channel, before, value):
                continue
            if baseline == ABSENT:
                levels[channel] = value
            # A dead particle sensor gives zeros, and real air might never come back to a baseline of those.
            elif value or channel != _SMOKE:
                levels[channel] += (
                    (value - baseline + 127) >> 7 if value > baseline else (value - baseline) >> 5
                )
        self.level_s = 0

    def follow(self, reading: "array[int]") -> None:
        """Call every second of an event."""
        levels = self.levels
        self.present = self.raised = 0
        self.climbed = False
        self.level_s += self.level_s < 100_000
        for channel in range(3):
            value = reading[_SLOTS[channel]]
            if value == ABSENT:
                continue
            if levels[channel] == ABSENT:
                before = levels[_GLANCE + channel]
                levels[channel] = min(value if before == ABSENT else before, _CEILINGS[channel])
            if levels[_SMOOTH + channel] == ABSENT:
                levels[_SMOOTH + channel] = levels[_ANCHOR + channel] = value
            self.present |= 1 << channel
            self.raised |= _exceeds(channel, value, levels[channel]) << channel
            smooth, anchor = levels[_SMOOTH + channel], levels[_ANCHOR + channel]
            smooth = levels[_SMOOTH + channel] = smooth + ((value - smooth + 4) >> 3)
            climbed = _exceeds(channel, smooth, anchor)
            if climbed or _exceeds(channel, anchor, smooth):
                levels[_ANCHOR + channel], self.level_s = smooth, 0
                self.climbed |= climbed

    def settle(self) -> None:
        """Take the air as it is now for the baseline."""
        for channel in range(3):
            self.levels[channel] = self.levels[_SMOOTH + channel]

    def mark(self) -> None:
        for channel in range(3):
            self.levels[_MARK + channel] = max(self.levels[_SMOOTH + channel], self.levels[channel])

    def is_much_worse(self) -> bool:
        """Twice the marked smoke (or gas, with no particle sensor), or 8 K more heat."""
        levels = self.levels
        for channel in range(3):
            mark = levels[_MARK + channel]
            if mark == ABSENT:
                levels[_MARK + channel] = levels[_SMOOTH + channel]
            elif channel != 1 or not self.present & 1:
                limit = mark + 2 * _MARGINS[channel] + (0 if channel == _HEAT else mark)
                if levels[_SMOOTH + channel] > limit:
                    return True
        return False
