"""What the firmware expects of a frozen model."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from typing import Protocol

    class FrozenModel(Protocol):
        NAME: str
        ID: int  # stored baselines fit only the model that learned them
        CHANNELS: int  # bit n: it reads slot n
        LABELS: tuple[str, ...]
        WARNS: bool  # output 0 is the alarm score; if it warns, output 1 is the warning score
        BASELINES: int  # memory[:BASELINES] is what it has learned
        OUTPUT: int  # memory[OUTPUT + n] is output n
        CLOCK: int  # in a classifier, memory[CLOCK] counts down to its network's next run
        KNOWN_SCORES: bytes
        memory: array[int]

        def step(self, reading: array[int], hold: int) -> int: ...


# Scores are in thousandths.
NO_SCORE = -1
THRESHOLD = 500


def restart(model: "FrozenModel") -> None:
    """Forget everything but the baselines."""
    for index in range(model.BASELINES, len(model.memory)):
        model.memory[index] = 0
