"""Rewrites the firmware's source so that it takes less of a board's heap, and does the same.

It is given every file that any node could need, so that what it writes does not depend on settings or parts.
"""

import ast
from collections.abc import Collection, Iterator
from itertools import groupby, takewhile
from typing import NamedTuple

from host.config.board_file import Runtime
from host.deploy.linker.calls import callees, functions_of
from host.deploy.linker.families import family_of, mark_families
from host.deploy.linker.frames import share_locals
from host.deploy.linker.inlining import Inliner, make_function
from host.deploy.linker.joining import Host, Joiner, merge_imports, plan_joins
from host.deploy.linker.moving import move_to_users
from host.deploy.linker.reachability import Reach, drop_unread
from host.deploy.linker.renaming import (
    Renaming,
    bring_builtins_near,
    keywords_of,
    own_attributes,
    put_commonest_first,
)
from host.deploy.linker.scopes import bound_names, mark_scopes, module_of, unmarked
from host.deploy.linker.source_map import Places
from host.deploy.linker.splicing import Splicer
from host.deploy.linker.stripping import strip
from host.deploy.linker.symbols import Modules, Symbols


class Linked(NamedTuple):
    """The rewritten firmware, and the map from its lines back to ours."""

    sources: dict[str, str]  # by path; a module that was joined to another, or left empty, has none
    source_map: str


def module_name(path: str) -> str:
    """`device/links/__init__.py` as `device.links`."""
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def link(
    sources: dict[str, str], runtime: Runtime, callers: list[str], hosts: dict[str, Host], compiled: bool
) -> Linked:
    """`sources` are by path, those that most nodes load first.

    `callers` is the source of other code that uses the firmware: what it imports stays where it is, under
    the same name. `hosts` are the modules to which others are joined. Code that is to be `compiled` must be
    given its module's name as its file, since the board holds that name anyway.
    """
    paths = {module_name(path): path for path in sources}
    modules = {name: ast.parse(sources[path], path) for name, path in paths.items()}
    imported, kept = _used_by(callers, modules)
    places = Places()
    for name, tree in modules.items():
        kept.update(_protocol_members(tree))
        places.number(strip(tree, runtime), paths[name])
    for tree in modules.values():
        _expand_stars(tree, modules)
    for name, tree in modules.items():
        mark_scopes(tree, name)

    symbols = Symbols(modules)
    plan = plan_joins(symbols, hosts)
    moved = {symbol: symbols.origin(symbol) for symbol in imported if module_of(symbol) in plan}
    kept.update(unmarked(symbol) for symbol in imported - moved.keys())
    symbols.resolve(plan)
    reach = Reach(modules, plan, [*kept, *moved.values()])
    for tree in modules.values():
        reach.prune(tree)
    units = {name: Joiner(name, modules, plan, reach.names).tree for name in modules if name not in plan}

    pinned = {*reach.by_name, *moved.values()}
    for host in hosts:
        move_to_users(host, units, hosts, pinned, symbols.variables)
    merge_imports(units.values(), pinned, symbols.variables)
    free = own_attributes(units, reach.by_name, kept)
    families = mark_families(units.values(), free, reach.by_name)
    members = free - set(map(unmarked, reach.by_name))
    keywords = keywords_of(units.values(), kept)
    inliner = Inliner(units.values(), Splicer(places, symbols.variables), keywords)
    _simplify(units.values(), members, pinned, inliner)

    renaming = Renaming(units, free, reach.by_name, keywords)
    linked, rows = {}, []
    for name, tree in units.items():
        if tree.body:
            renaming.apply(name, tree)
            bring_builtins_near(tree)
            put_commonest_first(tree)
            source, lines = places.written(tree, name if compiled else paths[name])
            linked[paths[name]] = source + _notice(paths[name], sources[paths[name]])
            rows += lines
    for symbol, origin in sorted(moved.items()):
        path, home = paths[module_of(symbol)], plan.get(module_of(origin), module_of(origin))
        line = f"from {home} import {renaming.symbols[origin]} as {unmarked(symbol)}\n"
        linked[path] = linked.get(path, "") + line
    rows += _name_rows(renaming, families)
    return Linked(linked, "\n".join(rows) + "\n")


def _simplify(units: Collection[ast.Module], members: set[str], kept: set[str], inliner: Inliner) -> None:
    """`members` are the attributes that only the firmware's classes have."""
    drop_unread(units, members)
    for callee in callees(units, members, kept):
        inliner.merge(callee)
    for callee in callees(units, members, kept):
        make_function(callee)
    for _, function in (found for unit in units for found in functions_of(unit)):
        share_locals(function)


def _name_rows(renaming: Renaming, families: list[set[str]]) -> Iterator[str]:
    yield from (f":{renaming.symbols[name]} {unmarked(name)}" for name in renaming.classes)
    by_family = sorted(renaming.attributes.items(), key=lambda item: family_of(item[0]))
    for family, attributes in groupby(by_family, lambda item: family_of(item[0])):
        if family:
            yield "& " + " ".join(sorted(renaming.symbols[name] for name in families[int(family)]))
        yield from (f".{short} {name.partition('@')[0]}" for name, short in attributes)


def _notice(path: str, source: str) -> str:
    """For the end of a file, where it moves no line. A library's licence is in its first comments."""
    comments = takewhile(lambda line: line.startswith("#"), source.splitlines(keepends=True))
    return f"# Made smaller by `firenose flash`: read and change the original {path}.\n" + "".join(comments)


def _used_by(callers: Collection[str], modules: Modules) -> tuple[set[str], set[str]]:
    """The symbols that they import, and the attributes and keywords that they use."""
    imported, names = set(), set()
    for node in (node for caller in callers for node in ast.walk(ast.parse(caller))):
        match node:
            case ast.ImportFrom(module, aliases) if module in modules:
                imported |= {f"{module}:{alias.name}" for alias in aliases}
            case ast.Attribute(_, name) | ast.keyword(str(name)):
                names.add(name)
    return imported, names


def _protocol_members(tree: ast.Module) -> Iterator[str]:
    """A `Protocol` describes code that is not linked with the firmware, such as a frozen model."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef) and "Protocol" in map(ast.unparse, node.bases):
            yield from bound_names(node.body)


def _expand_stars(tree: ast.Module, modules: Modules) -> None:
    for index, statement in enumerate(tree.body):
        match statement:
            case ast.ImportFrom(str(module), [ast.alias("*")]) if module in modules:
                named = set(bound_names(tree.body[index + 1 :]))
                offered = bound_names(modules[module].body)
                statement.names = [
                    ast.alias(name) for name in offered if name[0] != "_" and name not in named
                ]
