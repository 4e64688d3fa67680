"""What `mlp` learns from: windows of evidence, sorted by the kind of air in them.

A window of fire is right if the score is high anywhere in it, and any other window if it is high nowhere.
So nobody has to say in which second a fire becomes plain.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from host.data import public
from host.data.public import PublicRecording, vorwerk
from host.data.sampling import Readings, readings
from host.data.scenarios import FIRES, simulate
from host.data.stretches import busy_stretches
from host.graph.frontend import feature_values, runs
from host.models import sketches
from host.models.corpus import TrainingRecording
from host.models.fusion import Evidence, smoke_level
from host.models.recipes import TrainingRecipe

Rows = NDArray[np.float32]  # (seconds, evidence)
Windows = NDArray[np.float32]  # (windows, ROWS, evidence)
Examples = dict[str, Windows]  # by the kind of air, as `lessons.LESSONS` names them
Named = Iterator[tuple[str, Windows]]

ROWS = 48
STRIDE_S = 10  # between the rows of a window without fire
COLLECTIONS = ("blattmann", "nazir", "robwiss", "tugraz", "iiith", "quito", "hengh", "awair", "vorwerk")
SCENARIO_SEEDS = 1000  # the manual's figures are for seeds under this
SKETCHES_OF_A_KIND = 32
GAS_SCALES = (100, 300, 1000)

_FAULTY_LOG = "tugraz/log_1"
_HOMES = {"hengh": "homes", "quito": "kitchens"}
_DULL_SHARE = 0.1  # of the windows in which nothing happens, this many are kept
_PROMPT_S = 90  # a prompt alarm comes this soon after the smoke
_SCENARIO_S = 1800
_MEAL_S = 2700  # with the smoke that lingers after it
_FLOOR = smoke_level(1000)


def public_entries() -> list[PublicRecording]:
    """The recordings on this computer that `mlp` has a use for."""
    there = (name for name in COLLECTIONS if name in public.available())
    entries = (entry for name in there for entry in public.collection(name))
    return [entry for entry in entries if entry.name != _FAULTY_LOG]


def real_examples(evidence: Evidence, entries: Iterable[PublicRecording], random: Generator) -> Examples:
    """Windows from public recordings. Some of those without a gas sensor borrow ordinary gas."""
    folder = public.data_folder()
    examples = _sorted(named for entry in entries for named in _cached_windows(evidence, entry.name, folder))
    # The homes have no gas sensor. Give half of them ordinary gas, so that its drift is not taken for fire.
    air = examples.get("everyday air")
    for kind in _HOMES.values():
        if kind in examples and air is not None:
            half = examples[kind][::2]
            half[..., evidence.is_gas] = random.choice(air, len(half))[..., evidence.is_gas]
    return examples


@cache
def simulated_examples(recipe: TrainingRecipe, seed: int) -> Examples:
    """Windows from simulated scenarios, and from sketches."""
    return _sorted([*_scenario_windows(recipe, seed), *_sketch_windows(recipe, np.random.default_rng(seed))])


def own_examples(evidence: Evidence, sources: Iterable[TrainingRecording]) -> Examples:
    """Windows from a user's own recordings."""
    return _sorted(named for source in sources for named in _own_windows(evidence, source))


def _rows(evidence: Evidence, seen: Readings) -> Rows:
    return feature_values(evidence.features, seen)[0] @ evidence.matrix.T


def _sorted(named: Iterable[tuple[str, Windows]]) -> Examples:
    kinds = defaultdict(list)
    for kind, windows in named:
        if len(windows):
            kinds[kind].append(windows)
    return {kind: np.concatenate(windows) for kind, windows in kinds.items()}


def _spanning(rows: Rows) -> Windows:
    """One window, spread over all these seconds."""
    return rows[None, np.linspace(0, len(rows) - 1, ROWS).astype(int)]


def _covering(rows: Rows) -> Windows:
    """As many windows as these seconds fill."""
    rows = rows[::STRIDE_S]
    return np.pad(rows, ((0, -len(rows) % ROWS), (0, 0))).reshape(-1, ROWS, rows.shape[1])


