"""`mlp`: a fire score from particles, gas, heat and humidity together."""

from collections.abc import Sequence
from dataclasses import dataclass

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from pydantic import PositiveInt

from host.data.scenarios import FIRES, KINDS, simulate
from host.errors import FirenoseError
from host.evaluate.episodes import accumulated, episode_starts
from host.graph.floating import predict
from host.graph.model import Graph, Model
from host.models import sources
from host.models.examples import Examples, default_examples, rows_of, with_own
from host.models.fusion import FEATURES, TOWARDS_FIRE
from host.models.job import Job
from host.models.loop import Plan, fit, through_int8
from host.models.sources import Source

HIDDEN = 16
PUBLIC_BACKGROUND = ("blattmann/quiet", "tugraz/log_2", "iiith/house")
PUBLIC_SMOKE = ("blattmann/smoke-a", "blattmann/smoke-b", "robwiss/sps30_incense_20220825a")
SCENARIOS_OF_A_KIND = 16
CHECKS_OF_A_KIND = 4
LEAST_S = 60  # of each class


@dataclass(frozen=True)
class Options:
    steps: PositiveInt = 6000


class Mlp(eqx.Module):
    """Every weight counts towards fire. So more smoke never lowers the score, nor a lost sensor raises it."""

    hidden: eqx.nn.Linear
    output: eqx.nn.Linear

    def __init__(self, key: Array) -> None:
        hidden_key, output_key = jax.random.split(key)
        self.hidden = eqx.nn.Linear(len(FEATURES), HIDDEN, key=hidden_key)
        self.output = eqx.nn.Linear(HIDDEN, 1, key=output_key)

    def __call__(self, features: Array) -> Array:
        """(features,) -> the logit of fire"""
        units = jnp.tanh((jnp.abs(self.hidden.weight) * TOWARDS_FIRE) @ features + self.hidden.bias)
        return (jnp.abs(self.output.weight) @ units + self.output.bias)[0]

    def export(self) -> Model:
        assert self.hidden.bias is not None and self.output.bias is not None
        graph = Graph(FEATURES)
        sums = graph.dense(graph.inputs, np.abs(self.hidden.weight) * TOWARDS_FIRE, self.hidden.bias)
        logit = graph.dense(graph.curve(sums, "tanh"), np.abs(self.output.weight), self.output.bias)
        return graph.finish("mlp", graph.curve(logit, "sigmoid"))


def train(job: Job, options: Options) -> Model:
    own = _checked(sources.own_sources(job)) if job.data else []
    real = [] if own else sources.public_sources(PUBLIC_BACKGROUND + PUBLIC_SMOKE, job)
    simulated = _scenarios(job.seed, range(SCENARIOS_OF_A_KIND))
    everything_simulated = [source for kind in simulated.values() for source in kind]
    description = sources.describe(own, real, everything_simulated)
    sources.note(f"Training mlp on {description}")
    build_key, fit_key = jax.random.split(jax.random.key(job.seed))
    plan = Plan(options.steps, batch_size=256, learning_rate=3e-2, weight_decay=0.01)
    network = fit(Mlp(build_key), _loss, _examples(own, real, simulated, job.seed), plan, fit_key)
    if network(jnp.zeros(len(FEATURES))) > -1:
        raise FirenoseError(
            "not saved: the model would be close to alarming in still, clean air."
            " Check that the rows labelled fire are those where smoke, gas or heat rises"
        )
    model = through_int8(network).export()
    checks = _scenarios(job.seed, range(SCENARIOS_OF_A_KIND, SCENARIOS_OF_A_KIND + CHECKS_OF_A_KIND))
    scores = {f"new simulated {kind} scenarios that alarm": _alarmed(model, checks[kind]) for kind in checks}
    model.card.update(
        data=description,
        trained_on=[source.name for source in own + real],
        scores=scores | _own_scores(model, own or real),
    )
    return model


def _loss(network: Mlp, batch: Examples, key: Array) -> Array:
    return optax.sigmoid_binary_cross_entropy(jax.vmap(through_int8(network))(batch.rows), batch.fire).mean()


def _scenarios(seed: int, numbers: range) -> dict[str, list[Source]]:
    def scenario(kind: str, number: int) -> Source:
        made = simulate(
            kind, 1000 * (seed + 1) + number, under_floor=kind == "smouldering" and number % 2 > 0
        )
        return sources.source(made.recording, made.onset_s if kind in FIRES else None)

    return {kind: [scenario(kind, number) for number in numbers] for kind in KINDS}


def _examples(
    own: list[Source], real: list[Source], simulated: dict[str, list[Source]], seed: int
) -> Examples:
    random = np.random.default_rng(seed)
    burning = [source for kind in FIRES for source in simulated[kind]]
    nuisances = [s for kind in KINDS if kind not in (*FIRES, "background") for s in simulated[kind]]
    real_air, real_fires = rows_of(real)
    # Three days of real air say more than a simulated half hour, so each counts as several.
    background = rows_of(simulated["background"])[0] + 4 * real_air
    defaults = default_examples(background, rows_of(nuisances)[0], rows_of(burning)[1] + real_fires, random)
    return with_own(defaults, *rows_of(own), random) if own else defaults


def _checked(own: list[Source]) -> list[Source]:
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


def _alarms(model: Model, source: Source) -> np.ndarray:
    return accumulated(predict(model, source.readings)[:, 0] >= 0.5)


def _alarmed(model: Model, checks: Sequence[Source]) -> str:
    return f"{sum(_alarms(model, source).any() for source in checks)} of {len(checks)}"


def _own_scores(model: Model, trained_on: list[Source]) -> dict[str, object]:
    if not trained_on:
        return {}
    alarms = [(source, _alarms(model, source)) for source in trained_on]
    caught = [(alarm & source.fire).any() for source, alarm in alarms if source.fire.any()]
    false = sum(int((~source.fire[episode_starts(alarm)]).sum()) for source, alarm in alarms)
    return {"training fires caught": f"{sum(caught)} of {len(caught)}", "false episodes in training": false}
