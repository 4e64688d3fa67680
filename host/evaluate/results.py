"""An evaluation as tables of text, for the terminal and the report alike."""

from collections.abc import Iterator

from host.evaluate import cases
from host.evaluate.evaluation import Evaluation
from host.evaluate.measure import CaseOutcome, Hit
from host.evaluate.summary import Summary
from host.tables import Table, print_table

SEEN_NOTE = "* It learned from one of these recordings. `--full` retrains Firenose's models without each."
_ON_THEIR_OWN = (cases.GAS_FIRES, cases.SMOKE, cases.OWN)
_IN_A_HALL = (cases.HALL_FIRES, cases.HALL_DEODORANT, cases.HALL_OTHERS)


def tables(evaluation: Evaluation) -> Iterator[Table]:
    """The tables for each profile and group, in the form that suits the group."""
    for key in dict.fromkeys((summary.profile, summary.group) for summary in evaluation.summaries):
        summaries = [each for each in evaluation.summaries if (each.profile, each.group) == key]
        title, group = ": ".join(key), key[1]
        if group.startswith(_IN_A_HALL):
            yield _pairs(title, summaries)
        elif summaries[0].fires:
            yield _fires(title, summaries)
            if group in _ON_THEIR_OWN:
                yield _each_fire(title, [o for o in evaluation.outcomes if (o.profile, o.group) == key])
                yield _confusion(title, summaries)
        if summaries[0].background_days and (group == cases.OWN or not summaries[0].fires):
            yield _background(title, summaries)


def notes(evaluation: Evaluation) -> list[str]:
    """The sentences that go under the tables."""
    return [SEEN_NOTE] * any(not summary.left_out for summary in evaluation.summaries) + evaluation.notes


def print_tables(evaluation: Evaluation) -> None:
    """Print all tables, and then the notes."""
    for table in tables(evaluation):
        print_table(table)
    print("\n".join(notes(evaluation)))


def _name(summary: Summary) -> str:
    return summary.detector + "*" * (not summary.left_out)


def _seconds(value: float | None) -> str:
    return "–" if value is None else f"{value:.0f} s"


def _fires(title: str, summaries: list[Summary]) -> Table:
    header = ["Detector", "Hits", "False", "First hit", "Lead over commercial", "Lead over floor"]
    header.append("Warning over commercial")
    rows = [
        [_name(each), f"{each.hits} of {each.fires}", str(each.false_episodes)]
        + [
            _seconds(value)
            for value in (
                each.median_first_hit_s,
                each.median_lead_over_detector_s,
                each.median_lead_over_floor_s,
                each.median_warning_lead_s,
            )
        ]
        for each in summaries
    ]
    return Table(f"{title} (medians)", header, rows)


def _pairs(title: str, summaries: list[Summary]) -> Table:
    header = [
        "Detector",
        "Pairs that alarm",
        "That warn or alarm",
        "Events that alarm",
        "Median alarm",
    ]
    rows = [
        [_name(each), *map(str, (each.hits, each.warned, each.events_hit)), _seconds(each.median_first_hit_s)]
        for each in summaries
    ]
    return Table(f"{title} ({summaries[0].events} events, {summaries[0].fires} pairs)", header, rows)


def _each_fire(title: str, outcomes: list[CaseOutcome]) -> Table:
    detectors = list(dict.fromkeys(outcome.detector for outcome in outcomes))
    rows = []
    for first in range(0, len(outcomes), len(detectors)):
        played = outcomes[first : first + len(detectors)]
        for hits in zip(*(outcome.fires for outcome in played), strict=True):
            rows.append([played[0].recording, *map(_hit, hits)])
    return Table(
        f"{title}: first hit (lead over the commercial detector, or else the floor)",
        ["Fire", *detectors],
        rows,
    )


def _hit(hit: Hit) -> str:
    lead = hit.lead_over_floor_s if hit.lead_over_detector_s is None else hit.lead_over_detector_s
    return _seconds(hit.first_hit_s) + ("" if lead is None else f" ({lead:+.0f})") if hit.hit else "miss"


def _confusion(title: str, summaries: list[Summary]) -> Table:
    header = ["Detector", "Fire, alarm", "Fire, no alarm", "No fire, alarm", "No fire, no alarm"]
    rows = [[_name(each), *(f"{count:,}" for count in each.confusion.values())] for each in summaries]
    return Table(f"{title}: confusion matrix, in seconds", header, rows)


def _background(title: str, summaries: list[Summary]) -> Table:
    header = [
        "Detector",
        "False episodes",
        "Beyond floor",
        "A day (95 % interval)",
        "Windows flagged",
        "Warnings or alarms",
    ]
    rows = [
        [
            _name(each),
            str(each.false_episodes),
            str(each.beyond_floor),
            "{:.2f} ({:.2f} to {:.2f})".format(each.episodes_a_day or 0, *each.interval_95 or ()),
            f"{each.share_flagged:.4%}",
            str(each.warnings),
        ]
        for each in summaries
    ]
    return Table(f"{title} ({summaries[0].background_days:.3g} days of background)", header, rows)
