"""Prints a program's steps as integer source. host/freeze/batch.py does the same arithmetic in NumPy."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from host.freeze.feature_source import StepSource
from host.freeze.listing import Listing, plus, rescaled, times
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
    WindowStep,
)
from host.graph.frontend import LOG_BITS, Integers
from host.graph.model import Model
from host.graph.ops import Combine, Curve, Dense, Log

# Given the source of a row number, a Dot adds that row's weighted sum to `a`.
Dot = Callable[[str], None]


def _handed_straight_on(model: Model) -> set[int]:
    """Single values that only the next step reads, and reads first. They need not pass through memory."""
    readers = Counter(view.tensor for view in model.views())
    next_reads = [op.x if isinstance(op, Curve | Log | Combine) else None for op in model.ops[1:]]
    return {
        tensor
        for tensor, (op, view) in enumerate(zip(model.ops, [*next_reads, model.output], strict=True), 1)
        if isinstance(op, Dense | Curve | Log | Combine) and op.size == readers[tensor] == 1
        if view and view.tensor == tensor and view.index.size == 1
    }


class NetworkSource:
    """The steps in their shortest form, with loops throughout."""

    def __init__(self, code: Listing, program: Program, step: StepSource) -> None:
        self.code, self.program, self._step = code, program, step
        self._addresses, self._offsets = [step.features], [step.feature_offset]
        self._kept_in_a = _handed_straight_on(program.model)

    def lines(self) -> list[str]:
        """The body of `_network`, which turns the features in memory into the outputs."""
        code = self.code
        for step, tensor in zip(self.program.steps, self.program.tensors[1:], strict=True):
            kind = type(step).__name__.removesuffix("Step").replace("Gru", "GRU")
            code.heading(f"Layer {len(self._addresses)}: {kind}, size {len(tensor.low)}")
            self._addresses.append(code.reserve(len(tensor.low)))
            if isinstance(step, WindowStep | SortStep):
                self._offsets.append(self._offsets[step.x.view.tensor])  # these only move values
            else:
                self._offsets.append(code.offset_for(tensor.low))
            match step:
                case WindowStep():
                    self._window(step)
                case DenseStep():
                    self.dense(step)
                case GruStep():
                    self._gru(step)
                case SortStep():
                    self._sort(step)
                case _:
                    with code.loop("i", len(tensor.low)) as i:
                        self._element(step, i)
                        self.store(i, "a")
        code.heading("The outputs, in thousandths")
        output, scale = self.program.output, self.program.output_scale
        with code.loop("i", output.view.index.size) as i:
            code.write(f"a = {self.load(output, i)}")
            if scale > 1:
                code.write(f"a = a * {scale} >> {output.fraction}")
            overshoots = output.high.max() * scale >> output.fraction > SCORE_SCALE
            code.clip("a", 0 if output.low.min() < 0 else None, SCORE_SCALE if overshoots else None)
            code.write(f"m[{plus(i, self._step.output)}] = a")
        return code.take_lines()

    def addresses(self, x: Operand) -> Integers:
        """Where in memory each element of x lies."""
        return self._addresses[x.view.tensor] + x.view.index

    def read(self, x: Operand, address: str) -> str:
        """The source of the element of x at this address, at x's precision."""
        if x.view.tensor in self._kept_in_a:
            return rescaled("a", x.shift)
        return rescaled(f"m[{address}]", x.shift, -self._offsets[x.view.tensor])

    def load(self, x: Operand, index: str) -> str:
        """The source of `x[index]`."""
        return self.read(x, self.code.column(self.addresses(x), index))

    def store(self, index: str, value: str) -> None:
        """Write an element of the tensor that the current step makes."""
        if len(self._addresses) - 1 not in self._kept_in_a:
            self.code.write(f"m[{plus(index, self._addresses[-1])}] = {plus(value, self._offsets[-1])}")

    def row_of(self, x: Operand, position: str) -> tuple[str, Integers]:
        """Where one row of x lies: the source of a base address, and each element's distance from it."""
        addresses = self.addresses(x)
        if len(addresses) == 1:
            return "0", addresses[0]
        self.code.write(f"e = {self.code.column(addresses.min(axis=1), position)}")
        return "e", addresses[0] - addresses[0].min()

    def read_in_row(self, x: Operand, base: str, distances: Integers, index: str) -> str:
        """The source of one element of the row that `row_of` has placed."""
        return self.read(x, self.code.column(distances, index) + ("" if base == "0" else f" + {base}"))

    def dot(self, affine: Affine, position: str, name: str) -> Dot:
        """Get ready to multiply one row of the input by each row of weights. `name` is free for locals."""
        code, (base, distances) = self.code, self.row_of(affine.x, position)
        count = len(distances)
        if affine.x.view.tensor == OWN_STATE:
            # A GRU overwrites its state while later rows still need the old one.
            copy = code.reserve(count)
            with code.loop("j", count) as j:
                code.write(f"m[{plus(j, copy)}] = m[{code.column(distances, j)}]")
            distances = copy + np.arange(count)
        is_uniform = np.ptp(affine.weight) == 0
        pool, start, zero = ("", 0, 0) if is_uniform else code.table(affine.weight)

        def add_row(row: str) -> None:
            code.write(f"a = {code.column(affine.bias, row)}")
            with code.loop("j", count) as j:
                x = self.read_in_row(affine.x, base, distances, j)
                weight = f"{pool}[{plus(j if row == '0' else f'{times(row, count)} + {j}', start)}]"
                weight = (
                    times(f"({x})", affine.weight.item(0))
                    if is_uniform
                    else f"({plus(weight, -zero)}) * ({x})"
                )
                code.write(f"a += {weight}")

        return add_row

    def dense(self, step: DenseStep) -> None:
        code, units = self.code, len(step.affine.bias)
        with code.loop("t", len(step.affine.x.view.index)) as t:
            add_row = self.dot(step.affine, t, "x")
            with code.loop("i", units) as i:
                add_row(i)
                code.clip("a", step.low, step.high)
                self.store(i if t == "0" else t if i == "0" else f"t * {units} + i", "a")

    def _gru(self, step: GruStep) -> None:
        code, units, shift = self.code, step.kept.weight.shape[1], step.reset_shift
        gates, one = code.reserve(2 * units), 1 << GATE_BITS
        with code.loop("i", units) as i:
            self.store(i, "0")
        with code.loop("t", len(step.given.x.view.index)) as t:
            add_kept, add_given = self.dot(step.kept, "0", "y"), self.dot(step.given, t, "x")
            with code.loop("i", 3 * units):
                add_kept("i")
                code.write(f"b = {rescaled('a', step.kept.fraction - CURVE_BITS)}")
                add_given("i")
                code.write(f"a = {rescaled('a', step.given.fraction - CURVE_BITS)}")
                code.write(f"if i < {2 * units}: a += b")
                reset = f"m[{plus('i', gates - 2 * units)}]"
                kept = f"(b >> {shift})" if shift else "b"
                code.write(f"else: a = 2 * (a + ({kept} * {reset} >> {GATE_BITS - shift}))")
                self._interpolate(step.sigmoid, step.sigmoid.start, step.sigmoid.end)
                code.write(f"if i < {2 * units}: m[{plus('i', gates)}] = a")
                with code.block("else"):
                    state = f"m[{plus('i', self._addresses[-1] - 2 * units)}]"
                    change = f"m[{plus('i', gates - units)}] * ({plus(state, -self._offsets[-1])} - a)"
                    code.write(f"a = 2 * a - {one}", f"a += {rescaled(change, GATE_BITS)}")
                    code.write(f"{state} = {plus('a', self._offsets[-1])}")

    def _element(self, step: CurveStep | LogStep | CombineStep, i: str) -> None:
        code = self.code
        code.write(f"a = {self.load(step.x, i)}")
        match step:
            case CurveStep(x, table):
                low = table.start if x.low.min() < table.start else None
                self._interpolate(table, low, table.end if x.high.max() > table.end else None)
            case LogStep(x, offset):
                code.clip("a", 0 if x.low.min() < 0 else None, None)
                code.write(f"a += {offset}")
                code.log2("a", FINE_LOG_TERMS)
                code.write(f"a = ({plus('a', -(x.fraction << LOG_BITS))}) * {LN_2} >> 12")
            case CombineStep(x, operator, y, low, high):
                code.write(f"b = {self.load(y, i)}")
                if operator != "/":
                    code.write(f"a {operator}= b")
                elif x.low.min() < 0:
                    code.write("if a < 0: a = 0 - (0 - a) // b", "else: a = a // b")
                else:
                    code.write("a = a // b")
                code.clip("a", low, high)

    def _interpolate(self, table: Lookup, low: int | None, high: int | None) -> None:
        code, step = self.code, table.step
        pool, start, offset = code.table(table.values)
        code.clip("a", low, high)
        code.write(
            f"j = {plus(f'(a >> {step})', start - (table.start >> step))}",
            f"b = {pool}[j]",
            f"a = {plus('b', -offset)} + (({pool}[j + 1] - b) * (a & {(1 << step) - 1}) >> {step})",
        )

    def _window(self, step: WindowStep) -> None:
        code, start, width = self.code, self._addresses[-1], step.x.view.index.size
        older = (step.length - 1) * width
        if older:
            with code.loop("i", older) as i:
                code.write(f"m[{plus(i, start)}] = m[{plus(i, start + width)}]")
        with code.loop("i", width) as i:
            code.write(f"a = m[{code.column(self.addresses(step.x), i)}]", f"m[{plus(i, start + older)}] = a")
            if older:
                with code.block(f"if m[{self._step.clock}] == 0"), code.loop("j", step.length - 1) as j:
                    code.write(f"m[{plus(f'{j} * {width} + {i}', start)}] = a")

    def _sort(self, step: SortStep) -> None:
        code, start, (rows, width) = self.code, self._addresses[-1], step.x.view.shape
        with code.loop("i", rows * width) as i:
            code.write(f"a = m[{code.column(self.addresses(step.x), i)}]", f"j = {plus(i, start)}")
            code.write(f"b = {plus(f'{i} // {width} * {width}', start) if rows > 1 else start}")
            code.write("while j > b and m[j - 1] > a: m[j] = m[j - 1]; j -= 1", "m[j] = a")
