"""Lets locals that are never needed at the same time share a name.

A call whose locals and operands pass 11 words takes them from the heap, which is slow.
"""

import ast
from collections import Counter
from collections.abc import Iterator
from itertools import count

from host.deploy.linker.scopes import INNER_SCOPES, LOCAL, arguments_of, bound_names, names_used, own_nodes

Span = tuple[int, int]  # the first and the last statement, in the order of the source


def share_locals(function: ast.FunctionDef) -> None:
    """Names that an inner scope has too are left alone, and so are those of definitions and imports."""
    nodes = [node for statement in function.body for node in (statement, *own_nodes(statement))]
    fixed = {name for node in nodes if isinstance(node, INNER_SCOPES) for name in _locals_in(node)}
    definitions = ast.FunctionDef, ast.ClassDef, ast.alias
    fixed.update(bound_names(node for node in nodes if isinstance(node, definitions)))
    if "super" in names_used(function):  # which reads the first argument without naming it
        fixed.update(arguments_of(function)[:1])
    spans = _Spans(function).by_name

    busy_until: dict[str, int] = {}
    shared: dict[str, str] = {}
    for name in sorted(spans.keys() - fixed, key=lambda name: (spans[name], name)):
        first, last = spans[name]
        shared[name] = next((other for other, until in busy_until.items() if until < first), name)
        busy_until[shared[name]] = last
    for node in nodes:
        if isinstance(node, ast.Name):
            node.id = shared.get(node.id, node.id)
        elif isinstance(node, ast.ExceptHandler) and node.name:
            node.name = shared.get(node.name, node.name)


class _Spans:
    """Control runs forwards but for loops, so only a value that a loop may carry round has a wider span."""

    def __init__(self, function: ast.FunctionDef) -> None:
        self.by_name: dict[str, Span] = {}
        self._uses = Counter(_locals_in(function))
        self._numbers = count()
        self._visit(function)

    def _visit(self, node: ast.AST) -> None:
        first = next(self._numbers)
        for part in ast.iter_child_nodes(node):
            if isinstance(part, ast.stmt | ast.ExceptHandler):
                self._visit(part)
            else:
                for name in _locals_in(part):
                    self._cover(name, first, first)
        last = next(self._numbers)
        if isinstance(node, ast.ExceptHandler) and node.name:  # which is deleted at the handler's end
            self._cover(node.name, first, last)
        if isinstance(node, ast.For | ast.While):
            for name in set(_locals_in(node)) - set(self._set_afresh(node)):
                self._cover(name, first, last)

    def _cover(self, name: str, first: int, last: int) -> None:
        before = self.by_name.get(name, (first, last))
        self.by_name[name] = min(before[0], first), max(before[1], last)

    def _set_afresh(self, loop: ast.AST) -> Iterator[str]:
        """Locals that one block in the loop assigns, and that only the rest of that block reads."""
        blocks = (getattr(node, field, None) for node in ast.walk(loop) for field in ("body", "orelse"))
        for block in (block for block in blocks if isinstance(block, list)):
            for at, statement in enumerate(block):
                match statement:
                    case ast.Assign([ast.Name(name)]):
                        later = [used for other in block[at + 1 :] for used in _locals_in(other)]
                        if later.count(name) + 1 == self._uses[name]:
                            yield name


def _locals_in(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Name(name) | ast.arg(name) if name.startswith(LOCAL):
                yield name
