"""`gru-vae`: a GRU reads a window of two gas signals with first differences, and a VAE rebuilds it."""

from dataclasses import dataclass
from typing import Literal

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.lib.stride_tricks import sliding_window_view

from host.graph.model import Graph, Model
from host.graph.ops import View
from host.models import anomaly, gas
from host.models.job import Job
from host.models.layers import export_gru, last_state
from host.models.vae import Likelihood, Score, Vae

UNITS = 8
SPAN = 9  # ticks: eight steps and the one before them, and its quartiles fall on whole ranks
QUARTILES = (2, 4, 6)
LEAST_SPREAD = 0.0625  # added to the IQR, which is 0 in a flat window
SCALED_LIMIT = 4.0
GATE_GAIN = 4.0


@dataclass(frozen=True)
class Options(anomaly.Options):
    """An anomaly model's options, and how the gas signals are scaled."""

    scaling: Literal["rise", "iqr"] = "rise"


class GruVae(anomaly.Network):
    """Reads rises over tracked baselines, which carry the history, so a short window is enough."""

    cell: eqx.nn.GRUCell
    vae: Vae

    name = "gru-vae"
    features = gas.RISES
    period_s = 2
    span = SPAN
    likelihood = Likelihood(noise=0.07, low=-0.3, high=0.3)
    # Growth has lasted already, so its newest step is enough for the alarm.
    counted = np.array([np.kron(np.arange(1, SPAN) == SPAN - 1, [1, 0]), np.tile([0, 1], SPAN - 1)], float)

    def __init__(self, modes: int, key: Array) -> None:
        cell_key, vae_key = jax.random.split(key)
        self.cell = eqx.nn.GRUCell(len(gas.WITH_DIFFERENCES), UNITS, key=cell_key)
        self.vae = Vae(UNITS, 2 * (SPAN - 1), modes, self.likelihood, vae_key)

    def encode(self, window: Array) -> tuple[Array, Array]:
        signal = self.scale(window)
        steps = jnp.hstack([signal[1:], jnp.diff(signal, axis=0)])
        return last_state(self.cell, steps), signal[1:]

    def export_encoder(self, graph: Graph) -> tuple[View, View]:
        signal = self.export_scale(graph)
        pairs = View(signal.tensor, sliding_window_view(signal.index.ravel(), 4)[::2])
        return export_gru(graph, self.cell, graph.dense(pairs, gas.WITH_DIFFERENCES)), signal[1:]

    def scale(self, window: Array) -> Array:
        """(SPAN, features) -> (SPAN, 2)"""
        return window @ gas.RISE_MIX.T

    def export_scale(self, graph: Graph) -> View:
        return graph.window(graph.dense(graph.inputs, gas.RISE_MIX), SPAN)


class IqrGruVae(GruVae):
    """The published scaling: TVOC and eCO2 less their median, over their IQR. It hides a rise's size."""

    features = gas.LEVELS
    period_s = 15
    likelihood = Likelihood(noise=0.5, low=-2, high=2)
    counted = np.ones((1, 2 * (SPAN - 1)))
    needs = ("tvoc_ppb", "eco2_ppm")

    def scale(self, window: Array) -> Array:
        lower, median, upper = jnp.sort(window, axis=0)[np.array(QUARTILES)]
        return jnp.clip((window - median) / (upper - lower + LEAST_SPREAD), -SCALED_LIMIT, SCALED_LIMIT)

    def export_scale(self, graph: Graph) -> View:
        window = graph.window(graph.inputs, SPAN)
        quartiles = graph.sort(window.transpose())[:, QUARTILES]
        spread = graph.dense(quartiles, [-1, 0, 1], LEAST_SPREAD, low=LEAST_SPREAD)
        centred = graph.combine(window, "-", quartiles[:, 1])
        return graph.combine(centred, "/", spread[:, 0], -SCALED_LIMIT, SCALED_LIMIT)

    def score(self, window: Array, kind: Score) -> Array:
        """A fall is as unusual as a rise, so the score counts only as far as TVOC has risen."""
        return super().score(window, kind) * jnp.clip(GATE_GAIN * (window[-1, 0] - window[0, 0]), 0, 1)

    def export_score(self, graph: Graph, kind: Score) -> View:
        ends = graph.window(graph.inputs[0], SPAN)[:: SPAN - 1]
        gate = graph.dense(ends, [-GATE_GAIN, GATE_GAIN], low=0, high=1)
        return graph.combine(super().export_score(graph, kind), "*", gate)


def train(job: Job, options: Options) -> Model:
    """Train a `gru-vae` on background alone."""
    kind: type[GruVae] = IqrGruVae if options.scaling == "iqr" else GruVae
    return anomaly.train(lambda key: kind(options.prior_modes, key), job, options)
