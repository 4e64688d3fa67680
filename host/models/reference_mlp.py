"""Alex Rosito's published 12-8-4-1 recipe. It reads the barometer, so it serves only as a comparison."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median
from typing import Literal, NamedTuple, get_args

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.typing import ArrayLike
from numpy.typing import NDArray
from pydantic import PositiveInt

from device.detect.frozen import THRESHOLD
from host.catalog.channels import CHANNELS
from host.data import public
from host.data.public.blattmann import CHANNEL_ORDER, published_table
from host.data.recording import Recording
from host.data.sampling import Readings, readings
from host.errors import FirenoseError
from host.freeze import batch
from host.graph.features import Feature, Level
from host.graph.floating import predict
from host.graph.frontend import feature_values
from host.graph.model import Graph, Model
from host.models.corpus import own_sources
from host.models.job import Job
from host.models.layers import export_linear
from host.models.loop import TrainingPlan, fit, through_grid

Scaling = Literal["min-max", "log"]

LOGGED = ("tvoc_ppb", "eco2_ppm", "pm1_0", "pm2_5", "nc0_5", "nc1_0", "nc2_5")
# Min-max squeezes clean air into a few steps of the particle inputs, so the network learns a gain of about
# 10,000. Fixed point follows that only with tight ranges and weights that it can hold exactly.
INPUT_LIMITS = {"min-max": (-0.25, 1.25), "log": (-8, 8)}
WEIGHT_STEPS = {"min-max": 2**-5, "log": 2**-9}
RELU_LIMIT = 8
HELD_OUT_SHARE = 0.2  # for the test, and again of the rest for early stopping
MIN_ROWS_A_CLASS = 100
SPLITS = 5
STARTS = 4
BATCH_SIZE = 128
STEPS_AN_EPOCH = 179  # of the published table's 22,877 training rows
MIN_SCORE_RANGE = 0.1


@dataclass(frozen=True)
class Options:
    """The defaults are the published recipe's."""

    scaling: Scaling = "min-max"
    steps: PositiveInt = 500 * STEPS_AN_EPOCH


class LabelledRows(NamedTuple):
    """Single readings, in no order of time."""

    readings: Readings
    is_fire: NDArray[np.bool_]

    def take(self, rows: NDArray[np.int64]) -> "LabelledRows":
        return LabelledRows(self.readings[rows], self.is_fire[rows])


class ReferenceNetwork(eqx.Module):
    """The recipe's three dense layers."""

    layers: tuple[eqx.nn.Linear, ...]

    def __init__(self, key: Array) -> None:
        shapes = zip((12, 8, 4), (8, 4, 1), jax.random.split(key, 3), strict=True)
        self.layers = tuple(_he_linear(*shape) for shape in shapes)

    def __call__(self, x: Array) -> Array:
        """(rows, 12) -> (rows,) logits"""
        for layer in self.layers[:-1]:
            x = jnp.clip(jax.vmap(layer)(x), 0, RELU_LIMIT)
        return jax.vmap(self.layers[-1])(x)[:, 0]


def train(job: Job, options: Options) -> Model:
    """Train on the user's rows, or else the published table, split at random as the recipe has it."""
    rows, data, names = _users_rows(job) if job.data else _published_rows()
    training, validation, test = split(rows, job.seed)
    features = scaled_features(training.readings, options.scaling)
    network = _fit(features, training, validation, options, jax.random.key(job.seed))
    model = export(network, features)
    refuse_collapse(predict(model, validation.readings))
    model.card.update(data=data, trained_on=names, scores=_scores(model, test))
    return model


def published_protocol(first_seed: int, steps: int | None = None) -> Iterator[dict[str, object]]:
    """For each scaling, the errors on five random splits before and after quantisation."""
    for scaling in get_args(Scaling):
        options = Options(scaling, steps or Options.steps)
        runs = [train(Job(seed=first_seed + n), options).card["scores"] for n in range(SPLITS)]
        for arithmetic in "float", "fixed point":
            errors = [scores[f"errors in {arithmetic}"] for scores in runs]
            yield {
                "scaling": scaling,
                "arithmetic": arithmetic,
                "each split": errors,
                "median": median(errors),
            }


def split(rows: LabelledRows, seed: int) -> tuple[LabelledRows, LabelledRows, LabelledRows]:
    """Undersample the larger class, then draw training, validation and test rows at random."""
    random = np.random.default_rng(seed)
    classes = [np.flatnonzero(rows.is_fire == value) for value in (False, True)]
    count = min(map(len, classes))
    order = random.permutation(np.concatenate([random.choice(c, count, replace=False) for c in classes]))
    test, rest = np.split(order, [int(np.ceil(HELD_OUT_SHARE * len(order)))])
    validation, training = np.split(rest, [int(HELD_OUT_SHARE * len(rest))])
    return rows.take(training), rows.take(validation), rows.take(test)


def scaled_features(training: Readings, scaling: Scaling) -> list[Feature]:
    """A feature for each of the recipe's channels, scaled by the training rows alone."""
    features = []
    for name in CHANNEL_ORDER:
        values = training[:, CHANNELS[name].slot] / CHANNELS[name].scale
        offset = 1.0 if scaling == "log" and name in LOGGED else None
        if offset:
            values = np.log(np.maximum(values, 0) + offset)
        centre, spread = (values.mean(), values.std()) if scaling == "log" else (values.min(), np.ptp(values))
        gain = 1 / float(spread) if spread > 1e-6 else 1.0
        level = Level(name, offset, median=False)
        features.append(Feature(level, None, float(centre), gain, *INPUT_LIMITS[scaling]))
    return features


