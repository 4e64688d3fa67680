"""The benchmark's parts. What they time is not judged here."""

import shutil
import sys

import numpy as np
import pytest

from host.benchmark import c_code, inference, rp2040
from host.benchmark.rivals import loops_source
from host.benchmark.timed import loops
from host.freeze.frozen import compare
from host.freeze.running import c_compiler, load_module, run_module
from host.freeze.sweep import swept_readings
from host.graph.floating import predict
from host.graph.store import load_model
from tests.host.freeze.examples import EXAMPLES


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_rival_computes_the_same_network(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "loops", loops)
    model, readings = EXAMPLES[name](), swept_readings(300)
    outputs = run_module(load_module(loops_source(model)), readings, np.zeros(300, bool))
    assert compare(predict(model, readings), outputs).worst_error <= 0.001


def test_only_the_fixed_backend_allocates_nothing():
    rows = list(inference.on_computer(load_model("reference-mlp")))
    assert {(row.runtime, row.backend) for row in rows if not row.allocated_bytes} == {
        ("unix", "fixed"),
        ("wasm", "fixed"),
    }
    assert len(rows) == 5


def test_a_model_that_runs_every_second_costs_much_the_same_each_time():
    row = rp2040.on_rp2040(load_model("reference-mlp"))
    assert 1000 < row.mean_cycles <= row.worst_cycles < 2 * row.mean_cycles


@pytest.mark.skipif(not shutil.which(c_code.ARM_COMPILER), reason=f"needs {c_code.ARM_COMPILER}")
def test_the_reference_mlp_compiles_to_half_its_published_size():
    assert c_code.stm32wle5_size(load_model("reference-mlp"))[0] <= 1900


@pytest.mark.skipif(not (c_compiler() and c_code.has_arm_c_library()), reason="needs C compilers")
def test_our_c_compiles_smaller_than_emlearns():
    measured = c_code.beside_emlearn(load_model("reference-mlp"))
    assert measured["firenose"]["m0_bytes"] < measured["emlearn"]["m0_bytes"]
