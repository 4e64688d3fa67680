"""The `ulab` backend: the shared integer features, then the network in floats.

It keeps to calls that CircuitPython 9's ulab has: no `@`, no fancy indexing and no broadcasting of views.
"""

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

_CURVES = {
    "sigmoid": "np.tanh({0} * 0.5) * 0.5 + 0.5",
    "tanh": "np.tanh({0})",
    "exp": "np.exp({0})",
    "softplus": "np.maximum({0}, 0.0) + np.log(np.exp(-abs({0})) + 1.0)",
}


def ulab_source(model: Model) -> str:
    code = Listing(unsigned=True)
    step = StepSource(code, model, Frontend(model.features))
    network = _Network(model, step)
    step_function = function("step", step.lines(), viper=False)
    lines = preamble(model, code, step)
    lines.insert(lines.index(""), "from ulab import numpy as np")
    body = indent("\n".join(network.lines), "    ")
    return "\n".join([*lines, *network.constants, "", "", "def _network():", body, *step_function, ""])


class _Network:
    """Tensor n is the local `tn`: a flat array."""

    def __init__(self, model: Model, step: StepSource) -> None:
        self.constants: list[str] = []
        self._clock, self._sizes = step.clock, [len(model.features)]
        features = f"np.array(memory[{step.features}:{step.features + len(model.features)}])"
        self.lines = [f"t0 = ({features} - {step.feature_offset}.0) * {2.0**-FEATURE_BITS}"]
        for op in model.ops:
            self._op(op, f"t{len(self._sizes)}")
            self._sizes.append(op.size)
        for n, index in enumerate(model.output.index):
            value = f"int(t{model.output.tensor}[{index}] * {SCORE_SCALE})"
            self.lines.append(f"memory[{step.output + n}] = min(max({value}, 0), {SCORE_SCALE})")

    def _constant(self, values: Floats) -> str:
        # Through array("f"), because the width of ulab's own floats varies.
        source = f'np.array(array("f", {values.astype("<f4").tobytes()!r}))'
        self.constants.append(
            f"_C{len(self.constants)} = {source}" + f".reshape({values.shape})" * (values.ndim > 1)
        )
        return f"_C{len(self.constants) - 1}"

    def _flat(self, view: View) -> str:
        index, tensor = view.index.ravel(), f"t{view.tensor}"
        if np.array_equal(index, np.arange(self._sizes[view.tensor])):
            return tensor
        slices = [f"{tensor}[{start}:{stop}:{stride}]" for start, stop, stride in _slices(index)]
        return slices[0] if len(slices) == 1 else f"np.concatenate(({', '.join(slices)}))"

    def _matrix(self, view: View) -> str:
        # ulab reshapes in place, and only dense arrays.
        flat = self._flat(view)
        return f"{flat}{'' if flat.startswith('np.') else '.copy()'}.reshape({view.shape})"

    def _op(self, op: Op, out: str) -> None:
        write = self.lines.append
        match op:
            case Window():
                self._window(op, out)
            case Dense():
                weight, is_vector = self._constant(op.weight.T), len(op.x.index) == 1
                write(f"{out} = np.dot({self._flat(op.x) if is_vector else self._matrix(op.x)}, {weight})")
                if op.bias.any():
                    write(f"{out} += {self._constant(op.bias)}")
                if not is_vector:
                    write(f"{out} = {out}.reshape(({op.size},))")
                self._clip(op, out)
            case Gru():
                self._gru(op, out)
            case Curve():
                write(f"{out} = {_CURVES[op.name].format(self._flat(op.x))}")
            case Log():
                write(f"{out} = np.log(np.maximum({self._flat(op.x)}, 0.0) + {float(op.offset)})")
            case Combine():
                is_scalar = len(op.y.index) > 1 and len(set(op.y.index.tolist())) == 1
                y = f"t{op.y.tensor}[{op.y.index[0]}]" if is_scalar else self._flat(op.y)
                write(f"{out} = {self._flat(op.x)} {op.operator} {y}")
                self._clip(op, out)
            case Sort():
                write(f"{out} = np.sort({self._matrix(op.x)}, axis=1).reshape(({op.size},))")

    def _clip(self, op: Dense | Combine, out: str) -> None:
        for limit, bound in (op.low, "maximum"), (op.high, "minimum"):
            if limit is not None:
                self.lines.append(f"{out} = np.{bound}({out}, {float(limit)})")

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
