"""Events from a user's own labelled recordings, checked before any training starts."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from host.catalog.channels import CHANNELS
from host.data.labels import plain_label
from host.data.reader import read_recordings
from host.data.recording import Recording
from host.errors import FirenoseError
from host.graph.features import Feature
from host.graph.frontend import runs
from host.models.classifier.examples import LabelledEvent
from host.models.classifier.inputs import (
    CLASSES,
    NODE_FEATURES,
    PERIOD_S,
    Inputs,
    default_features,
    inputs_for,
    own_channels,
    panel_features,
)
from host.models.classifier.verdict import measured_channels
from host.models.classifier.windows import trace
from host.models.corpus import latest_rows, note
from host.models.job import Job

MIN_CLASS_S = 120
NOTABLE_SHARE = 1 / 12  # of a panel detector's movement in its larger events
LEAST_MOVE_STEPS = 50  # so that the start of an event is several steps
_NO_CLASS = -1


class LabelledRecording(NamedTuple):
    """A user's recording with its labels as classes. A split keeps a `group` together."""

    recording: Recording
    group: str
    classes: NDArray[np.int64]  # one a row


def own_events(
    job: Job, inputs: Inputs | None, by_building: bool
) -> tuple[list[LabelledEvent], tuple[Feature, ...]]:
    """Each run of rows with one class is an event. Returns the features that suit them, too."""
    logs = _read(job, by_building)
    features = _features(logs, inputs)
    events = [event for log in logs for event in _events(log, features)]
    _require_enough(events)
    return events, features


def _read(job: Job, by_building: bool) -> list[LabelledRecording]:
    places = [[path] for path in job.data] if by_building else [list(job.data)]
    logs = [
        LabelledRecording(recording, str(paths[0]) if by_building else recording.name, _classes(recording))
        for paths in places
        for recording in read_recordings(paths, job.columns, note)
        if recording.name not in job.leave_out
    ]
    labelled = [log for log in logs if (log.classes != _NO_CLASS).any()]
    if not labelled:
        raise FirenoseError(f"no row has a class: the `label` column must name one of {', '.join(CLASSES)}")
    return labelled


def _classes(recording: Recording) -> NDArray[np.int64]:
    if recording.labels is None:
        return np.full(len(recording.time_s), _NO_CLASS)
    labels, rows = np.unique(recording.labels, return_inverse=True)
    words = [plain_label(label) for label in labels]
    if others := sorted(set(words) - {"", *CLASSES}):
        note(f"{recording.name}: left out the rows labelled {', '.join(map(repr, others[:8]))}: not a class")
    return np.array([CLASSES.index(word) if word in CLASSES else _NO_CLASS for word in words])[rows]


def _features(logs: Sequence[LabelledRecording], inputs: Inputs | None) -> tuple[Feature, ...]:
    """Only channels that every class has: any other would give the class away by being there."""
    by_class: dict[int, set[str]] = {}
    for log in logs:
        for label in set(log.classes.tolist()) - {_NO_CLASS}:
            by_class.setdefault(label, set()).update(measured_channels(log.recording))
    shared = set.intersection(*by_class.values())
    inputs = inputs or inputs_for(shared)
    needed = own_channels(default_features(inputs))
    if shared.isdisjoint(needed):
        raise FirenoseError(f"a needed channel is missing: every class must share one of {', '.join(needed)}")
    features = NODE_FEATURES
    if inputs == "panel":
        features = panel_features({name: _notable(logs, name) for name in needed if name in shared})
    return tuple(feature for feature in features if feature.level.channel in shared)


def _notable(logs: Sequence[LabelledRecording], channel: str) -> float:
    """Panels differ in their units, and in which way smoke moves a reading."""
    moves = []
    for log in logs:
        values = log.recording.channels.get(channel, np.full(len(log.classes), np.nan))
        known = np.isfinite(values)
        if known.any():
            moves.append(values[known & (log.classes != _NO_CLASS)] - np.median(values[known][:5]))
    fall, rise = np.quantile(np.concatenate([[0], *moves]), [0.1, 0.9])
    move, step = float(max(rise, fall, key=abs)), 1 / CHANNELS[channel].scale
    if 0 < abs(move) < LEAST_MOVE_STEPS * step:
        raise FirenoseError(
            f"events move {channel} by only {abs(move):.2g}, and a model reads it in steps of {step:g}:"
            " multiply that column by the same number in all your logs"
        )
    return move * NOTABLE_SHARE or 1.0


def _events(log: LabelledRecording, features: Sequence[Feature]) -> list[LabelledEvent]:
    found = trace(features, log.recording)
    rows = latest_rows(log.recording, np.arange(len(found.values)) * PERIOD_S)
    return [
        LabelledEvent(log.recording.name, log.group, label, found.windows(np.arange(start, stop)))
        for label in range(len(CLASSES))
        for start, stop in runs((log.classes[rows] == label) & found.present)
    ]


def _require_enough(events: Sequence[LabelledEvent]) -> None:
    seconds: Counter[str] = Counter()
    for event in events:
        seconds[CLASSES[event.label]] += len(event.windows) * PERIOD_S
    if len(seconds) == 1:
        raise FirenoseError(f"one class only ({min(seconds)}): label two or more of {', '.join(CLASSES)}")
    if min(seconds.values(), default=0) < MIN_CLASS_S:
        found = ", ".join(f"{time_s} s of {name}" for name, time_s in seconds.items()) or "no readings"
        raise FirenoseError(f"too little data ({found}): each class needs {MIN_CLASS_S} s or more")
