"""NIST's house fires: a recording for each live station, and one for the fire room's ceiling."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np

from host.data import stations
from host.data.containers import open_table
from host.data.public.entry import PublicRecording
from host.data.public.sources import paths
from host.data.reader import read_recording
from host.data.recording import Recording

# Nearest first. A is the remote bedroom, B the fire bedroom, C and D the hall, E the living room.
_NEIGHBOURS = {"A": "CDEB", "B": "DCAE", "C": "DAEB", "D": "CBAE", "E": "CDAB"}
# SDC14 is listed as flaming, but smoulders for an hour first.
_KIND_AS_IT_BEHAVES = {"SDC14": "smouldering"}
_DOUBTFUL_ALARM_TIMES = {"SDC04"}  # they come minutes after the detectors' own signals have risen
# Flames show as a ceiling that warms this fast.
_FLAME_RISE_K = 5
_FLAME_ROWS = 3


def read(folder: Path) -> list[PublicRecording]:
    """Every test's recordings, with the activation times that NIST lists."""
    with (folder / "nist/Activation_Times.csv").open(encoding="utf-8", newline="") as file:
        listed = {row[0]: row[1:] for row in csv.reader(file) if row}
    return [entry for path in paths(folder, "nist", "SDC*") for entry in _test(path, listed[path.stem])]


def _test(path: Path, listing: list[str]) -> list[PublicRecording]:
    table = open_table(path)
    room = _fire_room(path, listing[0])
    # The first row comes a few seconds after ignition.
    start_s = float(table.sample["TIME"][0])
    alarms_s = {} if path.stem in _DOUBTFUL_ALARM_TIMES else _alarms_s(listing[1:], start_s)
    test = PublicRecording(
        room,
        _KIND_AS_IT_BEHAVES.get(path.stem, _kind(listing[0])),
        f"nist/{path.stem}",
        onset_s=0.0,
        ignition_s=-start_s,
        flame_s=_flame_s(room),
        detector_s=min((alarms_s[kind] for kind in ("photo", "ion") if kind in alarms_s), default=None),
        alarms_s=alarms_s,
        station="room",
    )
    live = {name: _station(path, name, table.names) for name in stations.live_stations(table)}
    return [*(replace(test, recording=_with_neighbour(live, name), station=name) for name in live), test]


def _kind(description: str) -> str:
    return {"Smoldering": "smouldering", "Flaming": "flaming", "Vegetable": "cooking"}[description.split()[0]]


def _alarms_s(cells: list[str], start_s: float) -> dict[str, float]:
    photo, ion, other_ion, heat = (float(cell) - start_s for cell in cells[:4])
    times = {"photo": photo, "ion": float(np.fmin(ion, other_ion)), "heat": heat}
    return {kind: time_s for kind, time_s in times.items() if np.isfinite(time_s)}


def _fire_room(path: Path, description: str) -> Recording:
    # The kitchen opens into the living room.
    read = read_recording(path, [f"temperature_c=TC{'B' if 'Bedroom' in description else 'E'}_1"])
    return Recording(f"nist/{path.stem}-room", read.time_s, {"temperature_c": read.channels["temperature_c"]})


def _flame_s(room: Recording) -> float | None:
    temperature = room.channels["temperature_c"]
    rising = np.flatnonzero(temperature[_FLAME_ROWS:] - temperature[:-_FLAME_ROWS] > _FLAME_RISE_K)
    # The rise is seen at the end of its window, and the flames started within it.
    return float(room.time_s[rising[0] + _FLAME_ROWS - 1]) if len(rising) else None


def _station(path: Path, name: str, columns: list[str]) -> Recording:
    options = [f"{channel}={column}" for channel, column in stations.columns(name, columns).items()]
    return replace(read_recording(path, options), name=f"nist/{path.stem}-{name}")


def _with_neighbour(live: dict[str, Recording], name: str) -> Recording:
    nearest = [live[other] for other in _NEIGHBOURS[name] if other in live][:1]
    beside = {f"{kind}_neighbour": other.channels[kind] for other in nearest for kind in ("photo", "ion")}
    return replace(live[name], channels=live[name].channels | beside)
