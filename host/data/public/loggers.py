"""The collections that are plain logger files."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from host.data.public.entry import PublicRecording, alone, between
from host.data.public.sources import paths
from host.data.reader import read_recording
from host.data.recording import Recording

_SMOKE_PM2_5 = 50
_IIITH_COLUMNS = (
    "tvoc_ppb=voc.csv:field1",
    "eco2_ppm=voc.csv:field2",
    "pm2_5=novaPM.csv:field1",
    "temperature_c=dht.csv:field1",
    "humidity_pct=dht.csv:field2",
)
_IIITH_LIVE_S = 11 * 86_400  # its SGP30 is stuck from 18 November on


def _first_s(recording: Recording, where: ArrayLike) -> float:
    return float(recording.time_s[np.flatnonzero(where)[0]])


def nazir(folder: Path) -> list[PublicRecording]:
    """Laboratory fires, one in each file."""
    return [_nazir_fire(path) for path in paths(folder, "nazir", "*.csv")]


def _nazir_fire(path: Path) -> PublicRecording:
    """There is no ignition time. Status 1 is taken as the onset, which the authors do not confirm."""
    status, detector = (read_recording(path, [f"label={name}"]) for name in ("Status", "Detector"))
    onset_s = _first_s(status, status.labels != "0")
    entry = alone(f"nazir/{path.stem}", replace(status, labels=None), "gas-fire", onset_s)
    return replace(entry, detector_s=_first_s(detector, detector.labels == "ON"))


def robwiss(folder: Path) -> list[PublicRecording]:
    """Smoke on particle sensors. Each onset is taken from the recording's own PM2.5."""
    recordings = {path.stem: read_recording(path) for path in paths(folder, "robwiss", "*.csv")}
    return [
        alone(
            f"robwiss/{name}",
            recording,
            "smoke",
            _first_s(recording, recording.channels["pm2_5"] > _SMOKE_PM2_5),
        )
        for name, recording in recordings.items()
    ]


def tugraz(folder: Path) -> list[PublicRecording]:
    """Background air, one recording for each file."""
    logs = paths(folder, "tugraz", "*.csv")
    return [alone(f"tugraz/{path.stem}", read_recording(path), "background") for path in logs]


def iiith(folder: Path) -> list[PublicRecording]:
    """One house's background air, joined from its files."""
    whole = read_recording(paths(folder, "iiith", "*.csv"), _IIITH_COLUMNS)
    return [alone("iiith/house", between(whole, 0, _IIITH_LIVE_S), "background")]
