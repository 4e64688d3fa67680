"""Each backend against the trained model, on the interpreter or compiler that it is for."""

import ast
import json
import shutil
import subprocess
from array import array

import numpy as np
import pytest

from host.benchmark.cortex_m0 import EmulatedModule
from host.data.sampling import Readings
from host.freeze.batch import score
from host.freeze.c_header import c_source
from host.freeze.compiler import compile_mpy
from host.freeze.fixed import fixed_source
from host.freeze.frozen import SCORE_TOLERANCE, compare
from host.freeze.running import c_compiler, load_module, run_header, run_module
from host.freeze.sweep import swept_readings
from host.freeze.ulab import ulab_source
from host.graph.floating import predict
from host.graph.store import load_model, shipped_names
from host.sim.wasm import run_wasm
from tests.conftest import ROOT
from tests.host.freeze.examples import EXAMPLES, extreme_readings

READINGS: Readings = np.concatenate([swept_readings(720, seed=1), extreme_readings(180)])
HOLD = np.arange(len(READINGS)) % 150 > 100
STRICT = ["-O2", "-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-pedantic", "-Werror"]

# Prints the outputs for every reading. With `locked`, an allocation in a step is an error.
PLAY = """
import json, micropython, model
from array import array
from device.detect.known_input import passes_known_input
outputs = []
for row, hold in zip({rows}, {hold}):
    reading = array("i", row)
    {lock}
    score = model.step(reading, hold)
    {unlock}
    others = model.memory[model.OUTPUT + 1 : model.OUTPUT + (len(model.LABELS) or 1 + model.WARNS)]
    outputs.append([score] + [x if score >= 0 else score for x in others])
    {pause}
assert passes_known_input(model)
print(json.dumps(outputs))
"""
DEVICE_FILES = {
    name: (ROOT / name).read_text(encoding="utf-8")
    for name in (
        "device/channels.py",
        "device/reading.py",
        "device/detect/frozen.py",
        "device/detect/known_input.py",
    )
}


def play(locked, pause=""):
    lock, unlock = ("micropython.heap_lock()", "micropython.heap_unlock()") if locked else ("", "")
    return PLAY.format(
        rows=READINGS.tolist(), hold=HOLD.astype(int).tolist(), lock=lock, unlock=unlock, pause=pause
    )


@pytest.fixture(scope="module", params=[*EXAMPLES, *shipped_names()])
def model(request):
    return EXAMPLES[request.param]() if request.param in EXAMPLES else load_model(request.param)


@pytest.fixture(scope="module")
def expected(model):
    return score(model, READINGS, HOLD)


def test_fixed_point_follows_the_trained_model(model, expected):
    assert compare(predict(model, READINGS, HOLD), expected).worst_error <= SCORE_TOLERANCE


def test_viper_on_a_64_bit_micropython_gives_the_same_bits_and_allocates_nothing(
    model, expected, run_micropython, tmp_path
):
    (tmp_path / "model.py").write_text(fixed_source(model, viper=True))
    assert json.loads(run_micropython(play(locked=True), path=tmp_path)) == expected.tolist()


def test_bytecode_with_31_bit_integers_gives_the_same_bits_and_allocates_nothing(model, expected):
    files = DEVICE_FILES | {"model.mpy": compile_mpy(fixed_source(model, viper=False), "model.py")}
    assert json.loads(run_wasm(play(locked=True), files)) == expected.tolist()


def test_viper_on_a_32_bit_processor_gives_the_same_bits(model, expected):
    rows = slice(len(READINGS) - 260, None)
    outputs = run_module(EmulatedModule(fixed_source(model, viper=True)), READINGS[rows], HOLD[rows])
    assert outputs.tolist() == score(model, READINGS[rows], HOLD[rows]).tolist()


@pytest.mark.parametrize("arch", ["xtensawin", "rv32imc", "armv7emsp"])
def test_viper_compiles_for_the_other_boards(model, arch):
    assert compile_mpy(fixed_source(model, viper=True), "model.py", arch)[:2] == b"M\x06"


