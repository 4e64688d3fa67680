"""The models and baselines that face each recording, made without that recording where they can be."""

import gc
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from host.catalog.profiles import get_profile
from host.data import public
from host.data.scenarios import FIRES, simulate
from host.evaluate import cases
from host.evaluate.baselines import BaselineExample, Baselines, Rule, plain_rules
from host.evaluate.cases import Case
from host.graph.gas_signal import adapted
from host.graph.model import Model
from host.graph.store import load_model
from host.models import registry
from host.replay.playback import models_for, screened

COLLECTIONS = ("blattmann", "nazir", "robwiss", "nist", "tugraz", "iiith")
FOLDS = 4
# The backgrounds that the fitted baselines learn their thresholds from.
_GAS_BACKGROUNDS = ("tugraz/log_2", "iiith/house")
_SMOKE_BACKGROUNDS = ("blattmann/quiet", "iiith/house")
_ALSO_JUDGED = {"bushfire": ("stft-gru",)}
_SIMULATED_COUNT, _SIMULATED_BACKGROUND_S = 4, 6 * 3600


class Entrants(NamedTuple):
    """The detectors that face one recording."""

    models: dict[str, tuple[Model, Model | None]]  # by label: each with the model that warns for it, if any
    rules: list[Rule]


def has_public_data() -> bool:
    """Whether every collection that an evaluation needs has been fetched."""
    return set(COLLECTIONS) <= set(public.available())


def has_seen(model: Model, source: str) -> bool:
    """Whether the model learned from this public event or place."""
    return source in _seen(model)


def _seen(model: Model) -> list[str]:
    return sorted({*model.card.get("trained_on", ()), *model.card.get("threshold_from", ())})


@cache
def _retrained(name: str, seed: int, left_out: tuple[str, ...], **options: Any) -> Model:
    model = registry.train(name, seed=seed, leave_out=left_out, **options)
    import jax  # only now, as `train` says what to do if it is missing

    # Each run leaves its compiled code and its examples behind, in cycles.
    jax.clear_caches()
    gc.collect()
    return model


class Contenders:
    """`models`, by their labels, take the place of the profile's shipped ones."""

    def __init__(self, profile_name: str, models: Mapping[str, Model], retrain: bool = False) -> None:
        self.profile_name, self.profile = profile_name, get_profile(profile_name)
        shipped = (self.profile.alarm_model, *_ALSO_JUDGED.get(profile_name, ()))
        self.models = dict(models) or {name: load_model(name) for name in shipped}
        self._are_shipped, self._retrain = not models, retrain

    def lineup(self, case: Case) -> Entrants:
        """As a node with the case's channels would run them."""
        channels, models = case.recording.channels, {}
        for label, model in self.models.items():
            is_default = self._are_shipped and label == self.profile.alarm_model
            if is_default or not (self._are_shipped and case.is_routine):
                alarm, warning = models_for(self.profile, channels, None if is_default else model)
                alarm = self._without(alarm, case.source)
                models[label] = adapted(alarm, channels), warning and adapted(warning, channels)
        fitted = [] if case.is_routine else self.fitted_rules(case.source)
        return Entrants(models, fitted + plain_rules(self.profile_name))

    def fitted_rules(self, left_out: str = "") -> list[Rule]:
        return self._baselines.without(left_out)

    def _without(self, model: Model, source: str) -> Model:
        """Trained again without one fold. Names sort by their kind, so each fold has some of every kind."""
        # A model made from someone's own files cannot be made again from its card alone.
        command, seen = model.card.get("command", ""), _seen(model)
        repeatable = command.startswith("firenose train") and "--data" not in command
        if self._retrain and repeatable and source in seen:
            fold = tuple(seen[seen.index(source) % FOLDS :: FOLDS])
            return _retrained(model.name, model.card["seed"], fold, **model.card["options"])
        return model

    @cached_property
    def _baselines(self) -> Baselines:
        references = self._public_references() if has_public_data() else self._simulated_references()
        return Baselines(self.profile_name, references)

    def _public_references(self) -> Iterable[BaselineExample]:
        backgrounds = _GAS_BACKGROUNDS if self.profile_name == "bushfire" else _SMOKE_BACKGROUNDS
        for case in cases.public_cases(self.profile_name, full=False):
            if case.group in (cases.GAS_FIRES, cases.SMOKE) or case.name in backgrounds:
                yield BaselineExample(case.name, screened(case.recording, self.profile), case.burning())

    def _simulated_references(self) -> Iterable[BaselineExample]:
        for seed in range(_SIMULATED_COUNT):
            for made in (
                simulate("background", seed, _SIMULATED_BACKGROUND_S),
                *(simulate(f, seed) for f in FIRES),
            ):
                readings = screened(made.recording, self.profile)
                burning = np.arange(len(readings)) >= (made.onset_s or np.inf)
                yield BaselineExample(made.recording.name, readings, burning)
