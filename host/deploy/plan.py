"""Decides what a node is to be, from the command's options, the settings file and what the node remembers."""

from pathlib import Path
from typing import NamedTuple

from host.catalog.profiles import get_profile
from host.config.fleet import Fleet, NodeEntry, value_at
from host.config.settings import DEFAULT_PATH, Settings
from host.deploy.identity import DEFAULT_MODEL, Identity
from host.deploy.lineup import Lineup, choose_models
from host.deploy.recall import Remembered
from host.errors import FirenoseError
from host.graph.model import Model
from host.graph.store import load_model

KEEP_MODEL = "keep"
_BLANK_BOARD = Identity(None, "home", DEFAULT_MODEL)


class FlashOptions(NamedTuple):
    """What the user asked for on the command line."""

    node: str | None = None
    profile: str | None = None
    model: str | None = None  # a shipped name, a path, DEFAULT_MODEL or KEEP_MODEL
    allow_failed_audit: bool = False
    is_for_several: bool = False  # nodes, whose profiles may differ

    def check(self, fleet: Fleet | None) -> None:
        """Refuse a slip before the board is touched."""
        if self.node:
            if not fleet:
                raise FirenoseError(f"no {DEFAULT_PATH} here for --node: name the file with --settings")
            fleet.node(self.node)
        if self.profile:
            get_profile(self.profile)
        if self.model and self.model not in (DEFAULT_MODEL, KEEP_MODEL):
            load_model(self.model)


class Plan(NamedTuple):
    """What a node is to be flashed with, whatever its parts."""

    settings: Settings
    lineup: Lineup
    settings_path: Path | None  # None: the board's own settings, or the defaults
    notes: list[str]  # sentences for the user, on what is kept and what changes


def make_plan(options: FlashOptions, fleet: Fleet | None, remembered: Remembered) -> Plan:
    """The node keeps whatever neither an option nor the file chooses. If it cannot, the user must choose."""
    entry = fleet.node(options.node, remembered.name) if fleet else None
    settings = planned_settings(options, fleet, remembered)
    was = remembered.identity or _BLANK_BOARD
    profile = _chosen("profile", options.profile, entry) or was.profile
    if not profile:
        raise FirenoseError("the node's profile cannot be read back: name it with --profile (make: PROFILE=)")
    wanted = _chosen("model", options.model, entry)
    model = wanted if wanted and wanted != KEEP_MODEL else kept_model(was, profile, bool(wanted))
    lineup = choose_models(profile, None if model == DEFAULT_MODEL else model, options.allow_failed_audit)
    if options.is_for_several and options.model not in (None, DEFAULT_MODEL, KEEP_MODEL):
        _require_own_profile(lineup)

    notes = [_settings_note(entry, remembered)]
    if remembered.name and settings.name and settings.name != remembered.name:
        notes.append(f"This board was {remembered.name}, and becomes {settings.name}.")
    if remembered.identity:
        notes += _identity_notes(was, profile, model)
    return Plan(settings, lineup, entry.path if entry else None, notes)


def planned_settings(options: FlashOptions, fleet: Fleet | None, remembered: Remembered) -> Settings:
    """The plan's settings alone, which are quick enough to work out while the board is held."""
    if not fleet:
        return remembered.settings or Settings()
    settings = fleet.node(options.node, remembered.name).settings
    if not settings.name and remembered.name and (old := remembered.settings) and old.name:
        return Settings.model_validate(settings.model_dump(exclude_none=True) | {"name": old.name})
    return settings


def _chosen(key: str, option: str | None, entry: NodeEntry | None) -> str | None:
    """An option may not contradict the file, or the next flash would undo it."""
    filed = getattr(entry, key, None)
    if entry and option and filed and Path(option).resolve() != Path(filed).resolve():
        raise FirenoseError(f"{entry.path} sets this node's {key} to {filed}: change or remove it there")
    return option or filed


def _require_own_profile(lineup: Lineup) -> None:
    """A kitchen's model would leave a workshop deaf to thin smoke."""
    made_for = value_at(lineup.alarm.card, "options", "profile")
    if made_for and made_for != lineup.profile_name:
        raise FirenoseError(
            f"that model was made for {made_for}, and this node is a {lineup.profile_name} one:"
            " name only the nodes that are to have it, or this one alone"
        )


def kept_model(was: Identity, profile: str, is_asked_for: bool) -> Model | str:
    """The model that the node has, unless it cannot be kept, or should not be without asking."""
    if was.model is None:
        raise FirenoseError(
            "this node runs a model of your own that cannot be read back from it, so nothing was changed: "
            "name that model's file with --model (make: MODEL=), or pass `default` for the shipped one"
        )
    if was.model != DEFAULT_MODEL and profile != was.profile and not is_asked_for:
        raise FirenoseError(
            f"this node's model ({was.describe_model()}) was chosen for {was.profile}, not {profile}: "
            "add --model (make: MODEL=) with `default`, `keep` or another model"
        )
    return was.model


def _settings_note(entry: NodeEntry | None, remembered: Remembered) -> str:
    if entry:
        return f"Settings: {entry.path}" + (f", for {entry.settings.name}." if entry.settings.name else ".")
    if remembered.settings:
        return f"No {DEFAULT_PATH} here: keeping the board's settings."
    damage = "The board's settings are damaged. " if remembered.stored_settings else ""
    return f"{damage}No {DEFAULT_PATH} here: using the defaults."


def _identity_notes(was: Identity, profile: str, model: Model | str) -> list[str]:
    notes = [f"Keeping the profile {profile}."]
    if profile != was.profile:
        notes = [f"Changing the profile from {was.profile or 'an unknown one'} to {profile}."]
    if model != was.model:
        notes.append(f"Replacing the node's model ({was.describe_model()}).")
    elif model != DEFAULT_MODEL:
        notes.append(f"Keeping the node's model ({was.describe_model()}); MODEL=default goes back.")
    return notes
