"""Integer source code under construction, in the small part of Python that also reads as viper and as C.

In it, `r` is the reading, `m` is the model's memory, and `w`, `h` and `p` are constants of 8, 16 and 32 bits.
Viper's pointers read unsigned on a 64-bit machine, so for viper everything is stored with an offset that
makes it positive.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike

from host.graph.frontend import LOG_TERMS

POOL_BITS = {"w": 8, "h": 16, "p": 32}


def plus(expression: str, constant: int) -> str:
    """The source of a sum, simplified."""
    if expression.lstrip("-").isdigit():
        return str(int(expression) + constant)
    return f"{expression} {'+' if constant > 0 else '-'} {abs(constant)}" if constant else expression


def times(expression: str, constant: int) -> str:
    """The source of a product, simplified."""
    return expression if constant == 1 else f"{expression} * {constant}"


def rescaled(expression: str, shift: int, offset: int = 0) -> str:
    """program.rescale() of `expression + offset`, as source."""
    if shift > 0:
        return f"({plus(expression, offset + (1 << shift >> 1))}) >> {shift}"
    return f"({plus(expression, offset)}) * {1 << -shift}" if shift else plus(expression, offset)


class Listing:
    """The lines of one function at a time, and the memory and constants that all of them share."""

    def __init__(self, unsigned: bool) -> None:
        self.unsigned = unsigned
        self.pools: dict[str, list[int]] = {name: [] for name in POOL_BITS}
        self.memory_size = 0
        self._lines: list[str] = []
        self._depth = 0
        self._scratch: dict[str, tuple[int, int]] = {}
        self._addresses: dict[tuple[int, ...], int] = {}

    def reserve(self, size: int) -> int:
        """The address of `size` new words of memory."""
        self.memory_size += size
        return self.memory_size - size

    def scratch(self, name: str, size: int) -> int:
        """The address of `size` words that hold nothing between two uses of this name."""
        address, room = self._scratch.get(name, (0, 0))
        if size > room:
            address, _ = self._scratch[name] = self.reserve(size), size
        return address

    def offset_for(self, lowest: ArrayLike) -> int:
        """What to add to values that go as low as this before storing them."""
        return max(0, -int(np.min(lowest))) if self.unsigned else 0

    def write(self, *lines: str) -> None:
        """Statements that change nothing are left out, and so are brackets round a whole index."""
        for line in lines:
            if not re.fullmatch(r"\w+ [+-]= 0|a = a", line):
                self._lines.append("    " * self._depth + re.sub(r"\[\(([^()]*)\)\]", r"[\1]", line))

    def heading(self, text: str) -> None:
        """Say what the next statements are for. Not for use inside a block."""
        self._lines.append(f"# {text}")

    def take_lines(self) -> list[str]:
        """All that has been written since the last call."""
        lines, self._lines = self._lines, []
        return lines

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        """Indent what is written inside, under a header such as "if x"."""
        self.write(header + ":")
        self._depth += 1
        yield
        self._depth -= 1

    @contextmanager
    def loop(self, variable: str, count: int) -> Iterator[str]:
        """Yield the source of the loop's index; a single pass needs no loop."""
        if count == 1:
            yield "0"
        else:
            with self.block(f"for {variable} in range({count})"):
                yield variable

    @contextmanager
    def when(self, flags: list[bool], index: str) -> Iterator[None]:
        """A block for the rows whose flag is set; some must be."""
        if all(flags):
            yield
        else:
            with self.block(f"if {self.column(flags, index)}"):
                yield

    def clip(self, variable: str, low: int | str | None, high: int | str | None) -> None:
        """Keep a variable between two limits, either of which may be None."""
        for limit, beyond in (low, "<"), (high, ">"):
            if limit is not None:
                self.write(f"if {variable} {beyond} {limit}: {variable} = {limit}")

    def table(self, values: ArrayLike) -> tuple[str, int, int]:
        """Store constants. Return their pool, their address in it, and the offset that they carry."""
        offset = self.offset_for(values)
        stored: list[int] = (np.asarray(values, np.int64).ravel() + offset).tolist()
        size = max(max(stored), -1 - min(stored)).bit_length() + (not self.unsigned)
        name = next(name for name, bits in POOL_BITS.items() if size <= bits)
        key = tuple(stored)
        if key not in self._addresses:
            self._addresses[key] = len(self.pools[name])
            self.pools[name] += stored
        return name, self._addresses[key], offset

    def column(self, values: ArrayLike, index: str) -> str:
        """Source for `values[index]`: a constant, a straight line or a table, whichever serves."""
        numbers = np.asarray(values, np.int64).ravel()
        first, slopes = int(numbers[0]), set(np.diff(numbers).tolist())
        if slopes <= {0}:
            return str(first)
        if len(slopes) == 1:
            return f"({plus(times(index, slopes.pop()), first)})"
        pool, address, offset = self.table(numbers)
        return f"({plus(f'{pool}[{plus(index, address)}]', -offset)})"

    def log2(self, x: str, terms: Sequence[int] = LOG_TERMS) -> None:
        """frontend.log2(), in place. Uses `e`."""
        factor = str(terms[-1])
        for term in reversed(terms[:-1]):
            factor = f"({term} - ({x} * {factor} >> 12))"
        self.write(
            "e = 12",
            f"while {x} > 8191: {x} >>= 1; e += 1",
            f"while {x} < 4096: {x} <<= 1; e -= 1",
            f"{x} -= 4096",
            f"{x} += (e << 12) + ((({x} * (4096 - {x}) >> 12) * {factor}) >> 12)",
        )
