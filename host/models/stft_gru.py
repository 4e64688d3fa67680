"""`stft-gru`: a spectrogram of the gas rises, 2D convolutions, pooling, a GRU, and a VAE that rebuilds it.

Training computes a whole window at once. The board streams: each stage keeps its last few columns,
and a tick adds one to each.
"""

from dataclasses import dataclass

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.lib.stride_tricks import sliding_window_view

from host.graph.model import Graph, Model, on_int8_grid
from host.graph.ops import Floats, View
from host.models import anomaly, gas
from host.models.job import Job
from host.models.layers import export_gru, export_linear, last_state
from host.models.vae import Likelihood, Vae

FRAME = 8  # samples; frames overlap by all but one
BINS = FRAME // 2 + 1
POWER_FLOOR = 0.0625  # under this the log magnitude is nearly linear, so that noise stays small
KERNEL = (2, 2)  # frames, bins
FILTERS = (4, 6)
ACTIVATION_LIMIT = 4.0
STEPS = 4  # frames that the GRU reads
REBUILT = 2  # frames that the VAE rebuilds
UNITS = 8


@dataclass(frozen=True)
class Options(anomaly.Options):
    """An anomaly model's options, and whether it also reads first differences."""

    differences: bool = False


def fourier_basis() -> Floats:
    """(2 * BINS, FRAME): cosines, then sines, under a light sine window. A constant has magnitude 1."""
    taper = np.sin(np.pi * (np.arange(FRAME) + 1) / (FRAME + 1))
    waves = np.fft.rfft(np.diag(taper / taper.sum()), axis=0)
    return on_int8_grid(np.vstack([waves.real, waves.imag]))


class StftGru(anomaly.Network):
    """The network, whose convolutions are dense layers over patches."""

    blocks: list[eqx.nn.Linear]  # each is a convolution's kernel, over (frame, bin, channel)
    cell: eqx.nn.GRUCell
    vae: Vae
    differences: bool = eqx.field(static=True)

    name = "stft-gru"
    features = gas.RISES
    period_s = 2
    span = FRAME + len(FILTERS) * (KERNEL[0] - 1) + STEPS  # one more than the frames need, for a difference
    likelihood = Likelihood(noise=0.07, low=-1, high=1)
    counted = np.tile(np.eye(2), REBUILT * BINS)

    def __init__(self, modes: int, differences: bool, key: Array) -> None:
        cell_key, vae_key, *keys = jax.random.split(key, 2 + len(FILTERS))
        widths = (4 if differences else 2, *FILTERS)
        patch = KERNEL[0] * KERNEL[1]
        blocks = [eqx.nn.Linear(patch * widths[n], widths[n + 1], key=k) for n, k in enumerate(keys)]
        # The spectrogram is never negative, so a filter that starts negative would never fire or learn.
        self.blocks = jax.tree.map(jnp.abs, blocks)
        self.cell = eqx.nn.GRUCell(FILTERS[-1], UNITS, key=cell_key)
        self.vae = Vae(UNITS, REBUILT * BINS * 2, modes, self.likelihood, vae_key)
        self.differences = differences

    def encode(self, window: Array) -> tuple[Array, Array]:
        rises = window @ gas.RISE_MIX.T
        signal = jnp.hstack([rises[1:], jnp.diff(rises, axis=0)]) if self.differences else rises[1:]
        maps = spectrogram = _spectrogram(signal)
        for block in self.blocks:
            patches = maps.ravel()[_patches(np.arange(maps.size).reshape(maps.shape))]
            maps = jnp.clip(jax.vmap(jax.vmap(block))(patches), 0, ACTIVATION_LIMIT)
        return last_state(self.cell, maps.mean(axis=1)), spectrogram[-REBUILT:, :, :2]

    def export_encoder(self, graph: Graph) -> tuple[View, View]:
        signal = graph.dense(graph.inputs, gas.RISE_MIX)
        if self.differences:
            signal = graph.dense(graph.window(signal, 2).reshape(-1), gas.WITH_DIFFERENCES)
        # The first block's frames are also the ones that the VAE rebuilds.
        spectrogram = graph.window(_export_column(graph, signal), max(KERNEL[0], REBUILT))
        column = _export_block(graph, self.blocks[0], spectrogram[-KERNEL[0] :])
        for block in self.blocks[1:]:
            column = _export_block(graph, block, graph.window(column, KERNEL[0]))
        pooled = graph.dense(column.transpose(), np.full(column.shape[0], 1 / column.shape[0]))
        steps = graph.window(pooled.reshape(-1), STEPS)
        return export_gru(graph, self.cell, steps), spectrogram[-REBUILT:, :, :2]


def train(job: Job, options: Options) -> Model:
    """Train an `stft-gru` on background alone."""
    return anomaly.train(lambda key: StftGru(options.prior_modes, options.differences, key), job, options)


def _spectrogram(signal: Array) -> Array:
    """(samples, channels) -> (frames, BINS, channels), as ln((power + floor) / floor)"""
    parts = fourier_basis() @ signal[sliding_window_view(np.arange(len(signal)), FRAME)]
    return jnp.log1p((parts[:, :BINS] ** 2 + parts[:, BINS:] ** 2) / POWER_FLOOR)


def _export_column(graph: Graph, signal: View) -> View:
    """(channels,) -> (BINS, channels): the newest frame of `_spectrogram`"""
    parts = graph.dense(graph.window(signal, FRAME).transpose(), fourier_basis())
    squares = graph.combine(parts, "*", parts, low=0).reshape(-1, 2, BINS)
    power = graph.dense(squares.transpose(2, 0, 1), np.full(2, 1 / POWER_FLOOR))
    return graph.log(power[..., 0], 1)


def _export_block(graph: Graph, block: eqx.nn.Linear, frames: View) -> View:
    return export_linear(graph, block, View(frames.tensor, _patches(frames.index)[0]), 0, ACTIVATION_LIMIT)


def _patches(index: np.ndarray) -> np.ndarray:
    """(frames, bins, channels) -> (fewer frames, fewer bins, what a kernel covers there)"""
    patches = sliding_window_view(index, KERNEL, axis=(0, 1)).transpose(0, 1, 3, 4, 2)
    return patches.reshape(*patches.shape[:2], -1)
