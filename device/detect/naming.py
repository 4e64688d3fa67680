"""Names the likely cause of an event. It is told the state and has no way to change it.

The classifier is in memory only during an event. Between events this keeps the usual air, from which the
classifier's baselines start.
"""

from array import array

from device.channels import FRESH, GAS_LEVEL, HUMIDITY, NC0_5, PM1_0, PM2_5, TEMPERATURE, TVOC
from device.detect.frozen import restart
from device.platform import const
from device.reading import ABSENT, new_reading

if False:  # for the type checker; the compiler drops it
    from collections.abc import Callable, Sequence

    from device.detect.frozen import FrozenModel

LEARN_EVERY_S = const(8)
_UP_SHIFT = const(8)  # time constants of 2,048 and 256 s
_DOWN_SHIFT = const(5)
_FRACTION_BITS = const(4)
_LARGEST = const(1 << 24)  # so that sums stay small integers
_SLOTS = bytes((PM2_5, PM1_0, NC0_5, TVOC, GAS_LEVEL, TEMPERATURE, HUMIDITY))
_LEAST_LIMIT = const(400 << _FRACTION_BITS)
_MEDIAN_OF = const(5)  # readings, before a model that takes medians has a level

_ALARM = const(2)
_VERIFY_S = const(60)
_RETRY_S = const(30)
_FIRE_CLASSES = const(2)  # the first two labels


def likeliest(chances: "Sequence[float]") -> int:
    """Fire or not comes first, so that a fire is not outvoted for being split between its two kinds."""
    is_fire = 2 * (chances[0] + chances[1]) >= sum(chances)
    best = 0 if is_fire else _FIRE_CLASSES
    for index in range(best, _FIRE_CLASSES if is_fire else len(chances)):
        if chances[index] > chances[best]:
            best = index
    return best


class Namer:
    """In an event, one second loads the model, the next gives it the usual air, and the next has a name."""

    def __init__(self, load: "Callable[[], FrozenModel | None]") -> None:
        self.load = load
        self.label, self.confidence = "", 0
        self.verifying = False  # the alarm is under a minute old, and has not yet looked like a fire
        self.failed = False
        self.has_worked = False  # this second has loaded the model, or run its network
        self._model: FrozenModel | None = None
        self._chances: list[int] = []
        self.usual = array("i", [ABSENT] * len(_SLOTS))
        self._event_s = self._alarm_s = 0

    def step(self, reading: "array[int]", state: int, time_s: int) -> None:
        """Call each second. Between events, only those that are multiples of LEARN_EVERY_S matter."""
        self.label, self.confidence, self.has_worked = "", 0, False
        may_be_fire = True
        try:
            if state:
                may_be_fire = self._name(reading)
            else:
                self._model, self.failed = None, False
                if not time_s % LEARN_EVERY_S:
                    self._learn(reading)
        except Exception:  # noqa: BLE001  it may cost the name, and nothing else
            self._model, self.failed = None, True
        self._event_s = self._event_s + 1 if state else 0
        if state != _ALARM:
            self._alarm_s = 0
        else:
            self._alarm_s = _VERIFY_S + 1 if may_be_fire or self.failed else self._alarm_s + 1
        self.verifying = 0 < self._alarm_s <= _VERIFY_S

    def _learn(self, reading: "array[int]") -> None:
        for index in range(len(_SLOTS)):
            value = reading[_SLOTS[index]]
            if value == ABSENT:
                continue
            usual = self.usual[index]
            if not -_LARGEST < value < _LARGEST:
                value = _LARGEST if value > 0 else -_LARGEST
            value <<= _FRACTION_BITS
            if usual == ABSENT:
                usual = value
            elif value < usual:
                usual -= (usual - value) >> _DOWN_SHIFT
            else:  # as in an average of logarithms, a reading counts for no more than about a doubling
                rise, limit = value - usual, abs(usual) + _LEAST_LIMIT
                usual += (rise if rise < limit else limit) >> _UP_SHIFT
            self.usual[index] = usual

    def _name(self, reading: "array[int]") -> bool:
        """Do this second's share of the work, and return whether a fire can no longer be doubted."""
        model, chances = self._model, self._chances
        if model is None:
            if self._event_s % _RETRY_S == 1:  # not in the first second, which stores the new state
                self.has_worked = True
                self._model, self._chances = self.load(), []
                self.failed = self._model is None
            return False
        if not chances:
            self.has_worked = True
            self._seed(model)
            self._chances = [0] * len(model.LABELS)
            return False
        due_in_s = model.memory[model.CLOCK]
        if model.step(reading, 1) < 0:
            return True
        self.has_worked = model.memory[model.CLOCK] > due_in_s
        for index in range(len(chances)):
            chances[index] = model.memory[model.OUTPUT + index]
        best = likeliest(chances)
        self.label, self.confidence = model.LABELS[best], chances[best]
        return best < _FIRE_CLASSES

    def _seed(self, model: "FrozenModel") -> None:
        usual = new_reading()
        for index, slot in enumerate(_SLOTS):
            if self.usual[index] != ABSENT:
                usual[slot] = self.usual[index] >> _FRACTION_BITS
                usual[FRESH] |= 1 << slot
        for index in range(len(model.memory)):
            model.memory[index] = 0
        model.memory[model.CLOCK] = _MEDIAN_OF + 1  # only its baselines are wanted
        for _ in range(_MEDIAN_OF):
            model.step(usual, 1)
        restart(model)  # or the step from the usual air to this would look like a puff of dust
