"""Three convolution blocks and global average pooling: the architecture that runs on a board."""

from collections.abc import Sequence

import equinox as eqx
import jax
import numpy as np
from jax import Array
from numpy.random import Generator

from host.graph.features import Feature
from host.graph.model import Graph, Model, on_int8_grid
from host.models.classifier.inputs import CLASSES, PERIOD_S, TICKS
from host.models.classifier.layers import Conv, Linear, State

WIDTH = 10
TAPS = 3
# Dilated and unpadded, not strided, so that a board computes one new frame of each block a tick.
DILATIONS = (1, 3, 4)
POOLED_FRAMES = TICKS - (TAPS - 1) * sum(DILATIONS)


class Shallow(eqx.Module):
    """Gives the classes' logits for one window."""

    blocks: tuple[Conv, ...]
    head: Linear

    def __init__(self, features: int, random: Generator) -> None:
        self.blocks = tuple(
            Conv(channels, WIDTH, TAPS, random, dilation=dilation, padded=False)
            for channels, dilation in zip((features, WIDTH, WIDTH), DILATIONS, strict=True)
        )
        self.head = Linear(WIDTH, len(CLASSES), random)

    def __call__(self, x: Array, state: State) -> tuple[Array, State]:
        """(ticks, features) -> (classes,) logits"""
        for block in self.blocks:
            x, state = block(x, state)
            x = jax.nn.relu6(x)
        return self.head(x.mean(0)), state


def export(network: Shallow, features: Sequence[Feature]) -> Model:
    """The folded network as a streaming description, with its weights rounded to int8."""
    graph = Graph(features, PERIOD_S)
    x = graph.inputs
    for block in network.blocks:
        taps = graph.window(x, block.span)[:: block.dilation].reshape(-1)
        x = graph.dense(taps, on_int8_grid(block.weight), np.asarray(block.bias), low=0, high=6)
    frames = graph.window(x, POOLED_FRAMES).transpose(1, 0)
    pooled = graph.dense(frames, np.full(POOLED_FRAMES, 1 / POOLED_FRAMES)).reshape(-1)
    logits = graph.dense(pooled, on_int8_grid(network.head.weight), network.head.bias)
    return graph.finish("classifier", graph.softmax(logits), CLASSES)
