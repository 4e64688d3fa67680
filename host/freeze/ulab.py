"""The `ulab` backend: the shared integer features, then the network in floats.

It keeps to calls that CircuitPython 9's ulab has: no `@`, no fancy indexing and no broadcasting of views.
"""

from dataclasses import replace
from textwrap import indent

import numpy as np
from numpy.typing import NDArray

from host.freeze.feature_source import StepSource
from host.freeze.listing import Listing
from host.freeze.module import function, preamble
from host.freeze.program import SCORE_SCALE
from host.graph.frontend import FEATURE_BITS, Frontend
from host.graph.model import Model
from host.graph.ops import Combine, Curve, Dense, Floats, Gru, Log, Op, Sort, View, Window

_ARRAY_CURVES = {
    "sigmoid": "np.tanh({0} * 0.5) * 0.5 + 0.5",
    "tanh": "np.tanh({0})",
    "exp": "np.exp({0})",
}
# Not every build has math.tanh.
_FLOAT_CURVES = {
    "sigmoid": "1 / (1 + math.exp(-{0})) if {0} > -40 else 0.0",
    "tanh": "2 / (1 + math.exp(-2 * {0})) - 1 if {0} > -20 else -1.0",
    "exp": "math.exp({0})",
}


def ulab_source(model: Model) -> str:
    """The model's module, unchecked. `frozen.freeze` checks it."""
    code = Listing(unsigned=True)
    step = StepSource(code, model, Frontend(model.features))
    network = _Network(model, step)
    step_function = function("step", step.lines(), viper=False)
    lines = preamble(model, code, step)
    lines.insert(lines.index(""), "import math\nfrom ulab import numpy as np")
    body = indent("\n".join(network.lines), "    ")
    return "\n".join([*lines, *network.constants, "", "", "def _network():", body, *step_function, ""])


