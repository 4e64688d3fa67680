"""A whole evaluation: every case against every detector, added up."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any

from host.catalog.profiles import PROFILES, get_profile
from host.data import public
from host.data.recording import Recording
from host.errors import FirenoseError
from host.evaluate import cases
from host.evaluate.cases import Case
from host.evaluate.contenders import COLLECTIONS, Contenders, has_public_data
from host.evaluate.measure import CaseOutcome, CaseRun
from host.evaluate.summary import Summary, TradeOff, by_group, curves, summarise
from host.graph.model import Model
from host.models.calibrate import ANOMALY_MODELS
from host.models.corpus import note
from host.replay.playback import require_channels

VERSION = 1
Models = Mapping[str, Model]  # by label; none means the shipped ones
Watcher = Callable[[CaseRun], None]


@dataclass(frozen=True)
class Evaluation:
    """The results by recording, by group and by threshold."""

    models: dict[str, Model]  # by label
    notes: list[str]
    outcomes: list[CaseOutcome]
    summaries: list[Summary]
    curves: list[TradeOff]

    def as_json(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "models": {label: model.card for label, model in self.models.items()},
            "notes": self.notes,
            "summaries": [asdict(summary) for summary in self.summaries],
            "recordings": [_outcome_json(outcome) for outcome in self.outcomes],
            "curves": [curve._asdict() for curve in self.curves],
        }


def evaluate_public(profile: str | None, models: Models, full: bool, watch: Watcher) -> Evaluation:
    """`full` adds the months of everyday air, and retrains each model without what it is judged on."""
    needed = [*COLLECTIONS, *(["vorwerk", *cases.MONTHS_OF_AIR] if full else [])]
    if missing := [name for name in needed if name not in public.available()]:
        raise FirenoseError(
            f"{public.data_folder()} lacks {', '.join(missing)}:"
            " run `firenose data fetch`, or name your own files"
        )
    names = [_profile_for(profile, models)] if profile or models else list(PROFILES)
    teams = {name: Contenders(name, models, retrain=full) for name in names}
    used = dict.fromkeys([*needed, *{"vorwerk"}.intersection(public.available())])
    notes = [f"{name}: {public.COLLECTIONS[name].credit}." for name in used]
    notes.append("Which Blattmann rows are smoke, and when smoke or gas begins, is this project's reading.")
    return evaluate((case for name in names for case in cases.public_cases(name, full)), teams, notes, watch)


def evaluate_own(
    recordings: Sequence[Recording], profile: str | None, models: Models, watch: Watcher
) -> Evaluation:
    """Evaluate on a user's recordings, whose labels say which rows are fire."""
    name = _profile_for(profile, models)
    for recording in recordings:
        require_channels(recording, name)
    teacher = "the public recordings" if has_public_data() else "simulated scenarios"
    notes = [
        "Rows whose label says fire are fires. Every other row is taken for background.",
        f"The baselines learned from {teacher}.",
    ]
    return evaluate(cases.own_cases(recordings, name), {name: Contenders(name, models)}, notes, watch)


def evaluate(
    every: Iterable[Case], teams: dict[str, Contenders], notes: list[str], watch: Watcher
) -> Evaluation:
    """Play each case to its profile's team. Only one case is in memory at a time."""
    outcomes: list[CaseOutcome] = []
    for (profile, group), alike in groupby(every, lambda case: (case.profile, case.group)):
        # Plain lines, because retraining shows a progress bar of its own.
        note(f"{profile}: {group}")
        for case in alike:
            outcomes += _measured(case, teams[profile], watch)
    models = {label: model for team in teams.values() for label, model in team.models.items()}
    summaries = [summarise(group) for group in by_group(outcomes).values()]
    return Evaluation(models, notes, outcomes, summaries, curves(outcomes))


def _measured(case: Case, team: Contenders, watch: Watcher) -> list[CaseOutcome]:
    lineup, usual_rules = team.lineup(case), [] if case.is_routine else team.fitted_rules()
    measurement = CaseRun(case)
    outcomes = list(measurement.outcomes(lineup, usual_rules))
    watch(measurement)
    return outcomes


def _profile_for(profile: str | None, models: Models) -> str:
    """Without one, the profile that the first model was trained for."""
    if profile:
        get_profile(profile)
        return profile
    for model in models.values():
        trained_for = model.card.get("options", {}).get("profile")
        if trained_for in PROFILES:
            return trained_for
        if model.name in ANOMALY_MODELS or "pm2_5" not in model.channels:
            return "bushfire"
    return "home"


def _outcome_json(outcome: CaseOutcome) -> dict[str, Any]:
    fields = {name: value for name, value in vars(outcome).items() if name != "sweep"}
    return fields | {"fires": [fire._asdict() for fire in outcome.fires]}
