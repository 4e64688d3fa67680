"""Puts a function's body in the place of one call, where that cannot change what the program does."""

import ast
from collections.abc import Callable, Collection, Iterator
from copy import deepcopy
from itertools import count
from typing import Any

from host.deploy.linker.calls import Site
from host.deploy.linker.scopes import (
    LOCAL,
    NAME_FIELDS,
    arguments_of,
    bound_names,
    captured_locals,
    own_nodes,
)
from host.deploy.linker.source_map import Places


class Splicer:
    """`variables` are the symbols that a function may change."""

    def __init__(self, places: Places, variables: Collection[str]) -> None:
        self._places, self._variables = places, variables
        self._copies = count()

    def plan(self, function: ast.FunctionDef, site: Site, may_add_locals: bool) -> Callable[[], None] | None:
        """What would make the change, or None if it cannot be made."""
        function = self._with_new_locals(function)
        given = _arguments(function, site.call)
        if given is None:
            return None
        assigned = {*bound_names(function.body), *captured_locals(function)}
        known = {
            name: value for name, value in given.items() if self._is_plain(value) and name not in assigned
        }
        computed = {name: value for name, value in given.items() if name not in known}
        if (assigned or computed) and not may_add_locals:
            return None
        match function.body:
            case [ast.Return(ast.expr() as value)] if self._can_take(value, computed):
                return lambda: _substitute(site, value, known, computed)
        if not self._comes_first(site.call, _first_expression(site.statement)):
            return None
        if not _is_tail_call(site) and _returns_from_a_loop(function):
            return None
        return lambda: self._insert(site, function, known, computed)

    def _with_new_locals(self, function: ast.FunctionDef) -> ast.FunctionDef:
        function, suffix = deepcopy(function), f"'{next(self._copies)}"
        for node in ast.walk(function):
            for field in NAME_FIELDS.get(type(node), ()):
                if (name := getattr(node, field) or "").startswith(LOCAL):
                    setattr(node, field, name + suffix)
            if isinstance(node, ast.Nonlocal):
                node.names = [name + suffix for name in node.names]
        return function

    def _is_plain(self, value: ast.expr) -> bool:
        """Whether it comes to the same at any moment of the call."""
        match value:
            case ast.Name(name):
                return name not in self._variables
            case ast.UnaryOp(_, ast.Constant()) | ast.Constant():
                return True
        return False

    def _can_take(self, value: ast.expr, computed: dict[str, ast.expr]) -> bool:
        """Whether the arguments can be worked out where `value` first reads them."""
        if len(computed) != 1:
            return not computed
        return any(self._comes_first(use, value) for use in _uses(value, *computed))

    def _comes_first(self, wanted: ast.expr, within: ast.expr | None) -> bool:
        """Whether it is always reached, and before anything that it could affect."""
        if within is wanted:
            return True
        for operand in _certain_operands(within):
            if self._comes_first(wanted, operand):
                return True
            if not self._is_plain(operand):
                break
        return False

    def _insert(
        self, site: Site, function: ast.FunctionDef, known: dict[str, ast.expr], computed: dict[str, ast.expr]
    ) -> None:
        call, statement, block, _ = site
        before = [_assign(name, value, statement) for name, value in computed.items()]
        if not isinstance(function.body[-1], ast.Return | ast.Raise):
            function.body.append(ast.copy_location(ast.Return(None), function.body[-1]))
        for node in own_nodes(function):
            if isinstance(node, ast.stmt | ast.ExceptHandler):
                node.lineno = self._places.called_from(statement.lineno, node.lineno)
        _Substitution(known).visit(function)
        after = []
        if not _is_tail_call(site):
            result, is_whole = self._result_name(site, function)
            _leave_without_return(function, result)
            if not is_whole:
                _replace(statement, call, ast.Name(result, ast.Load()))
                after = [statement]
        at = block.index(statement)
        block[at : at + 1] = [*before, *function.body, *after]

    def _result_name(self, site: Site, function: ast.FunctionDef) -> tuple[str, bool]:
        """The local that takes the result, if any, and whether the statement has nothing more to do."""
        cleans_up = any(isinstance(node, ast.Try | ast.With) for node in ast.walk(function))
        match site.statement:
            case ast.Expr(site.call):
                return "", True
            case ast.Assign([ast.Name(name)], site.call) if name.startswith(LOCAL) and not cleans_up:
                return name, True
        return f"{LOCAL}result'{next(self._copies)}", False


