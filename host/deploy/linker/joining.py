"""Joins modules that stay in memory together. Each module costs a dictionary, a table of names and paths."""

import ast
from collections.abc import Collection
from typing import Any, NamedTuple

from host.deploy.linker.scopes import bound_names, is_symbol, looks_at_itself, module_of, names_used, refusal
from host.deploy.linker.symbols import Imported, Modules, Symbols
from host.errors import FirenoseError


class Host(NamedTuple):
    """A module that takes in those of `package` that it imports as it loads, and those that it `adopts`."""

    package: str
    adopts: tuple[str, ...] = ()


def plan_joins(symbols: Symbols, hosts: dict[str, Host]) -> dict[str, str]:
    """The host of each module that is to be joined to one.

    A module stays apart if it looks at its own name or file, or if a string names it, as one that is
    imported or unloaded by name.
    """
    strings = {name: _strings(tree) for name, tree in symbols.modules.items()}
    anywhere = set().union(*strings.values())
    plan: dict[str, str] = {}

    def stays_apart(module: str, host: str) -> bool:
        package, _, leaf = module.rpartition(".")
        is_named = module in anywhere or (package == host and leaf in strings[host])
        return is_named or looks_at_itself(symbols.modules[module])

    for host, (package, adopts) in hosts.items():
        due, seen = [*symbols.loaded_by(host), *adopts], {*hosts, *plan}
        while due:
            if (module := due.pop()) not in seen:
                seen.add(module)
                due += symbols.loaded_by(module)
                if module.startswith(package + ".") and not stays_apart(module, host):
                    plan[module] = host
    return plan


def _strings(tree: ast.Module) -> set[Any]:
    return {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)}


class Joiner(ast.NodeTransformer):
    """Makes a unit, one file on the board: a module and those joined to it, in the order of their loading."""

    def __init__(self, name: str, modules: Modules, plan: dict[str, str], live: Collection[str]) -> None:
        self._name, self._modules, self._plan, self._live = name, modules, plan, live
        members = [name, *sorted(module for module, host in plan.items() if host == name)]
        statements = [node for module in members for node in modules[module].body]
        used = set().union(*map(names_used, statements))
        used |= {node.symbol for node in statements if isinstance(node, Imported) and node.name.id in live}
        self._to_import = {symbol for symbol in used if is_symbol(symbol) and self._home(symbol) != name}
        self._loaded: set[str] = set()
        self.tree = ast.Module([], [])
        for module in members:
            self._load(module)
        if self._to_import:
            raise FirenoseError(f"{name} must import {min(self._to_import)} outside of any block")

    def _home(self, symbol: str) -> str:
        return self._plan.get(module_of(symbol), module_of(symbol))

    def _load(self, module: str) -> None:
        if module in self._loaded:
            return
        self._loaded.add(module)
        is_member = self._home(module) == self._name
        for statement in self._modules[module].body:
            if isinstance(statement, Imported):
                self._load(module_of(statement.symbol))
                self.tree.body += self._top_import(statement) if is_member else []
            elif is_member:
                self.tree.body.append(self.visit(statement))

    def _top_import(self, node: Imported) -> list[ast.stmt]:
        due = {node.symbol}
        if node.symbol in self._plan:  # a joined module stands for all that is taken from it
            if node.name.id in self._live and looks_at_itself(self._modules[self._name]):
                raise refusal(self._name, node, f"{node.symbol} is joined, so no other code can find it here")
            due = {symbol for symbol in self._to_import if self._home(symbol) == self._home(node.symbol)}
        statements = [self._import(symbol, symbol) for symbol in sorted(due & self._to_import)]
        self._to_import -= due
        if node.name.id in self._live and node.symbol not in self._plan:
            statements.append(self._import(node.symbol, node.name.id))
        return [ast.copy_location(statement, node) for statement in statements]

    def visit_Imported(self, node: Imported) -> Any:
        return ast.copy_location(self._import(node.symbol, node.name.id), node)

    def _import(self, symbol: str, bound: str) -> ast.stmt:
        if not is_symbol(symbol):
            package, _, leaf = symbol.rpartition(".")
            names = [ast.alias(leaf, bound)]
            return ast.ImportFrom(package, names, 0) if package else ast.Import(names)
        if self._home(symbol) == self._name:
            return ast.Assign([ast.Name(bound, ast.Store())], ast.Name(symbol, ast.Load()))
        return ast.ImportFrom(self._home(symbol), [ast.alias(symbol, bound)], 0)


def merge_imports(units: Collection[ast.Module], kept: set[str], variables: set[str]) -> None:
    """Joined modules often import the same thing, each under a symbol of its own.

    `kept` ones stay, and `variables` stand for no other either.
    """
    aliases = (node for unit in units for node in ast.walk(unit) if isinstance(node, ast.alias))
    exported = kept | {alias.name for alias in aliases}
    for unit in units:
        _merge_imports(unit, exported, variables)


def _merge_imports(unit: ast.Module, kept: set[str], variables: set[str]) -> None:
    imports = [node for node in unit.body if isinstance(node, ast.Import | ast.ImportFrom)]
    rebound = variables.union(bound_names(node for node in unit.body if node not in imports))
    firsts: dict[tuple[str | None, str], str] = {}
    merged: dict[str, str] = {}
    for node in imports:
        symbol, source = str(node.names[0].asname), (getattr(node, "module", None), node.names[0].name)
        if symbol in rebound or sum(other.names[0].asname == symbol for other in imports) > 1:
            continue
        if firsts.setdefault(source, symbol) != symbol and symbol not in kept:
            merged[symbol] = firsts[source]
            unit.body.remove(node)
    for name in ast.walk(unit):
        if isinstance(name, ast.Name):
            name.id = merged.get(name.id, name.id)
