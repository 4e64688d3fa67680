"""How `mlp` is made for each profile. `lessons` has what its mistakes cost."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from host.data.scenarios import KINDS
from host.models import fusion
from host.models.sketches import SKETCHES, Sketcher, fire_at_power_on


@dataclass(frozen=True, eq=False)
class TrainingRecipe:
    """What the network sees, the simulated air that it learns from, and for how long."""

    evidence: fusion.Evidence
    scenario_counts: Mapping[str, int]
    sketches: Mapping[str, Sketcher]
    steps: int
    # Long training grows the weights, and so coarsens their grid. They end up flickering between two of
    # its steps, which moves the threshold by chance, unless the biases then settle on their own.
    settles: bool = False


_SCENARIO_COUNTS = dict.fromkeys(KINDS, 60)
RECIPES = {
    "home": TrainingRecipe(
        fusion.HOME,
        # A smoulder and a meal differ little, and it takes many of each to learn how.
        _SCENARIO_COUNTS | {"smouldering": 360, "cooking": 360},
        # Its gas must be well above where the baseline starts.
        SKETCHES | {"fire at power-on": partial(fire_at_power_on, least_ppb=12_000)},
        steps=12_000,
        settles=True,
    ),
    "workshop": TrainingRecipe(fusion.WORKSHOP, _SCENARIO_COUNTS, SKETCHES, steps=4000),
}
