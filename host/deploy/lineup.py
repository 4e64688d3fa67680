"""The models that a node will run, the checks on the one that drives its alarm, and what it can detect."""

from collections.abc import Collection
from typing import NamedTuple

from host.catalog.channels import gas_source
from host.catalog.profiles import Profile, get_profile
from host.errors import FirenoseError
from host.graph.model import Model
from host.graph.store import load_model
from host.replay.audit import audit
from host.replay.playback import models_for


class Lineup(NamedTuple):
    """The model for each of a node's jobs."""

    profile_name: str
    alarm: Model
    warning: Model | None
    classifier: Model | None
    is_default: bool = False  # the user named no model

    @property
    def profile(self) -> Profile:
        return get_profile(self.profile_name)

    def for_channels(self, channels: Collection[str]) -> "Lineup":
        """For a node with these channels. With gas and no particle sensor, the default is `bushfire`'s."""
        if not self.is_default or "pm2_5" in channels:
            return self
        alarm, warning = models_for(self.profile, channels)
        return self._replace(alarm=alarm, warning=warning)


def choose_models(
    profile_name: str = "home", model: Model | str | None = None, allow_failed_audit: bool = False
) -> Lineup:
    """The profile's models, with `model` for the alarm. One that fails the audit is refused."""
    profile = get_profile(profile_name)
    alarm = model if isinstance(model, Model) else load_model(model or profile.alarm_model)
    called = model if isinstance(model, str) else alarm.name
    if alarm.labels:
        raise FirenoseError(
            f"{called} is a classifier, which only names events and cannot drive the alarm: "
            f"choose a scorer such as {profile.alarm_model}"
        )
    if not allow_failed_audit and (findings := audit(alarm)):
        raise FirenoseError(
            f"{called} fails the audit, so it may not drive the alarm ({findings[0]}): "
            "choose another model, or pass --allow-failed-audit for a bench test"
        )
    _, warning = models_for(profile, profile.channels, alarm)
    classifier = load_model(profile.classifier) if profile.classifier else None
    return Lineup(profile_name, alarm, warning, classifier, is_default=model is None)


def abilities(channels: Collection[str]) -> str:
    """One sentence on what a node with these channels can and cannot detect."""
    has = {
        "smoke": "pm2_5" in channels,
        "gas": bool(gas_source(channels)),
        "heat": "temperature_c" in channels,
    }
    can, cannot = ([sign for sign in has if has[sign] == wanted] for wanted in (True, False))
    if not can:
        return "This node CANNOT detect a fire: no smoke, gas or temperature sensor answers."
    if not cannot:
        return "This node can detect smoke, gas and heat."
    if not has["smoke"]:
        outcome = "it alarms on gas alone, which a spray can cause too"
        if not has["gas"]:
            outcome = "it will miss a smouldering fire"
    elif not has["gas"]:
        outcome = "it cannot tell a fire from cooking or dust until the smoke is dense"
    else:
        outcome = "a flaming fire with little smoke is found late"
    return f"This node can detect {' and '.join(can)} but not {' or '.join(cannot)}, so {outcome}."
