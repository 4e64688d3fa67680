"""The training loop that every family shares. The same key gives the same weights."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jax import Array
from rich.progress import track

from host.errors import FirenoseError
from host.tables import live_console

Network = TypeVar("Network")
Batch = Any  # arrays, or a tuple of them, with one row an example


@dataclass(frozen=True)
class TrainingPlan:
    """How long and how fast `fit` trains."""

    steps: int
    batch_size: int = 64
    learning_rate: float = 1e-3
    weight_decay: float = 0.0  # on matrices only
    cosine: bool = True
    steps_a_round: int = 50  # a round is one compiled call, one move of the bar and one validation
    patience: int = 10  # rounds without a better validation loss before stopping


def fit(
    network: Network,
    loss: Callable[[Network, Batch, Array], Array],
    examples: Batch,
    plan: TrainingPlan,
    key: Array,
    validate: Callable[[Network], float] | None = None,
) -> Network:
    """Minimise `loss(network, batch, key)` over random batches. With `validate`, keep the best round."""
    return fit_with_state(
        network,
        None,
        lambda network, state, batch, key: (loss(network, batch, key), state),
        examples,
        plan,
        key,
        validate and (lambda network, _: validate(network)),
    )[0]


def fit_with_state(
    network: Network,
    state: Any,
    loss: Callable[[Network, Any, Batch, Array], tuple[Array, Any]],
    examples: Batch,
    plan: TrainingPlan,
    key: Array,
    validate: Callable[[Network, Any], float] | None = None,
) -> tuple[Network, Any]:
    """The same for a network with running statistics: `loss` takes the state and returns the next."""
    weights, structure = eqx.partition(network, eqx.is_inexact_array)
    optimiser = _optimiser(plan)
    examples = jax.tree.map(jnp.asarray, examples)
    count = len(jax.tree.leaves(examples)[0])

    @jax.jit
    def run_round(carry: Any, examples: Batch, key: Array) -> tuple[Any, Array]:
        def step(carry: Any, key: Array) -> tuple[Any, Array]:
            weights, state, moments = carry
            rows_key, loss_key = jax.random.split(key)
            rows = jax.random.randint(rows_key, (plan.batch_size,), 0, count)
            batch = jax.tree.map(lambda array: array[rows], examples)
            with_gradient = eqx.filter_value_and_grad(loss, has_aux=True)
            (value, state), gradient = with_gradient(eqx.combine(weights, structure), state, batch, loss_key)
            updates, moments = optimiser.update(gradient, moments, weights)
            return (eqx.apply_updates(weights, updates), state, moments), value

        return jax.lax.scan(step, carry, jax.random.split(key, min(plan.steps, plan.steps_a_round)))

    carry = weights, state, optimiser.init(weights)
    best, best_loss, best_round = (network, state), math.inf, 0
    for number in _progress(math.ceil(plan.steps / plan.steps_a_round)):
        carry, losses = run_round(carry, examples, jax.random.fold_in(key, number))
        if not math.isfinite(losses[-1]):
            raise FirenoseError("training diverged: check the data for wild values, or try another --seed")
        latest = eqx.combine(carry[0], structure), carry[1]
        held_out = validate(*latest) if validate else -number
        if held_out < best_loss:
            best, best_loss, best_round = latest, held_out, number
        elif number - best_round >= plan.patience:
            break
    return best


def through_grid(weight: Array, step: Array | float) -> Array:
    """Rounded to multiples of `step`, with gradients passing straight through."""
    keep = jax.lax.stop_gradient
    return keep(jnp.rint(weight / step) * step) + (weight - keep(weight))


def through_int8(network: Network) -> Network:
    """Weights on the grid of `on_int8_grid`. Biases stay."""

    def rounded(weight: Any) -> Any:
        if not eqx.is_inexact_array(weight) or weight.ndim < 2:
            return weight
        step = 2.0 ** jnp.ceil(jnp.log2(jnp.maximum(jnp.abs(weight).max(), 1e-9) / 127))
        return through_grid(weight, step)

    return jax.tree.map(rounded, network)


def _optimiser(plan: TrainingPlan) -> optax.GradientTransformation:
    rate = optax.cosine_decay_schedule(plan.learning_rate, plan.steps) if plan.cosine else plan.learning_rate
    return optax.adamw(
        rate, weight_decay=plan.weight_decay, mask=lambda tree: jax.tree.map(lambda w: w.ndim > 1, tree)
    )


def _progress(rounds: int) -> Any:
    return track(range(rounds), "Training", console=live_console(stderr=True))
