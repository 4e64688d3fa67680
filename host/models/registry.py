"""The model families by name. Each is a module with an `Options` dataclass and `train(job, options)`."""

import importlib
import shlex
from collections.abc import Iterable
from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import TypeAdapter, ValidationError

from host.data.table import RawTable
from host.errors import FirenoseError
from host.graph.model import Model
from host.models.job import Job

INSTALL_TRAINING = "run `make setup`, or `pip install '.[train]'` in the checkout"
FAMILIES = {
    "mlp": "host.models.mlp",
    "gru-vae": "host.models.gru_vae",
    "stft-gru": "host.models.stft_gru",
    "classifier": "host.models.classifier.family",
    "reference-mlp": "host.models.reference_mlp",
}


def train(
    name: str,
    data: Iterable[Path | RawTable] = (),
    seed: int = 0,
    leave_out: Iterable[str] = (),
    columns: Iterable[str] = (),
    **options: Any,
) -> Model:
    """Train one family, and note on its card how to do it again."""
    family = load_family(name)
    job = Job(tuple(data), seed, frozenset(leave_out), tuple(columns))
    settings = _settings(name, family.Options, options)
    model: Model = family.train(job, settings)
    card = {"command": _command(name, job, options), "seed": seed, "options": asdict(settings)}
    if job.leave_out:
        card["left_out"] = sorted(job.leave_out)
    return replace(model, card=card | model.card)


def load_family(name: str) -> ModuleType:
    """Import a family's module, or say how to install what training needs."""
    if name not in FAMILIES:
        raise FirenoseError(f"unknown model {name!r}: choose one of {', '.join(FAMILIES)}")
    if not all(map(find_spec, ("jax", "equinox", "optax"))):
        raise FirenoseError(f"training needs JAX, Equinox and Optax: {INSTALL_TRAINING}")
    return importlib.import_module(FAMILIES[name])


def _settings(name: str, kind: Any, options: dict[str, Any]) -> Any:
    for key in options.keys() - kind.__dataclass_fields__.keys():
        raise FirenoseError(f"{name} has no option {_flag(key)}")
    try:
        return TypeAdapter(kind).validate_python(options)
    except ValidationError as error:
        first = error.errors()[0]
        raise FirenoseError(f"{name} {_flag(first['loc'][0])}: {first['msg']}") from error


def _command(name: str, job: Job, options: dict[str, Any]) -> str:
    words = ["firenose", "train", name, "--seed", str(job.seed)]
    inputs = [("data", str(path)) for path in job.data] + [("column", column) for column in job.columns]
    for key, value in [*options.items(), *inputs]:
        words += [_flag(key)] if value is True else [_flag(key), str(value)]
    return shlex.join(words)


def _flag(key: object) -> str:
    return f"--{key}".replace("_", "-")
