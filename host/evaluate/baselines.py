"""The plain detectors that a model has to beat. Each gives a score a second, and NaN where it has none."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter1d

from device.reading import ABSENT
from host.catalog.channels import CHANNELS
from host.data.remix import exponential_average
from host.data.sampling import Readings
from host.freeze.batch import score
from host.graph.features import Baseline, Feature, Level
from host.graph.frontend import feature_values
from host.graph.model import Model
from host.graph.ops import Floats
from host.graph.store import load_model
from host.replay.episodes import Flags, threshold_for

AVERAGE_S = 120
LASTING_S = 60
_LOG_OFFSETS = {"tvoc_ppb": 100, "eco2_ppm": 0, "pm2_5": 10}


class BaselineRecipe(NamedTuple):
    """The channels that a profile's baselines read, and the rate of false episodes that they are set to."""

    level_channel: str
    rise_channel: str
    lda_channels: tuple[str, ...]
    episodes_a_day: float
    margin: float


RECIPES = {
    # As the anomaly models set theirs. Their margin comes to about 5 % of a rise.
    "bushfire": BaselineRecipe("eco2_ppm", "tvoc_ppb", ("tvoc_ppb", "eco2_ppm"), 0.1, 1.05),
    # `mlp` is trained to be silent on its backgrounds.
    "home": BaselineRecipe("pm2_5", "pm2_5", ("pm2_5", "tvoc_ppb", "eco2_ppm", "temperature_c"), 0, 1),
}
RECIPES["workshop"] = RECIPES["home"]


@dataclass(frozen=True, eq=False)
class BaselineExample:
    """A recording that baselines may learn from: a fire for LDA, or a background for thresholds too."""

    name: str
    readings: Readings
    burning: Flags


class Rule(NamedTuple):
    """A baseline, ready to score: it calls for an alarm from `threshold` up."""

    name: str
    scores: Callable[[Readings], Floats]
    threshold: float
    channels: tuple[str, ...]


def plain_rules(profile: str) -> list[Rule]:
    """Rules that anyone could write down, with round thresholds. They learn nothing."""
    if profile == "bushfire":
        return [
            Rule(
                f"{rise} over {seconds} s",
                partial(log_rise, "tvoc_ppb", average_s=seconds),
                rise,
                ("tvoc_ppb",),
            )
            for rise, seconds in ((0.54, 120), (1.6, 2000))
        ]
    return [Rule(f"{pm2_5} for {LASTING_S} s", _lasting_smoke, pm2_5, ("pm2_5",)) for pm2_5 in (50, 100, 150)]


class Baselines:
    """Fits every baseline to the references, but for one. What all such fits share is computed once."""

    def __init__(self, profile: str, references: Iterable[BaselineExample]) -> None:
        self._recipe = recipe = RECIPES[profile]
        published = load_model("reference-mlp")
        self._plain = [
            Rule("level", partial(level, recipe.level_channel), 0, (recipe.level_channel,)),
            Rule("log-rise", partial(log_rise, recipe.rise_channel), 0, (recipe.rise_channel,)),
            Rule(published.name, partial(_odds, published), 0, published.channels),
        ]
        self._features = _lda_features(recipe.lda_channels)
        self._fire_rows: dict[str, NDArray] = {}
        self._calm_rows: dict[str, NDArray] = {}
        self._calm_scores: dict[str, list[Floats]] = {}
        self._fitted: dict[str, list[Rule]] = {}
        for reference in references:
            self._learn(reference)

    def without(self, name: str = "") -> list[Rule]:
        key = name if name in self._fire_rows or name in self._calm_rows else ""
        if key not in self._fitted:
            self._fitted[key] = self._fit(key)
        return self._fitted[key]

    def _learn(self, reference: BaselineExample) -> None:
        values, present = feature_values(self._features, reference.readings)
        if reference.burning.any():
            self._fire_rows[reference.name] = values[present & reference.burning]
        else:
            self._calm_rows[reference.name] = values[present]
            self._calm_scores[reference.name] = [rule.scores(reference.readings) for rule in self._plain]

    def _fit(self, left_out: str) -> list[Rule]:
        fire, calm = _but(self._fire_rows, left_out), _but(self._calm_rows, left_out)
        direction = _lda(np.concatenate(fire), np.concatenate(calm))
        lda = Rule("LDA", partial(_project, self._features, direction), 0, self._recipe.lda_channels)
        scores = [*zip(*_but(self._calm_scores, left_out), strict=True), [rows @ direction for rows in calm]]
        return [
            rule._replace(threshold=self._recipe.margin * threshold_for(each, self._recipe.episodes_a_day))
            for rule, each in zip([*self._plain, lda], scores, strict=True)
        ]


def _but(by_name: dict[str, Any], left_out: str) -> list[Any]:
    return [value for name, value in by_name.items() if name != left_out]


def level(channel: str, readings: Readings) -> Floats:
    """A channel in its own unit, with NaN where it is absent."""
    values = readings[:, CHANNELS[channel].slot]
    return np.where(values == ABSENT, np.nan, values / CHANNELS[channel].scale)


def log_rise(channel: str, readings: Readings, average_s: int = AVERAGE_S) -> Floats:
    """How far the logarithm is above its own exponential average."""
    rise = np.log(np.maximum(level(channel, readings), 0) + _LOG_OFFSETS[channel])
    known = np.isfinite(rise)
    if known.any():
        rise[known] -= exponential_average(rise[known], average_s)
    return rise


def _lasting_smoke(readings: Readings) -> Floats:
    """The least PM2.5 of the last LASTING_S."""
    smoke = np.nan_to_num(level("pm2_5", readings))
    return minimum_filter1d(smoke, LASTING_S, mode="constant", origin=(LASTING_S - 1) // 2)


def model_scores(model: Model, readings: Readings) -> Floats:
    """The model's alarm score from 0 to 1, with NaN where it has none."""
    thousandths = score(model, readings)[:, 0]
    return np.where(thousandths < 0, np.nan, thousandths / 1000)


def _odds(model: Model, readings: Readings) -> Floats:
    """Unlike a probability near 1, odds have room for a margin."""
    scores = model_scores(model, readings)
    return scores / np.maximum(1 - scores, 0.0005)


def _lda_features(channels: Sequence[str]) -> tuple[Feature, ...]:
    """Rises only. With levels, LDA would learn which channels each collection has."""
    levels = [Level(channel, _LOG_OFFSETS.get(channel)) for channel in channels]
    return tuple(Feature(each, Baseline(s, s), low=-30, high=30) for each in levels for s in (128, 2048))


def _lda(fire: NDArray, calm: NDArray) -> Floats:
    """Fisher's direction with both classes weighted alike, scaled so that the mean fire scores 1."""
    fire_mean, calm_mean = fire.mean(axis=0, dtype=float), calm.mean(axis=0, dtype=float)
    direction = np.linalg.pinv(np.cov(fire.T) + np.cov(calm.T)) @ (fire_mean - calm_mean)
    return direction / (direction @ fire_mean)


def _project(features: tuple[Feature, ...], direction: Floats, readings: Readings) -> Floats:
    values, present = feature_values(features, readings)
    return np.where(present, values @ direction, np.nan)
