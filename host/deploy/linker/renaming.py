"""Gives names that cost no heap. A board keeps the text of every name that its own firmware does not hold."""

import ast
import builtins
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import cycle, filterfalse, product
from pathlib import Path
from string import ascii_uppercase

from host.deploy.linker.families import family_of
from host.deploy.linker.reachability import CALLED_BY_RUNTIME
from host.deploy.linker.scopes import (
    LOCAL,
    MEMBER,
    NAME_FIELDS,
    SELF,
    bound_names,
    is_symbol,
    names_used,
    unmarked,
)
from host.errors import FirenoseError

_ONE_BYTE_NAMES = 126  # of 128, after the module's file and `__name__`
_MANY_NAMES = 30
_BUSY_BUILTINS = ("abs", "bool", "int", "len", "max", "min", "next")
# Names that mean something to the runtime wherever they stand
_SPECIAL = {"const", "micropython", "super", "self", "keys", *CALLED_BY_RUNTIME}


def _candidates() -> Iterator[str]:
    yield from _listed("interned_names.txt")
    for length in 2, 3:
        yield from map("".join, product(ascii_uppercase, repeat=length))


def _listed(file: str) -> list[str]:
    lines = Path(__file__).with_name(file).read_text(encoding="utf-8").splitlines()
    return [name for line in lines if not line.startswith("#") for name in line.split()]


