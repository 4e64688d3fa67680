"""Says in an owner's words what raised a warning or an alarm, and draws it."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from device.detect.detector import ALARM, NORMAL, STATES, WARNING
from device.detect.floor import HEAT, RISE, SMOKE
from device.reading import ABSENT
from host.catalog.channels import CHANNELS
from host.evaluate import plots
from host.graph.floating import run_ticks
from host.graph.frontend import runs
from host.graph.model import Model
from host.replay.incident import Change, Incident
from host.tables import Column, RowLayout

_SIGNS = {  # what an owner calls a channel, and its unit
    "pm2_5": ("smoke (PM2.5)", "µg/m³"),
    "tvoc_ppb": ("gas (TVOC)", "ppb"),
    "gas_level": ("gas", ""),
    "temperature_c": ("the temperature", "°C"),
    "humidity_pct": ("the humidity", "%"),
}
_RULE_CHANNELS = {"smoke": ("pm2_5",), "gas": ("tvoc_ppb", "gas_level"), "heat": ("temperature_c",)}
_PLAIN_RULES = {
    ("smoke", WARNING): "the rule for thick smoke, which warns once the air has been smoky for half a minute",
    ("smoke", ALARM): "the rule for dense smoke that was there at power-on, keeps building, or has come back",
    ("gas", WARNING): "the rule for dense gas, which warns at many times the usual",
    ("gas", ALARM): "the rule for dense gas that has come back, or that no particle sensor can check",
    ("heat", ALARM): "the rule for heat that has come back after an alarm",
}
_STEPS_DOWN = {
    "clearing": "The air was clearing, so the alarm became a warning.",
    "level": "The gas had stopped rising, so the node stepped down.",
    "button": "The button ended the alarm.",
    "clear": "The air was back to normal.",
}
_LIKELY = {
    "smouldering": "a smouldering fire",
    "flaming": "a flaming fire",
    "interference": "a spray, fumes or a disturbed sensor",
}
_LEAST_SPANS = {"Temp.": 5, "Humidity": 15, "PM2.5": 50}  # of a panel, so that noise looks flat
_MOST_CHANGES = 12
_BEFORE_S = 600
_LEAST_SHARE = 0.05
_WINDOW_S = 240  # longer than any model looks back


class Paragraph(NamedTuple):
    """One part of an explanation, not yet wrapped."""

    heading: str
    lines: list[str]


def headline(incident: Incident) -> str:
    """The incident's main state and when it began, as a title."""
    main = incident.main
    return (
        f"{STATES[main.state].capitalize()} {_when(incident, main.second)}" if main else "No warning or alarm"
    )


def explain(incident: Incident) -> list[Paragraph]:
    """The first alarm or, without one, the first warning."""
    main = incident.main
    if not main:
        reported = "The node itself alarmed, but these readings alone do not show why."
        found = reported if incident.recording.alarms_s else "Nothing in these readings raises the node."
        return [Paragraph("What happened", [found])]
    return [
        Paragraph("What happened", list(_timeline(incident, main))),
        Paragraph(f"What raised the {STATES[main.state]}", list(_raiser(incident, main))),
        Paragraph("What counted most", list(_evidence(incident, main))),
        Paragraph("Likely cause", [_likely_cause(incident, main)]),
    ]


def spoken(seconds: float) -> str:
    """A length of time, in its two largest units."""
    left, parts = round(seconds), list[str]()
    days = "day" if left < 2 * 86_400 else "days"
    for unit, size in (days, 86_400), ("h", 3600), ("min", 60), ("s", 1):
        count, left = divmod(left, size)
        if parts or count:
            parts.append(f"{count} {unit}" if count else "")
    return " ".join(filter(None, parts[:2])) or "0 s"


def local_date(date: datetime) -> str:
    """The date in this computer's time zone."""
    return f"{date.astimezone():%a %d %b %Y, %H:%M:%S}"


def _when(incident: Incident, second: int) -> str:
    record = incident.recording.node_record
    if not record:
        return f"{spoken(incident.start_s + second)} into the recording"
    if record.date:
        return f"on {local_date(record.date + timedelta(seconds=second - record.began_s))}"
    return f"{spoken(record.uptime_s + second - record.began_s)} after the node started"


