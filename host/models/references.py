"""The simulated fires and nuisances that a changed model is checked on. They need no recordings."""

from collections.abc import Collection
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from host.data.recording import Recording
from host.data.scenarios import FIRES, simulate
from host.models import sketches

NUISANCES = ("cooking", "steam", "dust", "spray", "interference")
_NUISANCES_OF_A_KIND = 8
# How many of each. Small fires are many because they come closest to a nuisance.
_SCENARIO_FIRES = dict.fromkeys(FIRES, 20)
_SKETCHED_FIRES = {
    "small fire": 30,
    "slow fire": 10,
    "fire after spray": 10,
    "fire at power-on": 5,
    "clean flame": 5,
}


class Reference(NamedTuple):
    """A simulated recording, and the kind of event in it."""

    kind: str
    recording: Recording

    def seen_with(self, channels: Collection[str] | None) -> "Reference":
        """As a node with only these channels would record it. None is all."""
        if channels is None:
            return self
        kept = {name: values for name, values in self.recording.channels.items() if name in channels}
        return self._replace(recording=replace(self.recording, channels=kept))


@cache
def reference_fires(draw: int = 0) -> tuple[Reference, ...]:
    """All stay under the floor, so that the model has to find them. Another `draw` gives other fires."""
    random = np.random.default_rng([draw, 1])  # training seeds with a single number
    simulated = (
        Reference(kind, simulate(kind, draw * count + n, under_floor=True).recording)
        for kind, count in _SCENARIO_FIRES.items()
        for n in range(count)
    )
    sketched = (
        Reference(kind, sketches.draw(sketches.SKETCHES[kind], random)[0])
        for kind, count in _SKETCHED_FIRES.items()
        for _ in range(count)
    )
    return (*simulated, *sketched)


@cache
def reference_nuisances() -> tuple[Reference, ...]:
    """The same few scenarios of each nuisance at every call, all under the safety floor."""
    return tuple(
        Reference(kind, simulate(kind, seed, under_floor=True).recording)
        for kind in NUISANCES
        for seed in range(_NUISANCES_OF_A_KIND)
    )
