"""The network's arithmetic shaped for viper, which does not optimise.

Viper's code lives in the board's heap, so a layer is unrolled only as far as its share of the time repays:
wholly in a tiny network, one row at a time where it is busy, and otherwise not at all.
"""

import numpy as np

from host.freeze.feature_source import StepSource
from host.freeze.listing import Listing, plus, times
from host.freeze.network_source import Dot, NetworkSource
from host.freeze.program import Affine, DenseStep, GruStep, Operand, Program
from host.freeze.viper import MOST_INPUTS_IN_LOCALS

TINY_NETWORK_WEIGHTS = 160  # at 16 bytes of Thumb code each
BUSY_PRODUCTS_PER_S = 300


def _fits_in_locals(affine: Affine) -> bool:
    return affine.weight.shape[1] <= MOST_INPUTS_IN_LOCALS


class UnrolledNetworkSource(NetworkSource):
    """The steps, with the loops that cost most written out."""

    def __init__(self, code: Listing, program: Program, step: StepSource, compact: bool) -> None:
        super().__init__(code, program, step)
        self._compact = compact

    def dense(self, step: DenseStep) -> None:
        if self._is_tiny() and not self._compact and _fits_in_locals(step.affine):
            self._whole_layer(step)
        else:
            super().dense(step)

    def dot(self, affine: Affine, position: str, name: str) -> Dot:
        if self._is_busy(affine) and _fits_in_locals(affine):
            return self._unrolled_dot(affine, position, name)
        if len(affine.bias) > 2 and affine.weight.size > TINY_NETWORK_WEIGHTS:
            return self._gathered_dot(affine, position, name)
        return super().dot(affine, position, name)

    def _gathered_dot(self, affine: Affine, position: str, name: str) -> Dot:
        """Each input is fetched and scaled once, which leaves a bare product in the inner loop."""
        code, (base, distances) = self.code, self.row_of(affine.x, position)
        count = len(distances)
        row_at = code.scratch(name, count)
        pool, start, zero = code.table(affine.weight)
        offset = code.offset_for(affine.x.low)
        code.write(f"{name} = 0")
        with code.loop("j", count) as j:
            x = self.read_in_row(affine.x, base, distances, j)
            code.write(f"a = {x}", f"m[{plus(j, row_at)}] = {plus('a', offset)}")
            code.write(f"{name} += a * {zero}")

        def add_row(row: str) -> None:
            code.write(f"k = {plus(times(row, count), start - row_at)}")
            code.write(f"a = {code.column(affine.bias, row)} - {name}")
            with code.block(f"for j in range({row_at}, {row_at + count})"):
                code.write(f"a += {pool}[k + j] * ({plus('m[j]', -offset)})")

        return add_row

    def _unrolled_dot(self, affine: Affine, position: str, name: str) -> Dot:
        code, inputs = self.code, self._load_row(affine.x, position, name)
        pool, start, zero = code.table(affine.weight)
        if zero:
            code.write(f"{name} = ({' + '.join(inputs)}) * {zero}")

        def add_row(row: str) -> None:
            code.write(f"k = {plus(times(row, len(inputs)), start)}")
            code.write(f"a = {code.column(affine.bias, row)}" + (f" - {name}" if zero else ""))
            code.write("a = a + " + " + ".join(f"{pool}[{plus('k', n)}] * {x}" for n, x in enumerate(inputs)))

        return add_row

    def _is_tiny(self) -> bool:
        steps = self.program.steps
        weights = sum(step.affine.weight.size for step in steps if isinstance(step, DenseStep))
        return weights <= TINY_NETWORK_WEIGHTS and self.program.model.period_s == 1

    def _is_busy(self, affine: Affine) -> bool:
        in_gru = any(
            isinstance(step, GruStep) and affine in (step.given, step.kept) for step in self.program.steps
        )
        products = len(affine.x.view.index) * affine.weight.size
        return in_gru or (
            len(affine.bias) > 2 and products > BUSY_PRODUCTS_PER_S * self.program.model.period_s
        )

    def _load_row(self, x: Operand, position: str, name: str) -> list[str]:
        base, distances = self.row_of(x, position)
        names = [f"{name}{n}" for n in range(len(distances))]
        for local, distance in zip(names, distances.tolist(), strict=True):
            self.code.write(f"{local} = {self.read(x, plus(base, distance))}")
        return names

    def _whole_layer(self, step: DenseStep) -> None:
        code, affine = self.code, step.affine
        with code.loop("t", len(affine.x.view.index)) as t:
            inputs = self._load_row(affine.x, t, "x")
            for unit, weights in enumerate(affine.weight):
                terms = (
                    f" {'+' if weights[n] > 0 else '-'} {times(inputs[n], abs(weights[n]))}"
                    for n in np.flatnonzero(weights)
                )
                code.write(f"a = {affine.bias[unit]}{''.join(terms)}")
                code.clip("a", step.low, step.high)
                self.store(str(unit) if t == "0" else plus(times(t, len(affine.bias)), unit), "a")
