"""Quantisation, the parity gate, batch scoring and the freeze command."""

from array import array
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from device.detect.known_input import passes_known_input
from host.errors import FirenoseError
from host.freeze import frozen
from host.freeze.batch import BatchScorer, score
from host.freeze.c_header import c_source
from host.freeze.compiler import compile_mpy
from host.freeze.fixed import fixed_source
from host.freeze.lowering import ln, lower
from host.freeze.running import load_module, run_module
from host.freeze.sweep import swept_readings
from host.graph.floating import predict
from host.graph.model import Graph, on_int8_grid
from host.graph.store import load_model, shipped_names
from tests.host.freeze.examples import EXAMPLES, MIXED, Weights, fused, recurrent

READINGS = swept_readings(800, seed=3)


@settings(max_examples=25)
@given(
    seed=st.integers(0, 10**6),
    widths=st.lists(st.integers(1, 20), max_size=3),
    gain=st.floats(0.01, 2),
    grid=st.booleans(),
)
def test_any_small_network_quantises_within_tolerance(seed, widths, gain, grid):
    graph, weights = Graph(MIXED), Weights(seed)
    x = graph.inputs
    for units in widths:
        weight, bias = weights.layer(units, x.shape[0], grid=False)
        x = graph.dense(x, on_int8_grid(weight * gain) if grid else weight * gain, bias, low=0)
    model = graph.finish("any", graph.curve(graph.dense(x, *weights.layer(1, x.shape[0])), "sigmoid"))
    written = run_module(load_module(fixed_source(model, viper=True)), READINGS[:200], np.zeros(200, bool))
    assert written.tolist() == score(model, READINGS[:200]).tolist()
    assert frozen.compare(predict(model, READINGS), score(model, READINGS)).worst_error <= 0.01


def test_weights_take_one_byte_where_they_fit_it_and_two_elsewhere():
    wide, narrow = (np.ptp(lower(fused()).steps[n].affine.weight) for n in (0, 1))
    assert narrow < 256 < wide < 65_536


def test_a_model_that_cannot_fit_32_bits_is_refused():
    graph = Graph(MIXED)
    x = graph.dense(graph.inputs, np.full(len(MIXED), 1e12))
    with pytest.raises(FirenoseError, match="layer 2 could overflow"):
        lower(graph.finish("huge", graph.curve(x, "sigmoid")))


@pytest.mark.parametrize("backend", frozen.BACKENDS)
@pytest.mark.parametrize("name", shipped_names())
def test_every_shipped_model_passes_the_gate(name, backend):
    assert frozen.freeze(load_model(name), backend).parity.passed


@pytest.mark.parametrize("backend", frozen.BACKENDS)
def test_the_gate_runs_what_was_written(backend, monkeypatch):
    other = fused(seed=1)
    for writer in "fixed_source", "ulab_source", "c_source":
        write = getattr(frozen, writer)
        monkeypatch.setattr(frozen, writer, lambda _, *rest, write=write: write(other, *rest))
    with pytest.raises(FirenoseError, match="does not match the trained model"):
        frozen.freeze(fused(), backend)


def test_the_gate_counts_decisions_as_well_as_scores():
    parity = frozen.compare(np.full((1000, 1), 0.501), np.array([[501]] * 998 + [[499]] * 2))
    assert parity.worst_error < 0.01
    assert not parity.passed


@settings(max_examples=20)
@given(
    name=st.sampled_from(list(EXAMPLES)),
    flips=st.lists(st.integers(0, len(READINGS)), max_size=8),
    cuts=st.lists(st.integers(1, len(READINGS) - 1), max_size=4, unique=True),
)
def test_scoring_ahead_is_exact_wherever_hold_changes_and_blocks_end(name, flips, cuts):
    model = EXAMPLES[name]()
    hold = np.searchsorted(sorted(flips), np.arange(len(READINGS))) % 2
    scorer, held, outputs = BatchScorer(model), iter(hold.tolist()), []
    for block in np.split(READINGS, sorted(cuts)):
        scorer.feed(block)
        for _ in block:
            outputs.append([scorer.step(None, next(held)), *scorer.memory[1:]])
    assert outputs == score(model, READINGS, hold).tolist()


@pytest.mark.parametrize("name", ["mlp", "mlp-workshop", "gru-vae", "stft-gru"])
def test_the_known_input_finds_a_shipped_model_that_has_gone_silent(name):
    module = load_module(fixed_source(load_model(name), viper=False))
    assert passes_known_input(module)
    module.step = lambda reading, hold: 0
    assert not passes_known_input(module)


def test_the_known_input_finds_damaged_weights_and_keeps_the_baselines():
    module = load_module(fixed_source(recurrent(), viper=False))
    for row in READINGS[:50].tolist():
        module.step(array("i", row), 0)
    learned = module.memory[: module.BASELINES]
    assert any(learned)
    assert passes_known_input(module)
    assert module.memory[: module.BASELINES] == learned
    module._H = array("H", reversed(module._H))
    assert not passes_known_input(module)


def test_the_reference_mlp_is_half_its_published_size():
    model = load_model("reference-mlp")
    assert len(compile_mpy(fixed_source(model, viper=False), "reference_mlp.py")) <= 2000


def test_names_and_paths_stay_text_in_generated_code():
    text = '*/ ??/ "\nraise SystemExit # coding: utf-7 \\'
    model = replace(
        EXAMPLES["spectral"](), name=text, labels=(text, "b", "c"), card={"data": text, "command": text}
    )
    module = load_module(fixed_source(model, viper=False))
    assert (module.NAME, module.LABELS[0]) == (text, text)
    assert frozen.freeze(model, "c").parity.passed
    assert not any(line.startswith("raise") for line in c_source(model).splitlines())


def test_freeze_writes_a_module_that_micropython_imports(firenose, run_micropython, tmp_path):
    done = firenose("freeze", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert "Parity passed" in done.stdout
    assert "Audit passed" in done.stdout
    (tmp_path / "mlp.py").unlink()
    assert run_micropython("import mlp; print(mlp.NAME)", path=tmp_path) == "mlp\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["nothing"], "no model nothing"), (["--backend", "x"], "unknown backend"), (["--arch", "z80"], "z80")],
)
def test_freeze_explains_bad_arguments_and_writes_nothing(firenose, tmp_path, arguments, message):
    done = firenose("freeze", *arguments, "--out", tmp_path / "out")
    assert done.returncode == 1
    assert message in done.stderr
    assert done.stderr.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_a_layers_logarithm_is_close_and_never_falls():
    x = np.arange(1 << 16)
    found = ln(x, 1 << 12, 12)
    assert np.abs(found / 4096 - np.log1p(x / 4096)).max() < 0.001
    assert np.diff(found).min() >= 0  # range proofs take it at the two ends