def test_real_ulab_follows_the_trained_model(model):
    script = play(locked=False, pause="if len(outputs) % 100 == 0: await collect()")
    outputs = np.array(json.loads(run_wasm(script, DEVICE_FILES | {"model.py": ulab_source(model)})))
    assert compare(predict(model, READINGS, HOLD), outputs).worst_error <= 0.0011


def test_ulab_source_keeps_to_what_circuitpython_9_has(model):
    tree = ast.parse(ulab_source(model))
    used = {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    functions = {"array", "concatenate", "dot", "exp", "log", "maximum", "minimum", "sort", "tanh", "zeros"}
    assert used <= functions | {"clip", "copy", "flatten", "reshape", "transpose"}
    assert not any(isinstance(node, ast.MatMult) for node in ast.walk(tree))


@pytest.mark.skipif(not c_compiler(), reason="needs a C compiler")
def test_c_gives_the_same_bits_without_warnings_or_undefined_behaviour(model, expected):
    flags = [*STRICT, "-fsanitize=undefined", "-fno-sanitize-recover"]
    assert run_header(c_source(model), model, READINGS, HOLD, flags).tolist() == expected.tolist()


@pytest.mark.skipif(not shutil.which("arm-none-eabi-gcc"), reason="needs arm-none-eabi-gcc")
@pytest.mark.parametrize("name", ["gru-vae", "stft-gru"])
def test_anomaly_models_fit_an_stm32wle5(name):
    from host.benchmark.c_code import stm32wle5_size

    flash, ram = stm32wle5_size(load_model(name))
    assert 1000 < flash <= 32_000
    assert 100 < ram <= 8000


@pytest.mark.skipif(not c_compiler(), reason="needs a C compiler")
def test_the_manuals_c_example_compiles(tmp_path):
    page = (ROOT / "docs/c-export.md").read_text(encoding="utf-8")
    (tmp_path / "example.c").write_text(page.split("```c\n")[1].split("```")[0], encoding="utf-8")
    (tmp_path / "gru_vae.h").write_text(c_source(load_model("gru-vae")))
    done = subprocess.run([c_compiler(), *STRICT, "-c", "example.c"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr


class Checked(ast.NodeTransformer):
    """Routes every operation and store through a check of what 32-bit viper and C can do."""

    def visit_BinOp(self, node):
        self.generic_visit(node)
        symbol = ast.unparse(ast.BinOp(ast.Name(""), node.op, ast.Name(""))).strip()
        return ast.Call(ast.Name("checked"), [node.left, ast.Constant(symbol), node.right], [])

    def visit_AugAssign(self, node):
        return self.visit(ast.Assign([node.target], ast.BinOp(node.target, node.op, node.value), lineno=0))

    def visit_Subscript(self, node):
        self.generic_visit(node)
        node.slice = ast.Call(ast.Name("natural"), [node.slice], [])
        return node


def natural(value):
    assert value >= 0
    return value


def checked(left, symbol, right):
    match symbol:
        case "+":
            result = left + right
        case "-":
            result = left - right
        case "*":
            result = left * right
        case "//":
            result = natural(left) // natural(right)
        case "<<":
            result = natural(left) << natural(right)
        case ">>":
            assert right < 32
            result = left >> natural(right)
        case "&":
            result = left & right
        case "|":
            result = left | right
    assert -(1 << 30) <= result < 1 << 30
    return result


def test_no_integer_leaves_31_bits_at_the_extremes_of_every_channel(model):
    module = load_module(ast.unparse(Checked().visit(ast.parse(fixed_source(model, viper=False)))))
    module.checked, module.natural = checked, natural
    readings = extreme_readings(240, seed=2)
    for row, wanted in zip(readings.tolist(), score(model, readings)[:, 0], strict=True):
        assert module.step(array("i", row), 0) == wanted
        assert min(module.memory) >= 0
