"""Drops the functions, classes, methods and values that nothing can reach.

Python does not say what type an object has, so this goes by name: every member and every top-level name that
is spelt like an attribute or a string in reachable code is reachable too.
"""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable

from host.deploy.linker.scopes import bound_names, is_symbol, module_of, unmarked
from host.deploy.linker.symbols import Imported, Modules

CALLED_BY_RUNTIME = ("read", "readinto", "write", "ioctl", "close", "send", "throw")


class Reach:
    """`roots` are the symbols and attribute names that code outside the firmware uses."""

    def __init__(self, modules: Modules, joined: Collection[str], roots: Iterable[str]) -> None:
        self.names: set[str] = set()  # symbols, attribute names and strings
        self.by_name: set[str] = set()  # symbols that may be reached as attributes of their modules
        self._waiting: dict[str, list[ast.stmt]] = defaultdict(list)
        self._live: set[ast.stmt] = set()
        self._due: list[ast.stmt] = []
        self._spelt: dict[str, list[str]] = defaultdict(list)
        for module, tree in modules.items():
            for symbol in bound_names(tree.body) if module not in joined else ():
                if module_of(symbol) == module:
                    self._spelt[unmarked(symbol)].append(symbol)
            for statement in tree.body:
                self._offer(statement, _defined_by(statement))
        for name in (*roots, *CALLED_BY_RUNTIME):
            self._reach(name)
        while self._due:
            self._scan(self._due.pop())

    def prune(self, block: ast.Module | ast.ClassDef) -> None:
        """An import stays as a mark of the order in which modules load."""
        block.body = [node for node in block.body if node in self._live or isinstance(node, Imported)]
        for statement in block.body:
            if isinstance(statement, ast.ClassDef):
                self.prune(statement)

    def _offer(self, statement: ast.stmt, names: list[str]) -> None:
        if not names or self.names.intersection(names):
            self._due.append(statement)
        for name in names:
            self._waiting[name].append(statement)

    def _reach(self, name: str) -> None:
        if name not in self.names:
            self.names.add(name)
            self._due += self._waiting[name]
            for symbol in self._spelt[name]:
                self.by_name.add(symbol)
                self._reach(symbol)

    def _scan(self, statement: ast.stmt) -> None:
        if statement in self._live:
            return
        self._live.add(statement)
        parts: list[ast.AST] = [statement]
        if isinstance(statement, ast.ClassDef):
            parts = [*statement.bases, *statement.decorator_list]
            for member in statement.body:
                names = [unmarked(name) for name in _defined_by(member)]
                self._offer(member, [] if any(name.startswith("__") for name in names) else names)
        for node in (node for part in parts for node in ast.walk(part)):
            match node:
                case ast.Name(name) if is_symbol(name):
                    self._reach(name)
                case ast.Name(name) if name.startswith("."):
                    self._reach(unmarked(name))
                case (
                    ast.Attribute(_, name) | ast.Constant(str(name)) | ast.alias(name) | Imported(symbol=name)
                ):
                    self._reach(name)


def _defined_by(statement: ast.stmt) -> list[str]:
    """The names for whose sake alone `statement` runs, or none if it may do something else."""
    match statement:
        case ast.Assign(targets, value):
            has_effect = any(isinstance(node, ast.Call) for node in ast.walk(value))
            if has_effect or not all(isinstance(target, ast.Name) for target in targets):
                return []
        case ast.FunctionDef() | ast.ClassDef() | ast.Import() | ast.ImportFrom() | Imported():
            pass
        case _:
            return []
    return list(bound_names([statement]))


def drop_unread(units: Collection[ast.Module], attributes: Collection[str]) -> None:
    """Drops the statements that set one of these `attributes` to a constant, if nothing ever reads it."""
    nodes = [node for unit in units for node in ast.walk(unit)]
    read = {node.attr for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load)}
    read |= {ast.unparse(node.target).rpartition(".")[2] for node in nodes if isinstance(node, ast.AugAssign)}
    read |= {
        unmarked(name) for node in nodes if isinstance(node, ast.ClassDef) for name in bound_names(node.body)
    }

    def is_unread(statement: ast.stmt) -> bool:
        match statement:
            case ast.Assign([ast.Attribute(ast.Name(), name)], ast.Constant()):
                return name in attributes and name not in read
        return False

    for function in nodes:
        if isinstance(function, ast.FunctionDef):
            function.body = [statement for statement in function.body if not is_unread(statement)]
