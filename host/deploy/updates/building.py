"""Builds a node's next firmware as `flash` would, from what its bank says in place of a look at the board."""

import json
import re
from dataclasses import replace
from importlib.metadata import version

from host.catalog.parts import PARTS
from host.config.board_file import Board
from host.config.fleet import NodeEntry
from host.deploy.boards import load_board
from host.deploy.budget import check_budget
from host.deploy.bundle import Bundle, build_bundle
from host.deploy.layout import BUILD_FILE
from host.deploy.part_set import PartSet, choose_parts
from host.deploy.plan import Plan
from host.deploy.probe import Target
from host.deploy.recall import Remembered
from host.errors import FirenoseError

_DAMAGED = "it cannot say what it was built for: flash it once over USB"


def recorded(bundle: Bundle, target: Target, parts: PartSet, psram_bytes: int = 0) -> Bundle:
    """Add what only USB can find out, for a later update to go by."""
    record: dict[str, object] = {
        "target": target._asdict(),
        "backend": bundle.backend,
        "parts": parts._asdict(),
    }
    record["psram_bytes"] = psram_bytes
    return replace(bundle, files=bundle.files | {BUILD_FILE: json.dumps(record).encode()})


def refuse_older(remembered: Remembered) -> None:
    """Going back to an older release takes USB."""
    ours, theirs = version("firenose"), (remembered.identity and remembered.identity.release) or ""
    if _numbers(ours) < _numbers(theirs):
        raise FirenoseError(
            f"it runs Firenose {theirs}, and this is the older {ours}: upgrade this computer's"
        )


def rebuild(plan: Plan, entry: NodeEntry, remembered: Remembered, record: bytes | None) -> Bundle:
    """`record` is the live bank's BUILD_FILE."""
    try:
        values = json.loads(record or b"")
        target, backend, old = Target(**values["target"]), values["backend"], PartSet(**values["parts"])
        psram_bytes = values["psram_bytes"]
    except (ValueError, LookupError, TypeError):
        raise FirenoseError(_DAMAGED) from None
    board, parts = _board(entry, remembered), _parts(plan, old)
    bundle = build_bundle(board, plan.settings, plan.lineup, backend, target, parts)
    check_budget(bundle, plan.settings, board, psram_bytes)
    return recorded(bundle, target, parts, psram_bytes)


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)[:3]]


def _parts(plan: Plan, old: PartSet) -> PartSet:
    """The same parts, unless the settings now add one or leave one out."""
    if unknown := {*old.present, *old.gone, *old.remembered} - PARTS.keys():
        raise FirenoseError(f"this release has no driver for its {min(unknown)}: flash it over USB")
    new = choose_parts(plan.settings.wiring, plan.lineup.profile.sensors, old.present, old.remembered)
    if ({*new.present}, {*new.gone}) == ({*old.present}, {*old.gone}):
        return old
    return new._replace(i2c_hz=min(new.i2c_hz, old.i2c_hz))


def _board(entry: NodeEntry, remembered: Remembered) -> Board:
    if not remembered.board:
        raise FirenoseError(_DAMAGED)
    board = load_board(entry.board) if entry.board else remembered.board
    if (board.chip, board.runtime) != (remembered.board.chip, remembered.board.runtime):
        raise FirenoseError(
            f"it is a {remembered.board.name}, but {entry.path} says {board.name}: correct that"
        )
    return board
