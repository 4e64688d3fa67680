"""`mlp`: an alarm score and a warning score from particles, gas, heat and humidity together."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from pydantic import PositiveInt

from host.data.scenarios import FIRES, KINDS, simulate
from host.errors import FirenoseError
from host.graph.floating import predict
from host.graph.model import Graph, Model
from host.models import corpus, examples
from host.models.corpus import TrainingRecording
from host.models.examples import Examples, Windows
from host.models.fusion import Evidence
from host.models.job import Job
from host.models.layers import export_linear
from host.models.lessons import LESSONS
from host.models.loop import TrainingPlan, fit, through_int8
from host.models.recipes import RECIPES
from host.replay.episodes import accumulated, episode_starts

HIDDEN = 10
CHECKS_OF_A_KIND = 4
LEAST_S = 60  # of each class
OWN_SHARE = 0.5  # of all the cost, for each class of the user's own rows


@dataclass(frozen=True)
class Options:
    """What `firenose train mlp` lets a user choose."""

    steps: PositiveInt | None = None  # by default, the profile's recipe says
    profile: Literal["home", "workshop"] = "home"


class Batch(NamedTuple):
    """Windows, and what a mistake in each score costs on each."""

    windows: Windows
    costs: np.ndarray  # (windows, 2), as in `lessons.Lesson`


class Mlp(eqx.Module):
    """Each kind of evidence counts one way only. So more smoke or heat never lowers a score."""

    hidden: eqx.nn.Linear
    output: eqx.nn.Linear
    evidence: Evidence = eqx.field(static=True)

    def __init__(self, evidence: Evidence, key: Array) -> None:
        self.evidence = evidence
        hidden_key, output_key = jax.random.split(key)
        self.hidden = eqx.nn.Linear(len(evidence.features), HIDDEN, key=hidden_key)
        self.output = eqx.nn.Linear(HIDDEN, 2, key=output_key)

    def __call__(self, evidence: Array) -> Array:
        """(evidence,) -> the logits of alarm and warning"""
        hidden, output = self._signed()
        return output(jnp.tanh(hidden(evidence)))

    def export(self) -> Model:
        hidden, output = self._signed()
        graph = Graph(self.evidence.features)
        on_features = eqx.tree_at(lambda layer: layer.weight, hidden, hidden.weight @ self.evidence.matrix)
        units = graph.curve(export_linear(graph, on_features, graph.inputs), "tanh")
        return graph.finish("mlp", graph.curve(export_linear(graph, output, units), "sigmoid"))

    def _signed(self) -> tuple[eqx.nn.Linear, eqx.nn.Linear]:
        weights = jnp.abs(self.hidden.weight) * self.evidence.towards_fire, jnp.abs(self.output.weight)
        signed = eqx.tree_at(lambda mlp: (mlp.hidden.weight, mlp.output.weight), self, weights)
        return signed.hidden, signed.output


def train(job: Job, options: Options) -> Model:
    """Train on simulated examples, the public ones that the job may use, and the user's own."""
    recipe = RECIPES[options.profile]
    own = _checked(corpus.own_sources(job)) if job.data else []
    real = [entry for entry in examples.public_entries() if job.may_use(entry)]
    groups = list(dict.fromkeys(entry.group for entry in real))
    description = corpus.describe(len(own), len(groups), sum(recipe.scenario_counts.values()))
    corpus.note(f"Training mlp for {options.profile} on {description}")
    known = examples.simulated_examples(recipe, job.seed) | examples.real_examples(
        recipe.evidence, real, np.random.default_rng(job.seed)
    )
    batch = with_own(priced(known, options.profile), examples.own_examples(recipe.evidence, own))
    build_key, fit_key = jax.random.split(jax.random.key(job.seed))
    network = Mlp(recipe.evidence, build_key)
    model = fitted(network, batch, options.steps or recipe.steps, fit_key, recipe.settles).export()
    scores = _simulated_scores(model, job.seed, max(recipe.scenario_counts.values())) | _training_scores(
        model, own
    )
    card = {"data": description, "trained_on": [source.name for source in own] + groups, "scores": scores}
    return replace(model, card=card)


def priced(known: Examples, profile: str) -> Batch:
    """The windows that this profile has a lesson for, with what a mistake on each costs."""
    taught = {kind: lesson for kind, lesson in LESSONS[profile].items() if kind in known and any(lesson)}
    costs = np.repeat(list(taught.values()), [len(known[kind]) for kind in taught], axis=0)
    return Batch(np.concatenate([known[kind] for kind in taught]), costs.astype(np.float32))


