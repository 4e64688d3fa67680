"""Chooses every scale in a model from proven value ranges, so that no integer can overflow."""

import math
from functools import lru_cache

import numpy as np

from host.errors import FirenoseError
from host.freeze.program import (
    CURVE_BITS,
    FINE_LOG_TERMS,
    GATE_BITS,
    LN_2,
    OWN_STATE,
    SCORE_SCALE,
    Affine,
    CombineStep,
    CurveStep,
    DenseStep,
    GruStep,
    LogStep,
    Lookup,
    Operand,
    Program,
    SortStep,
    Step,
    Tensor,
    WindowStep,
    rescale,
)
from host.graph.floating import CURVES
from host.graph.frontend import FEATURE_BITS, LOG_BITS, Frontend, Integers, log2
from host.graph.model import Model
from host.graph.ops import Combine, Curve, Dense, Floats, Gru, Log, Op, Sort, View, Window

# MicroPython allocates for integers past 31 bits. Stored values get one bit less, as they are kept unsigned.
SMALL_INT = 1 << 30
STORED_BITS = 29

_OUTPUT_BITS = 16
_CURVE_DOMAINS = {"sigmoid": (-7, 7), "tanh": (-4, 4), "exp": (-8, 8)}


@lru_cache(maxsize=8)
def lower(model: Model) -> Program:
    """The model as integer steps, from which every integer backend works."""
    frontend = Frontend(model.features)
    low, high = np.array([row.bounds for row in frontend.features]).T
    tensors, steps = [Tensor(FEATURE_BITS, low, high)], []
    # A closing sigmoid is tabulated straight in thousandths, with no more precision than a score has.
    last = model.ops[-1] if model.output.tensor == len(model.ops) > 0 else None
    closing = last if isinstance(last, Curve) and last.name == "sigmoid" else None
    try:
        for op in model.ops:
            step, tensor = _lower_op(op, tensors, is_closing=op is closing)
            _prove(np.maximum(-tensor.low, tensor.high), 1 << STORED_BITS)
            steps.append(step)
            tensors.append(tensor)
        output = _operand(model.output, tensors, _OUTPUT_BITS)
        _prove(output.magnitude, SMALL_INT >> 10)
    except OverflowError as error:
        raise FirenoseError(
            f"{model.name} cannot be frozen: layer {len(steps) + 1} could overflow a board's integers"
        ) from error
    return Program(model, frontend, tuple(tensors), tuple(steps), output, 1 if closing else SCORE_SCALE)


def _lower_op(op: Op, tensors: list[Tensor], is_closing: bool) -> tuple[Step, Tensor]:
    x = _operand(op.x, tensors)
    match op:
        case Window():
            return WindowStep(x, op.length), Tensor(
                x.fraction, np.tile(x.low, op.length), np.tile(x.high, op.length)
            )
        case Dense():
            affine = _affine(x, op.weight, op.bias)
            low, high, tensor = _clip(Tensor(affine.fraction, affine.low.ravel(), affine.high.ravel()), op)
            return DenseStep(affine, low, high), tensor
        case Gru():
            return _gru(op, x)
        case Curve():
            x = _operand(op.x, tensors, CURVE_BITS)
            table, fraction = _table(op.name, x, is_closing)
            return CurveStep(x, table), Tensor(fraction, table.at(x.low), table.at(x.high))
        case Log():
            offset = max(1, round(op.offset * 2.0**x.fraction))
            _prove(np.maximum(x.high, 0) + offset)
            return LogStep(x, offset), Tensor(
                LOG_BITS, *(ln(end, offset, x.fraction) for end in (x.low, x.high))
            )
        case Combine():
            return _combine(op, x, _operand(op.y, tensors))
        case Sort():
            return SortStep(x), Tensor(x.fraction, np.sort(x.low).ravel(), np.sort(x.high).ravel())


def ln(x: Integers, offset: int, fraction: int) -> Integers:
    """`ln(max(x, 0) + offset)` in integers, where both have `fraction` fractional bits."""
    return ((log2(np.maximum(x, 0) + offset, FINE_LOG_TERMS) - (fraction << LOG_BITS)) * LN_2) >> 12


