"""The air in a room on an ordinary day."""

from typing import NamedTuple

import numpy as np

from host.data.scenarios.dice import Dice, Signal

# The SGP30 rests at 0 ppb, so its changes are measured in log(TVOC + this).
TVOC_OFFSET = 100


class AirSignals(NamedTuple):
    """The true air, one value a second, before any sensor measures it."""

    temperature_c: Signal
    humidity_pct: Signal
    tvoc_ppb: Signal
    eco2_ppm: Signal
    fine: Signal  # PM2.5 in particles under 1 µm
    coarse: Signal  # PM2.5 in larger ones

    @property
    def pm2_5(self) -> Signal:
        return self.fine + self.coarse


def background(dice: Dice) -> AirSignals:
    """Draw a room's levels and their drift, within what the public recordings show."""
    # Blattmann's quiet room spans 11 to 27 °C, and warms by 10 K in its first hour. IIITH's reaches 32 °C.
    drift = dice.wander(dice.size((0.1, 3)), 2400) + dice.wander(dice.size((0.02, 0.4)), 200)
    # 37 to 73 %RH across TU Graz, Nazir, IIITH and Blattmann.
    humidity = dice.between((30, 72)) + dice.wander(dice.size((0.3, 4)), 900) - 1.2 * drift
    tvoc, eco2 = _gases(dice)
    particles = _particles(dice)
    coarse_share = dice.between((0, 0.5)) ** 2
    temperature = dice.between((12, 32)) + drift
    return AirSignals(
        temperature, humidity, tvoc, eco2, particles * (1 - coarse_share), particles * coarse_share
    )


def _gases(dice: Dice) -> tuple[Signal, Signal]:
    # Median TVOC: 1,065 ppb at Blattmann's and 2,158 in TU Graz's log 2, whose top tenth is over 5,400.
    # IIITH's stays under 530.
    level = np.log(dice.size((90, 5500)))
    # Its log moves by 0.02 to 0.05 a minute, 0.05 to 0.18 in ten minutes and 0.1 to 1.06 an hour.
    change = dice.wander(dice.size((0.01, 0.04)), 60) + dice.wander(dice.size((0.03, 0.15)), 600)
    change += dice.wander(dice.size((0.1, 0.7)), 3600)
    # The largest rises in those rooms: 0.7 to 1.1 in a minute, 1.2 to 1.7 in ten.
    change += dice.puffs(0.4, (0.1, 0.8), (30, 200)) + dice.puffs(0.15, (0.3, 1.4), (300, 900))
    tvoc = np.clip(np.exp(level + change) - TVOC_OFFSET, 0, 15_000)
    # TU Graz's eCO2 follows TVOC: about 1,200 ppm at 2,200 ppb and 3,700 at 11,000. Blattmann's rests at 400.
    eco2 = (350 + dice.between((0.03, 0.45)) * tvoc) * np.exp(dice.wander(0.1, 400))
    return tvoc, np.maximum(eco2, 400)


def _particles(dice: Dice) -> Signal:
    # Median PM2.5: 1.9 µg/m³ at Blattmann's, 77 at IIITH, where it moves by 10 % an hour.
    level = dice.size((0.4, 10) if dice.chance(0.65) else (10, 120))
    steady = level * np.exp(dice.wander(0.05, 90) + dice.wander(dice.size((0.05, 0.4)), 1800))
    # Blattmann's quiet room has a puff to 28 µg/m³; IIITH's house reaches 263, 3.4 times its median.
    return steady + dice.puffs(0.5, (2, 30), (5, 60)) + level * dice.puffs(0.15, (0.2, 1.5), (20, 600))