def export(network: ReferenceNetwork, features: list[Feature]) -> Model:
    """The trained network as a description that any backend can freeze."""
    graph = Graph(features)
    x = graph.inputs
    for layer in network.layers[:-1]:
        x = export_linear(graph, layer, x, 0, RELU_LIMIT)
    x = export_linear(graph, network.layers[-1], x)
    return graph.finish("reference-mlp", graph.curve(x, "sigmoid"))


def refuse_collapse(scores: NDArray[np.float64]) -> None:
    """Raise if the scores barely vary, or all fall on one side of 0.5."""
    if np.ptp(scores) < MIN_SCORE_RANGE or np.ptp((scores >= 0.5).astype(int)) == 0:
        raise FirenoseError(
            f"training collapsed: the network answers about {scores.mean():.2f} for every row, so nothing "
            "was saved. Try another --seed or --scaling log, and check that the labels follow the readings"
        )


def _he_linear(inputs: int, units: int, key: Array) -> eqx.nn.Linear:
    """Equinox's own small weights and random biases often leave all of so few ReLUs dead."""
    weight = jax.nn.initializers.he_normal(in_axis=-1, out_axis=-2)(key, (units, inputs))
    layer = eqx.nn.Linear(inputs, units, key=key)
    return eqx.tree_at(lambda layer: (layer.weight, layer.bias), layer, (weight, jnp.zeros(units)))


def _fit(
    features: list[Feature], training: LabelledRows, validation: LabelledRows, options: Options, key: Array
) -> ReferenceNetwork:
    """Train several starts side by side, and keep the one that does best on the validation rows."""
    x, held_out = (feature_values(features, rows.readings)[0] for rows in (training, validation))

    step = WEIGHT_STEPS[options.scaling]

    def logits(starts: ReferenceNetwork, x: ArrayLike) -> Array:
        return jax.vmap(lambda network: network(x))(_rounded(starts, step))

    def loss(starts: ReferenceNetwork, examples: tuple[Array, Array], _: Array) -> Array:
        return optax.sigmoid_binary_cross_entropy(logits(starts, examples[0]), examples[1]).mean()

    # One stubborn row can outweigh all the others in cross-entropy, and stop training far too early.
    @jax.jit
    def errors(starts: ReferenceNetwork) -> Array:
        return jnp.square(jax.nn.sigmoid(logits(starts, held_out)) - validation.is_fire).mean(axis=1)

    plan = TrainingPlan(options.steps, BATCH_SIZE, cosine=False, steps_a_round=STEPS_AN_EPOCH, patience=200)
    examples = x, training.is_fire.astype(np.float32)
    starts = jax.vmap(ReferenceNetwork)(jax.random.split(key, STARTS))
    starts = fit(starts, loss, examples, plan, key, lambda starts: float(errors(starts).min()))
    best = errors(starts).argmin()
    return jax.tree.map(lambda weights: weights[best], _rounded(starts, step))


def _rounded(network: ReferenceNetwork, step: float) -> ReferenceNetwork:
    return eqx.tree_at(
        lambda network: [layer.weight for layer in network.layers],
        network,
        replace_fn=lambda weight: through_grid(weight, step),
    )


def _scores(model: Model, test: LabelledRows) -> dict[str, int]:
    called = predict(model, test.readings)[:, 0] >= 0.5
    called_in_fixed_point = batch.score(model, test.readings)[:, 0] >= THRESHOLD
    return {
        "random test rows": len(called),
        "false positives": int((called & ~test.is_fire).sum()),
        "misses": int((~called & test.is_fire).sum()),
        "errors in float": int((called != test.is_fire).sum()),
        "errors in fixed point": int((called_in_fixed_point != test.is_fire).sum()),
    }


def _published_rows() -> tuple[LabelledRows, str, list[str]]:
    if "blattmann" not in public.available():
        raise FirenoseError(
            "reference-mlp trains on Blattmann's recordings: run `firenose data fetch`, "
            "or give your own labelled files with --data"
        )
    table, label = published_table()
    channels = dict(zip(CHANNEL_ORDER, table.T, strict=True))
    rows = LabelledRows(readings(Recording("", np.arange(len(table), dtype=float), channels)), label == 1)
    names = [entry.name for entry in public.collection("blattmann")]
    return rows, "Blattmann's table", names


def _users_rows(job: Job) -> tuple[LabelledRows, str, list[str]]:
    sources = own_sources(job)
    parts = []
    for source in sources:
        if lacking := [name for name in CHANNEL_ORDER if not source.present(name).any()]:
            raise FirenoseError(
                f"reference-mlp needs 12 channels, and {source.name} has no {', '.join(lacking)}"
            )
        whole = np.all([source.present(name) for name in CHANNEL_ORDER], axis=0)
        parts.append((source.readings[whole], source.fire[whole]))
    rows = LabelledRows(*map(np.concatenate, zip(*parts, strict=True)))
    fire, other = rows.is_fire.sum(), (~rows.is_fire).sum()
    if min(fire, other) < MIN_ROWS_A_CLASS:
        cause = "too little data" if fire and other else "one class only"
        raise FirenoseError(
            f"{cause}: {fire} s are labelled fire and {other} s are not; "
            f"reference-mlp needs {MIN_ROWS_A_CLASS} s of each"
        )
    return (
        rows,
        f"{len(sources)} of your recordings, split by random rows",
        [source.name for source in sources],
    )
