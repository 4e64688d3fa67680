"""A settings file, which is for one node or, with `[nodes.NAME]` tables, for a fleet of them."""

import re
import unicodedata
import zlib
from pathlib import Path
from typing import Any, NamedTuple

from host.catalog.profiles import PROFILES
from host.config.ignoring import keep_out_of_git
from host.config.settings import DEFAULT_PATH, Settings
from host.config.validation import read_values, validate
from host.errors import FirenoseError

Table = dict[str, Any]

_CHOICES = ("board", "profile", "model")  # these are for the computer, and not among the board's settings
_NEVER_SHARED = ("name", "links.mqtt.id", "links.mqtt.name", "links.lorawan.dev_eui")
_LONGEST_ID = 32


class NodeEntry(NamedTuple):
    """What a file says about one node. A choice that it leaves open is None."""

    settings: Settings
    path: Path
    board: str | None = None
    profile: str | None = None
    model: str | None = None

    @property
    def mqtt_id(self) -> str | None:
        return self.settings.links.mqtt.id if self.settings.links.mqtt else None


class Fleet(NamedTuple):
    """A loaded settings file, with its shared settings merged into each node's."""

    path: Path
    nodes: dict[str, NodeEntry]  # by name
    sole: NodeEntry | None = None  # a file with no `[nodes]` serves whichever board is plugged in

    def find(self, name: str) -> NodeEntry | None:
        """By its name or its MQTT id, in any letter case."""
        by_id = {entry.mqtt_id.casefold(): entry for entry in self.nodes.values() if entry.mqtt_id}
        by_name = {its_name.casefold(): entry for its_name, entry in self.nodes.items()}
        return (by_id | by_name).get(name.casefold())

    def node(self, name: str | None = None, remembered: str | None = None) -> NodeEntry:
        """The node that the user has named, or else the one that the board remembers being."""
        if self.sole:
            if name and name.casefold() != (self.sole.settings.name or "").casefold():
                raise FirenoseError(f"{self.path} has no [nodes.{name}]: add it, or leave --node out")
            return self.sole
        wanted = name or remembered
        if wanted and (entry := self.find(wanted)):
            return entry
        problem = f"has no node {wanted!r}" if wanted else "does not say which node this board is"
        raise FirenoseError(
            f"{self.path} {problem}: choose {' or '.join(self.nodes)} with --node (make: NODE=), "
            "or add one with `firenose init`"
        )

    @property
    def shared_board(self) -> str | None:
        """The board, if every node has the same."""
        boards = {entry.board for entry in ([self.sole] if self.sole else self.nodes.values())}
        return boards.pop() if len(boards) == 1 else None


def load_fleet(path: Path | None = None) -> Fleet | None:
    """None when no file is named and there is no firenose.toml here. Git ignores the file from now on."""
    if path and not path.is_file():
        raise FirenoseError(f"no settings file {path}: check the path")
    path = path or DEFAULT_PATH
    if not path.exists():
        return None
    keep_out_of_git(path)  # first, since a file with a mistake in it holds keys too
    return parse_fleet(read_values(path), path)


def parse_fleet(values: Table, path: Path) -> Fleet:
    """Every node is checked, so that a mistake shows before any of them is changed."""
    shared = {key: value for key, value in values.items() if key != "nodes"}
    tables = values.get("nodes", {})
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise FirenoseError(f"{path}: nodes must hold one table for each node, such as [nodes.kitchen]")
    if not tables:
        return Fleet(path, {}, _entry(shared, path, str(path)))
    for key in _NEVER_SHARED:
        if value_at(shared, *key.split(".")) is not None:
            raise FirenoseError(f"{path}: nodes cannot share {key}: move it into one node's table")
    nodes = {name: _member(name, _merged(shared, table), path) for name, table in tables.items()}
    _check_distinct(nodes, path)
    return Fleet(path, nodes)


def id_from_name(name: str) -> str:
    """A node's MQTT id, unless its table sets one: "Living room" gives "living-room"."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    words = re.findall(r"[\w-]+", "".join(letter for letter in letters if not unicodedata.combining(letter)))
    plain = "-".join(words)
    if plain and plain.isascii() and len(plain) <= _LONGEST_ID:
        return plain
    return f"node-{zlib.crc32(name.encode()):08x}"


def _member(name: str, values: Table, path: Path) -> NodeEntry:
    source = f"{path}, node {name}"
    if "name" in values:
        raise FirenoseError(f"{source}: its table's heading is its name: remove the key `name`")
    if isinstance(value_at(values, "links", "mqtt"), dict):
        values = _merged({"links": {"mqtt": {"id": id_from_name(name)}}}, values)
    return _entry(values | {"name": name}, path, source)


def _entry(values: Table, path: Path, source: str) -> NodeEntry:
    board, profile, model = choices = [values.get(key) for key in _CHOICES]
    for key, choice in zip(_CHOICES, choices, strict=True):
        if not isinstance(choice, str | None):
            raise FirenoseError(f"{source}: {key} must be text in quotes")
    if profile is not None and profile not in PROFILES:
        raise FirenoseError(f"{source}: profile must be {' or '.join(PROFILES)}")
    own = {key: value for key, value in values.items() if key not in _CHOICES}
    if isinstance(own.get("links"), dict):  # `false` leaves a node out of a shared link
        own["links"] = {name: link for name, link in own["links"].items() if link is not False}
    settings = validate(own, Settings, source, path.parent)
    return NodeEntry(settings, path, _located(board, path), profile, _located(model, path))


def _located(choice: str | None, path: Path) -> str | None:
    """A path starts at the settings file. A shipped name has no dot or slash."""
    is_path = choice and re.search(r"[./\\]", choice)
    return str(path.parent / Path(choice).expanduser()) if choice and is_path else choice


def _merged(shared: Table, own: Table) -> Table:
    """Tables are merged key by key. Any other value, a list too, replaces the shared one."""
    both = [key for key in own if isinstance(own[key], dict) and isinstance(shared.get(key), dict)]
    return shared | own | {key: _merged(shared[key], own[key]) for key in both}


def value_at(values: Any, *keys: str) -> Any:
    """From nested tables, or None."""
    for key in keys:
        values = values.get(key) if isinstance(values, dict) else None
    return values


def _check_distinct(nodes: dict[str, NodeEntry], path: Path) -> None:
    """Two nodes with one id would throw each other off the broker or the network."""
    owners: dict[tuple[str, str], str] = {}
    for name, entry in nodes.items():
        lorawan = entry.settings.links.lorawan
        marks = {"name": name, "links.mqtt.id": entry.mqtt_id, "dev_eui": lorawan and lorawan.dev_eui}
        for key, mark in marks.items():
            if mark and (owner := owners.setdefault((key, mark.casefold()), name)) != name:
                raise FirenoseError(f"{path}: {owner} and {name} have the same {key}: give each its own")
