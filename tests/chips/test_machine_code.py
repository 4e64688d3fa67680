"""Frozen models give the computer's exact bits as each board's machine code."""

from array import array

import numpy as np
import pytest

from host.freeze.batch import score
from host.freeze.fixed import fixed_source
from host.freeze.module import function
from host.freeze.running import load_module
from host.freeze.sweep import swept_readings
from host.freeze.viper import MOST_INPUTS_IN_LOCALS
from host.graph.store import load_model, shipped_names
from tests.chips.graphs import random_graph, wide_graph
from tests.chips.processors import ARCHITECTURES, running
from tests.host.freeze.examples import EXAMPLES, extreme_readings


def assert_same_everywhere(source, readings):
    """Compare the score and the whole memory after every step, and return the scores."""
    inputs = [(array("i", row), int(second % 40 > 30)) for second, row in enumerate(readings.tolist())]
    on_computer = load_module(source)
    expected = [(on_computer.step(*arguments), on_computer.memory[:]) for arguments in inputs]
    for arch in ARCHITECTURES:
        with running(source, arch) as module:
            for second, (arguments, wanted) in enumerate(zip(inputs, expected, strict=True)):
                is_same = (module.step(*arguments), module.memory) == wanted
                assert is_same, f"{arch} differs at second {second}"
    return [scored for scored, _ in expected]


def assert_model_is_same_everywhere(model, seconds):
    readings = np.concatenate([swept_readings(seconds, seed=3), extreme_readings(seconds // 3)])
    scores = assert_same_everywhere(fixed_source(model, viper=True), readings)
    assert scores == score(model, readings, np.arange(len(readings)) % 40 > 30)[:, 0].tolist()
    assert max(scores) >= 0


@pytest.mark.parametrize("name", [*shipped_names(), *EXAMPLES])
def test_shipped_models_and_examples(name):
    assert_model_is_same_everywhere(EXAMPLES[name]() if name in EXAMPLES else load_model(name), 240)


@pytest.mark.parametrize("seed", range(60))
def test_random_graphs(seed):
    assert_model_is_same_everywhere(random_graph(seed), 18)


@pytest.mark.parametrize(("inputs", "units"), [(MOST_INPUTS_IN_LOCALS,) * 2, (140, 4), (300, 4)])
def test_layers_with_many_inputs(inputs, units):
    assert_model_is_same_everywhere(wide_graph(inputs, units), 9)


FAR = 5000
EDGES = sorted({0, FAR - 1} | {2**bits + step for bits in range(4, 13) for step in (-1, 0, 1)})
HEADER = f"""
from array import array
LABELS, OUTPUT, WARNS = (), 0, False
memory = array("i", range({FAR}))
_W = bytes(n * 7 % 251 for n in range({FAR}))
_H = array("H", range(3, 13 * {FAR}, 13))
_P = array("i", range(100_000, 100_000 + {FAR}))
"""


def module_that_runs(lines, name):
    """Pointers are in registers in `_network`, as far as there are any, and on the stack in `step`."""
    network, step = (lines, []) if name == "_network" else (["pass"], lines)
    functions = function("_network", network, True) + function(
        "step", [*step, "_network()", "return m[0]"], True
    )
    return "\n".join([HEADER, *functions, ""])


@pytest.mark.parametrize("name", ["_network", "step"])
@pytest.mark.parametrize("pools", ["m", "w", "h", "p", "whpm"])
def test_loads_of_each_width_at_every_distance(pools, name):
    lines = ["i = 1", "a = 0"]
    for index in EDGES:
        lines += [
            f"a += {pool}[{index}] + {pool}[{index // 2} * 2] - {pool}[i - 1 + {index}]" for pool in pools
        ]
        lines += ["m[i] = a", "i = 1"]
    assert_same_everywhere(module_that_runs(lines, name), swept_readings(2))


@pytest.mark.parametrize("name", ["_network", "step"])
@pytest.mark.parametrize("value", ["77", "a", "b", "a + b", "m[1]", "w[i]"])
def test_stores_at_every_distance(value, name):
    lines = ["i = 2", "a = 5", "b = 9"]
    for index in EDGES:
        lines += [f"m[{index}] = {value}", "a += i", "b += a", "i += 1"]
    assert_same_everywhere(module_that_runs(lines, name), swept_readings(2))


@pytest.mark.parametrize("name", ["_network", "step"])
def test_constants_of_every_size_in_a_loop_too_long_for_short_branches(name):
    magnitudes = {2**bits + step for bits in range(30) for step in (-2049, -2048, -1, 0, 1, 2047, 2048)}
    constants = sorted({sign * magnitude for magnitude in magnitudes for sign in (1, -1)})
    lines = ["a = 0", "for i in range(2):"]
    for index, constant in enumerate(constants):
        lines += [f"    a = i + {constant}", f"    if a > {constant}: m[i + {index}] = a"]
    assert_same_everywhere(module_that_runs(lines, name), swept_readings(2))
