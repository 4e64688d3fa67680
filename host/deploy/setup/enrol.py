"""Asks about a node, and writes its table in the fleet file."""

from pathlib import Path
from typing import NamedTuple

from host.config.board_file import Board
from host.config.fleet import Fleet, load_fleet
from host.config.fleet_draft import FleetDraft
from host.config.settings import Settings
from host.deploy.boards import board_names
from host.deploy.recall import Remembered
from host.deploy.setup.questions import Answers
from host.errors import FirenoseError

Keys = tuple[str, ...]

_MQTT = ("links", "mqtt")
_OPTIONAL_LINK_KEYS = ("wifi_password", "port", "username", "password", "ca_file", "trust")


class Enrolled(NamedTuple):
    """A node as the fleet file now has it. `has_filed_model` means that the file names its model."""

    name: str
    profile: str
    has_filed_model: bool


def enrol(
    answers: Answers, board: Board, path: Path, remembered: Remembered, chip_id: str | None
) -> Enrolled:
    """Nothing is written unless every answer is sound."""
    fleet, draft = load_fleet(path) if path.exists() else None, FleetDraft(path)
    name = answers.ask_name(remembered.name)
    if entry := fleet and fleet.find(name):
        name = str(entry.settings.name)
        if name != remembered.name:
            answers.require_consent(f"{path} has a node {name} already, whose place this board would take")
    elif kept := remembered.settings:
        _carry_over(kept, chip_id, fleet, draft, ("nodes", name))
    own = ("nodes", name)
    given = answers.board or board.name
    draft.put((*own, "board"), given if given in board_names() else str(Path(given).resolve()))

    # Unless the file has a profile, the node alone remembers it, so that `flash --profile` can change it.
    filed = draft.get(*own, "profile") or draft.get("profile")
    profile = answers.ask_profile(filed or (remembered.identity and remembered.identity.profile) or "home")
    if filed and filed != profile:
        draft.put((*own, "profile"), profile)
    _add_link(answers, board, draft, own)
    draft.save()
    print(f"Wrote the settings of {name} to {path}.")
    if fleet and fleet.sole:
        print("Its earlier settings are now shared. Add any other board that uses them with `firenose init`.")
    return Enrolled(name, profile, draft.has(*own, "model") or draft.has("model"))


def _carry_over(
    kept: Settings, chip_id: str | None, fleet: Fleet | None, draft: FleetDraft, own: Keys
) -> None:
    """Settings that only the board has go into the file, which is about to replace them."""
    is_renamed = bool(fleet and kept.name and fleet.find(kept.name))  # its old table still holds its ids
    if not (fleet and fleet.sole):
        left_out = {"name", "links"} if is_renamed else {"name"}
        draft.put(own, kept.model_dump(exclude_defaults=True, exclude=left_out))
        draft.drop(*own, *_MQTT, "name")
    if kept.links.mqtt and not is_renamed and (draft.has(*_MQTT) or draft.has(*own, *_MQTT)):
        draft.put((*own, *_MQTT, "id"), kept.links.mqtt.id or chip_id)  # Home Assistant knows it by this


def _add_link(answers: Answers, board: Board, draft: FleetDraft, own: Keys) -> None:
    """The first node's Wi-Fi and broker are shared, so that later ones need not be asked."""
    is_linked = draft.has(*_MQTT) or draft.has(*own, *_MQTT)
    if not board.can_use_mqtt or answers.wifi == "":
        if is_linked:
            draft.put((*own, *_MQTT), False)
    elif (answers.wifi or answers.mqtt or not is_linked) and (link := answers.ask_link()):
        for key in _OPTIONAL_LINK_KEYS:
            if key not in link and draft.has(*_MQTT, key):
                raise FirenoseError(
                    f"the answers have no {key}, so this node would get the shared one: "
                    "give it, or leave --wifi and --mqtt out to use the shared network and broker"
                )
            draft.drop(*own, *_MQTT, key)
        is_first = not is_linked and len(draft.get("nodes")) == 1
        draft.put(_MQTT if is_first else (*own, *_MQTT), link)
