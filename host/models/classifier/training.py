"""Training any of the three architectures on labelled events."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import equinox as eqx
import jax
import numpy as np
import optax
from jax import Array

from host.graph.features import Feature, channels_of
from host.models.classifier import shallow
from host.models.classifier.examples import Examples, LabelledEvent, draw_examples
from host.models.classifier.hosted import NETWORKS, HostModel
from host.models.classifier.inputs import CLASSES, inputs_for
from host.models.classifier.layers import BATCH_AXIS, State, blank_network, fold_batch_norms
from host.models.classifier.verdict import Classifier
from host.models.loop import TrainingPlan, fit_with_state

EXAMPLES = 40_000
NODE_STEPS = 10_000  # for the shallow network, as a node has many more sets of channels than a panel
LABEL_SMOOTHING = 0.05
# To a node, a small fire starts much as cooking does, so missing cooking is made to cost less.
COOKING_COST = {"node": 0.5, "panel": 1.0}
# The large networks keep the published Adam at 0.001, cosine schedule and batches of 64.
PLANS = {
    "shallow": TrainingPlan(3000, learning_rate=0.01, weight_decay=0.05, steps_a_round=100),
    "mobilenet": TrainingPlan(1000, steps_a_round=10),
    "resnet": TrainingPlan(1000, steps_a_round=10),
}


def train_classifier(
    events: Sequence[LabelledEvent],
    features: Sequence[Feature],
    architecture: str,
    seed: int,
    steps: int | None = None,
) -> Classifier:
    """Train on windows drawn from `events`, by default for the architecture's usual steps."""
    inputs = inputs_for(channels_of(features))
    usual_steps = NODE_STEPS if (architecture, inputs) == ("shallow", "node") else PLANS[architecture].steps
    plan = replace(PLANS[architecture], steps=steps or usual_steps)
    examples = draw_examples(events, features, EXAMPLES, np.random.default_rng(seed))
    network = fit_network(architecture, examples, plan, seed, COOKING_COST[inputs])
    if isinstance(network, shallow.Shallow):
        return shallow.export(network, features)
    return HostModel(architecture, tuple(features), network)


def fit_network(
    architecture: str, examples: Examples, plan: TrainingPlan, seed: int, cooking_cost: float = 1
) -> eqx.Module:
    """The trained network, with its batch norms folded into its convolutions."""
    network, state = blank_network(NETWORKS[architecture], examples.windows.shape[-1], seed)
    loss = partial(_loss, cooking_cost)
    return fold_batch_norms(*fit_with_state(network, state, loss, examples, plan, jax.random.key(seed)))


def _loss(cooking_cost: float, network: Any, state: State, batch: Examples, _: Array) -> tuple[Array, State]:
    logits, state = jax.vmap(network, (0, None), (0, None), BATCH_AXIS)(batch.windows, state)
    targets = optax.smooth_labels(jax.nn.one_hot(batch.labels, len(CLASSES)), LABEL_SMOOTHING)
    costs = jax.numpy.where(batch.labels == CLASSES.index("cooking"), cooking_cost, 1)
    return (costs * optax.softmax_cross_entropy(logits, targets)).mean(), state
