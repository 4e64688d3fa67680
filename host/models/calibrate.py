"""Fit an anomaly model to a user's own air, and refuse it if that leaves it deaf to fire."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from device.detect.frozen import THRESHOLD
from host.data import public, remix
from host.data.recording import Recording
from host.data.sampling import Readings, readings
from host.data.scenarios import simulate
from host.errors import FirenoseError
from host.freeze.batch import score
from host.graph.model import Model
from host.models import registry
from host.models.background import USUAL_TVOC
from host.models.corpus import note
from host.replay.episodes import accumulated
from host.replay.playback import screened

ANOMALY_MODELS = ("gru-vae", "stft-gru")
SIMULATED_COUNT = 5
CLEAN_PPB = 100
SIMULATED_WITHIN_S = 1200


class TimedFire(NamedTuple):
    """A fire that a calibrated model must still find by `deadline_s`."""

    recording: Recording
    deadline_s: float  # the commercial detector's alarm, where there was one


def calibrate(
    name: str, files: Iterable[Path], seed: int = 0, columns: Iterable[str] = (), **options: Any
) -> Model:
    """Train an anomaly model on `files`, and refuse it if it misses a reference fire."""
    if name not in ANOMALY_MODELS:
        raise FirenoseError(f"calibrate fits {' or '.join(ANOMALY_MODELS)}, not {name}")
    model = registry.train(name, files, seed, (), columns, **options)
    what, fires = _reference_fires()
    missed = [f.recording.name for f in fires if not _alarms_by(model, screened(f.recording), f.deadline_s)]
    if missed:
        raise FirenoseError(
            f"not saved: a threshold that is quiet on this background misses {len(missed)} of {len(fires)}"
            f" {what} ({', '.join(missed)}). Allow more --episodes-per-day, or cut events from the file"
        )
    scores = model.card["scores"]
    on_usual_air = sum(_catches_on(model, fire, scores[USUAL_TVOC]) for fire in fires)
    if on_usual_air < len(fires):
        note(f"Your air holds so much TVOC that it hides {len(fires) - on_usual_air} of the {what}.")
    scores[f"{what} caught"] = f"{len(fires)} of {len(fires)}"
    scores["the same, added onto that TVOC"] = f"{on_usual_air} of {len(fires)}"
    return model


def _reference_fires() -> tuple[str, list[TimedFire]]:
    if "nazir" in public.available():
        real = public.collection("nazir")
        return "real reference fires", [TimedFire(fire.recording, fire.detector_s or 0) for fire in real]
    smoulders = (simulate("smouldering", seed, dropouts=False) for seed in count())
    in_clean_air = (one for one in smoulders if one.recording.channels["tvoc_ppb"][0] < CLEAN_PPB)
    chosen = islice(in_clean_air, SIMULATED_COUNT)
    return "simulated reference fires", [
        TimedFire(_gas_alone(one.recording), (one.onset_s or 0) + SIMULATED_WITHIN_S) for one in chosen
    ]


def _gas_alone(fire: Recording) -> Recording:
    """The node that is being calibrated may have no particle sensor."""
    return replace(fire, channels={name: fire.channels[name] for name in ("tvoc_ppb", "eco2_ppm")})


def _catches_on(model: Model, fire: TimedFire, tvoc_ppb: float) -> bool:
    air = Recording("", np.zeros(1), {"tvoc_ppb": np.array([tvoc_ppb]), "eco2_ppm": np.array([400.0])})
    return _alarms_by(model, readings(remix.add_gas(fire.recording, air)), remix.SETTLING_S + fire.deadline_s)


def _alarms_by(model: Model, seen: Readings, deadline_s: float) -> bool:
    return bool(accumulated(score(model, seen[: int(deadline_s)])[:, 0] >= THRESHOLD).any())
