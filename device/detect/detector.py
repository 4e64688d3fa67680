"""Normal, warning or alarm, from the floor, two scorers and the release rule."""

from device.detect.air import Air
from device.detect.floor import STEPS, Floor, accumulate
from device.detect.frozen import NO_SCORE, THRESHOLD
from device.detect.screen import WILD_GAS, WILD_PARTICLES
from device.platform import const
from device.reading import FRESH

if False:  # for type checkers only
    from array import array

    from device.detect.frozen import FrozenModel

NORMAL = const(0)
WARNING = const(1)
ALARM = const(2)
STATES = ("normal", "warning", "alarm")

_RELEASE_S = const(60)
_LEVEL_ALARM_S = const(3600)
_LEVEL_WARNING_S = const(900)


class Scorer:
    """A model and its accumulator. Nothing that the model does gets past `step`."""

    def __init__(self, model: "FrozenModel | None") -> None:
        self.model = model
        self.score, self.failed = NO_SCORE, False
        self.count = 0
        self.spent = False  # it is still high on air that has been level for the long spell

    def step(self, reading: "array[int]", hold: bool) -> bool:
        """Return whether it calls for its state."""
        model = self.model
        if model is None:
            return False
        try:
            fresh = reading[FRESH] & model.CHANNELS
            score = model.step(reading, 1 if hold else 0)
            if fresh and score >= 0:
                self.count = accumulate(self.count, score >= THRESHOLD)
            self.score, self.failed = score | 0, False
        except Exception:  # noqa: BLE001
            self.score, self.failed = NO_SCORE, True
        if not self.count:
            self.spent = False
        return self.count == STEPS and self.score >= 0 and not self.spent


class Detector:
    def __init__(
        self,
        alarm_model: "FrozenModel | None",
        warning_model: "FrozenModel | None" = None,
        pm2_5_limit: float = 1000,
        heat_limit_c: float = 57,
    ) -> None:
        self.floor = Floor(pm2_5_limit, heat_limit_c)
        self.alarm, self.warning = Scorer(alarm_model), Scorer(warning_model)
        self.air = Air()
        self.state, self.cause = NORMAL, ""
        self.witnesses = 0  # channels that must be seen near their baselines before an alarm ends
        self._wanted = NORMAL
        self._quiet_s = self._wild = self._wild_s = self._second = 0
        self._marked_rules = 0

    def step(self, reading: "array[int]", flags: int = 0) -> int:
        """Take one screened reading and the screen's flags, and return the state."""
        state = self.state
        tripped = self.floor.step(reading, flags)
        alarms = self.alarm.step(reading, state != NORMAL)
        warns = self.warning.step(reading, state != NORMAL)
        # A part that stays wild stays a fault, but must not freeze the other baselines for good.
        self._wild = flags & (WILD_GAS | WILD_PARTICLES)
        self._wild_s = min(self._wild_s + 1, _LEVEL_ALARM_S) if self._wild else 0
        wild = 0 < self._wild_s < _LEVEL_ALARM_S
        wanted = self._wanted = ALARM if tripped or alarms else WARNING if warns or wild else NORMAL
        if wanted > state:
            self._enter(wanted, self._culprit())
        if self.state:
            self._consider_release(reading, tripped or wild)
        else:
            self._watch(reading)
        return self.state

    def is_counting(self) -> bool:
        """Whether an accumulator that can raise the alarm is part full."""
        return bool(self.alarm.count % STEPS or self.floor.counting())

    def dismiss(self) -> bool:
        """Stop waiting for lost sensors, and say whether that ended the alarm."""
        if self.state != ALARM or self._wanted == ALARM or not self.witnesses & ~self.air.present:
            return False
        self.witnesses &= self.air.raised
        if self.witnesses:
            return False
        self.alarm.count = 0
        self._release("button")
        return True

    def mark(self) -> None:
        """Note the air as it is, for `worse`."""
        self.air.mark()
        self._marked_rules = self.floor.tripped

    @property
    def worse(self) -> bool:
        return bool(self.floor.tripped & ~self._marked_rules) or self.air.is_much_worse()

    def _culprit(self) -> str:
        if self.floor.tripped:
            return "floor"
        scorer = self.alarm if self._wanted == ALARM else self.warning
        if scorer.model and scorer.count == STEPS and scorer.score >= 0:
            return scorer.model.NAME
        return "particles" if self._wild == WILD_PARTICLES else "sgp30"

    def _enter(self, state: int, cause: str) -> None:
        self.state, self.cause = state, cause
        self._quiet_s = self.witnesses = self.air.level_s = 0

    def _release(self, cause: str) -> None:
        if self._wanted == WARNING and cause != "level":
            self._enter(WARNING, self._culprit())
        else:
            self._enter(NORMAL, cause)

    def _consider_release(self, reading: "array[int]", pinned: int) -> None:
        air, alarmed = self.air, self.state == ALARM
        air.follow(reading)
        self._revive_scorers()
        lost = self.witnesses & ~air.present if alarmed else 0
        self.witnesses = lost | air.raised
        calling = self._wanted == self.state
        if calling and not self.witnesses:  # the model saw something finer, in any of the channels
            self.witnesses = air.present
        if lost or (pinned and calling):
            air.level_s = 0
        self._quiet_s = 0 if calling or self.witnesses else self._quiet_s + 1
        if self._quiet_s >= _RELEASE_S:
            self._release("clear")
        elif air.level_s >= (_LEVEL_ALARM_S if alarmed else _LEVEL_WARNING_S):
            self.alarm.spent, self.warning.spent = self.alarm.count == STEPS, self.warning.count == STEPS
            air.settle()
            self._release("level")

    def _watch(self, reading: "array[int]") -> None:
        if self.alarm.spent or self.warning.spent:
            self.air.follow(reading)
            self._revive_scorers()
        elif not self._second:
            self.air.learn(reading)
        self._second = (self._second + 1) & 7

    def _revive_scorers(self) -> None:
        if self.air.climbed:
            self.alarm.spent = self.warning.spent = False
