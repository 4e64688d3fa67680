"""`firenose train classifier`: choosing the events, holding some out, training and scoring."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from pydantic import PositiveInt

from host.data import public
from host.models.classifier.examples import LabelledEvent
from host.models.classifier.inputs import CLASSES, Inputs, default_features
from host.models.classifier.own_events import own_events
from host.models.classifier.public_events import nist_events, simulated_events
from host.models.classifier.real_events import COLLECTIONS, real_events
from host.models.classifier.scoring import judge, summary
from host.models.classifier.training import train_classifier
from host.models.classifier.verdict import Classifier, probabilities
from host.models.corpus import note
from host.models.job import Job

HELD_OUT_SHARE = 0.2
REAL_EVENTS = {"node": COLLECTIONS, "panel": ("nist",)}


@dataclass(frozen=True)
class Options:
    """What `firenose train classifier` lets a user choose."""

    architecture: Literal["shallow", "mobilenet", "resnet"] = "shallow"
    inputs: Inputs | None = None  # by default what the user's files hold, or else the node's channels
    split: Literal["recording", "building"] = "recording"  # a building is one path after --data
    steps: PositiveInt | None = None


def train(job: Job, options: Options) -> Classifier:
    """Train on the user's labelled events, or else the default ones, and score on others."""
    if job.data:
        events, features = own_events(job, options.inputs, options.split == "building")
        training, test = hold_out(events, job.seed)
        card = _own_card(training, test)
    else:
        inputs = options.inputs or "node"
        features, real = default_features(inputs), _real_events(inputs, job)
        simulated, test = simulated_events(inputs, job.seed), simulated_events(inputs, None)
        training, card = real + simulated, _default_card(real, simulated, inputs)
    classifier = train_classifier(training, features, options.architecture, job.seed, options.steps)
    scores = summary(judge(partial(probabilities, classifier), test, features)) if test else {}
    kind = "held-out" if job.data else "simulated held-out"
    classifier.card.update(card, scores={f"{kind} {name}": value for name, value in scores.items()})
    return classifier


def hold_out(events: Sequence[LabelledEvent], seed: int) -> tuple[list[LabelledEvent], list[LabelledEvent]]:
    """Set a fifth of the groups aside, whole, but never the last of a class."""
    groups = sorted({event.group for event in events})
    classes = {event.label for event in events}
    aside: set[str] = set()
    for group in np.random.default_rng(seed).permutation(groups).tolist():
        left = {event.label for event in events if event.group != group and event.group not in aside}
        if left == classes and len(aside) < HELD_OUT_SHARE * len(groups):
            aside.add(group)
    return [e for e in events if e.group not in aside], [e for e in events if e.group in aside]


def _real_events(inputs: Inputs, job: Job) -> list[LabelledEvent]:
    if absent := [name for name in REAL_EVENTS[inputs] if name not in public.available()]:
        note(f"Training on scenarios alone: `firenose data fetch {' '.join(absent)}` adds real events.")
        return []
    events = real_events(job.seed) if inputs == "node" else nist_events()
    left_out = {event.group for event in events if {event.recording, event.group} & job.leave_out}
    return [event for event in events if event.group not in left_out]


def _default_card(
    real: Sequence[LabelledEvent], simulated: Sequence[LabelledEvent], inputs: Inputs
) -> dict[str, Any]:
    rest = f"and {len(_names(real))} real recordings ({', '.join(REAL_EVENTS[inputs])})" if real else "alone"
    return {"data": f"{len(simulated)} simulated scenarios {rest}", "trained_on": _names(real)}


def _own_card(training: Sequence[LabelledEvent], test: Sequence[LabelledEvent]) -> dict[str, Any]:
    if not test:
        note("Nothing can be held out without losing a class, so this model gets no scores.")
    classes = ", ".join(CLASSES[label] for label in sorted({event.label for event in training}))
    return {
        "data": f"{len(training)} events ({classes}) in {len(_names(training))} of your recordings",
        "trained_on": _names(training),
        "held_out": _names(test),
    }


def _names(events: Sequence[LabelledEvent]) -> list[str]:
    return sorted({event.recording for event in events})
