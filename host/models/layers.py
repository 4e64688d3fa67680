"""Equinox layers that several families use, and each as the primitive that means the same."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from host.graph.model import Graph
from host.graph.ops import View


def last_state(cell: eqx.nn.GRUCell, steps: Array) -> Array:
    """(steps, n) -> (units,)"""
    return jax.lax.scan(lambda state, x: (cell(x, state), None), jnp.zeros(cell.hidden_size), steps)[0]


def export_gru(graph: Graph, cell: eqx.nn.GRUCell, steps: View) -> View:
    """Add the trained cell to `graph`, to run over `steps`."""
    assert cell.bias is not None and cell.bias_n is not None
    return graph.gru(steps, cell.weight_ih, cell.weight_hh, cell.bias, cell.bias_n)


def export_linear(
    graph: Graph, layer: eqx.nn.Linear, x: View, low: float | None = None, high: float | None = None
) -> View:
    """Add the trained layer to `graph`, with its output clipped to `low` and `high`."""
    assert layer.bias is not None
    return graph.dense(x, layer.weight, layer.bias, low, high)