def with_own(batch: Batch, own: Examples) -> Batch:
    """The user's labels decide the alarm wherever they have rows. They are repeated, to be drawn often."""
    parts, total = [batch], np.abs(batch.costs[:, 0]).sum()
    for kind, windows in own.items():
        repeated = np.tile(windows, (1 + len(batch.windows) // (8 * len(windows)), 1, 1))
        cost = OWN_SHARE * total / len(repeated) * (1 if kind == "your fire" else -1)
        parts.append(Batch(repeated, np.tile(np.array([cost, 0], np.float32), (len(repeated), 1))))
    return Batch(*map(np.concatenate, zip(*parts, strict=True)))


def fitted(network: Mlp, batch: Batch, steps: int, key: Array, settles: bool) -> Mlp:
    """The trained network, rounded to 8 bits. One that alarms in still, clean air is refused."""
    plan = TrainingPlan(steps, batch_size=256, learning_rate=3e-2, weight_decay=0.01)
    network = through_int8(fit(network, _loss, batch, plan, key))
    if settles:
        settling = replace(plan, steps=1 + steps // 6, learning_rate=1e-2, weight_decay=0)
        network = fit(network, _loss_with_fixed_weights, batch, settling, key)
    if network(jnp.zeros(len(network.evidence.features))).max() > 0:
        raise FirenoseError(
            "not saved: the model alarms in still, clean air."
            " Check that the rows labelled fire are those where smoke, gas or heat rises"
        )
    return network


def _loss(network: Mlp, batch: Batch, key: Array) -> Array:
    """Each window is judged by its highest score, as an alarm is."""
    score = jax.vmap(jax.vmap(through_int8(network)))
    windows = jnp.asarray(batch.windows)
    peaks = jnp.take_along_axis(windows, score(windows).argmax(axis=1)[..., None], axis=1)
    highest = jnp.diagonal(score(peaks), axis1=1, axis2=2)
    return (jnp.abs(batch.costs) * jax.nn.softplus(-jnp.sign(batch.costs) * highest)).mean()


def _loss_with_fixed_weights(network: Mlp, batch: Batch, key: Array) -> Array:
    """Only the biases learn from this."""
    fixed = jax.tree.map(lambda array: jax.lax.stop_gradient(array) if array.ndim > 1 else array, network)
    return _loss(fixed, batch, key)


def _checked(own: list[TrainingRecording]) -> list[TrainingRecording]:
    usable = [source.present("pm2_5") | source.present("tvoc_ppb") for source in own]
    if not any(flags.any() for flags in usable):
        raise FirenoseError("the recordings have neither pm2_5 nor tvoc_ppb, and mlp needs at least one")
    fire_s = sum(int((flags & source.fire).sum()) for flags, source in zip(usable, own, strict=True))
    other_s = sum(int(flags.sum()) for flags in usable) - fire_s
    if not fire_s or not other_s:
        raise FirenoseError(
            f"the recordings hold only one class, {'fire' if fire_s else 'no fire'}: mlp needs both."
            " Mark fire rows with 1 in a `label` column, and the others with 0"
        )
    if min(fire_s, other_s) < LEAST_S:
        raise FirenoseError(
            f"too little data: {fire_s} s of fire and {other_s} s without, and mlp needs {LEAST_S} s of each"
        )
    return own


def _alarms(model: Model, source: TrainingRecording) -> np.ndarray:
    return accumulated(predict(model, source.readings)[:, 0] >= 0.5)


def _simulated_scores(model: Model, seed: int, trained_count: int) -> dict[str, object]:
    first = examples.SCENARIO_SEEDS * (seed + 1) + trained_count
    scores: dict[str, object] = {}
    for kind in KINDS:
        unseen = (simulate(kind, first + n, under_floor=kind in FIRES) for n in range(CHECKS_OF_A_KIND))
        count = sum(_alarms(model, corpus.source(made.recording)).any() for made in unseen)
        scores[f"alarms on unseen simulated {kind}"] = f"{count} of {CHECKS_OF_A_KIND}"
    return scores


def _training_scores(model: Model, own: list[TrainingRecording]) -> dict[str, object]:
    if not own:
        return {}
    alarms = [(source, _alarms(model, source)) for source in own]
    caught = [(alarm & source.fire).any() for source, alarm in alarms if source.fire.any()]
    false = sum(int((~source.fire[episode_starts(alarm)]).sum()) for source, alarm in alarms)
    return {"training fires caught": f"{sum(caught)} of {len(caught)}", "false episodes in training": false}
