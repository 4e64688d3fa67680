"""Seeded readings that take a model through its whole range, for checking one form of it against another."""

import numpy as np

from device.channels import FRESH, SLOTS
from device.reading import ABSENT
from host.catalog.channels import CHANNELS, TYPICAL
from host.data.sampling import Readings

_SPELL_S = 50


def swept_readings(seconds: int, seed: int = 0) -> Readings:
    """Noisy ramps between clean air and smoke, with held values, gaps and each channel's extremes."""
    random = np.random.default_rng(seed)
    spells = seconds // _SPELL_S + 2
    spell, position = np.arange(seconds) // _SPELL_S, np.arange(seconds) / _SPELL_S
    smoke = random.random(spells) ** 2 * (random.random(spells) < 0.5)
    all_absent = np.arange(seconds) % 700 >= 690
    readings = np.full((seconds, SLOTS), ABSENT, np.int32)
    readings[:, FRESH] = 0
    for name, (clean, thick) in TYPICAL.items():
        slot, scale, _, _ = CHANNELS[name]
        depth = np.interp(position, np.arange(spells), smoke * random.uniform(0.3, 1.2, spells))
        values = scale * clean * (thick / clean) ** (depth + random.normal(0, 0.005, seconds))
        fate = random.random(spells)[spell]
        values = np.select([fate < 0.02, fate < 0.04], [ABSENT + 1, -ABSENT - 1], values)
        absent = all_absent | (fate > 0.9)
        readings[:, slot] = np.where(absent, ABSENT, np.rint(values))
        readings[:, FRESH] |= (~absent & (random.random(seconds) < 0.95)).astype(np.int32) << slot
    return readings
