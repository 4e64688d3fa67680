"""Naming the events in a log. With the shallow network, none of this needs JAX."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from device.detect.naming import likeliest
from host.data.recording import Recording
from host.errors import FirenoseError
from host.graph.floating import run_ticks
from host.graph.frontend import runs
from host.graph.gas_signal import on_gas_level, with_gas_level
from host.graph.model import Model
from host.graph.ops import Floats
from host.graph.store import HostOnlyError, load_model
from host.models.classifier.inputs import (
    CLASSES,
    FIRE_CLASSES,
    PERIOD_S,
    TICKS,
    inputs_for,
    own_channels,
    smoke_rises,
)
from host.models.classifier.windows import Ticks, Windows, trace
from host.models.registry import INSTALL_TRAINING

if TYPE_CHECKING:
    from host.models.classifier.hosted import HostModel

Classifier: TypeAlias = "Model | HostModel"

SHIPPED_FOR = {"node": "classifier", "panel": "classifier-panel"}
NAMING_TICKS = 300 // PERIOD_S  # later on, every kind of smoke just lingers
FIRST_SMOKE = 1.4  # as a rise: about 60 µg/m³ in clean air, where particles start an event
FIRE_TICKS = 30 // PERIOD_S
_WINDOWS_AT_ONCE = 4096


class Verdict(NamedTuple):
    """One event in a recording, and what the classifier calls it."""

    start_s: float
    end_s: float
    label: str
    confidence: float
    fire_from_s: float | None  # cooking can catch fire long after it was named


def classify(recording: Recording, name_or_path: str | None = None) -> list[Verdict]:
    """Find and name the events. With no model given, the shipped one that suits the channels does it."""
    recording = with_gas_level(recording)
    channels = measured_channels(recording)
    classifier = load_classifier(name_or_path or SHIPPED_FOR[inputs_for(channels)])
    if "gas_level" in channels:
        classifier = replace(classifier, features=tuple(map(on_gas_level, classifier.features)))
    needed = own_channels(classifier.features)
    if channels.isdisjoint(needed):
        raise FirenoseError(f"{recording.name} has none of this classifier's channels: {', '.join(needed)}")
    return name_events(classifier, recording)


def name_events(classifier: Classifier, recording: Recording) -> list[Verdict]:
    """Find the recording's events, and name each from all of its windows."""
    found = trace(classifier.features, recording)
    verdicts = []
    for ticks in found.events():
        parts = np.array_split(ticks, -(-len(ticks) // _WINDOWS_AT_ONCE))
        chances = np.concatenate([probabilities(classifier, found.windows(part)) for part in parts])
        verdicts.append(_verdict(ticks, chances, smoke_rises(found.values[ticks], classifier.features)))
    return verdicts


def measured_channels(recording: Recording) -> set[str]:
    """The channels in which the recording has any value."""
    return set(recording.measured)


def load_classifier(name_or_path: str) -> Classifier:
    """A shipped or saved classifier of any architecture. Any other model is refused."""
    try:
        model = load_model(name_or_path)
    except HostOnlyError as error:
        if not find_spec("equinox"):
            raise FirenoseError(f"{name_or_path} needs JAX: {INSTALL_TRAINING}") from error
        from host.models.classifier.hosted import load_host_model

        return load_host_model(Path(name_or_path))
    if model.labels != CLASSES:
        raise FirenoseError(f"{name_or_path} is not a classifier: train one with `firenose train classifier`")
    return model


def probabilities(classifier: Classifier, windows: Windows) -> Floats:
    """(windows, ticks, features) -> (windows, classes)"""
    if not isinstance(classifier, Model):
        return classifier.probabilities(windows)
    # A streaming network looks back exactly one window, so windows can follow each other.
    return run_ticks(classifier, np.concatenate(windows).astype(float))[TICKS - 1 :: TICKS]


def name_event(chances: Floats, smoke: NDArray[np.float32]) -> tuple[int, float]:
    """The class and the confidence, from the probabilities and the smoke's rise at an event's ticks.

    Hot wood gives off gas for many minutes before it smokes, so the time is counted from the first smoke,
    and each tick weighs as much as its smoke.
    """
    stop = int(np.argmax(smoke >= FIRST_SMOKE)) + NAMING_TICKS
    mean = np.average(chances[:stop], axis=0, weights=np.exp(smoke[:stop]))
    label = likeliest(mean.tolist())
    return label, float(mean[label])


def _verdict(ticks: Ticks, chances: Floats, smoke: NDArray[np.float32]) -> Verdict:
    label, confidence = name_event(chances, smoke)
    seconds = (ticks * float(PERIOD_S)).tolist()
    burning = runs(chances[:, :FIRE_CLASSES].sum(axis=1) > 0.5)
    later = next((seconds[start] for start, stop in burning if stop - start >= FIRE_TICKS), None)
    fire_from_s = seconds[0] if label < FIRE_CLASSES else later
    return Verdict(seconds[0], seconds[-1], CLASSES[label], round(confidence, 3), fire_from_s)
