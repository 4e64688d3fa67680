"""Two alarm models on the reference fires and nuisances, as a whole node would run them."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from host.catalog.profiles import get_profile
from host.freeze.batch import BatchScorer
from host.graph.model import Model
from host.models.references import Reference, reference_fires, reference_nuisances
from host.replay.playback import Replay, run_detectors, screened_blocks
from host.tables import Table

MOST_DELAY_S = 60


class FirstAlarms(NamedTuple):
    """The second of the first alarm, or None."""

    kind: str
    before_s: float | None
    after_s: float | None

    @property
    def is_lost(self) -> bool:
        return self.before_s is not None and self.after_s is None

    @property
    def delay_s(self) -> float | None:
        return None if self.before_s is None or self.after_s is None else self.after_s - self.before_s


class Comparison(NamedTuple):
    """When each of two models first alarms, in each reference recording."""

    fires: list[FirstAlarms]
    nuisances: list[FirstAlarms]

    def objections(self) -> list[str]:
        """Each way in which the second model is worse by more than is allowed."""
        found = []
        if lost := [fire for fire in self.fires if fire.is_lost]:
            found.append(f"it misses {len(lost)} of the reference fires ({_kinds(lost)})")
        if late := [fire for fire in self.fires if (fire.delay_s or 0) > MOST_DELAY_S]:
            found.append(
                f"it delays {len(late)} of the reference fires by over {MOST_DELAY_S} s ({_kinds(late)})"
            )
        before, after = _alarms(self.nuisances)
        if after > before:
            found.append(f"it alarms on {after} reference nuisances, where there were {before}")
        return found

    def table(self, own: Iterable[tuple[str, str, str]] = ()) -> Table:
        """`own` are rows for the user's events: a title, before and after."""
        rows = [(*row, "") for row in own]
        for title, outcomes in ("False alarms", self.nuisances), ("Fires caught", self.fires):
            groups = {title: outcomes}
            groups |= {f"  {one.kind}": [o for o in outcomes if o.kind == one.kind] for one in outcomes}
            for name, group in groups.items():
                before, after = (f"{count} of {len(group)}" for count in _alarms(group))
                rows.append((name, before, after, _delays(group) if outcomes is self.fires else ""))
        header = "", "before", "after", "delay (median, worst)"
        return Table("The reference nuisances and fires are simulated", header, rows)


def _kinds(outcomes: Sequence[FirstAlarms]) -> str:
    return ", ".join(dict.fromkeys(outcome.kind for outcome in outcomes))


def _alarms(outcomes: Sequence[FirstAlarms]) -> tuple[int, int]:
    return sum(one.before_s is not None for one in outcomes), sum(one.after_s is not None for one in outcomes)


def _delays(fires: Sequence[FirstAlarms]) -> str:
    delays_s = [fire.delay_s for fire in fires if fire.delay_s is not None]
    return f"{np.median(delays_s):+.0f} s, {max(delays_s):+.0f} s" if delays_s else ""


def first_alarm_s(run: Replay) -> float | None:
    """When the replay first went into alarm, or None if it never did."""
    return next((event["time_s"] for event in run.events if event["state"] == "alarm"), None)


def outcomes(references: Iterable[Reference], before: Model, after: Model) -> list[FirstAlarms]:
    """Replay each reference with both models, in one pass."""
    profile = get_profile("home")  # a profile only chooses the channels here, and this one has them all
    found = []
    for kind, recording in references:
        scorers = [(BatchScorer(model), None) for model in (before, after)]
        runs = run_detectors(screened_blocks(recording, profile), profile, scorers)
        found.append(FirstAlarms(kind, *map(first_alarm_s, runs)))
    return found


def compare(before: Model, after: Model, channels: Collection[str] | None = None) -> Comparison:
    """With `channels`, as a node with only those would see the references."""
    fires, nuisances = (
        [one.seen_with(channels) for one in references]
        for references in (reference_fires(), reference_nuisances())
    )
    return Comparison(outcomes(fires, before, after), outcomes(nuisances, before, after))
