"""A model as plain float loops, behind the same features and interface as our own backends."""

from textwrap import indent

import numpy as np

from host.freeze.feature_source import StepSource
from host.freeze.listing import Listing
from host.freeze.module import function, preamble
from host.freeze.program import SCORE_SCALE
from host.graph.frontend import FEATURE_BITS, Frontend
from host.graph.model import Model
from host.graph.ops import Combine, Curve, Dense, Gru, Log, Op, Sort, View, Window

_CURVES = {"sigmoid": "loops.sigmoid", "tanh": "math.tanh", "exp": "math.exp"}


def loops_source(model: Model) -> str:
    """The source of a module that runs the model, and imports `loops`."""
    code = Listing(unsigned=True)
    step = StepSource(code, model, Frontend(model.features))
    step_function = function("step", step.lines(), viper=False)
    network = _Network(model, step)
    lines = [*preamble(model, code, step), "import math", "import loops", *network.constants]
    return "\n".join(
        [*lines, "def _network():", indent("\n".join(network.lines), "    "), *step_function, ""]
    )


class _Network:
    def __init__(self, model: Model, step: StepSource) -> None:
        self.constants: list[str] = []
        self._clock, self._sizes = step.clock, [len(model.features)]
        features = f"memory[{step.features}:{step.features + len(model.features)}]"
        self.lines = [f"t0 = [(x - {step.feature_offset}) * {2.0**-FEATURE_BITS} for x in {features}]"]
        for op in model.ops:
            self.lines.append(f"t{len(self._sizes)} = {self._op(op)}")
            self._sizes.append(op.size)
        for n, index in enumerate(model.output.index):
            self.lines.append(
                f"memory[{step.output + n}] = int(t{model.output.tensor}[{index}] * {SCORE_SCALE})"
            )

    def _constant(self, values: np.ndarray) -> str:
        self.constants.append(f"_C{len(self.constants)} = {values.tolist()}")
        return f"_C{len(self.constants) - 1}"

    def _vector(self, view: View) -> str:
        if np.array_equal(view.index, np.arange(self._sizes[view.tensor])):
            return f"t{view.tensor}"
        return f"[t{view.tensor}[i] for i in {self._constant(view.index)}]"

    def _rows(self, view: View) -> str:
        return f"[[t{view.tensor}[i] for i in row] for row in {self._constant(view.index)}]"

    def _op(self, op: Op) -> str:
        match op:
            case Window():
                past, x = self._constant(np.array([])), self._vector(op.x)
                shifted = f"{past}[{op.x.index.size}:] + {x}"
                return f"{past}[:] = {shifted} if memory[{self._clock}] else {x} * {op.length}"
            case Dense():
                arguments = f"{self._constant(op.weight)}, {self._constant(op.bias)}, {_limits(op)}"
                if len(op.x.index) == 1:
                    return f"loops.dense({self._vector(op.x[0])}, {arguments})"
                return f"[y for x in {self._rows(op.x)} for y in loops.dense(x, {arguments})]"
            case Gru():
                bias_h = np.concatenate([np.zeros(2 * op.size), op.bias_n])
                weights = ", ".join(map(self._constant, (op.weight_ih, op.weight_hh, op.bias, bias_h)))
                return f"loops.gru({self._rows(op.x)}, {weights})"
            case Curve():
                return f"[{_CURVES[op.name]}(x) for x in {self._vector(op.x)}]"
            case Log():
                return f"[math.log(max(x, 0) + {op.offset}) for x in {self._vector(op.x)}]"
            case Combine():
                operator = f"lambda a, b: a {op.operator} b"
                return f"loops.combine({self._vector(op.x)}, {operator}, {self._vector(op.y)}, {_limits(op)})"
            case Sort():
                return f"[y for x in {self._rows(op.x)} for y in sorted(x)]"


def _limits(op: Dense | Combine) -> str:
    return f"{-1e30 if op.low is None else float(op.low)}, {1e30 if op.high is None else float(op.high)}"
