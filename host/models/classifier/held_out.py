"""`firenose reproduce naming`: fire or not, for real events that the classifier did not train on."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from host.data import public
from host.data.public.vorwerk import at_gas_scale
from host.data.recording import Recording
from host.data.sampling import period_s
from host.graph.frontend import runs
from host.models.classifier.inputs import CLASSES, FIRE_CLASSES, NODE_FEATURES
from host.models.classifier.public_events import simulated_events
from host.models.classifier.real_events import hall_pairs, real_events, smokes
from host.models.classifier.reproduction import split_tests
from host.models.classifier.training import train_classifier
from host.models.classifier.verdict import Classifier, Verdict, name_events

FOLDS = 8
PPB_PER_UNIT = (300, 100, 1000)

Unseen = Mapping[str, Classifier]  # for each group of recordings, a classifier that did not train on it


class SmokeRule(NamedTuple):
    """It is a fire if PM2.5 stays this high for this long."""

    pm2_5: int
    for_s: int

    def calls_fire(self, recording: Recording) -> bool:
        rows = max(
            (stop - start for start, stop in runs(recording.channels["pm2_5"] >= self.pm2_5)), default=0
        )
        return rows * period_s(recording.time_s) >= self.for_s


RULES = [SmokeRule(*pair) for pair in product((20, 30, 50, 100, 150), (30, 60, 180, 300))]


def train_folds(seed: int, steps: int | None = None) -> Unseen:
    """The shipped recipe, once for each fold of whole events."""
    real, simulated = real_events(seed), simulated_events("node", seed)
    unseen: dict[str, Classifier] = {}
    for number, fold in enumerate(split_tests(real, FOLDS), 1):
        print(f"Fold {number} of {FOLDS}", file=sys.stderr)
        training = [event for event in real if event.group not in fold] + simulated
        classifier = train_classifier(training, NODE_FEATURES, "shallow", seed, steps)
        unseen |= dict.fromkeys(fold, classifier)
    return defaultdict(lambda: classifier, unseen)  # no fold trained on the other groups


def hall_table(unseen: Unseen) -> Iterator[dict[str, Any]]:
    """Only the nodes that notice an event judge it. The plain rule is the best on these very events."""
    for ppb in PPB_PER_UNIT:
        named = [(pair, _longest(at_gas_scale(pair, ppb), unseen)) for pair in hall_pairs()]
        pairs = [pair for pair, verdict in named if verdict]
        calls = [verdict.label in CLASSES[:FIRE_CLASSES] for _, verdict in named if verdict]
        yield {"ppb a unit": ppb, "method": "classifier"} | tally(pairs, calls)
        by_rule = {rule: tally(pairs, [rule.calls_fire(pair.recording) for pair in pairs]) for rule in RULES}
        best = min(RULES, key=lambda rule: len(by_rule[rule]["wrong"].split()))
        yield {"ppb a unit": ppb, "method": f"PM2.5 of {best.pm2_5} for {best.for_s} s"} | by_rule[best]


def smoke_table(unseen: Unseen) -> Iterator[dict[str, Any]]:
    """A row for each real recording of smoke: what its longest event was called."""
    for entry in smokes() + [entry for entry in public.collection("blattmann") if entry.kind == "smoke"]:
        verdict = _longest(entry, unseen)
        yield {"recording": entry.name, "called": verdict.label if verdict else "no event"}


def tally(pairs: Sequence[public.PublicRecording], called_fire: Sequence[bool]) -> dict[str, str]:
    """An event is right if more than half of its pairs are. A tie is wrong."""
    row, wrong = {}, []
    for kind, title in ("fire", "fire"), ("nuisance", "other"):
        votes = defaultdict(list)
        for pair, called in zip(pairs, called_fire, strict=True):
            if pair.kind == kind:
                votes[pair.group].append(called == (kind == "fire"))
        missed = [group.partition("/")[2] for group, right in votes.items() if np.mean(right) <= 0.5]
        row[f"{title} events"] = f"{len(votes) - len(missed)}/{len(votes)}"
        row[f"{title} pairs"] = f"{sum(map(sum, votes.values()))}/{sum(map(len, votes.values()))}"
        wrong += missed
    return row | {"wrong": " ".join(sorted(wrong))}


def _longest(entry: public.PublicRecording, unseen: Unseen) -> Verdict | None:
    verdicts = name_events(unseen[entry.group], entry.recording)
    during = [verdict for verdict in verdicts if verdict.end_s >= (entry.onset_s or 0)]
    return max(during, key=lambda verdict: verdict.end_s - verdict.start_s, default=None)
