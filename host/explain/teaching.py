"""`firenose teach`: whether a model can learn from an event, and what the owner is told of the result."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from device.detect.detector import ALARM, STATES
from device.detect.floor import SMOKE
from device.settings import LIMITS
from host.errors import FirenoseError
from host.explain.explanation import floor_rules
from host.explain.finding import AFTER_S, SETTLING_S, choice_needed
from host.graph.model import Model
from host.graph.store import load_model
from host.models.comparison import MOST_DELAY_S
from host.models.exemption import taught_notes
from host.models.teach import Nuisance, teach
from host.replay.incident import Change, Incident
from host.tables import Table

_MOVE_IT = "move the node further from the source, or air the room sooner"
_PLAIN_RULES = ("smoke", "gas", "heat")
_MOST_ALARM_S = 4 * 3600


class TeachingResult(NamedTuple):
    """The model may be saved only if there is no `refusal`."""

    model: Model
    table: Table
    summary: str
    refusal: str


def teachable_model(incident: Incident) -> Model:
    """The model whose alarm this was. If it was no model's, the error says what would help."""
    main, model = incident.main, incident.alarm
    if not main or main.state != ALARM:
        what = (
            "it only warned, which is meant to happen in smoke or fumes" if main else "nothing in it alarms"
        )
        advice = "`warning_beeps = false` keeps warnings silent" if main else "check --model and --profile"
        raise FirenoseError(f"there is no alarm to teach in {incident.recording.name}: {what}; {advice}")
    floor = main if main.cause == "floor" else incident.floor_after(main.second)
    if floor:
        raise FirenoseError(_about_the_floor(incident, floor, floor is main))
    if other := _first_alarm(incident.with_model(None)):
        by = f"the plain rule for {other.cause}" if other.cause in _PLAIN_RULES else other.cause
        particles = "" if "pm2_5" in incident.channels else "fit a particle sensor, or "
        raise FirenoseError(
            f"{by} raises this alarm by itself, and no model can change that."
            f" What would: {particles}{_MOVE_IT}"
        )
    if not model or not _first_alarm(incident):
        raise FirenoseError("this model does not alarm on these readings, so there is nothing to teach it")
    return model


def _about_the_floor(incident: Incident, floor: Change, was_first: bool) -> str:
    what = "raised this alarm" if was_first else "would have raised this alarm just after the model did"
    key, limit = (
        ("floor_pm2_5", incident.floor[0])
        if floor.rules & SMOKE
        else ("floor_temperature_c", incident.floor[1])
    )
    highest = LIMITS[key][2]
    peak = np.nanmax(incident.recording.channels[key.removeprefix("floor_")])
    setting = (
        f"raise `{key}` above {peak:,.0f} (it may be up to {highest:,}), " if limit <= peak < highest else ""
    )
    return (
        f"the safety floor {what} ({floor_rules(incident, floor.rules)}), and no model can change that."
        f" What would: {setting}{_MOVE_IT}. Meanwhile the button hushes it"
    )


def lesson_note(incident: Incident, cause: str) -> str:
    """What the taught model's card will call this lesson."""
    return f"{cause}, from {incident.recording.name}"


def require_lessons_kept(path: Path, model: Model, note: str) -> None:
    """Refuse to save over lessons that `model` lacks. The node that had this event may not have had them."""
    if path.exists() and path.stat().st_size:
        kept = {*taught_notes(model), note}
        if lost := [old for old in taught_notes(load_model(str(path))) if old not in kept]:
            raise FirenoseError(
                f"{path} holds a lesson that would be lost ({lost[0]}):"
                f" add to it with --model {path}, or save elsewhere with --out"
            )


def _seconds_to_teach(incident: Incident) -> slice:
    """The owner speaks of one event, but a monitor's recording may hold days, and a real fire among them."""
    name, alarms_s = incident.recording.name, np.flatnonzero(incident.run.states == ALARM)
    starts_s = alarms_s[np.diff(alarms_s, prepend=-np.inf) > AFTER_S]
    if len(starts_s) > 1:
        raise choice_needed(name, "alarms", (incident.start_s + starts_s).tolist())
    if len(alarms_s) > _MOST_ALARM_S:
        raise FirenoseError(f"{name} holds over 4 hours of alarm, which is too long to teach as one event")
    return slice(max(0, alarms_s[0] - SETTLING_S), alarms_s[-1] + AFTER_S)


def lesson_from(incident: Incident, cause: str) -> TeachingResult:
    """Teach the node's model that this incident was `cause`, and no fire. Nothing is saved."""
    model = teachable_model(incident)
    readings = incident.readings[_seconds_to_teach(incident)]
    note = lesson_note(incident, cause)
    taught = teach(model, Nuisance(note, readings, incident.channels, incident.first_baselines(model)))
    after = incident.with_model(taught.model)
    table = taught.comparison.table([(f"This event ({cause})", _worst(incident), _worst(after))])
    refusal = ""
    if taught.objections:
        refusal = (
            f"to these sensors the event is too like a fire. Once taught, {'; '.join(taught.objections)}"
        )
    elif still := _first_alarm(after):
        raiser = "the safety floor" if still.cause == "floor" else f"`{still.cause}`"
        refusal = f"{raiser} would still raise the alarm, at {still.second} s"
    reach = f"up to about {taught.spread - 1:.0%} stronger or weaker" if taught.spread > 1 else "just like it"
    summary = (
        f"The model no longer alarms on this event, nor on others that are {reach}. It still warns."
        f" No reference fire is lost, or more than {MOST_DELAY_S} s later."
        " A real fire that gives the same readings is found only once they differ."
    )
    return TeachingResult(taught.model, table, summary, refusal and f"{refusal}. Instead, {_MOVE_IT}")


def _first_alarm(incident: Incident) -> Change | None:
    """Of a saved event's thinned rows, the state is the node's and not the replay's."""
    record = incident.recording.node_record
    from_s = record.whole_from_s if record else 0
    return next((one for one in incident.replayed if one.state == ALARM and one.second >= from_s), None)


def _worst(incident: Incident) -> str:
    return "alarm" if _first_alarm(incident) else STATES[min(incident.run.states.max(), 1)]
