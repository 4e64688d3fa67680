"""Each family's exported Graph computes what its Equinox network does."""

import jax
import numpy as np
import pytest

from host.graph.floating import run_ticks
from host.models.anomaly import raw_model, windows
from host.models.fusion import HOME
from host.models.gru_vae import GruVae, IqrGruVae
from host.models.mlp import Mlp
from host.models.stft_gru import StftGru

KEY = jax.random.key(3)


def wandering(features, count=80):
    """Random walks that cover each feature's range."""
    walk = np.cumsum(np.random.default_rng(0).normal(0, 0.4, (count, len(features))), axis=0)
    low, high = np.array([(feature.low, feature.high) for feature in features]).T
    return (low + (high - low) * np.sin(walk) ** 4).astype(np.float32)


def enlarged(network):
    """Fresh weights are too small to reach the clip limits."""
    return jax.tree.map(lambda weight: 3 * weight, network)


def test_mlp():
    network = Mlp(HOME, KEY)
    model = network.export()
    ticks = wandering(model.features)
    expected = jax.nn.sigmoid(jax.vmap(network)(ticks @ HOME.matrix.T))
    assert np.ptp(expected) > 0.1
    np.testing.assert_allclose(run_ticks(model, ticks), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "arguments", "score"),
    [
        (GruVae, (1,), "elbo"),
        (GruVae, (3,), "elbo"),
        (GruVae, (1,), "reconstruction"),
        (IqrGruVae, (1,), "elbo"),
        (StftGru, (1, False), "elbo"),
        (StftGru, (2, True), "elbo"),
    ],
)
def test_anomaly_networks(kind, arguments, score):
    network = enlarged(kind(*arguments, KEY))
    ticks = wandering(network.features)
    every_window = windows(ticks, np.arange(len(ticks)), network.span)
    expected = jax.jit(jax.vmap(lambda window: network.score(window, score)))(every_window)
    assert np.ptp(expected) > 1
    np.testing.assert_allclose(run_ticks(raw_model(network, score), ticks), expected, rtol=1e-4, atol=1e-3)