def _worth_learning(evidence: Evidence, windows: Windows) -> Windows:
    """Where the floor alarms, no model matters. Where nothing happens, a few windows say it all."""
    smoke, other = (
        windows[..., 0].max(axis=1),
        windows[..., evidence.is_gas | evidence.is_climate].max(axis=(1, 2)),
    )
    is_busy = (smoke > smoke_level(25)) | (other > 0.4)
    return windows[(smoke < _FLOOR) & (is_busy | (np.arange(len(windows)) * _DULL_SHARE % 1 < _DULL_SHARE))]


@cache
def _cached_windows(evidence: Evidence, name: str, folder: Path) -> list[tuple[str, Windows]]:
    """Cached, because evaluation trains once for each share of the recordings that it leaves out."""
    entry = public.find(name, folder)
    if entry.kind == "background":
        kind = _HOMES.get(entry.collection, "everyday air")
        stretches = busy_stretches(entry.recording)
        return [
            (kind, _worth_learning(evidence, _covering(_rows(evidence, readings(each)))))
            for each in stretches
        ]
    if entry.collection == "vorwerk":
        return [
            named
            for scale in GAS_SCALES
            for named in _hall_windows(evidence, vorwerk.at_gas_scale(entry, scale))
        ]
    rows, onset_s = _rows(evidence, readings(entry.recording)), int(entry.onset_s or 0)
    if entry.kind == "gas-fire":
        return [("gas fire", _spanning(rows[onset_s : int(entry.detector_s or 0)]))]
    return [("smoke", _spanning(rows[onset_s : onset_s + 1 + rows[onset_s:, 0].argmax()]))]


def _hall_windows(evidence: Evidence, entry: PublicRecording) -> Named:
    rows = _rows(evidence, readings(entry.recording))[int(entry.onset_s or 0) :]
    if entry.kind == "nuisance":
        kind = "deodorant" if entry.cause == "deodorant" else "fumes"
        yield kind, _worth_learning(evidence, _covering(rows))
        return
    # A node that the smoke hardly reached has nothing to teach.
    for kind, pm2_5 in ("light smoke of a fire", 30), ("thick smoke of a fire", 150):
        reached = np.flatnonzero(rows[:, 0] >= smoke_level(pm2_5))
        if len(reached):
            yield kind, _spanning(rows[reached[0] :])
            yield f"first {kind}", _spanning(rows[: reached[0] + _PROMPT_S][-3 * _PROMPT_S :])


def _scenario_windows(recipe: TrainingRecipe, seed: int) -> Named:
    evidence = recipe.evidence
    for kind, count in recipe.scenario_counts.items():
        duration_s = _MEAL_S if kind == "cooking" else _SCENARIO_S
        for number in range(count):
            made = simulate(kind, SCENARIO_SEEDS * (seed + 1) + number, duration_s, under_floor=kind in FIRES)
            rows = _rows(evidence, readings(made.recording))[int(made.onset_s or 0) :]
            yield (
                f"simulated {kind}",
                _spanning(rows) if kind in FIRES else _worth_learning(evidence, _covering(rows)),
            )


def _sketch_windows(recipe: TrainingRecipe, random: Generator) -> Named:
    for kind, sketcher in recipe.sketches.items():
        for _ in range(SKETCHES_OF_A_KIND):
            recording, from_s = sketches.draw(sketcher, random)
            yield kind, _spanning(_rows(recipe.evidence, readings(recording))[int(from_s) :])


def _own_windows(evidence: Evidence, source: TrainingRecording) -> Named:
    rows = _rows(evidence, source.readings)
    for start, stop in runs(source.fire):
        yield "your fire", _spanning(rows[start:stop])
        yield "your fire", _spanning(rows[start:stop][:_PROMPT_S])
    for start, stop in runs(~source.fire):
        yield "your other air", _worth_learning(evidence, _covering(rows[start:stop]))
