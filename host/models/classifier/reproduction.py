"""`firenose reproduce classifier`: the architectures and two baselines, on real and on simulated events."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import jax
import numpy as np

from host.errors import FirenoseError
from host.graph.features import Feature, channels_of
from host.graph.ops import Floats
from host.models.classifier.examples import LabelledEvent, draw_examples, mask
from host.models.classifier.hosted import NETWORKS, forward
from host.models.classifier.inputs import CLASSES, NODE_FEATURES, TICKS, default_features
from host.models.classifier.layers import blank_network, fold_batch_norms
from host.models.classifier.public_events import nist_events, simulated_events
from host.models.classifier.real_events import real_events
from host.models.classifier.scoring import Predictor, ScoredEvent, judge, summary
from host.models.classifier.training import train_classifier
from host.models.classifier.verdict import probabilities
from host.models.classifier.windows import Windows

Row = dict[str, Any]
Events = Sequence[LabelledEvent]

BASELINES = ("majority class", "logistic regression")
LARGE_NETWORK_FOLDS = 4
LARGE_NETWORK_STEPS = {"mobilenet": 150, "resnet": 80}  # a few minutes of one core each, for all folds
_BASELINE_EXAMPLES = 10_000
_PANEL = default_features("panel")


@contextmanager
def compiling_once() -> Iterator[None]:
    """Every fold trains the same program, which takes longer to compile than to run."""
    with TemporaryDirectory() as folder:
        jax.config.update("jax_compilation_cache_dir", folder)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
        yield


def known_architectures(names: Sequence[str] | None) -> list[str]:
    """`names`, or all if none is given. An unknown one is refused."""
    for name in set(names or ()) - NETWORKS.keys():
        raise FirenoseError(f"unknown architecture {name!r}: choose from {', '.join(NETWORKS)}")
    return list(names or NETWORKS)


def nist_table(methods: Sequence[str], seed: int, steps: int | None = None) -> Iterator[Row]:
    """Trained and tested on NIST's events alone, with whole tests left out."""
    events = nist_events()
    for method in methods:
        folds = split_tests(events, None if method in (*BASELINES, "shallow") else LARGE_NETWORK_FOLDS)
        outcomes: dict[str, list[ScoredEvent]] = {"yes": [], "no": []}
        for number, fold in enumerate(folds, 1):
            print(f"NIST, {method}: fold {number} of {len(folds)}", file=sys.stderr)
            training = [event for event in events if event.group not in fold]
            test = [event for event in events if event.group in fold]
            predict = _trained(method, training, _PANEL, seed, steps)
            outcomes["yes"] += judge(predict, test, _PANEL)
            if method == "logistic regression":  # it cannot learn what a mask means, so it is fitted anew
                predict = _logistic_regression(training, _PANEL, seed, _without_ion)
            outcomes["no"] += judge(
                predict, (e._replace(windows=_without_ion(e.windows)) for e in test), _PANEL
            )
        for with_ion, found in outcomes.items():
            yield {"method": method, "folds": len(folds), "ion": with_ion} | summary(found)


def simulated_table(methods: Sequence[str], seed: int, steps: int | None = None) -> Iterator[Row]:
    """Train each method, and give a row for how it names simulated events that it has not seen."""
    training, test = real_events(seed) + simulated_events("node", seed), simulated_events("node", None)
    for method in methods:
        print(f"Simulated events, {method}", file=sys.stderr)
        yield {"method": method} | summary(
            judge(_trained(method, training, NODE_FEATURES, seed, steps), test, NODE_FEATURES)
        )


def size_and_speed(architecture: str) -> Row:
    """For one panel window on this computer. All three run in JAX here, to compare like with like."""
    network = fold_batch_norms(*blank_network(NETWORKS[architecture], len(_PANEL), 0))
    window = np.zeros((1, TICKS, len(_PANEL)), np.float32)
    times = []
    for _ in range(50):
        start = time.perf_counter()
        forward(network, window).block_until_ready()
        times.append(time.perf_counter() - start)
    parameters = sum(weight.size for weight in jax.tree.leaves(network))
    return {"parameters": parameters, "latency, ms": round(1000 * min(times), 2)}


def split_tests(events: Events, count: int | None) -> list[list[str]]:
    """One test a fold, or `count` folds that each get their share of the rarer classes."""
    kinds = {event.group: set[int]() for event in events}
    for event in events:
        kinds[event.group].add(event.label)
    tests = sorted(kinds, key=lambda test: (sorted(kinds[test]), test))
    return [tests[first :: count or len(tests)] for first in range(count or len(tests))]


def _trained(
    method: str, events: Events, features: Sequence[Feature], seed: int, steps: int | None
) -> Predictor:
    if method == "majority class":
        commonest = np.bincount([event.label for event in events]).argmax()
        return lambda windows: np.eye(len(CLASSES))[np.full(len(windows), commonest)]
    if method == "logistic regression":
        return _logistic_regression(events, features, seed)
    steps = steps or LARGE_NETWORK_STEPS.get(method)
    return partial(probabilities, train_classifier(events, features, method, seed, steps))


def _logistic_regression(
    events: Events, features: Sequence[Feature], seed: int, seen: Callable[[Windows], Windows] = lambda x: x
) -> Predictor:
    """On the same balanced windows as the networks, each flattened into one row."""
    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

    examples = draw_examples(events, features, _BASELINE_EXAMPLES, np.random.default_rng(seed))
    rows = seen(examples.windows).reshape(len(examples.labels), -1)
    with threadpool_limits(1):  # on so small a problem, BLAS threads mostly wait for each other
        fitted = LogisticRegression(max_iter=1000, tol=1e-3).fit(rows, examples.labels)

    def predict(windows: Windows) -> Floats:
        return fitted.predict_proba(windows.reshape(len(windows), -1)) @ np.eye(len(CLASSES))[fitted.classes_]

    return predict


def _without_ion(windows: Windows) -> Windows:
    return mask(windows, _PANEL, np.array([name.startswith("ion") for name in channels_of(_PANEL)]))
