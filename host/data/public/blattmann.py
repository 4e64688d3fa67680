"""Blattmann's smoke detection table: three recordings, and two copies with an artificial temperature."""

import zipfile
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from host.data.public.entry import PublicRecording, alone, between
from host.data.public.sources import data_folder
from host.data.reader import read_recording

CHANNEL_ORDER = (
    "temperature_c",
    "humidity_pct",
    "tvoc_ppb",
    "eco2_ppm",
    "raw_h2",
    "raw_ethanol",
    "pressure_hpa",
    "pm1_0",
    "pm2_5",
    "nc0_5",
    "nc1_0",
    "nc2_5",
)
ROWS = {"quiet": slice(24_994, 49_988), "smoke-a": slice(49_988, 51_142), "smoke-b": slice(51_142, 56_886)}

_FILE = "blattmann/smoke_detection_iot.csv.zip"
# The published label was a manual switch that barely follows smoke, so these are read from the signals.
_ONSET_S = {"quiet": None, "smoke-a": 16.0, "smoke-b": 3900.0}


def _published(folder: Path) -> pl.DataFrame:
    with zipfile.ZipFile(folder / _FILE) as archive:
        return pl.read_csv(archive.read("smoke_detection_iot.csv"))


def published_table(folder: Path | None = None) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Every row as published: the channels in CHANNEL_ORDER, and the label."""
    table = _published(folder or data_folder())
    return table[:, 2:14].to_numpy().astype(np.float64), table["Fire Alarm"].to_numpy()


def read(folder: Path) -> list[PublicRecording]:
    """The table cut into its recordings, without its own "Fire Alarm" column."""
    whole = read_recording(folder / _FILE, ["ignore=Fire Alarm"])
    stamps = _published(folder)["UTC"].to_numpy()
    entries = []
    for name, rows in ROWS.items():
        first_s, last_s = stamps[rows][[0, -1]] - stamps.min()
        kind = "background" if _ONSET_S[name] is None else "smoke"
        entries.append(alone(f"blattmann/{name}", between(whole, first_s, last_s), kind, _ONSET_S[name]))
    return entries
