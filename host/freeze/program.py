"""A model in integers: what the fixed, C and NumPy backends each carry out, bit for bit."""

from dataclasses import dataclass

import numpy as np

from host.graph.frontend import Frontend, Integers
from host.graph.model import Model
from host.graph.ops import Operator, View

SCORE_SCALE = 1000
GATE_BITS = 13  # fraction bits of a GRU's gates and state
CURVE_BITS = 12  # fraction bits of a table's input
OWN_STATE = -1  # in a view: the tensor that the step itself is making
LN_2 = 2839  # with 12 fraction bits
# Finer than the features' logarithm, whose error is part of their meaning and so costs no parity.
FINE_LOG_TERMS = (1812, 1020, 376)


@dataclass(frozen=True, eq=False)
class Tensor:
    """Element n stands for `value / 2**fraction`, and is proven to lie between low[n] and high[n]."""

    fraction: int
    low: Integers
    high: Integers


def rescale(value: Integers, shift: int) -> Integers:
    """Drop `shift` bits, rounding to the nearest; a negative shift adds bits."""
    return (value + (1 << shift >> 1)) >> shift if shift >= 0 else value * (1 << -shift)


@dataclass(frozen=True, eq=False)
class Operand:
    """A view, rescaled as it is read to the precision that its reader has room for."""

    view: View
    source: Tensor
    fraction: int

    @property
    def shift(self) -> int:
        return self.source.fraction - self.fraction

    @property
    def low(self) -> Integers:
        return rescale(self.source.low[self.view.index], self.shift)

    @property
    def high(self) -> Integers:
        return rescale(self.source.high[self.view.index], self.shift)

    @property
    def magnitude(self) -> Integers:
        return np.maximum(-self.low, self.high)


@dataclass(frozen=True, eq=False)
class Lookup:
    """A function sampled every `2**step` from `start`, read with linear interpolation."""

    start: int
    step: int
    values: Integers

    @property
    def end(self) -> int:
        return self.start + ((len(self.values) - 1) << self.step) - 1

    def at(self, x: Integers) -> Integers:
        position = np.clip(x, self.start, self.end) - self.start
        index, rest = position >> self.step, position & ((1 << self.step) - 1)
        return self.values[index] + (((self.values[index + 1] - self.values[index]) * rest) >> self.step)


@dataclass(frozen=True, eq=False)
class Affine:
    """`x @ weight.T + bias`, which has `fraction` fraction bits and lies between `low` and `high`."""

    x: Operand
    weight: Integers
    bias: Integers
    fraction: int
    low: Integers
    high: Integers


@dataclass(frozen=True, eq=False)
class WindowStep:
    """`ops.Window` in integers: the last `length` ticks of `x`."""

    x: Operand
    length: int


@dataclass(frozen=True, eq=False)
class DenseStep:
    """`ops.Dense` in integers. A limit is None where nothing is clipped."""

    affine: Affine
    low: int | None
    high: int | None


@dataclass(frozen=True, eq=False)
class GruStep:
    """`ops.Gru` in integers, with its gates read from a table."""

    given: Affine  # of the input
    kept: Affine  # of the state
    reset_shift: int  # bits that the candidate's kept part loses so that its product with a gate fits
    sigmoid: Lookup


@dataclass(frozen=True, eq=False)
class CurveStep:
    """`ops.Curve`, read from a table."""

    x: Operand
    table: Lookup


@dataclass(frozen=True, eq=False)
class LogStep:
    """`ops.Log` in integers, with `offset` at the scale of `x`."""

    x: Operand
    offset: int


@dataclass(frozen=True, eq=False)
class CombineStep:
    """`ops.Combine` in integers. A limit is None where nothing is clipped."""

    x: Operand
    operator: Operator
    y: Operand
    low: int | None
    high: int | None


@dataclass(frozen=True, eq=False)
class SortStep:
    """`ops.Sort`, which needs no constants."""

    x: Operand


Step = WindowStep | DenseStep | GruStep | CurveStep | LogStep | CombineStep | SortStep


@dataclass(frozen=True, eq=False)
class Program:
    """Tensor 0 holds the features, and step n writes tensor n + 1."""

    model: Model
    frontend: Frontend
    tensors: tuple[Tensor, ...]
    steps: tuple[Step, ...]
    output: Operand
    output_scale: int  # what turns the output into thousandths