def _timeline(incident: Incident, main: Change) -> Iterator[str]:
    record, changes = incident.recording.node_record, incident.changes
    first = max(0, changes.index(main) - _MOST_CHANGES // 2)
    shown = changes[first : first + _MOST_CHANGES]
    lines = [(change.second, _change(incident, change)) for change in shown]
    if record:
        lines += [
            (one.second, "The node restarted, after a break of unknown length.") for one in record.learned[1:]
        ]
        if changes[-1].state != NORMAL:
            still = f"The readings end here, with the {STATES[changes[-1].state]} still on."
            lines.append((int(incident.recording.duration_s), still))
    timeline = RowLayout(Column(width=18, is_right=True), Column())
    for second, text in sorted(lines):
        gap_s = second - main.second
        when = f"{spoken(abs(gap_s))} {'later' if gap_s > 0 else 'before'}" if gap_s else "then"
        yield timeline.row(when, text)
    if len(changes) > len(shown):
        yield f"`firenose replay` lists all {len(changes)} changes."


def _change(incident: Incident, change: Change) -> str:
    if change.cause in _STEPS_DOWN:
        return _STEPS_DOWN[change.cause]
    if change.cause == "floor":
        by = "the safety floor"
    elif incident.model_named(change.cause):
        by = f"the model {change.cause}"
    else:
        by = f"the {change.cause} rule" if change.cause in _RULE_CHANNELS else "a sensor that jumped"
    return f"The {STATES[change.state]} began, raised by {by}."


def floor_rules(incident: Incident, rules: int) -> str:
    """What had happened for these rules to trip."""
    pm2_5, heat_c = incident.floor
    reasons = {
        SMOKE: f"smoke reached {pm2_5:,.0f} µg/m³",
        HEAT: f"the temperature reached {heat_c:.0f} °C",
        RISE: "the temperature gained 8.3 °C within a minute",
    }
    return (
        " and ".join(reason for rule, reason in reasons.items() if rules & rule) or "a fixed limit was passed"
    )


def _raiser(incident: Incident, main: Change) -> Iterator[str]:
    if main.cause == "floor":
        yield f"The safety floor: {floor_rules(incident, main.rules)}. No model has a say in that."
    elif model := incident.model_named(main.cause):
        signs = [
            _SIGNS[name][0].removeprefix("the ").split(" (")[0] for name in model.channels if name in _SIGNS
        ]
        yield f"The model {model.name}, which weighs {', '.join(signs)} and how fast they change."
    elif rule := _PLAIN_RULES.get((main.cause, main.state)):
        yield f"No model, but {rule}."
    else:
        yield f"The sensor {main.cause} jumped to its highest value: usually a fault, but a fire can do it."
    if main.cause != "floor" and (floor := incident.floor_after(main.second)):
        later = spoken(floor.second - main.second)
        yield f"The safety floor was reached too, {later} later: {floor_rules(incident, floor.rules)}."
    if not incident.is_reproduced:
        yield "A replay does not give the same, so the node may have run another release or model."


def _evidence(incident: Incident, main: Change) -> Iterator[str]:
    model = incident.model_named(main.cause)
    shares = _shares(incident, model, main) if model else {}
    ruled = _RULE_CHANNELS.get(main.cause, ())
    if main.cause == "floor":
        ruled = ("pm2_5",) * bool(main.rules & SMOKE) + ("temperature_c",) * bool(main.rules & ~SMOKE)
    names = [name for name in dict.fromkeys([*shares, *_SIGNS]) if name in incident.channels]
    for name in sorted(names, key=lambda name: (name not in ruled, -shares.get(name, 0))):
        share = shares.get(name, 0)
        if name in ruled:
            weight = "This decided it."
        elif abs(share) >= _LEAST_SHARE:
            weight = f"That was {share:.0%} of the evidence." if share > 0 else "That spoke against a fire."
        else:
            weight = "That did not count."
        course = _course(incident, name, main.second)
        yield f"{course[0].upper()}{course[1:]}. {weight}"


def _shares(incident: Incident, model: Model, main: Change) -> dict[str, float]:
    """By channel, how far the score falls without it, in log odds, as a share of all such falls."""
    features = incident.features(model)[: main.second + 1][::-1][: _WINDOW_S : model.period_s][::-1]
    output = int(main.state == WARNING and model.warns)

    def log_odds(without: str | None) -> float:
        is_gone = [feature.level.channel == without for feature in model.features]
        calm = np.where(is_gone, [feature.absent for feature in model.features], features)
        score = np.clip(run_ticks(model, calm)[-1, output], 1e-6, 1 - 1e-6)
        return float(np.log(score / (1 - score)))

    falls = {name: log_odds(None) - log_odds(name) for name in model.channels}
    total = sum(fall for fall in falls.values() if fall > 0) or 1
    return {name: fall / total for name, fall in falls.items()}


def _course(incident: Incident, name: str, second: int) -> str:
    sign, unit = _SIGNS.get(name, (name, ""))
    slot, scale = CHANNELS[name][:2]
    start_s = max(0, second - _BEFORE_S)
    values = incident.readings[start_s : second + 1, slot]
    if values[-1] == ABSENT:
        return f"{sign} had no reading then"
    first = int((values != ABSENT).argmax())
    values = values[values != ABSENT] / scale
    before, now = float(np.median(values[:30])), float(values[-1])
    span = spoken(second - start_s - first)
    if name == "gas_level":
        return f"{sign} was at {np.exp(now - before):.1f} times its level of {span} before"
    digits = 1 if name == "temperature_c" else 0
    was, became = (f"{value:,.{digits}f}" for value in (before, now))
    if was == became:
        return f"{sign} stayed at {became} {unit}"
    verb = "rose" if now > before else "fell"
    return f"{sign} {verb} from {was} to {became} {unit} within {span}"


def _likely_cause(incident: Incident, main: Change) -> str:
    if not incident.classifier:
        return "This node's profile has no classifier to name one."
    states, classes = incident.run.states[main.second :], incident.run.traces["class"].whole()[main.second :]
    named = classes[: int(np.append(states != main.state, True).argmax())]
    counts = Counter(named[named >= 0].tolist())
    if not counts:
        return "The classifier had too little to go on."
    (first, first_s), *others = counts.most_common(2)
    labels = [_LIKELY.get(label, label) for label in incident.classifier.labels]
    text = f"It looked most like {labels[first]}"
    if others and 4 * others[0][1] > first_s:
        text += f", and at times like {labels[others[0][0]]}"
    return f"{text}. That is a guess from the shape of the readings, and never silences the node."


def draw(incident: Incident) -> Figure:
    """The recording, with the warnings and alarms shaded across it."""
    name = incident.alarm.name if incident.alarm else "no model"
    figure = plots.draw_recording(incident.recording, {name: incident.run})
    figure.axes[0].set_title(headline(incident), loc="left", fontweight="bold")
    second = figure.axes[-1].get_xlim()[1] / incident.run.samples
    figure.axes[-2].set_ylabel("Alarm\nscore")
    figure.axes[-1].set_yticklabels(["Node"])
    if main := incident.main:
        end_s = incident.run.samples
        minutes = MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(
            -main.second / 60, (end_s - main.second) / 60
        )
        ticks = {
            (main.second + 60 * m) * second: f"{m:g}" for m in minutes if 0 <= main.second + 60 * m <= end_s
        }
        figure.axes[-1].set_xticks(list(ticks), list(ticks.values()))
        figure.axes[-1].set_xlabel(f"minutes from the {STATES[main.state]}    (amber: warning, red: alarm)")
    for axis in figure.axes[:-1]:
        low, high = axis.get_ylim()
        axis.set_ylim(low, max(high, low + _LEAST_SPANS.get(axis.get_ylabel().split()[0], 0)))
        for state, colour in (WARNING, "orange"), (ALARM, "red"):
            for start, stop in runs(incident.run.states == state):
                axis.axvspan(start * second, stop * second, color=colour, alpha=0.12, linewidth=0)
    return figure
