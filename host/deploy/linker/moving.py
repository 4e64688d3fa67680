"""Moves a function or class to the one file that uses it, so that it is in memory only when that file is."""

import ast
from collections.abc import Collection, Iterator

from host.deploy.linker.scopes import bound_names, has_plain_defaults, is_symbol, looks_at_itself, own_nodes
from host.deploy.linker.symbols import Modules


def move_to_users(
    home: str, units: Modules, hosts: Collection[str], kept: Collection[str], variables: Collection[str]
) -> None:
    """From the unit `home`. `kept` symbols stay, and so does code that uses any of the `variables`.

    An object, a generator or a closure would keep its whole file in memory, so those go only to `hosts`.
    """
    own = units[home].body
    used = {statement: set(_symbols_in(statement)) for statement in own}
    elsewhere = {unit: set(_symbols_in(unit)) for name, unit in units.items() if name != home}
    importable = _always_bound(own) - {*variables}
    for node in own[::-1]:  # callers tend to follow what they call
        if not isinstance(node, ast.FunctionDef | ast.ClassDef) or node.name in kept:
            continue
        users = [unit for unit, symbols in elsewhere.items() if node.name in symbols]
        is_used_here = any(node.name in used[other] for other in own if other is not node)
        if len(users) != 1 or is_used_here or not used[node] <= importable:
            continue
        if not _is_only_code(node) or (_outlives_its_call(node) and users[0] not in map(units.get, hosts)):
            continue
        block = users[0].body
        imports = [part for part in ast.walk(users[0]) if _is_import_of(part, node.name)]
        if len(imports) == 1 and imports[0] in block:
            at = block.index(imports[0])
            needed = sorted(used[node] - {node.name, *bound_names(block[:at])})
            added = (ast.ImportFrom(home, [ast.alias(name, name)], 0) for name in needed)
            block[at : at + 1] = [*(ast.copy_location(line, imports[0]) for line in added), node]
            elsewhere[users[0]] |= used[node]
            own.remove(node)


def _is_only_code(definition: ast.FunctionDef | ast.ClassDef) -> bool:
    """Whether it is the same in any file, and holds nothing that unloading that file would lose."""
    parts = definition.body if isinstance(definition, ast.ClassDef) else [definition]
    return not (definition.decorator_list or looks_at_itself(definition)) and all(
        isinstance(part, ast.FunctionDef) and has_plain_defaults(part) for part in parts
    )


def _outlives_its_call(definition: ast.FunctionDef | ast.ClassDef) -> bool:
    lasting = ast.FunctionDef, ast.Lambda, ast.GeneratorExp, ast.Yield, ast.YieldFrom
    return any(isinstance(node, lasting) for node in own_nodes(definition))


def _is_import_of(node: ast.AST, symbol: str) -> bool:
    return isinstance(node, ast.ImportFrom) and node.names[0].name == symbol


def _always_bound(block: list[ast.stmt]) -> set[str]:
    names: set[str] = set()
    for statement in block:
        if isinstance(statement, ast.Try):
            handled = (_always_bound(handler.body) for handler in statement.handlers)
            names |= _always_bound(statement.body).intersection(*handled)
        elif not isinstance(statement, ast.If | ast.For | ast.While):
            names.update(bound_names([statement]))
    return names


def _symbols_in(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Name(name) | ast.alias(name) if is_symbol(name):
                yield name
