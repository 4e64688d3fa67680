"""Prints a program's steps as integer source. host/freeze/batch.py does the same arithmetic in NumPy."""

from collections.abc import Callable

import numpy as np

from host.freeze.feature_source import StepSource
from host.freeze.listing import Listing, plus, rescaled
from host.freeze.program import (
    CURVE_BITS,
    GATE_BITS,
    LN_2,
    SCORE_SCALE,
    Affine,
    CombineStep,
    CurveStep,
    DenseStep,
    GruStep,
    LogStep,
    Operand,
    Program,
    SortStep,
    Table,
    WindowStep,
)
from host.graph.frontend import LOG_BITS, Integers

# Given the source of a row number, a Dot adds that row's weighted sum to `a`.
Dot = Callable[[str], None]


class NetworkSource:
    """The steps in their shortest form, with loops for a C compiler to optimise."""

    def __init__(self, code: Listing, program: Program, step: StepSource) -> None:
        self.code, self._program, self._step = code, program, step
        self._addresses, self._offsets = [step.features], [step.feature_offset]

    def lines(self) -> list[str]:
        code = self.code
        for step, tensor in zip(self._program.steps, self._program.tensors[1:], strict=True):
            self._addresses.append(code.reserve(len(tensor.low)))
            is_copy = isinstance(step, WindowStep | SortStep)
            self._offsets.append(
                self._offsets[step.x.view.tensor] if is_copy else code.offset_for(tensor.low)
            )  # type: ignore[union-attr]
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
        output = self._program.output
        with code.loop("i", output.view.index.size) as i:
            code.write(f"a = ({self.load(output, i)}) * {SCORE_SCALE} >> {output.fraction}")
            overshoots = output.high.max() > 1 << output.fraction
            code.clip("a", 0 if output.low.min() < 0 else None, SCORE_SCALE if overshoots else None)
            code.write(f"m[{plus(i, self._step.output)}] = a")
        return code.take_lines()

    def addresses(self, x: Operand) -> Integers:
        return self._addresses[x.view.tensor] + x.view.index

    def read(self, x: Operand, address: str) -> str:
        return rescaled(f"m[{address}]", x.shift, -self._offsets[x.view.tensor])

    def load(self, x: Operand, index: str) -> str:
        return self.read(x, self.code.column(self.addresses(x), index))

    def store(self, index: str, value: str) -> None:
        """Write an element of the tensor that the current step makes."""
        self.code.write(f"m[{plus(index, self._addresses[-1])}] = {plus(value, self._offsets[-1])}")

    def row_of(self, x: Operand, position: str) -> tuple[str, Integers]:
        """Where one row of x lies: the source of a base address, and each element's distance from it."""
        addresses = self.addresses(x)
        if len(addresses) == 1:
            return "0", addresses[0]
        self.code.write(f"e = {self.code.column(addresses.min(axis=1), position)}")
        return "e", addresses[0] - addresses[0].min()

    def dot(self, affine: Affine, position: str, name: str) -> Dot:
        """Get ready to multiply one row of the input by each row of weights."""
        code, (base, distances) = self.code, self.row_of(affine.x, position)
        count = len(distances)
        if affine.x.view.tensor < 0:
            # A GRU overwrites its state while later rows still need the old one.
            copy = code.reserve(count)
            with code.loop("j", count) as j:
                code.write(f"m[{plus(j, copy)}] = m[{code.column(distances, j)}]")
            distances = copy + np.arange(count)
        pool, start, _ = code.table(affine.weight)

        def add_row(row: str) -> None:
            code.write(f"a = {code.column(affine.bias, row)}")
            with code.loop("j", count) as j:
                address = code.column(distances, j) + ("" if base == "0" else f" + {base}")
                weight = plus(j if row == "0" else f"{row} * {count} + {j}", start)
                code.write(f"a += {pool}[{weight}] * ({self.read(affine.x, address)})")

        return add_row

    def dense(self, step: DenseStep) -> None:
        code, units = self.code, len(step.affine.bias)
        with code.loop("t", len(step.affine.x.view.index)) as t:
            add_row = self.dot(step.affine, t, "x")
            with code.loop("i", units) as i:
                add_row(i)
                code.clip("a", step.low, step.high)
                self.store(i if t == "0" else f"t * {units} + {i}", "a")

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
                code.log2("a")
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

    def _interpolate(self, table: Table, low: int | None, high: int | None) -> None:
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


class UnrolledNetworkSource(NetworkSource):
    """The same arithmetic shaped for viper, which does not optimise: inputs in locals, and no inner loops."""

    # Unrolled code lives in the heap, at about twelve bytes a weight.
    WHOLE_LAYER_WEIGHTS = 100

    def _load_row(self, x: Operand, position: str, name: str) -> list[str]:
        base, distances = self.row_of(x, position)
        names = [f"{name}{n}" for n in range(len(distances))]
        for local, distance in zip(names, distances.tolist(), strict=True):
            self.code.write(f"{local} = {self.read(x, plus(base, distance))}")
        return names

    def dot(self, affine: Affine, position: str, name: str) -> Dot:
        code, inputs = self.code, self._load_row(affine.x, position, name)
        pool, start, zero = code.table(affine.weight)
        if zero:
            code.write(f"{name} = ({' + '.join(inputs)}) * {zero}")

        def add_row(row: str) -> None:
            code.write(f"k = {plus(f'{row} * {len(inputs)}', start)}")
            code.write(f"a = {code.column(affine.bias, row)}" + (f" - {name}" if zero else ""))
            code.write("a = a + " + " + ".join(f"{pool}[{plus('k', n)}] * {x}" for n, x in enumerate(inputs)))

        return add_row

    def dense(self, step: DenseStep) -> None:
        code, affine = self.code, step.affine
        if np.count_nonzero(affine.weight) > self.WHOLE_LAYER_WEIGHTS:
            return super().dense(step)
        with code.loop("t", len(affine.x.view.index)) as t:
            inputs = self._load_row(affine.x, t, "x")
            for unit, (weights, bias) in enumerate(
                zip(affine.weight.tolist(), affine.bias.tolist(), strict=True)
            ):
                terms = (
                    f" {'+' if weight > 0 else '-'} {x}" + (f" * {abs(weight)}" if abs(weight) > 1 else "")
                    for weight, x in zip(weights, inputs, strict=True)
                    if weight
                )
                code.write(f"a = {bias}{''.join(terms)}")
                code.clip("a", step.low, step.high)
                self.store(str(unit) if t == "0" else plus(f"t * {len(affine.bias)}", unit), "a")
        return None
