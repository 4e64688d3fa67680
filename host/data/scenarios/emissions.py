"""What each kind of event adds to the air. A number marked "assumed" has no recording behind it."""

from typing import NamedTuple

import numpy as np

from host.data.scenarios.dice import Dice, Range, Signal, lagged, pulse
from host.data.scenarios.ordinary_day import AirSignals

NONE = (0.0, 0.0)


class Recipe(NamedTuple):
    """The ranges that one event's sizes are drawn from. Amounts are peaks above the background."""

    rise_s: Range
    lasts_s: Range | None  # a fire burns to the end
    decay_s: Range = (1, 1)
    power: Range = (1, 1)  # of the rise: 1 is a straight line
    gusts: Range = (0.03, 0.2)  # how much the plume's log strength flutters
    pm2_5: Range = NONE
    coarse_share: Range = NONE
    particle_delay_s: Range = NONE
    tvoc_ppb: Range = NONE
    eco2_ppm: Range = NONE
    heat_k: Range = NONE
    humidity_pct: Range = NONE
    photo: Range = NONE  # in the raw units of NIST's detectors, where an alarm's threshold is +293
    ion_response: Range = NONE  # minus the log of the ion current's share that is left at that threshold
    neighbour_share: Range = NONE


SMOULDERING = Recipe(
    rise_s=(150, 1800),  # robwiss peaks after 200 to 1,870 s; Nazir's fires take 280 to 900 s
    lasts_s=None,
    power=(1, 2.5),
    gusts=(0.03, 0.4),  # from robwiss's stirred room to Vorwerk's plumes
    pm2_5=(1200, 12_000),  # robwiss: 1,650 to 10,119
    coarse_share=(0, 0.08),  # robwiss: PM1.0 is 92 % of PM2.5 in incense smoke
    tvoc_ppb=(1500, 40_000),  # Nazir: 2,450 to 37,800
    eco2_ppm=(2000, 40_000),  # Nazir: 5,700 to 41,800
    heat_k=(0.2, 2),  # Nazir: 0.3 to 1.6 K
    humidity_pct=(0, 7),  # Nazir: 1.6 to 6.6 %RH
    photo=(300, 1500),  # NIST, before the flames
    ion_response=(0.02, 0.3),  # NIST SDC34: -0.12; the upper end is assumed
    neighbour_share=(0.15, 1),
)
FLAMING = Recipe(
    rise_s=(45, 400),  # Blattmann A peaks after 60 s, NIST's flaming fires after 100 to 350 s
    lasts_s=None,
    power=(1.5, 3),
    gusts=(0.1, 0.4),  # Blattmann A swings by a factor of 2.3 in 20 s
    pm2_5=(2000, 45_000),  # Blattmann: 40,000 in A and B
    coarse_share=(0, 0.1),
    particle_delay_s=(0, 15),
    tvoc_ppb=(400, 90_000),  # Blattmann: about 600 in A, saturated in B
    eco2_ppm=(3000, 20_000),  # Blattmann: 8,000 in A, 16,000 in B
    heat_k=(8, 100),  # Blattmann: 20 and 35 K; NIST's hall ceiling: 10 to 156 K
    humidity_pct=(0, 30),  # Blattmann: 22 to 35 %RH, before the heat dries the air
    photo=(700, 3000),  # NIST
    ion_response=(0.8, 2.3),  # NIST: -2.7 to -4.3 of about 4.8
    neighbour_share=(0.4, 1),
)
# Blattmann B: 35 K and saturating gas over 700 s, and particles only after 950 s.
CLEAN_FLAME = FLAMING._replace(
    rise_s=(300, 900),
    power=(0.8, 1.5),
    particle_delay_s=(200, 1000),
    tvoc_ppb=(8000, 90_000),
    heat_k=(20, 60),
)
COOKING = Recipe(
    rise_s=(120, 700),  # assumed, as are its gas, heat and humidity
    lasts_s=(300, 1200),
    decay_s=(400, 1800),  # robwiss's closed room clears with a time constant of 2,000 s or more
    power=(1, 2),
    pm2_5=(30, 1200),  # Quito: 80 episodes above 300 and 22 above 1,000
    coarse_share=(0.05, 0.35),
    tvoc_ppb=(100, 2000),
    eco2_ppm=(50, 900),
    heat_k=(0.3, 3),
    humidity_pct=(2, 15),
    photo=(100, 900),
    ion_response=(0.2, 0.65),  # NIST's oil tests: -0.9 to -2.2
    neighbour_share=(0.1, 0.7),
)
# Steam and dust are assumed throughout.
STEAM = Recipe(
    rise_s=(20, 240),
    lasts_s=(60, 600),
    decay_s=(40, 300),
    gusts=(0.1, 0.35),
    pm2_5=(20, 700),
    coarse_share=(0.3, 0.8),
    tvoc_ppb=(10, 300),
    eco2_ppm=(0, 150),
    heat_k=(0.5, 5),
    humidity_pct=(20, 60),
    photo=(150, 1500),
    ion_response=(0.02, 0.2),
    neighbour_share=(0, 0.15),
)
DUST = Recipe(
    rise_s=(4, 60),
    lasts_s=(10, 240),
    decay_s=(30, 250),
    gusts=(0.15, 0.45),
    pm2_5=(40, 700),
    coarse_share=(0.65, 0.98),
    photo=(100, 1000),
    ion_response=(0.005, 0.06),
    neighbour_share=(0, 0.15),
)
SPRAY = Recipe(
    rise_s=(8, 60),  # Vorwerk's deodorant peaks within a minute, and its particles clear in 1 to 8
    lasts_s=(5, 40),
    decay_s=(40, 300),
    gusts=(0.1, 0.4),
    pm2_5=(10, 900),  # Vorwerk: 12 to 1,477, with a median of 150
    coarse_share=(0.3, 0.8),
    tvoc_ppb=(1500, 70_000),  # Vorwerk's gas has no unit; this and the rest are assumed
    eco2_ppm=(200, 15_000),
    humidity_pct=(0, 4),
    photo=(10, 500),
    ion_response=(0.02, 0.3),
    neighbour_share=(0, 0.1),
)
RECIPES = {
    "smouldering": SMOULDERING,
    "flaming": FLAMING,
    "cooking": COOKING,
    "steam": STEAM,
    "dust": DUST,
    "spray": SPRAY,
}


