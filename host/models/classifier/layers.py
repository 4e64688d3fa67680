"""Convolution with batch norm, which all three architectures are built from. Shapes are (ticks, channels)."""

from typing import Any, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

BATCH_AXIS = "batch"
State = Any  # an eqx.nn.State, or None once the batch norms are folded
Network = TypeVar("Network")


class Linear(eqx.Module):
    """A dense layer with He's initial weights, drawn by NumPy."""

    weight: Array  # (units, channels)
    bias: Array

    def __init__(self, channels: int, units: int, random: Generator) -> None:
        self.weight = _he_normal(random, (units, channels))
        self.bias = jnp.zeros(units)

    def __call__(self, x: Array) -> Array:
        return self.weight @ x + self.bias


class Conv(eqx.Module):
    """A 1D convolution, then batch norm. Written as one matrix product, the fastest form on a CPU."""

    weight: Array  # (units, taps, channels), or (units, taps) if depthwise
    bias: Array | None  # the batch norm's shift stands in for it until folding
    norm: eqx.nn.BatchNorm | None
    stride: int = eqx.field(static=True)
    dilation: int = eqx.field(static=True)
    padded: bool = eqx.field(static=True)

    def __init__(
        self,
        channels: int,
        units: int,
        taps: int,
        random: Generator,
        stride: int = 1,
        dilation: int = 1,
        padded: bool = True,
        depthwise: bool = False,
    ) -> None:
        shape = (units, taps) if depthwise else (units, taps, channels)
        self.weight = _he_normal(random, shape)
        self.bias = None
        self.norm = eqx.nn.BatchNorm(units, BATCH_AXIS, momentum=0.95, mode="batch")
        self.stride, self.dilation, self.padded = stride, dilation, padded

    @property
    def span(self) -> int:
        return (self.weight.shape[1] - 1) * self.dilation + 1

    def __call__(self, x: Array, state: State) -> tuple[Array, State]:
        if self.padded:
            x = jnp.pad(x, ((self.span // 2, self.span // 2), (0, 0)))
        starts = len(x) - self.span + 1
        taps = jnp.stack([x[n : n + starts : self.stride] for n in range(0, self.span, self.dilation)], 1)
        if self.weight.ndim == 2:
            y = (taps * self.weight.T).sum(1)
        else:
            y = taps.reshape(len(taps), -1) @ self.weight.reshape(len(self.weight), -1).T
        if self.norm is None:
            assert self.bias is not None
            return y + self.bias, state
        y, state = self.norm(y.T, state)
        return y.T, state

    def folded(self, state: State) -> "Conv":
        """At inference a batch norm is `gain * y + shift`, which its answers to 0 and 1 give."""
        assert self.norm is not None
        probe = jnp.tile(jnp.arange(2.0), (len(self.weight), 1))
        shift, at_one = self.norm(probe, state, inference=True)[0].T
        weight = (self.weight.T * (at_one - shift)).T
        return eqx.tree_at(
            lambda conv: (conv.weight, conv.bias, conv.norm),
            self,
            (weight, shift, None),
            is_leaf=lambda node: node is None,
        )


def blank_network(kind: Any, features: int, seed: int) -> tuple[Any, State]:
    """An untrained network of this class, and the state of its batch norms."""
    return eqx.nn.make_with_state(kind)(features, np.random.default_rng(seed))


@eqx.filter_jit
def fold_batch_norms(network: Network, state: State) -> Network:
    """The network for inference, with each batch norm worked into its convolution."""
    return jax.tree.map(
        lambda node: node.folded(state) if isinstance(node, Conv) else node,
        network,
        is_leaf=lambda node: isinstance(node, Conv),
    )


def _he_normal(random: Generator, shape: tuple[int, ...]) -> Array:
    """Drawn by NumPy: JAX would compile its generator anew for each of a deep network's shapes."""
    return jax.device_put(random.normal(0, np.sqrt(2 / np.prod(shape[1:])), shape).astype(np.float32))
