"""Teaches a node's model that an event was no fire, without making it worse at anything that is checked."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from device.channels import FRESH, GAS_LEVEL, HUMIDITY, TEMPERATURE
from device.detect.floor import STEPS
from device.detect.frozen import THRESHOLD
from device.reading import ABSENT
from host.catalog.channels import CHANNELS, gas_source
from host.catalog.parts import PARTS
from host.data.sampling import Readings, readings
from host.errors import FirenoseError
from host.freeze.frozen import freeze
from host.graph.floating import run_ticks
from host.graph.frontend import FEATURE_BITS, Frontend, FrontendState
from host.graph.gas_signal import adapted
from host.graph.model import Model
from host.graph.ops import Floats
from host.models.comparison import MOST_DELAY_S, Comparison, compare
from host.models.exemption import Deadline, exempted, region_around, taught_notes, untaught
from host.models.references import Reference, reference_fires
from host.replay.audit import audit
from host.replay.episodes import Flags, accumulated

SPREADS = (1.3, 1.15, 1.05, 1.0)  # by how much a later event may differ; the widest that is safe is taken
MOST_LESSONS = 4  # each one takes heap on the board
_NEAR_SCORE = 0.45
_FURTHER_DRAWS = range(1, 5)  # more fires, or the exemption would fit itself to the reference ones
_MOST_LATE_SHARE = 0.005
_AT_ONCE_S = 12
_CLEARS_S = 600  # the time constant of air that is still foul where the recording ends
_SMOKE_SLOTS = [CHANNELS[name].slot for name in PARTS["particles"].channels]
_GAS_SLOTS = [CHANNELS[name].slot for name in ("tvoc_ppb", "eco2_ppm")]


class Nuisance(NamedTuple):
    """The event, from well before its alarm."""

    note: str
    readings: Readings
    channels: Collection[str]
    baselines: list[int]  # the model's, before the first second; 0 or none for one that starts there


class Taught(NamedTuple):
    """It may be saved only if there are no `objections`."""

    model: Model
    spread: float
    comparison: Comparison
    objections: list[str]


def teach(model: Model, nuisance: Nuisance) -> Taught:
    """Delays are counted from the model before any lesson, so that they cannot add up."""
    if len(taught_notes(model)) >= MOST_LESSONS:
        raise FirenoseError(
            f"the model has been taught {MOST_LESSONS} events, which is all that fits a board:"
            " start again from a shipped one with --model, or use `firenose train --data`"
        )
    channels = {*nuisance.channels, *(("tvoc_ppb", "eco2_ppm") if gas_source(nuisance.channels) else ())}
    # A node with fewer sensors sees fires differently, and the model may be put on a full one too.
    views = [None] if channels >= set(model.channels) else [channels, None]
    base = untaught(model)

    def deadlines(draws: Iterable[int], weight: int) -> list[Deadline]:
        fires = [fire for draw in draws for fire in reference_fires(draw)]
        return _deadlines(base, model, (fire.seen_with(view) for view in views for fire in fires), weight)

    guarded, further = deadlines([0], weight=1000), deadlines(_FURTHER_DRAWS, weight=10)
    wishes = [*guarded, *further, *map(_at_once, guarded + further)]
    known_findings = {line.partition(":")[0] for line in audit(base)}
    for spread in SPREADS:
        region = region_around(_alarming_points(model, nuisance, spread), model, wishes)
        late = [sum(not deadline.is_met(region) for deadline in group) for group in (guarded, further)]
        if spread > 1 and (late[0] or late[1] > _MOST_LATE_SHARE * len(further)):
            continue
        candidate = exempted(model, region, nuisance.note)
        comparisons = [compare(base, candidate, view) for view in views]
        objections = comparisons[0].objections()
        objections += [f"with all sensors, {line}" for full in comparisons[1:] for line in full.objections()]
        objections += [
            f"it fails the audit ({line})"
            for line in audit(candidate)
            if line.partition(":")[0] not in known_findings
        ]
        if not objections:
            freeze(candidate)
            break
    return Taught(replace(candidate, name=taught_name(model)), spread, comparisons[0], objections)


def taught_name(model: Model) -> str:
    """The model's name with "-taught", which is added only once."""
    return f"{model.name.removesuffix('-taught')}-taught"


