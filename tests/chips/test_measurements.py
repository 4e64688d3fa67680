"""The benchmark's figures, against what MicroPython itself says on the emulated chip."""

import pytest

from host.benchmark import firmware, inference
from host.benchmark.native import native_heap_bytes
from host.benchmark.rivals import loops_source
from host.config.settings import Settings
from host.data.scenarios import simulate
from host.deploy.boards import load_board
from host.deploy.budget import budget
from host.deploy.bundle import build_bundle
from host.freeze.compiler import compile_mpy
from host.freeze.fixed import fixed_source
from host.freeze.module import known_readings
from host.graph.store import load_model
from host.sim.bench import Bench
from host.sim.emulator.board import EmulatedBoard
from host.sim.emulator.profile import count_heap, take_costs

BOUNDS = {
    "home": {
        "heap_bytes": 64_000,
        "garbage_bytes": 1000,
        "typical_ms": 25,
        "worst_calm_ms": 50,
        "worst_ms": 66,
    },
    "mqtt": {"esp32_heap_bytes": 80_000, "garbage_bytes": 1700, "typical_ms": 54, "worst_ms": 100},
}

SPENDER = """
import gc, time
kept = []
def keep():
    kept.append(bytearray(20_000))
def waste():
    words = []
    for n in range(300):
        words.append("%d" % (n * 1.5) + "." * n)
def spin():
    start = time.ticks_us()
    while time.ticks_diff(time.ticks_us(), start) < 40_000:
        pass
def idle():
    time.sleep_ms(100)
def garbage_of(work):
    gc.collect()
    before = gc.mem_alloc()
    work()
    return gc.mem_alloc() - before
def wait():
    gc.collect()
    print(gc.mem_alloc())
    for _ in range(20):
        idle()
"""


def pico_with(files):
    air = simulate("background", seed=1, duration_s=30).recording
    return EmulatedBoard(Bench(load_board("pico"), air), files=files, profile=True)


def test_the_profiler_agrees_with_micropython():
    with pico_with({"spender.mpy": compile_mpy(SPENDER, "spender.py")}) as board:
        board.run(1)
        board.enter("import spender; spender.keep(); spender.spin(); spender.idle()")
        garbage = int(board.enter("spender.garbage_of(spender.waste)"))
        costs = {cost.function: cost for cost in take_costs(board) if cost.module == "spender"}
        in_use = int(board.step(0.5, b"spender.wait()\r").split()[-1])
        heap = count_heap(board)
    assert costs["waste"].allocated_bytes == garbage > 40_000
    assert costs["spin"].cycles == pytest.approx(5_000_000, rel=0.02)
    assert costs["idle"].cycles < 200_000
    assert sum(held.heap_bytes for held in heap) == pytest.approx(in_use, abs=200)
    assert 20_000 <= sum(held.heap_bytes for held in heap if held.function == "keep") < 20_100


@pytest.mark.parametrize("name", ["reference-mlp", "stft-gru"])
def test_a_models_heap_is_what_the_chip_pays(name):
    source = fixed_source(load_model(name), viper=True)
    files = inference.HELPERS | {"model.mpy": compile_mpy(source, "model.py", "armv6m")}
    with pico_with(files) as board:
        board.run(1)
        board.enter("import measure")
        paid = int(board.enter(f"measure.Subject('model', {known_readings()[:1].tolist()}).heap_bytes()"))
    assert native_heap_bytes(source) == pytest.approx(paid, abs=800)


def test_a_boards_allocation_is_counted_even_when_it_outgrows_the_heap():
    model = load_model("stft-gru")
    files = inference.HELPERS | {"subject.mpy": compile_mpy(loops_source(model), "subject.py")}
    with pico_with(files) as board:
        board.run(1)
        board.enter("import gc, measure")
        board.enter(f"subject = measure.Subject('subject', {known_readings()[-model.period_s :].tolist()})")
        board.enter("gc.collect(); ballast = [bytes(1000) for _ in range(gc.mem_free() // 1024 - 50)]")
        free = int(board.enter("gc.collect(); gc.mem_free()"))
        reported = int(board.enter("subject.allocated_bytes()"))
        take_costs(board)
        board.enter("subject._run_steps(1)")
        counted = sum(cost.allocated_bytes for cost in take_costs(board))
    assert reported > free
    assert reported == pytest.approx(counted, rel=0.05)


@pytest.mark.parametrize("setup", firmware.SETUPS)
def test_the_whole_firmware_is_measured_and_costs_no_more_than_it_did(setup):
    run = firmware.measure(setup)
    summary, modules = run.summary(), run.by_module()
    assert sum(row["heap_bytes"] for row in modules) == summary["heap_bytes"]
    assert any("mqtt" in row["module"] for row in modules) == (setup == "mqtt")
    assert 0 < summary["native_bytes"] < summary["heap_bytes"]
    assert 0 < summary["typical_ms"] <= summary["worst_calm_ms"] <= summary["worst_ms"]
    summary["esp32_heap_bytes"] = summary["heap_bytes"] - summary["native_bytes"]
    # The aim for `home`'s worst second is 50 ms too. Its bound only keeps it from growing unnoticed.
    assert {name: summary[name] for name, most in BOUNDS[setup].items() if summary[name] > most} == {}
    settings = Settings(**firmware.SETUPS[setup])
    foreseen = budget(build_bundle(load_board("pico_w"), settings), settings, "rp2040").needed_bytes
    assert summary["alarm_heap_bytes"] + 4000 < foreseen < 1.25 * summary["alarm_heap_bytes"]


def test_an_unknown_setup_is_refused(firenose):
    done = firenose("bench", "--chip", "garage")
    assert done.returncode and "choose home or mqtt" in done.stderr
