"""Reads back what earlier flashes have left on a board."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from host.config.board_file import Board, Runtime
from host.config.settings import Settings, from_board
from host.deploy import layout
from host.deploy.first_release import infer_identity
from host.deploy.identity import Identity, parse_identity
from host.deploy.install import live_bank
from host.deploy.ports import Port
from host.deploy.probe import probe
from host.deploy.session import hold
from host.deploy.stores import ReplStore, Store
from host.deploy.survey import remembered_parts
from host.errors import FirenoseError


class Remembered(NamedTuple):
    """The defaults are those of a board without Firenose."""

    identity: Identity | None = None
    board: Board | None = None
    parts: Sequence[str] = ()
    stored_settings: bytes | None = None

    @property
    def settings(self) -> Settings | None:
        return from_board(self.stored_settings)

    @property
    def name(self) -> str | None:
        """Settings that cannot be kept must not stop a file from replacing them."""
        with suppress(FirenoseError):
            if settings := self.settings:
                return settings.shown_name
        return None


def recall(store: Store, runtime: Runtime) -> Remembered:
    """Only `store.read` is used."""
    bank = live_bank(store, runtime)
    settings = (bank and store.read(f"{bank}/{layout.SETTINGS_FILE}")) or store.read(layout.SETTINGS)
    if not bank:
        return Remembered(stored_settings=settings)
    return Remembered(_identity(store, bank), _board(store, bank), remembered_parts(store, runtime), settings)


def recall_over_usb(port: Port) -> Remembered:
    """Detection stops for a moment, and then restarts."""
    with hold(port) as session:
        return recall(ReplStore(session), probe(session).runtime)


def _identity(store: Store, bank: str) -> Identity | None:
    record = store.read(f"{bank}/{layout.IDENTITY_FILE}")
    if record is not None:
        return parse_identity(record, store.read(f"{bank}/{layout.MODEL_FILE}"))
    config, model = (
        store.read(f"{bank}/{module}.mpy") or store.read(f"{bank}/{module}.py") or b""
        for module in ("node_config", "alarm_model")
    )
    return infer_identity(config, model) if config or model else None


def _board(store: Store, bank: str) -> Board | None:
    try:
        return Board.model_validate_json(store.read(f"{bank}/{layout.BOARD_FILE}") or b"")
    except ValueError:
        return None
