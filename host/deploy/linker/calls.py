"""Finds the functions whose every use is a plain call from their own file, which later passes may rework."""

import ast
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from host.deploy.linker.scopes import INNER_SCOPES, LOCAL, MEMBER, SELF, bound_names, is_symbol, own_nodes

Owner = ast.Module | ast.ClassDef


class Site(NamedTuple):
    """One call, and where it stands."""

    call: ast.Call
    statement: ast.stmt
    block: list[ast.stmt]  # which holds the statement
    caller: ast.FunctionDef


class Callee(NamedTuple):
    """A function, with all of its calls."""

    function: ast.FunctionDef
    owner: Owner
    unit: ast.Module
    sites: list[Site]


def callees(
    units: Collection[ast.Module], methods: Collection[str], kept: Collection[str]
) -> Iterator[Callee]:
    """The caller may change the code in between, and take out each function that it is given.

    Python does not say what type an object has, so a method must be the only thing of its name, and that
    must be among `methods`, which no object from outside the firmware has. `kept` symbols are left out.
    """
    definitions = Counter(name for unit in units for name in _definitions(unit))
    mentions = [set(_mentions(unit)) for unit in units]
    for unit, own in zip(units, mentions, strict=True):
        elsewhere = set(kept).union(*(names for names in mentions if names is not own))
        elsewhere.update(name for part in _outside_functions(unit) for name in _mentions(part))
        named = {function: Counter(_mentions(function)) for _, function in functions_of(unit)}
        for owner, function in list(functions_of(unit)):
            name = function.name.removeprefix(MEMBER)
            if (owner is not unit and name not in methods) or definitions[name] > 1 or name in elsewhere:
                continue
            if function.decorator_list or named[function]["super"] or named[function][name]:
                continue
            callers = [caller for caller in named if named[caller][name]]
            sites = [site for caller in callers for site in _sites(caller.body, caller, name)]
            if any(_may_be_through_class(site.call, function) for site in sites):
                continue
            if len(sites) == sum(named[caller][name] for caller in callers):
                yield Callee(function, owner, unit, sites)
                named |= {caller: Counter(_mentions(caller)) for caller in callers}
                named = {function: named[function] for _, function in functions_of(unit)}


def functions_of(unit: ast.Module) -> Iterator[tuple[Owner, ast.FunctionDef]]:
    """Those at its top level, and then the methods of its classes."""
    classes: list[Owner] = [node for node in unit.body if isinstance(node, ast.ClassDef)]
    for owner in unit, *classes:
        yield from ((owner, node) for node in owner.body if isinstance(node, ast.FunctionDef))


def _outside_functions(block: Owner) -> Iterator[ast.AST]:
    for node in ast.iter_child_nodes(block):
        if isinstance(node, ast.ClassDef) and isinstance(block, ast.Module):
            yield from _outside_functions(node)
        elif not isinstance(node, ast.FunctionDef):
            yield node


def _definitions(unit: ast.Module) -> Iterator[str]:
    """Symbols, and the members of classes."""
    classes: list[Owner] = [node for node in ast.walk(unit) if isinstance(node, ast.ClassDef)]
    for block in unit, *classes:
        yield from (name.removeprefix(MEMBER) for name in bound_names(block.body))


def _mentions(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Name(name) | ast.Attribute(_, name) | ast.alias(name):
                yield name.removeprefix(MEMBER)


def _called_name(node: ast.AST) -> str:
    """A method's only if it is reached from a local, as in `self.air.tick()` and not in `Air.tick(air)`."""
    match node:
        case ast.Call(ast.Name(name)) if is_symbol(name):  # a built-in may be spelt like a method
            return name
        case ast.Call(ast.Attribute(owner, name)):
            while isinstance(owner, ast.Attribute):
                owner = owner.value
            if isinstance(owner, ast.Name) and owner.id.startswith(LOCAL):
                return name
    return ""


def _may_be_through_class(call: ast.Call, method: ast.FunctionDef) -> bool:
    """A local may hold a class, as in `kind.tick(air)`, unless the arguments are too few for that."""
    if not isinstance(call.func, ast.Attribute) or ast.unparse(call.func.value) == SELF:
        return False
    required = len(method.args.args) - len(method.args.defaults)
    is_starred = any(isinstance(argument, ast.Starred) for argument in call.args)
    return is_starred or len(call.args) + len(call.keywords) >= required


def _sites(block: list[ast.stmt], caller: ast.FunctionDef, name: str) -> Iterator[Site]:
    """Calls in inner scopes are left out."""
    for statement in (statement for statement in block if not isinstance(statement, ast.FunctionDef)):
        for field, value in ast.iter_fields(statement):
            if field == "handlers":
                yield from (site for handler in value for site in _sites(handler.body, caller, name))
            elif field in ("body", "orelse", "finalbody"):
                yield from _sites(value, caller, name)
            elif isinstance(value, ast.expr) and not isinstance(value, INNER_SCOPES):
                for node in value, *own_nodes(value):
                    if isinstance(node, ast.Call) and _called_name(node) == name:
                        yield Site(node, statement, block, caller)
