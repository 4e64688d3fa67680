"""Tells apart the attributes that only one family of classes has, so that families can reuse short names.

A family is the classes that inheritance connects. An attribute that is only ever used on `self` cannot be
reached from outside one, and is marked with it: `_last@7`.
"""

import ast
from collections.abc import Collection, Iterator

from host.deploy.linker.scopes import MEMBER, SELF, arguments_of, is_symbol, unmarked

_FIELDS = {ast.Attribute: "attr", ast.Name: "id", ast.FunctionDef: "name", ast.ClassDef: "name"}


def family_of(attribute: str) -> str:
    """Empty for an attribute that any code may use."""
    return attribute.partition("@")[2]


def mark_families(units: Collection[ast.Module], free: set[str], by_name: Collection[str]) -> list[set[str]]:
    """Mark those of the `free` attributes that allow it, and add them to it. Return each family's classes."""
    classes = {node.name: node for unit in units for node in unit.body if isinstance(node, ast.ClassDef)}
    families = _families(classes)
    inside = {
        node: number
        for number, family in enumerate(families)
        for member in family
        for node in _own_uses(classes[member])
    }
    outside = (node for unit in units for node in ast.walk(unit) if node not in inside)
    private = free - {*map(_attribute_of, outside), *map(unmarked, by_name)}
    for node, number in inside.items():
        if (name := _attribute_of(node)) in private:
            field = _FIELDS[type(node)]
            setattr(node, field, f"{getattr(node, field)}@{number}")
            free.add(f"{name}@{number}")
    return families


def _attribute_of(node: ast.AST) -> str:
    name = getattr(node, _FIELDS.get(type(node), ""), "")
    return name.removeprefix(MEMBER) if isinstance(node, ast.Attribute) or name.startswith(MEMBER) else ""


def _families(classes: dict[str, ast.ClassDef]) -> list[set[str]]:
    """A base that is worked out as the code runs may be any class, so its heirs count as outside code."""
    relatives = {name: {name} for name in classes}
    for name, definition in classes.items():
        for base in filter(is_symbol, map(ast.unparse, definition.bases)):
            joined = relatives[name] | relatives.get(base, {base})
            relatives |= dict.fromkeys(joined, joined)
    return [family for name, family in relatives.items() if name == min(family) and family <= classes.keys()]


def _own_uses(definition: ast.ClassDef) -> Iterator[ast.AST]:
    """Its members, and the attributes of `self` in methods whose first argument that is."""
    for member in definition.body:
        is_method = isinstance(member, ast.FunctionDef) and arguments_of(member)[:1] == [SELF]
        for node in ast.walk(member):
            if not isinstance(node, ast.Attribute) or (is_method and ast.unparse(node.value) == SELF):
                yield node