class _Network:
    """Tensor n is the local `tn`: a flat array, or a plain float where it has one element.

    A call into ulab costs as much as several multiplications in Python, so the aim is few calls.
    """

    def __init__(self, model: Model, step: StepSource) -> None:
        self.constants: list[str] = []
        self._clock, self._sizes = step.clock, [len(model.features)]
        self._floats: set[int] = set()
        self.lines = [f"t0 = np.array(memory[{step.features}:{step.features + len(model.features)}])"]
        for op in self._with_features_scaled(model, step.feature_offset):
            self._op(op, f"t{len(self._sizes)}")
            self._sizes.append(op.size)
        for n in range(model.output.index.size):
            self.lines += [
                f"x = int({self._float(model.output[n])} * {SCORE_SCALE})",
                f"memory[{step.output + n}] = 0 if x < 0 else x if x < {SCORE_SCALE} else {SCORE_SCALE}",
            ]

    def _with_features_scaled(self, model: Model, offset: int) -> tuple[Op, ...]:
        """A first layer that alone reads the features takes their scale into its weights."""
        unit = 2.0**-FEATURE_BITS
        readers = [view for view in model.views() if view.tensor == 0]
        first = model.ops[0] if model.ops else None
        if len(readers) == 1 and isinstance(first, Dense):
            bias = first.bias - first.weight.sum(axis=1) * offset * unit
            return replace(first, weight=first.weight * unit, bias=bias), *model.ops[1:]
        self.lines.append(f"t0 = (t0 - {offset}.0) * {unit}")
        return model.ops

    def _float(self, view: View) -> str:
        return f"t{view.tensor}" + ("" if view.tensor in self._floats else f"[{view.index.flat[0]}]")

    def _constant(self, values: Floats) -> str:
        # Through array("f"), because the width of ulab's own floats varies.
        source = f'np.array(array("f", {values.astype("<f4").tobytes()!r}))'
        self.constants.append(
            f"_C{len(self.constants)} = {source}" + f".reshape({values.shape})" * (values.ndim > 1)
        )
        return f"_C{len(self.constants) - 1}"

    def _flat(self, view: View) -> str:
        index, tensor = view.index.ravel(), f"t{view.tensor}"
        if view.tensor in self._floats:
            return f"np.array([{tensor}] * {len(index)})"
        if np.array_equal(index, np.arange(self._sizes[view.tensor])):
            return tensor
        slices = [f"{tensor}[{start}:{stop}:{stride}]" for start, stop, stride in _slices(index)]
        return slices[0] if len(slices) == 1 else f"np.concatenate(({', '.join(slices)}))"

    def _matrix(self, view: View) -> str:
        if len(_slices(view.index.T.ravel())) + 1 < len(_slices(view.index.ravel())):
            return f"{self._matrix(view.transpose(1, 0))}.transpose()"
        # ulab reshapes in place, and only dense arrays.
        flat = self._flat(view)
        return f"{flat}{'' if flat.startswith('np.') else '.copy()'}.reshape({view.shape})"

    def _op(self, op: Op, out: str) -> None:
        write, is_float = self.lines.append, op.size == 1 and isinstance(op, Dense | Curve | Log | Combine)
        module, read = ("math", self._float) if is_float else ("np", self._flat)
        match op:
            case Window():
                self._window(op, out)
            case Dense() if is_float:
                x, weight = op.x[0], op.weight[0]
                total = f"{read(x)} * {weight[0]}" if len(weight) == 1 else self._dot(self._flat(x), weight)
                write(f"{out} = {total} + {op.bias[0]}")
            case Dense():
                is_vector = len(op.x.index) == 1
                write(
                    f"{out} = {self._dot(self._flat(op.x) if is_vector else self._matrix(op.x), op.weight.T)}"
                )
                if op.bias.any():
                    write(f"{out} += {self._constant(op.bias)}")
                if not is_vector:
                    write(f"{out} = {out}.reshape(({op.size},))")
            case Gru():
                self._gru(op, out)
            case Curve():
                write(f"{out} = {(_FLOAT_CURVES if is_float else _ARRAY_CURVES)[op.name].format(read(op.x))}")
            case Log():
                larger = "max" if is_float else "np.maximum"
                write(f"{out} = {module}.log({larger}({read(op.x)}, 0.0) + {float(op.offset)})")
            case Combine():
                y = self._float(op.y) if np.ptp(op.y.index) == 0 else self._flat(op.y)
                write(f"{out} = {read(op.x)} {op.operator} {y}")
            case Sort() if len(op.x.index) == 1:
                write(f"{out} = np.sort({self._flat(op.x)})")
            case Sort():
                write(f"{out} = np.sort({self._matrix(op.x)}, axis=1).flatten()")
        if isinstance(op, Dense | Combine):
            self._clip(op, out, is_float)
        if is_float:
            self._floats.add(len(self._sizes))

    def _clip(self, op: Dense | Combine, out: str, is_float: bool) -> None:
        if op.low is not None and op.high is not None and not is_float:
            self.lines.append(f"{out} = np.clip({out}, {float(op.low)}, {float(op.high)})")
            return
        for limit, bound in (op.low, "max"), (op.high, "min"):
            if limit is not None:
                self.lines.append(
                    f"{out} = {bound if is_float else f'np.{bound}imum'}({out}, {float(limit)})"
                )

    def _dot(self, x: str, weight: Floats) -> str:
        return f"np.dot({x}, {self._constant(weight)})"

    def _window(self, op: Window, out: str) -> None:
        history, width = f"_{out.upper()}", op.x.index.size
        self.lines.insert(0, f"global {history}")
        self.lines += [
            f"x = {self._flat(op.x)}",
            f"x = ({history}[{width}:], x) if memory[{self._clock}] else (x,) * {op.length}",
            f"{out} = {history} = np.concatenate(x)",
        ]

    def _gru(self, op: Gru, out: str) -> None:
        """Each call has a high fixed cost, so the input's part is computed for all steps at once.

        With u = tanh(x / 2), sigmoid(x) is (u + 1) / 2; the halves are folded into the weights.
        """
        units, gates = op.size, 2 * op.size
        halved = np.repeat([0.5, 0.5, 1], units)
        self.lines += [
            f"x = np.dot({self._matrix(op.x)}, {self._constant(op.weight_ih.T * halved)})",
            f"x += {self._constant(op.bias * halved)}",
            f"{out} = np.zeros({units})",
            f"for i in range({len(op.x.index)}):",
            f"    a = np.dot({out}, {self._constant(op.weight_hh[:gates].T / 2)})",
            f"    a += x[i, :{gates}]",
            "    a = np.tanh(a)",
            "    a += 1.0",
            f"    b = np.dot({out}, {self._constant(op.weight_hh[gates:].T / 2)})",
            f"    b += {self._constant(op.bias_n / 2)}",
            f"    b *= a[:{units}]",
            f"    b += x[i, {gates}:]",
            "    b = np.tanh(b)",
            f"    {out} -= b",
            f"    {out} *= a[{units}:]",
            f"    {out} *= 0.5",
            f"    {out} += b",
        ]


def _slices(index: NDArray[np.int64]) -> list[tuple[int, int, int]]:
    """Rising slices that give these elements when joined."""
    values, slices, first = index.tolist(), [], 0
    while first < len(values):
        stride = max(1, values[first + 1] - values[first]) if first + 1 < len(values) else 1
        last = first
        while last + 1 < len(values) and values[last + 1] - values[last] == stride:
            last += 1
        slices.append((values[first], values[last] + 1, stride))
        first = last + 1
    return slices
