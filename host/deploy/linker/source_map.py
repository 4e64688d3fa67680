"""Writes a unit's source, and the map from its lines back to ours. `device.source_map` reads it."""

import ast
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

FILE_STEP = 100_000  # more than any file has lines


class Place(NamedTuple):
    """A line of our source."""

    file: str
    function: str
    line: int


Calls = tuple[Place, ...]  # as in a traceback: the calls that were merged into one function, then a statement


class Places:
    """Numbers the lines of all files in one row, so that a statement keeps its place wherever it is moved."""

    def __init__(self) -> None:
        self._places: dict[int, Calls] = {}
        self._files = 0

    def number(self, tree: ast.Module, path: str) -> None:
        self._files += 1
        for statement, function in _statements(tree, "<module>"):
            place = Place(path, function, statement.lineno)
            statement.lineno += self._files * FILE_STEP
            self._places.setdefault(statement.lineno, (place,))

    def called_from(self, caller: int, statement: int) -> int:
        """A new number for a statement that has been merged into its caller."""
        number = -len(self._places)
        self._places[number] = self._places[caller] + self._places[statement]
        return number

    def written(self, tree: ast.Module, shown: str) -> tuple[str, list[str]]:
        """A file's source and its rows of the map. `shown` is what a board's traceback calls it."""
        for node in list(ast.walk(tree)):
            if getattr(node, "body", None) == [] and node is not tree:
                node.body.append(ast.copy_location(ast.Pass(), node))  # type: ignore[attr-defined]
            if isinstance(node, ast.Try) and not (node.handlers or node.finalbody):
                node.finalbody.append(ast.copy_location(ast.Pass(), node))
            if (
                isinstance(node, ast.Assign)
                and isinstance(node.value, ast.Tuple)
                and len(node.value.elts) > 1
            ):
                # With the brackets that `unparse` adds, `a, b = c, d` would allocate a tuple.
                node.value = ast.Name(", ".join(map(ast.unparse, node.value.elts)))
        source = "\n".join(filter(None, ast.unparse(tree).split("\n"))) + "\n"
        origins = {
            after.lineno: before.lineno
            for (before, _), (after, _) in zip(
                _statements(tree, ""), _statements(ast.parse(source), ""), strict=True
            )
        }
        lines, origin = [], 0
        for line in range(1, source.count("\n") + 1):
            origin = origins.get(line, origin)  # an `else` has no statement of its own
            lines.append((line, self._places[origin]))
        return source, [f"@{shown}", *_statement_rows(lines), *_caller_rows(lines)]


def _statement_rows(lines: list[tuple[int, Calls]]) -> Iterator[str]:
    for file, in_file in groupby(lines, lambda line: line[1][-1].file):
        yield f"={file}"
        for function, in_function in groupby(in_file, lambda line: line[1][-1].function):
            numbers, calls = zip(*in_function, strict=True)
            yield f"{numbers[0]} {function} {' '.join(str(call[-1].line) for call in calls)}"


def _caller_rows(lines: list[tuple[int, Calls]]) -> Iterator[str]:
    for depth in range(max(len(calls) for _, calls in lines) - 1):
        callers = [(number, calls[:-1][depth : depth + 1]) for number, calls in lines]
        for found, run in groupby(callers, lambda line: line[1]):
            numbers = [number for number, _ in run]
            for file, function, line in found:
                yield f"^{numbers[0]} {numbers[-1]} {file} {line} {function}"


def _statements(block: ast.AST, function: str) -> Iterator[tuple[ast.stmt | ast.ExceptHandler, str]]:
    for node in ast.iter_child_nodes(block):
        if isinstance(node, ast.stmt | ast.ExceptHandler):
            inner = node.name if isinstance(node, ast.FunctionDef | ast.ClassDef) else function
            yield node, inner
            yield from _statements(node, inner)
