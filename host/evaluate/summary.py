"""Outcomes added up over the recordings of a group, for each detector."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

import numpy as np

from host.evaluate import cases
from host.evaluate.measure import CaseOutcome
from host.replay.episodes import DAY_S, rate_interval


@dataclass(frozen=True)
class Summary:
    """How one detector did over a group of recordings."""

    profile: str
    group: str
    detector: str
    left_out: bool
    fires: int
    hits: int
    warned: int  # fires with a warning or an alarm
    events: int  # several nodes may share one
    events_hit: int
    median_first_hit_s: float | None  # of the hits
    median_lead_over_detector_s: float | None  # a miss counts as no lead
    median_lead_over_floor_s: float | None
    median_warning_lead_s: float | None
    background_days: float
    false_episodes: int
    beyond_floor: int
    warnings: int
    episodes_a_day: float | None
    interval_95: tuple[float, float] | None
    share_flagged: float | None
    confusion: dict[str, int]


class TradeOff(NamedTuple):
    """One detector at a falling series of thresholds."""

    fires: str
    background: str
    detector: str
    episodes_a_day: list[float]  # beyond the floor's own
    median_lead_s: list[float]
    mean_lead_s: list[float]


def by_group(outcomes: Iterable[CaseOutcome]) -> dict[tuple[str, str, str], list[CaseOutcome]]:
    """{(profile, group, detector): its outcomes}"""
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[outcome.profile, outcome.group, outcome.detector].append(outcome)
    return dict(groups)


def summarise(outcomes: Sequence[CaseOutcome]) -> Summary:
    """Add up outcomes that share a profile, a group and a detector."""
    first, fires = outcomes[0], [fire for outcome in outcomes for fire in outcome.fires]
    days = sum(outcome.background_days for outcome in outcomes)
    episodes = sum(outcome.false_episodes for outcome in outcomes)
    misses = [0] * sum(not fire.hit for fire in fires)
    unwarned = [0] * sum(fire.warning_s is None for fire in fires)
    return Summary(
        first.profile,
        first.group,
        first.detector,
        left_out=all(outcome.left_out for outcome in outcomes),
        fires=len(fires),
        hits=len(fires) - len(misses),
        warned=len(fires) - len(unwarned),
        events=len({outcome.source for outcome in outcomes if outcome.fires}),
        events_hit=len({outcome.source for outcome in outcomes if any(fire.hit for fire in outcome.fires)}),
        median_first_hit_s=_median([fire.first_hit_s for fire in fires]),
        median_lead_over_detector_s=_median([fire.lead_over_detector_s for fire in fires], misses),
        median_lead_over_floor_s=_median([fire.lead_over_floor_s for fire in fires], misses),
        median_warning_lead_s=_median([fire.warning_lead_s for fire in fires], unwarned),
        background_days=days,
        false_episodes=episodes,
        beyond_floor=sum(outcome.beyond_floor for outcome in outcomes),
        warnings=sum(outcome.warnings for outcome in outcomes),
        episodes_a_day=episodes / days if days else None,
        interval_95=rate_interval(episodes, days) if days else None,
        share_flagged=sum(outcome.flagged_s for outcome in outcomes) / (days * DAY_S) if days else None,
        confusion=_added(outcome.confusion for outcome in outcomes),
    )


def curves(outcomes: Sequence[CaseOutcome]) -> list[TradeOff]:
    """Lead time on each group of fires, against false episodes on the backgrounds paired with it."""
    groups, found = by_group(outcome for outcome in outcomes if outcome.sweep), []
    for (profile, fires, detector), burning in groups.items():
        for background in (second for first, second in cases.CURVES if first == fires):
            calm = groups.get((profile, background, detector), [])
            days = sum(outcome.background_days for outcome in calm)
            leads = np.hstack([outcome.sweep.leads_s for outcome in burning if outcome.sweep])
            if days and leads.size:
                episodes = np.sum([outcome.sweep.episodes for outcome in calm if outcome.sweep], axis=0)
                # Lower still, episodes merge into fewer and longer ones, which is no gain.
                rates = np.maximum.accumulate(episodes) / days
                averages = (average(leads, axis=1).tolist() for average in (np.median, np.mean))
                found.append(TradeOff(f"{profile}: {fires}", background, detector, rates.tolist(), *averages))
    return found


def _median(values: Sequence[float | None], misses: Sequence[float] = ()) -> float | None:
    known = [value for value in values if value is not None]
    return median([*known, *misses]) if known else None


def _added(counts: Iterable[dict[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for count in counts:
        total.update(count)
    return dict(total)
