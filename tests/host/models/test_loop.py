import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from host.errors import FirenoseError
from host.graph.model import on_int8_grid
from host.models.loop import TrainingPlan, fit, through_int8

X = np.random.default_rng(0).normal(size=(200, 2)).astype(np.float32)
EXAMPLES = X, X @ np.float32([2, -1]) + 0.5
PLAN = TrainingPlan(300, batch_size=16, learning_rate=0.1)


def line():
    return eqx.nn.Linear(2, 1, key=jax.random.key(0))


def squared_error(network, batch, key):
    return jnp.mean((jax.vmap(network)(batch[0])[:, 0] - batch[1]) ** 2)


def test_it_finds_a_line():
    found = fit(line(), squared_error, EXAMPLES, PLAN, jax.random.key(1))
    np.testing.assert_allclose([*found.weight[0], *found.bias], [2, -1, 0.5], atol=1e-3)


def test_it_stops_early_and_keeps_the_best_round():
    seen = []

    def validate(network):
        seen.append(network)
        return abs(len(seen) - 2)

    plan = TrainingPlan(300, steps_a_round=5, patience=3)
    assert fit(line(), squared_error, EXAMPLES, plan, jax.random.key(1), validate) is seen[1]
    assert len(seen) == 5


def test_divergence_is_an_error_and_not_a_model():
    with pytest.raises(FirenoseError, match="diverged"):
        fit(line(), squared_error, (X * np.inf, EXAMPLES[1]), PLAN, jax.random.key(1))


def test_rounding_matches_the_freezer_and_lets_gradients_through():
    layer = eqx.nn.Linear(7, 5, key=jax.random.key(2))
    assert (np.asarray(through_int8(layer).weight) == on_int8_grid(layer.weight)).all()
    assert (jax.grad(lambda network: through_int8(network).weight.sum())(layer).weight == 1).all()
