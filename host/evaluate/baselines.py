"""The plain detectors that a model has to beat. Each gives a score a second, and NaN where it has none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from device.reading import ABSENT
from host.data.channels import CHANNELS
from host.data.sampling import Readings
from host.evaluate.episodes import Flags, threshold_for
from host.evaluate.remix import exponential_average
from host.freeze.batch import score
from host.graph.features import Baseline, Feature, Level
from host.graph.frontend import feature_values
from host.graph.model import Model
from host.graph.ops import Floats
from host.graph.store import load_model

NAMES = ("level", "log-rise", "LDA", "reference-mlp")
AVERAGE_S = 120
_LOG_OFFSETS = {"tvoc_ppb": 100, "eco2_ppm": 0, "pm2_5": 10}


class Recipe(NamedTuple):
    level_channel: str
    rise_channel: str
    lda_channels: tuple[str, ...]
    episodes_a_day: float
    margin: float


RECIPES = {
    # As the anomaly models set theirs. Their margin of 1.1 is on the square of a rise.
    "bushfire": Recipe("eco2_ppm", "tvoc_ppb", ("tvoc_ppb", "eco2_ppm"), 0.1, 1.05),
    # `mlp` is trained to be silent on its backgrounds.
    "home": Recipe("pm2_5", "pm2_5", ("pm2_5", "tvoc_ppb", "eco2_ppm", "temperature_c"), 0, 1),
}


@dataclass(frozen=True, eq=False)
class Reference:
    """A recording that baselines may learn from: a fire for LDA, or a background for thresholds too."""

    name: str
    readings: Readings
    burning: Flags


class Rule(NamedTuple):
    name: str
    scores: Callable[[Readings], Floats]
    threshold: float
    channels: tuple[str, ...]


def fit_rules(profile: str, references: Sequence[Reference]) -> list[Rule]:
    """Every baseline, with its threshold set on the backgrounds among `references`."""
    recipe, published = RECIPES[profile], _published()
    features = _lda_features(recipe.lda_channels)
    unfitted = [
        (partial(level, recipe.level_channel), (recipe.level_channel,)),
        (partial(log_rise, recipe.rise_channel), (recipe.rise_channel,)),
        (partial(_project, features, _lda(features, references)), recipe.lda_channels),
        (partial(model_scores, published), published.channels),
    ]
    backgrounds = [reference for reference in references if not reference.burning.any()]
    rules = []
    for name, (scores, channels) in zip(NAMES, unfitted, strict=True):
        threshold = threshold_for([scores(each.readings) for each in backgrounds], recipe.episodes_a_day)
        rules.append(Rule(name, scores, recipe.margin * threshold, channels))
    return rules


def level(channel: str, readings: Readings) -> Floats:
    values = readings[:, CHANNELS[channel].slot]
    return np.where(values == ABSENT, np.nan, values / CHANNELS[channel].scale)


def log_rise(channel: str, readings: Readings) -> Floats:
    """How far the logarithm is above its own 120 s exponential average."""
    rise = np.log(np.maximum(level(channel, readings), 0) + _LOG_OFFSETS[channel])
    known = np.isfinite(rise)
    if known.any():
        rise[known] -= exponential_average(rise[known], AVERAGE_S)
    return rise


def model_scores(model: Model, readings: Readings) -> Floats:
    thousandths = score(model, readings)[:, 0]
    return np.where(thousandths < 0, np.nan, thousandths / 1000)


@cache
def _published() -> Model:
    return load_model("reference-mlp")


def _lda_features(channels: Sequence[str]) -> tuple[Feature, ...]:
    """Rises only. With levels, LDA would learn which channels each collection has."""
    levels = [Level(channel, _LOG_OFFSETS.get(channel)) for channel in channels]
    return tuple(Feature(each, Baseline(s, s), low=-30, high=30) for each in levels for s in (128, 2048))


def _lda(features: tuple[Feature, ...], references: Sequence[Reference]) -> Floats:
    """Fisher's direction with both classes weighted alike, scaled so that the mean fire scores 1."""
    fire, calm = [], []
    for reference in references:
        values, present = feature_values(features, reference.readings)
        if reference.burning.any():
            fire.append(values[present & reference.burning])
        else:
            calm.append(values[present])
    classes = np.concatenate(fire), np.concatenate(calm)
    spread = sum(np.cov(rows.T) for rows in classes)
    direction = np.linalg.pinv(spread) @ (classes[0].mean(axis=0) - classes[1].mean(axis=0))
    return direction / (direction @ classes[0].mean(axis=0))


def _project(features: tuple[Feature, ...], direction: Floats, readings: Readings) -> Floats:
    values, present = feature_values(features, readings)
    return np.where(present, values @ direction, np.nan)