def _arguments(function: ast.FunctionDef, call: ast.Call) -> dict[str, ast.expr] | None:
    """By parameter, in the order in which they are worked out. None unless they simply match."""
    names = arguments_of(function)
    values = [call.func.value, *call.args] if isinstance(call.func, ast.Attribute) else call.args
    by_keyword = {name[1:].partition("'")[0]: name for name in names[len(values) :]}
    if len(values) > len(names) or any(keyword.arg not in by_keyword for keyword in call.keywords):
        return None
    if any(isinstance(node, ast.Starred | ast.NamedExpr) for node in ast.walk(call)):
        return None
    given = dict(zip(names, values, strict=False))
    given |= {by_keyword[str(keyword.arg)]: keyword.value for keyword in call.keywords}
    for name, default in zip(names[::-1], function.args.defaults[::-1], strict=False):
        if isinstance(default, ast.Constant):
            given.setdefault(name, default)
    return given if len(given) == len(names) else None


def _certain_operands(value: ast.expr | None) -> list[ast.expr]:
    """Those that are always worked out, in their order."""
    match value:
        case ast.BoolOp(_, [first, *_]) | ast.IfExp(first) | ast.UnaryOp(_, first) | ast.Attribute(first):
            return [first]
        case ast.BinOp(left, _, right) | ast.Compare(left, _, [right, *_]) | ast.Subscript(left, right):
            return [left, right]
        case ast.Call(function, arguments):
            return [function, *arguments]
        case ast.Tuple(items) | ast.List(items):
            return items
    return []


def _first_expression(statement: ast.stmt) -> ast.expr | None:
    match statement:
        case ast.Expr(value) | ast.Assign(_, value) | ast.Return(value) | ast.If(value) | ast.For(_, value):
            return value
        case ast.AugAssign(ast.Name(name), _, value) if name.startswith(LOCAL):
            return value
    return None


def _is_tail_call(site: Site) -> bool:
    return isinstance(site.statement, ast.Return) and site.statement.value is site.call


def _returns_from_a_loop(function: ast.FunctionDef) -> bool:
    loops = (node for node in own_nodes(function) if isinstance(node, ast.For | ast.While))
    return any(isinstance(node, ast.Return) for loop in loops for node in own_nodes(loop))


def _uses(tree: ast.AST, name: str) -> Iterator[ast.Name]:
    """Of a tree's names, `ast.walk` may give a later one first."""
    if isinstance(tree, ast.Name) and tree.id == name:
        yield tree
    parts = [tree.test, tree.body, tree.orelse] if isinstance(tree, ast.IfExp) else ast.iter_child_nodes(tree)
    for part in parts:
        yield from _uses(part, name)


def _substitute(
    site: Site, value: ast.expr, known: dict[str, ast.expr], computed: dict[str, ast.expr]
) -> None:
    holder = ast.Expr(value)
    _Substitution(known).visit(holder)
    for name, argument in computed.items():
        first, *later = _uses(holder, name)
        _replace(holder, first, ast.NamedExpr(ast.Name(name, ast.Store()), argument) if later else argument)
    _replace(site.statement, site.call, holder.value)


def _leave_without_return(function: ast.FunctionDef, result: str) -> None:
    returns = [node for node in own_nodes(function) if isinstance(node, ast.Return)]
    leaves_early = any(node is not function.body[-1] for node in returns)
    for node in returns:
        value = node.value or ast.Constant(None)
        steps: list[ast.stmt] = [ast.Break()] if leaves_early else []
        if result:
            steps.insert(0, _assign(result, value, node))
        elif not isinstance(value, ast.Constant):
            steps.insert(0, ast.Expr(value))
        _replace(function, node, [ast.copy_location(step, node) for step in steps])
    if leaves_early:
        once = ast.While(ast.Constant(True), function.body, [])
        function.body = [ast.copy_location(once, function.body[0])]


def _assign(name: str, value: ast.expr, place: ast.stmt) -> ast.stmt:
    return ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], value), place)


def _replace(tree: ast.AST, old: ast.AST, new: Any) -> None:
    class Replacement(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> Any:
            return new if node is old else self.generic_visit(node)

    Replacement().visit(tree)


class _Substitution(ast.NodeTransformer):
    def __init__(self, values: dict[str, ast.expr]) -> None:
        self._values = values

    def visit_Name(self, node: ast.Name) -> Any:
        return deepcopy(self._values.get(node.id, node))
