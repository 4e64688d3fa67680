"""What a model computes, in floating point. Every frozen form is checked against this."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from host.data.sampling import Readings
from host.graph.frontend import FEATURE_BITS, Frontend, runs
from host.graph.model import Model
from host.graph.ops import Combine, Curve, Dense, Floats, Gru, Log, Op, Sort, View, Window

CURVES: dict[str, Callable[[Floats], Floats]] = {
    "sigmoid": lambda x: 0.5 + 0.5 * np.tanh(x / 2),
    "tanh": np.tanh,
    "exp": np.exp,
}
OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_TICKS_AT_ONCE = 8192


def predict(model: Model, readings: Readings, hold: ArrayLike = False) -> Floats:
    """The outputs (seconds, outputs), held between ticks; NaN while all its channels are absent."""
    features, present = Frontend(model.features).run(readings, hold)
    outputs = np.full((len(readings), model.output.index.size), np.nan)
    for start, stop in runs(present):
        ticks = run_ticks(model, features[start : stop : model.period_s] / (1 << FEATURE_BITS))
        outputs[start:stop] = np.repeat(ticks, model.period_s, axis=0)[: stop - start]
    return outputs


def run_ticks(model: Model, features: Floats) -> Floats:
    """(consecutive ticks, features) -> (ticks, outputs)"""
    histories: dict[int, NDArray] = {}
    outputs = []
    for start in range(0, len(features), _TICKS_AT_ONCE):
        tensors = [features[start : start + _TICKS_AT_ONCE]]
        for number, op in enumerate(model.ops):
            if isinstance(op, Window):
                tensors.append(slide(take(tensors, op.x), op.length, histories, number))
            else:
                tensors.append(_apply(op, tensors).reshape(-1, op.size))
        outputs.append(take(tensors, model.output))
    return np.concatenate(outputs)


def take(tensors: list[NDArray], view: View) -> NDArray:
    """The view's elements, for each row of a batch."""
    return tensors[view.tensor][:, view.index]


def slide(x: NDArray, length: int, histories: dict[int, NDArray], key: int) -> NDArray:
    """(ticks, n) -> (ticks, length * n), carrying on from `histories[key]` if it is there."""
    past = histories[key] if key in histories else np.repeat(x[:1], length - 1, axis=0)
    joined = np.concatenate([past, x])
    histories[key] = joined[len(x) :]
    return sliding_window_view(joined.ravel(), length * x.shape[1])[:: x.shape[1]]


def _apply(op: Op, tensors: list[Floats]) -> Floats:
    x = take(tensors, op.x)
    match op:
        case Dense():
            return np.clip(x.reshape(-1, x.shape[-1]) @ op.weight.T + op.bias, op.low, op.high)
        case Gru():
            return _gru(op, x)
        case Curve():
            return CURVES[op.name](x)
        case Log():
            return np.log(np.maximum(x, 0) + op.offset)
        case Combine():
            return np.clip(OPERATORS[op.operator](x, take(tensors, op.y)), op.low, op.high)
        case Sort():
            return np.sort(x)
    raise TypeError(op)


def _gru(op: Gru, x: Floats) -> Floats:
    units = op.size
    state = np.zeros((len(x), units))
    for step in range(x.shape[1]):
        given, kept = x[:, step] @ op.weight_ih.T + op.bias, state @ op.weight_hh.T
        gates = CURVES["sigmoid"](given[:, : 2 * units] + kept[:, : 2 * units])
        candidate = np.tanh(given[:, 2 * units :] + gates[:, :units] * (kept[:, 2 * units :] + op.bias_n))
        state = candidate + gates[:, units:] * (state - candidate)
    return state
