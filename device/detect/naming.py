"""Names the likely cause of an event. It is told the state and has no way to change it."""

from device.platform import const

if False:  # for type checkers only
    from array import array

    from device.detect.frozen import FrozenModel

_ALARM = const(2)
_VERIFY_S = const(60)
_FIRES = ("smouldering", "flaming")


class Namer:
    def __init__(self, model: "FrozenModel") -> None:
        self.model = model
        self.label, self.confidence = "", 0
        self.verifying = False  # the alarm is under a minute old, and has not yet looked like a fire
        self.failed = False
        self._alarm_s = 0

    def step(self, reading: "array[int]", state: int) -> None:
        self.label, self.confidence, self.failed = "", 0, False
        try:
            if self.model.step(reading, 1 if state else 0) >= 0 and state:
                self._pick()
        except Exception:  # noqa: BLE001
            self.label, self.confidence, self.failed = "", 0, True
        if state != _ALARM:
            self._alarm_s = 0
        elif self.label and self.label not in _FIRES and self._alarm_s < _VERIFY_S:
            self._alarm_s += 1
        else:
            self._alarm_s = _VERIFY_S + 1
        self.verifying = 0 < self._alarm_s <= _VERIFY_S

    def _pick(self) -> None:
        model = self.model
        memory = model.memory
        for index in range(len(model.LABELS)):
            if memory[model.OUTPUT + index] > self.confidence:
                self.label, self.confidence = model.LABELS[index], memory[model.OUTPUT + index]
