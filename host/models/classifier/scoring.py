"""How well events that a classifier never saw were named."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from host.graph.features import Feature
from host.graph.ops import Floats
from host.models.classifier.examples import LabelledEvent
from host.models.classifier.inputs import CLASSES, FIRE_CLASSES, smoke_rises
from host.models.classifier.verdict import name_event
from host.models.classifier.windows import Windows

Predictor = Callable[[Windows], Floats]


class ScoredEvent(NamedTuple):
    """An event's true class, the class that it was given, and that of each of its windows."""

    label: int
    named: int  # as `firenose classify` would name the event
    window_calls: NDArray[np.int64]


def judge(
    predict: Predictor, events: Iterable[LabelledEvent], features: Sequence[Feature]
) -> list[ScoredEvent]:
    """Name each event with `predict`, as `firenose classify` would."""
    outcomes = []
    for event in events:
        chances = predict(event.windows)
        named, _ = name_event(chances, smoke_rises(event.windows[:, -1], features))
        outcomes.append(ScoredEvent(event.label, named, chances.argmax(axis=1)))
    return outcomes


def summary(outcomes: Sequence[ScoredEvent]) -> dict[str, str | float]:
    """Events named rightly for each class, the two errors that matter, and recall averaged over classes."""
    labels = sorted({outcome.label for outcome in outcomes})
    by_class = {label: [outcome for outcome in outcomes if outcome.label == label] for label in labels}
    right = {CLASSES[n]: [one.named == n for one in group] for n, group in by_class.items()}
    windows = [np.mean(np.concatenate([one.window_calls for one in g]) == n) for n, g in by_class.items()]
    called_fire = [(outcome.label < FIRE_CLASSES, outcome.named < FIRE_CLASSES) for outcome in outcomes]
    return {
        **{name: _share(flags) for name, flags in right.items()},
        "fires missed": _share(not called for is_fire, called in called_fire if is_fire),
        "nuisances called fire": _share(called for is_fire, called in called_fire if not is_fire),
        "mean recall, events": round(float(np.mean([np.mean(flags) for flags in right.values()])), 3),
        "mean recall, windows": round(float(np.mean(windows)), 3),
    }


def _share(flags: Iterable[bool]) -> str:
    listed = list(flags)
    return f"{sum(listed)}/{len(listed)}"
