"""Recordings as training needs them: what the board would see each second, and which seconds are fire."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from rich.console import Console

from device.reading import ABSENT
from host.catalog.channels import CHANNELS
from host.data.labels import plain_label
from host.data.reader import read_recordings
from host.data.recording import Recording
from host.data.sampling import Readings
from host.data.scenarios import FIRES, KINDS
from host.errors import FirenoseError
from host.graph.gas_signal import with_gas_level
from host.models.gas import TVOC
from host.models.job import Job
from host.replay.playback import screened

FIRE_LABELS = ("fire", *FIRES)
OTHER_LABELS = tuple(kind for kind in KINDS if kind not in FIRES)


@dataclass(frozen=True, eq=False)
class TrainingRecording:
    """A recording's screened readings, one row a second."""

    name: str
    readings: Readings
    fire: NDArray[np.bool_]  # one flag a second

    def present(self, channel: str) -> NDArray[np.bool_]:
        return self.readings[:, CHANNELS[channel].slot] != ABSENT


def note(line: str) -> None:
    """Tell the user how training goes, on stderr."""
    Console(stderr=True).print(line, markup=False, highlight=False, soft_wrap=True)


def source(recording: Recording, fire_from_s: float | None = None) -> TrainingRecording:
    """Screen a recording. It counts as fire from `fire_from_s` to its end, or nowhere."""
    readings = screened(recording)
    start = np.inf if fire_from_s is None else fire_from_s
    return TrainingRecording(recording.name, readings, np.arange(len(readings)) >= start)


def own_sources(job: Job) -> list[TrainingRecording]:
    """The user's files. Rows without a label are background."""
    recordings = read_recordings(job.data, job.columns, note)
    return [labelled(_with_ppb(recording)) for recording in recordings if recording.name not in job.leave_out]


def _with_ppb(recording: Recording) -> Recording:
    """Models are described on TVOC. Give gas that has no ppb a TVOC with the same rises."""
    level = with_gas_level(recording).channels.get("gas_level")
    if level is None or not np.isfinite(level).any():
        return recording
    tvoc = (TVOC.log_offset or 0) * np.expm1(level - np.nanmin(level))
    return replace(recording, channels=recording.channels | {"tvoc_ppb": tvoc})


def describe(own: int, real: int, simulated: int) -> str:
    """The training data in words, from the number of recordings of each kind."""
    counts = {"of your recordings": own, "public events and places": real, "simulated scenarios": simulated}
    words = " and ".join(f"{count} {what}" for what, count in counts.items() if count)
    return words if own or real else f"{words} alone (`firenose data fetch` adds real recordings)"


def labelled(recording: Recording) -> TrainingRecording:
    """Screen a recording, and take its seconds of fire from its labels, if it has any."""
    plain = source(recording)
    if recording.labels is None:
        return plain
    labels, rows = np.unique(recording.labels, return_inverse=True)
    fire = np.array([_is_fire(label, recording.name) for label in labels])[rows]
    return TrainingRecording(
        plain.name, plain.readings, fire[latest_rows(recording, np.arange(len(plain.readings)))]
    )


def latest_rows(recording: Recording, seconds: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each second, the recording's last row by then."""
    return np.searchsorted(recording.time_s, seconds + 0.5) - 1


def _is_fire(label: str, name: str) -> bool:
    word = plain_label(label)
    if word not in ("", *FIRE_LABELS, *OTHER_LABELS):
        raise FirenoseError(
            f"{name} has the label {label!r}: use 1, {', '.join(FIRE_LABELS)} for fire,"
            f" and 0, {', '.join(OTHER_LABELS)} or nothing for the rest"
        )
    return word in FIRE_LABELS