def _names_in(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in nodes:
        for field in NAME_FIELDS.get(type(node), ()):
            if name := getattr(node, field):
                yield name


def _strings_in(nodes: Iterable[ast.AST]) -> set[str]:
    return {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}


def own_attributes(units: dict[str, ast.Module], by_name: Collection[str], kept: Collection[str]) -> set[str]:
    """Those that the firmware defines, and that no string spells, no runtime's object has and nobody keeps.

    The symbols in `by_name` are attributes too.
    """
    nodes = [node for tree in units.values() for node in ast.walk(tree)]
    defined = {unmarked(name) for name in _names_in(nodes) if name.startswith(MEMBER) or name in by_name}
    defined |= {node.attr for node in nodes if isinstance(node, ast.Attribute) and _is_set_on_self(node)}
    fixed = {*kept, *_strings_in(nodes), *_listed("runtime_attributes.txt"), *_foreign_attributes(nodes)}
    return {name for name in defined - fixed if not name.startswith("__")}


def keywords_of(units: Iterable[ast.Module], kept: Collection[str]) -> set[str]:
    """The names by which a call may pass an argument."""
    nodes = [node for tree in units for node in ast.walk(tree)]
    passed = [node.arg for node in nodes if isinstance(node, ast.keyword)]
    unpacked = _strings_in(nodes) if None in passed else ()  # from a dictionary
    return {*kept, *filter(None, passed), *unpacked}


class Renaming:
    """One set of short names for all of `units`, of which the first get those that cost least.

    Each `free` attribute is renamed everywhere. Locals that are spelt like `keywords` keep their names.
    """

    def __init__(
        self, units: dict[str, ast.Module], free: set[str], by_name: Collection[str], keywords: set[str]
    ) -> None:
        nodes = [node for tree in units.values() for node in ast.walk(tree)]
        names = list(dict.fromkeys(_names_in(nodes)))
        self._keywords = keywords

        attributes = [name for node in nodes for name in _attribute_in(node)]
        attributes += [unmarked(name) for name in names if name in by_name]

        classes = [node for node in nodes if isinstance(node, ast.ClassDef) and is_symbol(node.name)]
        self.classes = [node.name for node in classes]
        errors = {
            node.name: unmarked(node.name) for node in classes if _is_exception(node)
        }  # users see these
        taken = {*(set(attributes) - free), *self._keywords, *names, *errors.values(), *_SPECIAL}
        taken |= {part for unit in units for part in unit.split(".")}
        taken |= set(_asked_for(nodes))
        self._pool = [name for name in _candidates() if name not in taken]

        pool = iter(self._pool)
        renamed = [name for name in dict.fromkeys(attributes) if name in free]
        self.attributes = _reused_by_families([name for name in renamed if family_of(name)], pool)
        self.attributes |= {name: next(pool) for name in renamed if not family_of(name)}
        self.symbols = errors | {name: self.attribute(unmarked(name)) for name in names if name in by_name}
        # A class's body sees its members and its module's names at once, so there they must all differ.
        self._allot((name for node in classes for name in _loaded_in_body(node)), pool)
        self._allot(filter(is_symbol, names), self._unused(self.symbols.values()))

    def _allot(self, symbols: Iterable[str], pool: Iterator[str]) -> None:
        self.symbols |= {name: next(pool) for name in dict.fromkeys(symbols) if name not in self.symbols}

    def _unused(self, used: Iterable[str]) -> Iterator[str]:
        return filterfalse(set(used).__contains__, self._pool)

    def attribute(self, name: str) -> str:
        return self.attributes.get(name, name)

    def apply(self, unit: str, tree: ast.Module) -> None:
        imports = [node.names[0] for node in tree.body if isinstance(node, ast.ImportFrom)]
        origins = {alias.asname: alias.name for alias in imports if is_symbol(alias.name)}
        meanings: dict[str, str] = {}
        for symbol in bound_names(tree.body):
            meaning = origins.get(symbol, symbol)
            if (other := meanings.setdefault(self.symbols[symbol], meaning)) != meaning:
                raise FirenoseError(f"{other} and {meaning} would share a name in {unit}: rename one")
        for statement in tree.body:
            for part in statement.body if isinstance(statement, ast.ClassDef) else ():
                self._rename(list(ast.walk(part)))
            self._rename([statement, *_outside_body(statement)])

    def _rename(self, nodes: list[ast.AST]) -> None:
        """`nodes` make up one function or statement, whose locals may take any name that it does not use."""
        names = list(dict.fromkeys(_names_in(nodes)))
        short = {name: self.symbols[name] for name in names if is_symbol(name)}
        short |= {name: self.attribute(unmarked(name)) for name in names if name.startswith(MEMBER)}
        pool = self._unused(short.values())
        for name in names:
            if name.startswith(LOCAL):
                short[name] = name[1:] if name[1:] in self._keywords else next(pool)
        for node in nodes:
            if isinstance(node, ast.Attribute):
                node.attr = self.attribute(node.attr)
            elif isinstance(node, ast.Global | ast.Nonlocal):
                node.names = [short.get(name) or self.symbols[name] for name in node.names]
            for field in NAME_FIELDS.get(type(node), ()):
                setattr(node, field, short.get(getattr(node, field), getattr(node, field)))


def _reused_by_families(attributes: list[str], pool: Iterator[str]) -> dict[str, str]:
    """They take turns at the names, since a board caches where it last found each one."""
    most = max(Counter(map(family_of, attributes)).values(), default=0)
    by_family = sorted(attributes, key=lambda name: int(family_of(name)))
    return dict(zip(by_family, cycle([next(pool) for _ in range(most)])))


def bring_builtins_near(tree: ast.Module) -> None:
    """To find a built-in, a board first searches all of the module's names, unless it is one of them."""
    own = set(bound_names(tree.body))
    if len(own) > _MANY_NAMES:
        for name in sorted(names_used(tree).intersection(_BUSY_BUILTINS) - own):
            tree.body.insert(0, ast.copy_location(ast.parse(f"{name} = {name}").body[0], tree.body[0]))


def put_commonest_first(tree: ast.Module) -> None:
    """Bytecode numbers a module's names as they appear. The first take one byte a use, and others two."""
    nodes = list(ast.walk(tree))
    known = {*bound_names(tree.body), *dir(builtins)}
    uses = Counter(node.attr for node in nodes if isinstance(node, ast.Attribute))
    uses.update(node.id for node in nodes if isinstance(node, ast.Name) and node.id in known)
    uses.update(node.arg for node in nodes if isinstance(node, ast.arg))
    if len(uses) > _ONE_BYTE_NAMES:
        names = ".".join(name for name, _ in uses.most_common(_ONE_BYTE_NAMES))
        never_run = ast.parse(f"__name__ or __name__.{names}").body[0]
        tree.body.insert(0, ast.copy_location(never_run, tree.body[0]))


def _outside_body(statement: ast.stmt) -> Iterator[ast.AST]:
    is_class = isinstance(statement, ast.ClassDef)
    for child in ast.iter_child_nodes(statement):
        if not (is_class and isinstance(child, ast.stmt)):
            yield from ast.walk(child)


def _attribute_in(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Attribute):
        return [node.attr]
    return [unmarked(name) for name in _names_in([node]) if name.startswith(MEMBER)]


def _asked_for(nodes: list[ast.AST]) -> Iterator[str]:
    """Attributes that an object may lack. It must not gain one by renaming."""
    for node in nodes:
        match node:
            case ast.Call(ast.Name("getattr" | "hasattr"), [_, ast.Constant(str(name)), *_]):
                yield name


def _is_set_on_self(node: ast.Attribute) -> bool:
    is_on_self = isinstance(node.value, ast.Name) and node.value.id == SELF
    return is_on_self and isinstance(node.ctx, ast.Store)


def _is_exception(definition: ast.ClassDef) -> bool:
    return any(ast.unparse(base).endswith(("Error", "Exception")) for base in definition.bases)


def _loaded_in_body(definition: ast.ClassDef) -> Iterator[str]:
    for member in definition.body:
        parts = [member.args, *member.decorator_list] if isinstance(member, ast.FunctionDef) else [member]
        yield from filter(is_symbol, _names_in(node for part in parts for node in ast.walk(part)))


def _foreign_attributes(nodes: list[ast.AST]) -> Iterator[str]:
    """What is imported from modules that are not the firmware's, and all that is looked up on them."""
    foreign = set()
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom) and not (
            getattr(node, "module", None) or ""
        ).startswith("device"):
            foreign.add(node.names[0].asname)
            yield node.names[0].name
    for node in nodes:
        if isinstance(node, ast.Attribute):
            root: ast.expr = node
            while isinstance(root, ast.Attribute | ast.Call):
                root = root.value if isinstance(root, ast.Attribute) else root.func
            if isinstance(root, ast.Name) and root.id in foreign:
                yield node.attr
