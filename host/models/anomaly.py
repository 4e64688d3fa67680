"""What the gas anomaly models share: training on background alone, and thresholds from a wanted rate."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import equinox as eqx
import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from host.errors import FirenoseError
from host.graph.features import Feature
from host.graph.frontend import feature_values, runs
from host.graph.model import Graph, Model
from host.graph.ops import Floats, View
from host.models.background import USUAL_TVOC, default_background, own_background
from host.models.corpus import TrainingRecording, note
from host.models.job import Job
from host.models.loop import TrainingPlan, fit, through_int8
from host.models.threshold import choose_thresholds
from host.models.vae import Score, Vae

MOST_WINDOWS = 100_000
STEEPNESS = 2  # twice the threshold scores 0.8, and half of it 0.2


@dataclass(frozen=True)
class Options:
    """The training options of every anomaly model."""

    steps: PositiveInt = 1000
    prior: Literal["plain", "mixture"] = "plain"
    modes: Annotated[int, Field(ge=2, le=8)] = 3
    score: Score = "reconstruction"  # as early as the ELBO, in less memory
    episodes_per_day: Annotated[float, Field(gt=0, le=48)] | None = None

    @property
    def prior_modes(self) -> int:
        return self.modes if self.prior == "mixture" else 1


class Network(eqx.Module):
    """An encoder of the last `span` ticks of `features`, and the VAE behind it."""

    vae: eqx.AbstractVar[Vae]
    name: eqx.AbstractClassVar[str]
    features: eqx.AbstractClassVar[tuple[Feature, ...]]
    period_s: eqx.AbstractClassVar[int]
    span: eqx.AbstractClassVar[int]
    counted: eqx.AbstractClassVar[Floats]  # (alarm and warning, elements of the target): what each scores
    needs: ClassVar[tuple[str, ...]] = ("tvoc_ppb",)

    @abstractmethod
    def encode(self, window: Array) -> tuple[Array, Array]:
        """(span, features) -> a summary, and the target that the VAE rebuilds from it"""

    @abstractmethod
    def export_encoder(self, graph: Graph) -> tuple[View, View]:
        """`encode` as primitives."""

    def score(self, window: Array, kind: Score) -> Array:
        return self.vae.score(*self.encode(window), self.counted, kind)

    def export_score(self, graph: Graph, kind: Score) -> View:
        return self.vae.export(graph, *self.export_encoder(graph), self.counted, kind)


def train(build: Callable[[Array], Network], job: Job, options: Options) -> Model:
    """Train the network that `build` makes on background, and set its threshold on other background."""
    build_key, fit_key = jax.random.split(jax.random.key(job.seed))
    network = build(build_key)
    background = own_background(job, network.needs) if job.data else default_background(job)
    examples = _training_windows(network, background.training, job.seed)
    note(f"Training {network.name} on {background.description}")
    plan = TrainingPlan(options.steps, batch_size=128, learning_rate=1e-2, weight_decay=0.05)
    network = through_int8(fit(network, _loss, examples, plan, fit_key))
    thresholds, scores = choose_thresholds(
        raw_model(network, options.score), background, options.episodes_per_day
    )
    card = {
        "data": background.description,
        "trained_on": [source.name for source in background.training],
        "threshold_from": list(dict.fromkeys(source.name for source in background.held_out)),
        "scores": scores | {USUAL_TVOC: background.usual_tvoc_ppb},
    }
    return _scorer(network, options.score, thresholds, card)


def raw_model(network: Network, kind: Score) -> Model:
    """The anomaly scores themselves, before thresholds map them to between 0 and 1."""
    graph = Graph(network.features, network.period_s)
    return graph.finish(network.name, network.export_score(graph, kind))


def windows(ticks: NDArray[np.float32], ends: NDArray[np.int64], span: int) -> NDArray[np.float32]:
    """(ends, span, features). As on the board, the first tick fills what came before it."""
    return ticks[np.maximum(ends[:, None] + np.arange(1 - span, 1), 0)]


def _training_windows(
    network: Network, training: Sequence[TrainingRecording], seed: int
) -> NDArray[np.float32]:
    stretches = []
    for source in training:
        values, present = feature_values(network.features, source.readings)
        stretches += [values[start : stop : network.period_s] for start, stop in runs(present)]
    if not stretches:
        raise FirenoseError("too little data: the gas readings never run for five in a row")
    share = MOST_WINDOWS / sum(map(len, stretches))
    random = np.random.default_rng(seed)
    chosen = (np.flatnonzero(random.random(len(ticks)) < share) for ticks in stretches)
    return np.concatenate([windows(*pair, network.span) for pair in zip(stretches, chosen, strict=True)])


def _loss(network: Network, batch: Array, key: Array) -> Array:
    rounded = through_int8(network)
    summaries, targets = jax.vmap(rounded.encode)(batch)
    return jax.vmap(rounded.vae.loss)(summaries, targets, jax.random.split(key, len(batch))).mean()


def _scorer(network: Network, kind: Score, thresholds: list[float], card: dict[str, Any]) -> Model:
    graph = Graph(network.features, network.period_s)
    log_score = graph.log(network.export_score(graph, kind), 1)
    logit = graph.dense(log_score, STEEPNESS * np.eye(len(thresholds)), -STEEPNESS * np.log1p(thresholds))
    return graph.finish(network.name, graph.curve(logit, "sigmoid"), **card)
