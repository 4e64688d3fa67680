"""The owner's update key, which stays on this computer, and the key that each node gets from it."""

import hmac
import secrets
from contextlib import suppress
from pathlib import Path

from host.config.ignoring import keep_out_of_git
from host.config.settings import Settings, UpdateKey
from host.deploy.plan import Plan
from host.deploy.recall import Remembered
from host.errors import FirenoseError
from host.outputs import write_whole

SALT_BYTES = 16
_KEY_BYTES = 32


def key_path(settings_path: Path) -> Path:
    """Where the owner's key is kept: beside the settings file."""
    return settings_path.with_suffix(".update-key")


def read_owner_key(settings_path: Path) -> bytes:
    """The key beside that settings file."""
    path = key_path(settings_path)
    if not path.exists():
        raise FirenoseError(
            f"no update key at {path}: copy it from the computer that flashed the nodes, "
            "or flash each of them once over USB"
        )
    with suppress(ValueError):
        if len(key := bytes.fromhex(path.read_text(encoding="utf-8-sig"))) == _KEY_BYTES:
            keep_out_of_git(path, gets_key=True)
            return key
    raise FirenoseError(f"{path} is damaged: restore it, or delete it and flash each node over USB")


def node_key(owner_key: bytes, settings: Settings, salt: bytes) -> bytes:
    """The id keeps one node from passing for another. The salt parts nodes that have no id of their own."""
    mqtt_id = (settings.links.mqtt and settings.links.mqtt.id) or ""
    return hmac.digest(owner_key, b"firenose node " + salt + mqtt_id.encode(), "sha256")


def keyed(settings: Settings, owner_key: bytes, salt: bytes) -> Settings:
    """The settings as the node is to store them."""
    key = UpdateKey(salt=salt.hex(), key=node_key(owner_key, settings, salt).hex())
    return settings.model_copy(update={"update_key": key})


def with_update_key(plan: Plan, remembered: Remembered) -> Plan:
    """For a flash over USB. A board that keeps its own settings keeps its key with them."""
    if not plan.settings_path:
        return plan
    if not (plan.settings.updates and plan.settings.links.mqtt):
        return plan._replace(settings=plan.settings.model_copy(update={"update_key": None}))
    path = key_path(plan.settings_path)
    note = f"It will take updates that are signed with {path}."
    if not (path.exists() and path.stat().st_size):  # a full disk leaves it empty
        _make_owner_key(path)
        note = f"Made the update key {path}. Keep a copy: `firenose update` needs it."
    settings = keyed(plan.settings, read_owner_key(plan.settings_path), _salt(remembered))
    return plan._replace(settings=settings, notes=[*plan.notes, note])


def _make_owner_key(path: Path) -> None:
    keep_out_of_git(path, gets_key=True)
    try:
        path.touch(0o600)  # the key is written with this file's mode
    except OSError as error:
        raise FirenoseError(
            f"cannot write the update key {path} ({error.strerror}): "
            "make its folder writable, or set updates = false"
        ) from None
    write_whole({path: secrets.token_hex(_KEY_BYTES) + "\n"})


def _salt(remembered: Remembered) -> bytes:
    """The board's own if it has one, so that flashing it again changes nothing."""
    with suppress(FirenoseError, ValueError):
        old = remembered.settings and remembered.settings.update_key
        if old and len(salt := bytes.fromhex(old.salt)) == SALT_BYTES:
            return salt
    return secrets.token_bytes(SALT_BYTES)