def _operand(view: View, tensors: list[Tensor], most_fraction: int = 64) -> Operand:
    source = tensors[view.tensor]
    return Operand(view, source, min(source.fraction, most_fraction))


def _at(x: Operand, fraction: int) -> Operand:
    # C and viper leave shifts of 32 bits or more undefined.
    _prove(np.array(abs(x.source.fraction - fraction)), STORED_BITS + 1)
    return Operand(x.view, x.source, fraction)


def _bits(x: Operand) -> int:
    return int(x.magnitude.max()).bit_length()


def _prove(magnitude: Integers, limit: int = SMALL_INT) -> None:
    if magnitude.max() >= limit:
        raise OverflowError


def _clip(tensor: Tensor, op: Dense | Combine) -> tuple[int | None, int | None, Tensor]:
    """The limits that can take effect, and the range within them."""
    low, high = (None if end is None else round(end * 2.0**tensor.fraction) for end in (op.low, op.high))
    low = low if low is not None and low > tensor.low.min() else None
    high = high if high is not None and high < tensor.high.max() else None
    return low, high, Tensor(tensor.fraction, np.clip(tensor.low, low, high), np.clip(tensor.high, low, high))


def _affine(x: Operand, weight: Floats, bias: Floats) -> Affine:
    """Share the accumulator's bits between weights and inputs in the way that rounds least.

    Weights on an int8 grid are exact with few bits, which leaves the rest to the inputs.
    """
    largest = float(np.abs(weight).max()) or 1.0
    typical = x.magnitude.max(axis=0) * 2.0**-x.fraction / 4
    best: tuple[float, Affine] | None = None
    for bits in range(1, 16):
        fraction = bits - math.frexp(largest)[1]
        whole = np.rint(weight * 2.0**fraction).astype(np.int64).clip(-32767, 32767)
        affine = _fit(x, whole, fraction, bias)
        if affine is None:
            continue
        error = np.square((whole * 2.0**-fraction - weight) * typical).sum()
        error += (
            np.square(weight * 2.0**-affine.x.fraction).sum() / 12 + len(bias) * 4.0**-affine.fraction / 12
        )
        # More bits must earn their place, as they may double the stored size.
        if best is None or error < 0.9 * best[0]:
            best = error, affine
    if best is None:
        raise OverflowError
    return best[1]


def _fit(x: Operand, weight: Integers, weight_fraction: int, bias: Floats) -> Affine | None:
    """The most precise reading of x for which every partial sum is a small integer."""
    # Viper reads weights as unsigned, so it sums (weight + zero) * x from a start of bias - zero * sum(x).
    zero = max(0, -int(weight.min()))
    rising, falling = np.maximum(weight, 0).T, np.minimum(weight, 0).T
    for shift in range(STORED_BITS):
        x = _at(x, x.source.fraction - shift)
        fraction = weight_fraction + x.fraction
        if np.abs(bias).max() * 2.0**fraction >= 1 << STORED_BITS:
            continue
        whole = np.rint(bias * 2.0**fraction).astype(np.int64)
        low, high = whole + x.low @ rising + x.high @ falling, whole + x.high @ rising + x.low @ falling
        partial = np.abs(whole) + x.magnitude @ np.maximum(np.abs(weight), max(zero, 1)).T
        product = x.magnitude.max(axis=0) * (weight + zero)
        if max(partial.max(), product.max(), 2 * high.max(), -2 * low.min()) < SMALL_INT:
            return Affine(x, weight, whole, fraction, low, high)
    return None


