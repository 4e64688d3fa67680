"""Marks each name in a module with the scope that it belongs to, so that later passes need not know scopes.

A module's own name becomes a symbol, `device.node:Node`. A function's becomes `$status`, and a class's
`.sample`. Built-ins stay as they are. Each import statement is left with one name and an `as`.
"""

import ast
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from host.deploy.linker.source_map import FILE_STEP
from host.errors import FirenoseError

LOCAL, MEMBER = "$", "."
SELF = LOCAL + "self"
INNER_SCOPES = (ast.FunctionDef, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
# Where a node holds names that may be marked
NAME_FIELDS = {
    ast.Name: ("id",),
    ast.arg: ("arg",),
    ast.FunctionDef: ("name",),
    ast.ClassDef: ("name",),
    ast.ExceptHandler: ("name",),
    ast.alias: ("name", "asname"),
}


def is_symbol(name: str) -> bool:
    """Whether `mark_scopes` has marked the name as a module's global, as in `device.node:Node`."""
    return ":" in name


def module_of(symbol: str) -> str:
    """`device.node:Node` as `device.node`."""
    return symbol.partition(":")[0]


def unmarked(name: str) -> str:
    """The name as it stands in the source."""
    return name.rpartition(":")[2].lstrip(LOCAL + MEMBER)


def refusal(module: str, node: Any, reason: str) -> FirenoseError:
    """For code whose meaning linking would change."""
    return FirenoseError(f"{module}, line {node.lineno % FILE_STEP}: {reason}")


def mark_scopes(tree: ast.Module, module: str) -> None:
    """Rewrite the names in `tree`, in place."""
    marker = _Marker(module, {name: f"{module}:{name}" for name in bound_names(tree.body)})
    marker.generic_visit(tree)


def arguments_of(function: ast.FunctionDef | ast.Lambda) -> list[str]:
    """The names of all its parameters, starred ones too."""
    given = function.args
    every = (*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg)
    return [argument.arg for argument in every if argument]


def has_plain_defaults(function: ast.FunctionDef) -> bool:
    """Whether they mean the same wherever, and however often, they are worked out."""
    given = function.args
    return not given.kwonlyargs and all(isinstance(default, ast.Constant) for default in given.defaults)


def names_used(tree: ast.AST) -> set[str]:
    """All that it reads or assigns, inner scopes included."""
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def looks_at_itself(tree: ast.AST) -> bool:
    """Whether it would notice being put in another file."""
    return bool(names_used(tree) & {"__name__", "__file__"})


def bound_names(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """Each binding in one scope, without those of the scopes inside it."""
    for node in nodes:
        match node:
            case ast.FunctionDef(name) | ast.ClassDef(name):
                yield name
                continue
            case ast.Lambda():
                continue
            case ast.comprehension():
                yield from bound_names([node.iter, *node.ifs])
                continue
            case ast.Name(name, ast.Store() | ast.Del()) | ast.ExceptHandler(name=str(name)):
                yield name
            case ast.alias():
                yield node.asname or node.name
        yield from bound_names(ast.iter_child_nodes(node))


def own_nodes(tree: ast.AST) -> Iterator[ast.AST]:
    """All that is under `tree`, without the insides of inner scopes."""
    for node in ast.iter_child_nodes(tree):
        yield node
        if not isinstance(node, INNER_SCOPES):
            yield from own_nodes(node)


def locals_of(function: ast.FunctionDef) -> set[str]:
    """Its parameters, and all that it binds."""
    return {*arguments_of(function), *bound_names(function.body)}


def captured_locals(function: ast.FunctionDef) -> set[str]:
    """Those of its locals that are named in an inner scope too."""
    inner = (node for node in own_nodes(function) if isinstance(node, INNER_SCOPES))
    named = set().union(*map(names_used, inner))
    return named & locals_of(function)


class _Marker(ast.NodeTransformer):
    def __init__(self, module: str, symbols: dict[str, str]) -> None:
        self._module = module
        self._visible = symbols  # to a function that is defined here
        self._members: dict[str, str] = {}  # visible in a class's own body alone

    def _marked(self, name: str) -> str:
        return self._members.get(name) or self._visible.get(name, name)

    @contextmanager
    def _inside(self, names: dict[str, str]) -> Iterator[None]:
        outer = self._visible, self._members
        self._visible, self._members = self._visible | names, {}
        yield
        self._visible, self._members = outer

    def _visit_all(self, nodes: list[Any]) -> None:
        self.generic_visit(ast.Module(nodes, []))  # which changes the list in place

    def visit_Name(self, node: ast.Name) -> Any:
        node.id = self._marked(node.id)
        return node

    def visit_arg(self, node: ast.arg) -> Any:
        node.arg = LOCAL + node.arg
        return node

    def visit_Global(self, node: ast.Global | ast.Nonlocal) -> Any:
        node.names = [self._marked(name) for name in node.names]
        if isinstance(node, ast.Global) and not all(map(is_symbol, node.names)):
            raise refusal(self._module, node, "put `global` at the top of its function")
        return node

    visit_Nonlocal = visit_Global

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> Any:
        node.name = node.name and self._marked(node.name)
        return self.generic_visit(node)

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> Any:
        statements = []
        for alias in node.names:
            bound = alias.asname or alias.name
            if not bound.isidentifier() or (isinstance(node, ast.ImportFrom) and node.level):
                raise refusal(
                    self._module, node, "firmware imports by full path and by name: `from a.b import c`"
                )
            names = [ast.alias(alias.name, self._marked(bound))]
            single = (
                ast.Import(names) if isinstance(node, ast.Import) else ast.ImportFrom(node.module, names, 0)
            )
            statements.append(ast.copy_location(single, node))
        return statements

    visit_ImportFrom = visit_Import

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.Lambda) -> Any:
        self.visit(node.args)  # its defaults belong to the scope outside
        body: list[Any] = node.body if isinstance(node.body, list) else [node.body]
        names = {name: LOCAL + name for name in (*map(unmarked, arguments_of(node)), *bound_names(body))}
        for statement in body:
            if isinstance(statement, ast.Global):
                names |= {name: f"{self._module}:{name}" for name in statement.names}
        if isinstance(node, ast.FunctionDef):
            self._visit_all(node.decorator_list)
            node.name = self._marked(node.name)
        with self._inside(names):
            self._visit_all(body)
        return node

    visit_Lambda = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> Any:
        self._visit_all([*node.bases, *node.decorator_list])
        node.name = self._marked(node.name)
        with self._inside({}):
            for statement in node.body:
                members = {name: MEMBER + name for name in bound_names([statement])}
                if isinstance(statement, ast.Assign):  # in `NAME = NAME`, the value is still the module's
                    self.visit(statement.value)
                    self._members |= members
                    self._visit_all(statement.targets)
                else:
                    self._members |= members
                    self.visit(statement)
        return node

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp) -> Any:
        first = node.generators[0]
        outermost, first.iter = self.visit(first.iter), ast.Constant(None)  # it alone belongs outside
        targets = bound_names(generator.target for generator in node.generators)
        with self._inside({name: LOCAL + name for name in targets}):
            self.generic_visit(node)
        first.iter = outermost
        return node

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp
