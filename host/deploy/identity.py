"""What a bank says about the node that it makes: its release, its profile and the choice of its model.

These files are part of the bundle, so they switch and roll back with the firmware. The node never reads them.
"""

import json
from importlib.metadata import version
from typing import NamedTuple

from host.deploy.layout import IDENTITY_FILE, MODEL_FILE
from host.deploy.lineup import Lineup
from host.errors import FirenoseError
from host.graph.model import Model
from host.graph.store import load_model, model_text, parse_model, shipped_names

DEFAULT_MODEL = "default"  # the profile's, in whichever release flashes the node
_FORMAT = 1


class Identity(NamedTuple):
    """A field is None where the board cannot give it back."""

    release: str | None
    profile: str | None
    model: Model | str | None  # the user's own, a shipped model's name, or DEFAULT_MODEL

    def describe_model(self) -> str:
        if isinstance(self.model, Model):
            return f"{self.model.name}, its own"
        if self.model is None:
            return "its own, which cannot be read back"
        return "the profile's default" if self.model == DEFAULT_MODEL else f"{self.model}, as shipped"


def identity_files(lineup: Lineup) -> dict[str, bytes]:
    """The user's own model is kept whole. A shipped one is kept by name, and so follows each release."""
    model = DEFAULT_MODEL if lineup.is_default else _shipped_as(lineup.alarm) or MODEL_FILE
    record = {"version": _FORMAT, "release": version("firenose"), "profile": lineup.profile_name}
    files = {IDENTITY_FILE: json.dumps(record | {"model": model}).encode()}
    return files | {MODEL_FILE: model_text(lineup.alarm).encode()} if model == MODEL_FILE else files


def parse_identity(record: bytes, own_model: bytes | None) -> Identity:
    """From the contents of a bank's IDENTITY_FILE and MODEL_FILE."""
    try:
        values = json.loads(record)
        release, profile, model = (str(values[key]) for key in ("release", "profile", "model"))
    except (ValueError, LookupError, TypeError):
        return Identity(None, None, None)
    if model != MODEL_FILE:
        return Identity(release, profile, model if model in (DEFAULT_MODEL, *shipped_names()) else None)
    try:
        return Identity(release, profile, parse_model(own_model or b"", "the node's model"))
    except FirenoseError:
        return Identity(release, profile, None)


def _shipped_as(model: Model) -> str | None:
    """By content, since a calibrated model has its parent's name, and two shipped ones share theirs."""
    text = model_text(model)
    return next((name for name in shipped_names() if model_text(load_model(name)) == text), None)