def _gru(op: Gru, x: Operand) -> tuple[GruStep, Tensor]:
    one = np.full(op.size, 1 << GATE_BITS)
    state = Tensor(GATE_BITS, -one, one)
    given = _affine(x, op.weight_ih, op.bias)
    kept = _affine(
        Operand(View(OWN_STATE, np.arange(op.size)[None]), state, GATE_BITS),
        op.weight_hh,
        np.concatenate([np.zeros(2 * op.size), op.bias_n]),
    )
    given_size, kept_size = (
        rescale(np.maximum(-part.low, part.high).max(), part.fraction - CURVE_BITS) + 1
        for part in (given, kept)
    )
    _prove(np.array([given.fraction, kept.fraction]), CURVE_BITS + STORED_BITS)
    _prove(given_size + kept_size, SMALL_INT >> 3)
    reset_shift = max(0, int(kept_size).bit_length() + GATE_BITS - STORED_BITS)
    _prove(np.array(reset_shift), GATE_BITS)
    # tanh(x) is 2 * sigmoid(2x) - 1, so one table serves all three gates.
    knots = np.arange(-9, 9.01, 1 / 8)
    sigmoid = np.rint(CURVES["sigmoid"](knots) * (1 << GATE_BITS)).astype(np.int64)
    return GruStep(given, kept, reset_shift, Lookup(-9 << CURVE_BITS, CURVE_BITS - 3, sigmoid)), state


def _table(name: str, x: Operand, in_thousandths: bool) -> tuple[Lookup, int]:
    """The coarsest table that follows the curve closely enough, and its fraction bits."""
    tolerance = 0.004 if in_thousandths else 0.002
    curve, unit = CURVES[name], 2.0**-x.fraction
    low, high = np.clip([x.low.min() * unit, x.high.max() * unit], *_CURVE_DOMAINS[name])
    _prove(np.array(-x.fraction), 1)
    for step in range(x.fraction, max(-1, x.fraction - 6), -1):
        spacing = 2.0**step * unit
        first = math.floor(low / spacing)
        knots = np.arange(first, max(math.ceil(high / spacing), first + 1) + 1) * spacing
        values = curve(knots)
        error = np.abs(curve(knots[1:] - spacing / 2) - (values[1:] + values[:-1]) / 2).max()
        if error < tolerance * np.clip(np.abs(values).max(), 1, 4):
            break
    if in_thousandths:
        return Lookup(first << step, step, (values * SCORE_SCALE).astype(np.int64)), 0
    fraction = 15 - max(0, math.ceil(math.log2(np.abs(values).max() + 1e-9) - 1e-6))
    return Lookup(first << step, step, np.rint(values * 2.0**fraction).astype(np.int64)), fraction


def _combine(op: Combine, x: Operand, y: Operand) -> tuple[CombineStep, Tensor]:
    if op.operator == "*":
        while _bits(x) + _bits(y) > STORED_BITS:
            x_bits, y_bits = _bits(x), _bits(y)
            x, y = _at(x, x.fraction - (x_bits >= y_bits)), _at(y, y.fraction - (y_bits >= x_bits))
        fraction = x.fraction + y.fraction
    elif op.operator == "/":
        x, y = _division_operands(op, x, y)
        fraction = x.fraction - y.fraction
    else:
        fraction = min(part.fraction + min(0, STORED_BITS - 2 - _bits(part)) for part in (x, y))
        x, y = _at(x, fraction), _at(y, fraction)
    corners = [combine(a, op.operator, b) for a in (x.low, x.high) for b in (y.low, y.high)]
    low, high, tensor = _clip(Tensor(fraction, np.min(corners, axis=0), np.max(corners, axis=0)), op)
    return CombineStep(x, op.operator, y, low, high), tensor


def _division_operands(op: Combine, x: Operand, y: Operand) -> tuple[Operand, Operand]:
    """Fill the numerator, and give the divisor the bits at which it rounds as much as the quotient."""
    _prove(-y.low, 0)
    smallest = y.low.min() * 2.0**-y.fraction
    quotient = max(x.magnitude.max(), 1) * 2.0**-x.fraction / smallest
    if op.low is not None and op.high is not None:
        quotient = min(quotient, max(-op.low, op.high))
    x = _at(x, x.fraction + STORED_BITS - 1 - max(_bits(x), 1))
    y = _at(y, min(y.fraction, round((x.fraction + math.log2(quotient / smallest)) / 2)))
    _prove(-y.low, 0)
    return x, y


def combine(x: Integers, operator: str, y: Integers) -> Integers:
    """Apply "+", "-", "*" or "/" to each pair, as the frozen code does."""
    match operator:
        case "+":
            return x + y
        case "-":
            return x - y
        case "*":
            return x * y
    return np.sign(x) * (np.abs(x) // y)  # towards zero, as in C