def _scored(model: Model, seen: Readings, baselines: Collection[int] = ()) -> tuple[Floats, Floats]:
    """Each second's features and alarm score."""
    state = FrontendState(baselines={key: (value, 0) for key, value in enumerate(baselines)})
    features, present = Frontend(model.features).run(seen, False, state)
    points = features / (1 << FEATURE_BITS)
    scores = np.repeat(run_ticks(model, points[:: model.period_s])[:, 0], model.period_s)
    return points, scores[: len(points)] * present


def _is_high(scores: Floats) -> Flags:
    return scores >= THRESHOLD / 1000


def _deadlines(base: Model, model: Model, fires: Iterable[Reference], weight: float) -> list[Deadline]:
    """One for each fire that the base model catches."""
    found = []
    for fire in fires:
        seen = readings(fire.recording)
        points, scores = _scored(base, seen)
        for alarm_s in np.flatnonzero(accumulated(_is_high(scores)))[:1]:
            scores = _scored(model, seen)[1] if taught_notes(model) else scores
            seconds = slice(max(0, alarm_s - 2 * STEPS), alarm_s + MOST_DELAY_S - STEPS)
            found.append(Deadline(points[seconds], _is_high(scores[seconds]), weight))
    return found


def _at_once(deadline: Deadline) -> Deadline:
    """Faces that are left over go to this, which leaves room for fires that differ from these."""
    return Deadline(deadline.points[:_AT_ONCE_S], deadline.is_high[:_AT_ONCE_S], 1)


def _alarming_points(model: Model, nuisance: Nuisance, spread: float) -> Floats:
    """The features of each second in which the event, or one like it, scores near an alarm."""
    on_node, found = adapted(model, nuisance.channels), []
    for seen in _variants(nuisance.readings, spread):
        points, scores = _scored(on_node, seen, nuisance.baselines)
        found.append(points[scores >= _NEAR_SCORE])
    return np.concatenate(found)


def _variants(seen: Readings, spread: float) -> Iterator[Readings]:
    """The event, and others with more or less smoke, gas, and warmth and damp, that come faster or slower."""
    usual = np.array([_usual(column) for column in seen.T])
    seen = _with_clearing(seen, usual)
    yield seen
    for smoke, gas, climate, pace in product((1 / spread, spread), repeat=4) if spread > 1 else ():
        factors = np.ones(seen.shape[1])
        factors[_SMOKE_SLOTS], factors[_GAS_SLOTS], factors[[TEMPERATURE, HUMIDITY]] = smoke, gas, climate
        paced = seen[np.arange(0, len(seen), pace**0.5).astype(int)]
        yield _scaled(paced, usual, factors, gas)


def _usual(values: Readings) -> float:
    present = values[values != ABSENT]
    return float(np.median(present[:30])) if len(present) else 0


def _scaled(seen: Readings, usual: Floats, factors: Floats, gas: float | Floats) -> Readings:
    """What the event added to the usual air, times `factors`, or `gas` for the logarithmic gas level."""
    added = seen - usual
    scaled = usual + added * factors
    grown = np.expm1(added[:, GAS_LEVEL].clip(0) / CHANNELS["gas_level"].scale)
    scaled[:, GAS_LEVEL] = usual[GAS_LEVEL] + CHANNELS["gas_level"].scale * np.log1p(grown * gas)
    scaled[:, FRESH] = seen[:, FRESH]
    return np.where(seen == ABSENT, ABSENT, np.rint(scaled)).astype(np.int32)


def _with_clearing(seen: Readings, usual: Floats) -> Readings:
    left = np.exp(-np.arange(3 * _CLEARS_S) / _CLEARS_S)
    last = np.tile(seen[-1], (len(left), 1))
    last[:, FRESH] = np.bitwise_or.reduce(seen[-10:, FRESH])
    return np.concatenate([seen, _scaled(last, usual, left[:, None], left)])
