"""Fit an anomaly model to a user's own air, and refuse it if that leaves it deaf to fire."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from host.data import public
from host.data.recording import Recording
from host.data.scenarios import simulate
from host.errors import FirenoseError
from host.evaluate.replay import replay
from host.graph.model import Model
from host.models import registry
from host.profiles import PROFILES

ANOMALY_MODELS = ("gru-vae", "stft-gru")
SIMULATED_SEEDS = range(5)
WITHIN_S = 1200


def calibrate(
    name: str, files: Iterable[Path], seed: int = 0, columns: Iterable[str] = (), **options: Any
) -> Model:
    if name not in ANOMALY_MODELS:
        raise FirenoseError(f"calibrate fits {' or '.join(ANOMALY_MODELS)}, not {name}")
    model = registry.train(name, files, seed, (), columns, **options)
    what, fires = _reference_fires()
    missed = [recording.name for recording, deadline_s in fires if not _catches(model, recording, deadline_s)]
    if missed:
        raise FirenoseError(
            f"not saved: a threshold that is quiet on this background misses {len(missed)} of {len(fires)}"
            f" {what} ({', '.join(missed)}). Allow more --episodes-per-day, or cut events from the file"
        )
    model.card["scores"][f"{what} caught"] = f"{len(fires)} of {len(fires)}"
    return model


def _reference_fires() -> tuple[str, list[tuple[Recording, float]]]:
    """Each fire with the time by which it must alarm: the commercial detector's, where there was one."""
    if "nazir" in public.available():
        real = public.collection("nazir")
        return "real reference fires", [(fire.recording, fire.detector_s or 0) for fire in real]
    simulated = (simulate("smouldering", seed, dropouts=False) for seed in SIMULATED_SEEDS)
    return "simulated reference fires", [
        (fire.recording, (fire.onset_s or 0) + WITHIN_S) for fire in simulated
    ]


def _catches(model: Model, recording: Recording, deadline_s: float) -> bool:
    events = replay(recording, PROFILES["bushfire"], model).events
    return any(event["cause"] == model.name and event["time_s"] < deadline_s for event in events)
