"""ResNet-18 (He et al., 2016, table 1) with 1D convolutions. Host only."""

import equinox as eqx
from jax import Array
from jax.nn import relu
from numpy.random import Generator

from host.models.classifier.inputs import CLASSES
from host.models.classifier.layers import Conv, Linear, State

WIDTHS = (64, 64, 128, 128, 256, 256, 512, 512)


class Residual(eqx.Module):
    """The paper's basic block: two convolutions, and a shortcut around them."""

    first: Conv
    second: Conv
    shortcut: Conv | None

    def __init__(self, channels: int, units: int, random: Generator) -> None:
        stride = units // channels  # a block that doubles the channels halves the ticks
        self.first = Conv(channels, units, 3, random, stride)
        self.second = Conv(units, units, 3, random)
        self.shortcut = Conv(channels, units, 1, random, stride) if stride > 1 else None

    def __call__(self, x: Array, state: State) -> tuple[Array, State]:
        y, state = self.first(x, state)
        y, state = self.second(relu(y), state)
        if self.shortcut:
            x, state = self.shortcut(x, state)
        return relu(x + y), state


class ResNet(eqx.Module):
    """Gives the classes' logits for one window."""

    stem: Conv
    blocks: tuple[Residual, ...]
    head: Linear

    def __init__(self, features: int, random: Generator) -> None:
        self.stem = Conv(features, WIDTHS[0], 7, random, stride=2)
        self.blocks = tuple(Residual(WIDTHS[max(n - 1, 0)], units, random) for n, units in enumerate(WIDTHS))
        self.head = Linear(WIDTHS[-1], len(CLASSES), random)

    def __call__(self, x: Array, state: State) -> tuple[Array, State]:
        """(ticks, features) -> (classes,) logits"""
        x, state = self.stem(x, state)
        x = eqx.nn.MaxPool1d(3, stride=2, padding=1)(relu(x).T).T
        for block in self.blocks:
            x, state = block(x, state)
        return self.head(x.mean(0)), state
