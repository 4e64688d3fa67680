"""Background for the gas anomaly models: one part to train on, and another to set the thresholds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from device.channels import FRESH, TVOC
from device.reading import ABSENT
from host.data import public
from host.data.public import PublicRecording
from host.data.recording import Recording
from host.data.sampling import Readings, period_s, readings
from host.data.scenarios import simulate
from host.data.stretches import busy_stretches
from host.errors import FirenoseError
from host.models import corpus
from host.models.corpus import TrainingRecording
from host.models.job import Job
from host.replay.episodes import DAY_S

PUBLIC_TRAINING = ("blattmann/quiet",)
PUBLIC_THRESHOLD = ("tugraz/log_2", "iiith/house", "awair/part-1", "awair/part-2")
SIMULATED_COUNT = 8
SIMULATED_S = 4 * 3600
OWN_TRAINING_SHARE = 0.25  # the networks are small; it is the threshold that needs days
LEAST_S = 600
USUAL_TVOC = "median TVOC of the background, ppb"


@dataclass(frozen=True)
class Background:
    """The two parts, and a `description` of them for the model's card."""

    description: str
    training: list[TrainingRecording]
    held_out: Iterable[TrainingRecording]  # of a long recording, only its busy stretches
    held_out_days: float  # the calm between those included
    public_threshold: bool = False

    @property
    def usual_tvoc_ppb(self) -> int:
        values = [
            source.readings[source.present("tvoc_ppb"), TVOC]
            for source in chain(self.training, self.held_out)
        ]
        return int(np.median(np.concatenate(values)))


@dataclass(frozen=True)
class _Sampled:
    """Slow recordings, each sampled only while it is in use: a reading a second takes 100 times the room."""

    recordings: list[Recording]

    def __iter__(self) -> Iterator[TrainingRecording]:
        for recording in self.recordings:
            seen = readings(recording)
            yield TrainingRecording(recording.name, seen, np.zeros(len(seen), bool))


def default_background(job: Job) -> Background:
    """The public background that the job may use, and simulated air beside it."""
    training, long = _public(PUBLIC_TRAINING, job), _public(PUBLIC_THRESHOLD, job)
    simulated = [_simulated(job.seed * 100 + n) for n in range(SIMULATED_COUNT * (1 if long else 2))]
    description = corpus.describe(0, len(training + long), len(simulated))
    learned = [corpus.source(entry.recording) for entry in training] + simulated[:SIMULATED_COUNT]
    if not long:
        return Background(
            description, learned, simulated[SIMULATED_COUNT:], _days(simulated[SIMULATED_COUNT:])
        )
    held_out = _Sampled([each for entry in long for each in busy_stretches(entry.recording)])
    return Background(description, learned, held_out, sum(map(_gas_days, long)), public_threshold=True)


def own_background(job: Job, channels: Sequence[str] = ("tvoc_ppb",)) -> Background:
    """The start of each file trains, and the rest sets the threshold. Rows labelled fire are left out."""
    own = [_without_fire(source) for source in corpus.own_sources(job)]
    for channel in channels:
        if not any(source.present(channel).any() for source in own):
            raise FirenoseError(
                f"the recordings have no {channel} outside fires and sensor faults:"
                f" this gas anomaly model trains on background with {' and '.join(channels)}"
            )
    live_s = round(_days(own) * DAY_S)
    if live_s < LEAST_S:
        raise FirenoseError(
            f"too short to train on: {live_s} s of gas background, and {LEAST_S} s is the least"
        )
    parts = [_split(source) for source in own if source.present("tvoc_ppb").any()]
    training, held_out = map(list, zip(*parts, strict=True))
    return Background(corpus.describe(len(own), 0, 0), training, held_out, _days(held_out))


def _public(names: Iterable[str], job: Job) -> list[PublicRecording]:
    entries = (public.find(name) for name in names if name.partition("/")[0] in public.available())
    return list(filter(job.may_use, entries))


def _gas_days(entry: PublicRecording) -> float:
    times = entry.recording.time_s[np.isfinite(entry.recording.channels["tvoc_ppb"])]
    return len(times) * period_s(times) / DAY_S


def _days(sources: Iterable[TrainingRecording]) -> float:
    return sum(int(source.present("tvoc_ppb").sum()) for source in sources) / DAY_S


def _simulated(seed: int) -> TrainingRecording:
    return corpus.source(simulate("background", seed, SIMULATED_S).recording)


def _without_fire(source: TrainingRecording) -> TrainingRecording:
    seen: Readings = source.readings.copy()
    seen[source.fire] = ABSENT
    seen[source.fire, FRESH] = 0
    return TrainingRecording(source.name, seen, np.zeros_like(source.fire))


def _split(source: TrainingRecording) -> list[TrainingRecording]:
    live = np.flatnonzero(source.present("tvoc_ppb"))
    cut = live[int(len(live) * OWN_TRAINING_SHARE)]
    parts = slice(cut), slice(cut, None)
    return [TrainingRecording(source.name, source.readings[part], source.fire[part]) for part in parts]
