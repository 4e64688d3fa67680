"""Saved models: versioned JSON, so that loading one runs no code."""

import json
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, get_args

import numpy as np

from host.errors import FirenoseError
from host.graph.features import Baseline, Feature, Level
from host.graph.floating import run_ticks
from host.graph.model import Model
from host.graph.ops import Op, View

FORMAT = 1
SHIPPED = Path(__file__).parents[1] / "shipped"
_OPS = {op.__name__: op for op in get_args(Op)}


class HostOnlyError(FirenoseError):
    """The file holds one of the large classifiers, which have no description for a board."""


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.json"))


def save_model(model: Model, path: Path) -> None:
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
    write_atomically(path, "{" + ",\n".join(lines) + "}\n")


def write_atomically(path: Path, text: str) -> None:
    """An interrupted save must not cost the model that was there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)


def load_model(name_or_path: str | Path) -> Model:
    """Load a shipped model by its name, or any model by its path."""
    path = SHIPPED / f"{name_or_path}.json" if name_or_path in shipped_names() else Path(name_or_path)
    if not path.is_file():
        raise FirenoseError(
            f"no model {name_or_path}: give a saved model's path, or one of {', '.join(shipped_names())}"
        )
    try:
        saved = json.loads(path.read_bytes())
        if saved["firenose_model"] > FORMAT:
            raise FirenoseError(f"{path} was saved by a newer Firenose: upgrade to open it")
        if "host_only" in saved:
            raise HostOnlyError(
                f"{path} is a {saved['host_only']} classifier, which only `firenose classify` can run:"
                " train the shallow architecture for a board"
            )
        model = _model(saved)
        if not np.isfinite(run_ticks(model, np.zeros((1, len(model.features))))).all():
            raise ValueError("its weights are not all numbers")
    except (ValueError, KeyError, TypeError, IndexError, AttributeError) as error:
        raise FirenoseError(
            f"{path} is not a whole Firenose model ({type(error).__name__}: {error}): train it again"
        ) from error
    return model


def features_from(rows: list[dict[str, Any]]) -> tuple[Feature, ...]:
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
