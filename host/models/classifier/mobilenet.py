"""MobileNetV3-Small (Howard et al., 2019, table 2) with 1D convolutions. Host only."""

from collections.abc import Callable
from typing import NamedTuple

import equinox as eqx
from jax import Array
from jax.nn import hard_sigmoid, hard_swish, relu
from numpy.random import Generator

from host.models.classifier.inputs import CLASSES
from host.models.classifier.layers import Conv, Linear, State


class Stage(NamedTuple):
    """A row of the paper's table 2."""

    taps: int
    expanded: int
    units: int
    excites: bool
    activation: Callable[[Array], Array]
    stride: int


STEM_UNITS = 16
STAGES = (
    Stage(3, 16, 16, True, relu, 2),
    Stage(3, 72, 24, False, relu, 2),
    Stage(3, 88, 24, False, relu, 1),
    Stage(5, 96, 40, True, hard_swish, 2),
    Stage(5, 240, 40, True, hard_swish, 1),
    Stage(5, 240, 40, True, hard_swish, 1),
    Stage(5, 120, 48, True, hard_swish, 1),
    Stage(5, 144, 48, True, hard_swish, 1),
    Stage(5, 288, 96, True, hard_swish, 2),
    Stage(5, 576, 96, True, hard_swish, 1),
    Stage(5, 576, 96, True, hard_swish, 1),
)


class SqueezeExcite(eqx.Module):
    """Scales each channel by a gate that is computed from the means of all."""

    squeeze: Linear
    excite: Linear

    def __init__(self, channels: int, random: Generator) -> None:
        narrow = -(-channels // 32) * 8  # a quarter, rounded up to a multiple of 8
        self.squeeze = Linear(channels, narrow, random)
        self.excite = Linear(narrow, channels, random)

    def __call__(self, x: Array) -> Array:
        return x * hard_sigmoid(self.excite(relu(self.squeeze(x.mean(0)))))


class InvertedResidual(eqx.Module):
    """Expands the channels, filters each by itself, and projects them back."""

    widening: tuple[Conv, ...]  # an expansion, where it adds channels, and the depthwise convolution
    attention: SqueezeExcite | None
    projection: Conv
    stage: Stage = eqx.field(static=True)

    def __init__(self, channels: int, stage: Stage, random: Generator) -> None:
        wide = stage.expanded
        expansion = [Conv(channels, wide, 1, random)] if wide != channels else []
        self.widening = (*expansion, Conv(wide, wide, stage.taps, random, stage.stride, depthwise=True))
        self.attention = SqueezeExcite(wide, random) if stage.excites else None
        self.projection = Conv(wide, stage.units, 1, random)
        self.stage = stage

    def __call__(self, x: Array, state: State) -> tuple[Array, State]:
        y = x
        for conv in self.widening:
            y, state = conv(y, state)
            y = self.stage.activation(y)
        y, state = self.projection(self.attention(y) if self.attention else y, state)
        return (x + y if x.shape == y.shape else y), state


class MobileNet(eqx.Module):
    """Gives the classes' logits for one window."""

    stem: Conv
    blocks: tuple[InvertedResidual, ...]
    top: Conv
    hidden: Linear
    head: Linear

    def __init__(self, features: int, random: Generator) -> None:
        widths = [STEM_UNITS, *(stage.units for stage in STAGES)]
        self.stem = Conv(features, STEM_UNITS, 3, random, stride=2)
        self.blocks = tuple(InvertedResidual(widths[n], stage, random) for n, stage in enumerate(STAGES))
        self.top = Conv(widths[-1], 576, 1, random)
        self.hidden = Linear(576, 1024, random)
        self.head = Linear(1024, len(CLASSES), random)

    def __call__(self, x: Array, state: State) -> tuple[Array, State]:
        """(ticks, features) -> (classes,) logits"""
        x, state = self.stem(x, state)
        x = hard_swish(x)
        for block in self.blocks:
            x, state = block(x, state)
        x, state = self.top(x, state)
        return self.head(hard_swish(self.hidden(hard_swish(x).mean(0)))), state
