"""Makes calls cheaper, by merging functions into their callers and taking methods out of their classes.

Beside its code a function costs a board some 40 bytes, and a call takes as long as several statements.
"""

import ast
from collections.abc import Collection
from itertools import permutations

from host.deploy.linker.calls import Callee, Site, functions_of
from host.deploy.linker.scopes import (
    MEMBER,
    captured_locals,
    has_plain_defaults,
    locals_of,
    names_used,
    own_nodes,
    unmarked,
)
from host.deploy.linker.splicing import Splicer

# In expressions, each of which comes to about a byte and a half
_FUNCTION_COST = 26
_CALL_COST = 4
_FEW_LOCALS = 5  # so many leave a call on the stack; see `frames`
_NEVER_MERGED = (ast.Yield, ast.YieldFrom, ast.Global, ast.Delete, ast.ClassDef)


class Inliner:
    """Merges functions that are small, or are called once. Locals that are spelt like `keywords` stay so."""

    def __init__(self, units: Collection[ast.Module], splicer: Splicer, keywords: set[str]) -> None:
        self._splicer, self._keywords = splicer, keywords
        functions = (function for unit in units for _, function in functions_of(unit))
        self._lasting = set(filter(_runs_for_ever, functions))  # these would keep whatever a new local held

    def merge(self, callee: Callee) -> None:
        """Replace all of its calls and drop it, or change nothing."""
        function, sites = callee.function, callee.sites
        if not _is_simple(function) or not all(_suits(function, site) for site in sites):
            return
        if any(self._would_clash(function, site.caller) for site in sites):
            return
        size = sum(isinstance(node, ast.expr) for statement in function.body for node in ast.walk(statement))
        if (len(sites) - 1) * size > _FUNCTION_COST + len(sites) * _CALL_COST:
            return
        if any(inner.call in own_nodes(outer.call) for inner, outer in permutations(sites, 2)):
            return
        changes = [self._splicer.plan(function, site, site.caller not in self._lasting) for site in sites]
        if all(changes):
            for change in filter(None, changes):
                change()
            callee.owner.body.remove(function)

    def _would_clash(self, function: ast.FunctionDef, caller: ast.FunctionDef) -> bool:
        """Whether an inner function would lose such a name, or one of the caller's would hide a built-in."""
        inner = (node for part in function.body for node in ast.walk(part) if isinstance(node, ast.arg))
        hidden = names_used(function) & set(map(unmarked, locals_of(caller)))
        return not self._keywords.isdisjoint([*hidden, *(unmarked(node.arg) for node in inner)])


def make_function(callee: Callee) -> None:
    """Of a method. Before it finds one in a class, a board searches all of the object's own attributes."""
    method, owner, unit, sites = callee
    if not isinstance(owner, ast.ClassDef) or not has_plain_defaults(method):
        return
    method.name = owner.name + method.name
    owner.body.remove(method)
    unit.body.insert(unit.body.index(owner), method)
    for call, *_ in sites:
        if isinstance(call.func, ast.Attribute):
            call.args.insert(0, call.func.value)
            call.func = ast.Name(method.name, ast.Load())


def _is_simple(function: ast.FunctionDef) -> bool:
    if not (function.body and has_plain_defaults(function)) or function.args.vararg or function.args.kwarg:
        return False
    return not any(isinstance(node, _NEVER_MERGED) for node in ast.walk(function))


def _suits(function: ast.FunctionDef, site: Site) -> bool:
    caller = site.caller
    if any(isinstance(node, ast.Nonlocal) for node in ast.walk(caller)):  # its locals may change in mid-call
        return False
    # The caller would allocate captured locals each time it runs, and hold on to code that was imported.
    imports = any(isinstance(node, ast.Import | ast.ImportFrom) for node in own_nodes(function))
    if imports or captured_locals(function):
        loops = (node for node in own_nodes(caller) if isinstance(node, ast.For | ast.While))
        return caller.name == MEMBER + "__init__" and not any(site.call in ast.walk(loop) for loop in loops)
    return site.block is caller.body or not _would_slow(caller, function)


def _would_slow(caller: ast.FunctionDef, function: ast.FunctionDef) -> bool:
    """Whether a light caller would come to allocate its locals, for code that it may seldom run."""
    own, added = len(locals_of(caller)), len(locals_of(function))
    has_try = any(isinstance(node, ast.Try) for node in own_nodes(caller))
    return not has_try and own <= _FEW_LOCALS < own + added - 1


def _runs_for_ever(function: ast.FunctionDef) -> bool:
    for node in own_nodes(function):
        match node:
            case ast.Yield() | ast.YieldFrom() | ast.While(ast.Constant(True)):
                return True
    return False
