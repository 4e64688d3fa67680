"""Saved models: versioned JSON, so that loading one runs no code."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, get_args

import numpy as np
from pydantic_core import from_json

from device.channels import SLOTS
from host.errors import FirenoseError, printable
from host.graph.features import Baseline, Feature, Level
from host.graph.floating import predict, run_ticks
from host.graph.model import Model
from host.graph.ops import Op, View
from host.outputs import write_whole

FORMAT = 1
MODEL_MARK = rb'\A\s*\{\s*"firenose_model"'
SHIPPED = Path(__file__).parents[1] / "shipped"
_OPS = {op.__name__: op for op in get_args(Op)}
_CARD_TYPES = {"command": str, "data": str, "scores": dict, "options": dict, "trained_on": list}
_MOST_VALUES = 1 << 20  # that an operation may give in one tick; the shipped models' largest gives hundreds


class HostOnlyError(FirenoseError):
    """The file holds one of the large classifiers, which have no description for a board."""


def shipped_names() -> list[str]:
    """The names that `load_model` takes in place of a path."""
    return sorted(path.stem for path in SHIPPED.glob("*.json"))


def save_model(model: Model, path: Path) -> None:
    """Write it whole. A file that is there is replaced only if it is a model too."""
    write_whole({path: model_text(model)}, MODEL_MARK)


def model_text(model: Model) -> str:
    """What a saved model's file holds."""
    head = {"firenose_model": FORMAT, "name": model.name, "card": model.card}
    head |= {"labels": model.labels, "period_s": model.period_s, "output": _plain(model.output)}
    ops = [
        {"op": type(op).__name__} | {f.name: _plain(getattr(op, f.name)) for f in fields(op)}
        for op in model.ops
    ]
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in head.items()]
    for key, rows in ("features", map(asdict, model.features)), ("ops", ops):
        lines.append(
            f'"{key}": [\n' + ",\n".join(json.dumps(row, separators=(",", ":")) for row in rows) + "]"
        )
    return "{" + ",\n".join(lines) + "}\n"


def load_model(name_or_path: str | Path) -> Model:
    """Load a shipped model by its name, or any model by its path."""
    path = SHIPPED / f"{name_or_path}.json" if name_or_path in shipped_names() else Path(name_or_path)
    if not path.is_file():
        raise FirenoseError(
            f"no model {name_or_path}: give a saved model's path, or one of {', '.join(shipped_names())}"
        )
    return parse_model(path.read_bytes(), path)


def parse_model(content: bytes, path: Path | str) -> Model:
    """From a saved model's content. Errors call it `path`."""
    with opened_model(path, content) as saved:
        if "host_only" in saved:
            raise HostOnlyError(
                f"{path} is a {saved['host_only']} classifier, which only `firenose classify` can run:"
                " train the shallow architecture for a board"
            )
        model = _model(saved)
        if any(op.size > _MOST_VALUES for op in model.ops):
            raise ValueError("it is too large to run")
        if model.output.index.ndim != 1 or not model.output.index.size:
            raise ValueError("it has no output")
        predict(model, np.zeros((1, SLOTS), np.int32))  # a damaged feature shows here
        if not np.isfinite(run_ticks(model, np.zeros((1, len(model.features))))).all():
            raise ValueError("its weights are not all numbers")
    return model


@contextmanager
def opened_model(path: Path | str, content: bytes | None = None) -> Iterator[dict[str, Any]]:
    """A saved model's JSON. Any damage that shows inside the `with` block becomes one line."""
    try:
        saved = from_json(Path(path).read_bytes() if content is None else content)  # it limits nesting
        if saved["firenose_model"] > FORMAT:
            raise FirenoseError(f"{path} was saved by a newer Firenose: upgrade to open it")
        card = saved["card"]
        if not isinstance(card, dict) or not all(
            isinstance(card[key], kind) for key, kind in _CARD_TYPES.items() if key in card
        ):
            raise ValueError("its card is damaged")
        with np.errstate(all="ignore"):
            yield saved | {key: _shown(saved[key]) for key in ("name", "labels", "card") if key in saved}
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise FirenoseError(
            f"{path} is not a whole Firenose model ({type(error).__name__}: {error}): train it again"
        ) from error


def _shown(value: Any) -> Any:
    if isinstance(value, dict):
        return {printable(key): _shown(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_shown(item) for item in value]
    return printable(value) if isinstance(value, str) else value


def features_from(rows: list[dict[str, Any]]) -> tuple[Feature, ...]:
    """Features from their rows in a saved model."""

    def feature(level: dict[str, Any], baseline: dict[str, Any] | None, **rest: float) -> Feature:
        return Feature(Level(**level), Baseline(**baseline) if baseline else None, **rest)

    return tuple(feature(**row) for row in rows)


def _model(saved: dict[str, Any]) -> Model:
    features = features_from(saved["features"])
    ops = tuple(
        _OPS[row.pop("op")](**{key: _typed(value) for key, value in row.items()}) for row in saved["ops"]
    )
    if saved["period_s"] not in range(1, 61):
        raise ValueError("its period is not 1 to 60 s")
    labels = tuple(map(str, saved["labels"]))
    return Model(
        str(saved["name"]), features, saved["period_s"], ops, _typed(saved["output"]), labels, saved["card"]
    )


def _plain(value: Any) -> Any:
    if isinstance(value, View):
        return {"tensor": value.tensor, "index": value.index.tolist()}
    return value.tolist() if isinstance(value, np.ndarray) else value


def _typed(value: Any) -> Any:
    if isinstance(value, dict):
        return View(value["tensor"], np.array(value["index"], np.int64))
    return np.array(value, np.float64) if isinstance(value, list) else value