class Emission(NamedTuple):
    """One event's course, to be added to the background."""

    added: AirSignals
    smoke: Signal  # the particles' course, from 0 to about 1
    end_s: float


def choose_recipe(dice: Dice, kind: str) -> Recipe:
    """The kind's own recipe, though some flaming fires burn clean."""
    return CLEAN_FLAME if kind == "flaming" and dice.chance(0.3) else RECIPES[kind]


def event(dice: Dice, recipe: Recipe, onset_s: int) -> Emission:
    """Draw one event from `recipe`. It reaches its peak before the scenario ends."""
    since_s = dice.time_s - onset_s
    left_s = len(since_s) - onset_s
    # However short the scenario, the event reaches its peak within it.
    rise_s = min(dice.size(recipe.rise_s), 0.7 * left_s)
    lasts_s = max(dice.size(recipe.lasts_s), rise_s) if recipe.lasts_s else left_s
    shape = rise_s, lasts_s, dice.size(recipe.decay_s), dice.between(recipe.power)
    course = pulse(since_s, *shape)
    gusts = dice.size(recipe.gusts)
    flutter = np.exp(dice.wander(gusts, 15) + dice.wander(gusts / 2, 90))
    smoke = pulse(since_s - min(dice.size(recipe.particle_delay_s), 0.5 * left_s), *shape) * flutter
    particles = dice.size(recipe.pm2_5) * smoke
    coarse_share = dice.between(recipe.coarse_share)
    added = AirSignals(
        lagged(dice.size(recipe.heat_k) * course, 15),
        dice.size(recipe.humidity_pct) * np.sqrt(course * flutter),
        dice.size(recipe.tvoc_ppb) * course * flutter,
        dice.size(recipe.eco2_ppm) * course * flutter,
        particles * (1 - coarse_share),
        particles * coarse_share,
    )
    return Emission(added, smoke, min(onset_s + lasts_s, len(since_s) - 1))
