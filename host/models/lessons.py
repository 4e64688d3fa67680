"""What each profile is to make of each kind of air."""

from typing import NamedTuple


class Lesson(NamedTuple):
    """What a mistake on one window costs. Above 0 the state is wanted, below 0 unwanted, and at 0 either."""

    alarm: float
    warning: float


PROFILES = ("home", "workshop")
# For each kind of air, (alarm, warning) in `home` and in `workshop`.
_TABLE = {
    # Real recordings
    "light smoke of a fire": ((0, 3), (4, 2)),
    "first light smoke of a fire": ((0, 0.1), (0, 1)),
    "thick smoke of a fire": ((5, 0), (2, 0)),
    "first thick smoke of a fire": ((0.2, 0.3), (0.5, 0)),
    "smoke": ((3, 3), (10, 10)),
    "gas fire": ((0, 10), (0, 10)),
    "deodorant": ((-4, 0), (-6, 0)),
    "fumes": ((-0.5, 0), (-2, 0)),
    "everyday air": ((-30, -3), (-30, -4)),
    "homes": ((-10, -1), (0, 0)),
    "kitchens": ((-2, 0), (0, 0)),
    # Scenarios. Those that a profile's recipe has more of weigh more than their costs suggest.
    "simulated smouldering": ((5, 0.3), (2, 2)),
    "simulated flaming": ((3, 2), (3, 2)),
    "simulated background": ((-5, -2), (-3, -1)),
    "simulated cooking": ((-3.5, 0), (0, 0)),
    "simulated steam": ((-2, -0.2), (-0.3, 0)),
    "simulated dust": ((-2, 0), (-1, 0)),
    "simulated spray": ((-2, 0), (-1, 0)),
    "simulated interference": ((-5, -2), (-3, -1)),
    # Sketches
    "small fire": ((3, 2), (3, 2)),
    "slow fire": ((5, 2), (3, 2)),
    "fire in polluted air": ((6, 0), (0, 0)),
    "faint fire in polluted air": ((5, 0), (0, 0)),
    "fire at power-on": ((5, 2), (5, 2)),
    "fire after spray": ((5, 2), (5, 2)),
    "clean flame": ((5, 2), (5, 2)),
    "hot smoke": ((2, 0), (0, 0)),
    "lasting dust": ((-1, 0), (0, 0)),
    "dense smoke": ((0, 2), (3, 2)),
    "thin smoke": ((-1, 1), (10, 2)),
    "faint fire": ((-1, 1), (1, 2)),
    "growing gas": ((-3, 3), (-3, 3)),
    "room gas": ((-3, -1), (-3, -1)),
    "smoky kitchen": ((-2, 0), (0, 0)),
    "aerosol": ((-4, 0), (-4, 0)),
    "dust cloud": ((-2, 0), (-4, 0)),
    "sunshine": ((-5, -0.5), (-5, -0.5)),
    "polluted place": ((-5, -1), (-5, -1)),
}
LESSONS = {
    profile: {kind: Lesson(*row[column]) for kind, row in _TABLE.items()}
    for column, profile in enumerate(PROFILES)
}
