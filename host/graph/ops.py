"""The primitives that every model is made of. A backend implements these and nothing else.

Tensor 0 holds the features, and operation n writes tensor n + 1. All of them run once a tick.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
CurveName = Literal["sigmoid", "tanh", "exp"]
Operator = Literal["+", "-", "*", "/"]


@dataclass(frozen=True, eq=False)
class View:
    """Elements of one tensor in any shape and order. Slicing and reshaping one cost nothing."""

    tensor: int
    index: NDArray[np.int64]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.index.shape

    def __getitem__(self, key: Any) -> "View":
        return View(self.tensor, np.asarray(self.index[key]))

    def reshape(self, *shape: int) -> "View":
        return View(self.tensor, self.index.reshape(shape))

    def transpose(self, *axes: int) -> "View":
        return View(self.tensor, self.index.transpose(*axes))


@dataclass(frozen=True, eq=False)
class Window:
    """The last `length` ticks of x, oldest first. The first tick fills it."""

    x: View  # (n,)
    length: int

    @property
    def size(self) -> int:
        return self.length * self.x.index.size


@dataclass(frozen=True, eq=False)
class Dense:
    """`clip(x @ weight.T + bias, low, high)`. With several rows of x it is a convolution or a pooling."""

    x: View  # (positions, n); every row is the first one moved along its tensor
    weight: Floats  # (units, n)
    bias: Floats  # (units,)
    low: float | None
    high: float | None

    @property
    def size(self) -> int:
        return self.x.shape[0] * len(self.bias)


@dataclass(frozen=True, eq=False)
class Gru:
    """The last state of a GRU run over x from zero. Gates are laid out as in equinox.nn.GRUCell."""

    x: View  # (steps, n); every row is the first one moved along its tensor
    weight_ih: Floats  # (3 * units, n): reset, update, candidate
    weight_hh: Floats  # (3 * units, units)
    bias: Floats  # (3 * units,)
    bias_n: Floats  # (units,)

    @property
    def size(self) -> int:
        return len(self.bias_n)


@dataclass(frozen=True, eq=False)
class Curve:
    """A smooth function of each element."""

    x: View  # (n,)
    name: CurveName

    @property
    def size(self) -> int:
        return self.x.index.size


@dataclass(frozen=True, eq=False)
class Log:
    """`ln(max(x, 0) + offset)` of each element."""

    x: View  # (n,)
    offset: float

    @property
    def size(self) -> int:
        return self.x.index.size


@dataclass(frozen=True, eq=False)
class Combine:
    """`clip(x operator y, low, high)`, element by element. A divisor's range must be above zero."""

    x: View  # (n,)
    operator: Operator
    y: View  # (n,)
    low: float | None
    high: float | None

    @property
    def size(self) -> int:
        return self.x.index.size


@dataclass(frozen=True, eq=False)
class Sort:
    """Each row in rising order, for medians, quartiles and maxima."""

    x: View  # (rows, n)

    @property
    def size(self) -> int:
        return self.x.index.size


Op = Window | Dense | Gru | Curve | Log | Combine | Sort
