"""Each model on each backend, beside the same network as float loops."""

import ast
import json
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from host.benchmark.rivals import loops_source
from host.deploy.ports import find_port
from host.deploy.probe import Target, probe
from host.deploy.session import BoardError, ReplSession, hold
from host.deploy.stores import ReplStore
from host.freeze.compiler import compile_mpy
from host.freeze.fixed import fixed_source
from host.freeze.module import known_readings
from host.freeze.ulab import ulab_source
from host.graph.model import Graph, Model, on_int8_grid
from host.graph.ops import View
from host.graph.store import load_model
from host.sim import runtimes
from host.sim.wasm import run_wasm, write_files

SHIPPED = ("mlp", "gru-vae", "stft-gru", "classifier", "reference-mlp")
GRU_STEP, GRU_STEPS = "gru-step", 4
MEASURES = ("heap_bytes", "allocated_bytes", "network_us", "step_us")
_ROUNDS = 2
HELPERS = {path.name: path.read_bytes() for path in Path(__file__).with_name("timed").glob("[a-z]*.py")}
_BOARD_FOLDER = "/firenose/bench"

_SCRIPT = """
import gc, json, measure
{setup}
{collect}
subject = measure.Subject("subject", {readings})
results = []
for name in {measures}:
    trials = []
    for _ in range(25 if name.endswith("_us") else 1):
        {collect}
        trials.append(getattr(subject, name)())
    results.append(min(trials))
print(json.dumps(results))
"""
_UNIX = {"setup": "", "collect": "gc.collect()"}
# The WebAssembly build's own clock counts whole milliseconds.
_WASM = {
    "setup": "import js; clock = js.performance; measure.clock_us = lambda: int(clock.now() * 1000)",
    "collect": "await collect()",
}


@dataclass(frozen=True)
class Row:
    """What one model costs on one runtime and backend."""

    model: str
    runtime: str
    backend: str
    mpy_bytes: int
    heap_bytes: int
    allocated_bytes: int  # the most in one step
    network_us: float  # the layers of one tick
    step_us: float  # features and layers, averaged over the seconds of a tick


def subjects() -> list[Model]:
    """The models that are timed: the shipped ones, and one step of a GRU."""
    return [*map(load_model, SHIPPED), _gru_step()]


def _gru_step() -> Model:
    """12 inputs and 16 units. The weights are random, as the time does not depend on them."""
    random, graph = np.random.default_rng(0), Graph(load_model("reference-mlp").features)
    given, kept = (on_int8_grid(random.normal(0, 0.3, (48, width))) for width in (12, 16))
    steps = View(0, np.tile(graph.inputs.index, (GRU_STEPS, 1)))
    return graph.finish(
        GRU_STEP, graph.gru(steps, given, kept, *np.split(random.normal(0, 0.3, 64), [48]))[0]
    )


def _forms(model: Model, target: Target) -> dict[str, str]:
    forms = {"loops": loops_source(model), "fixed": fixed_source(model, target.viper)}
    return forms | ({"ulab": ulab_source(model)} if target.ulab else {})


def _module(source: str, target: Target) -> tuple[str, bytes]:
    if target.arch or (target.mpy and not target.viper):
        return "subject.mpy", compile_mpy(source, "subject.py", target.arch)
    return "subject.py", source.encode()


def _last_tick(model: Model) -> list[list[int]]:
    return known_readings()[-model.period_s :].tolist()


def on_computer(model: Model) -> Iterator[Row]:
    """The best of a few rounds in which rivals take turns, so that a busy moment cannot favour one."""
    for runtime, run, dialect, target in [
        ("unix", _run_unix, _UNIX, Target(mpy=False, compiles_viper=True)),
        ("wasm", run_wasm, _WASM, Target(ulab=True)),
    ]:
        script = _SCRIPT.format(readings=_last_tick(model), measures=MEASURES, **dialect)
        forms = _forms(model, target)
        files = {backend: HELPERS | dict([_module(source, target)]) for backend, source in forms.items()}
        rounds = [[json.loads(run(script, files[backend])) for backend in forms] for _ in range(_ROUNDS)]
        for (backend, source), values in zip(forms.items(), np.min(rounds, axis=0).tolist(), strict=True):
            size = len(compile_mpy(source, "subject.py", "x64" if target.viper else None))
            yield _row(model, runtime, backend, size, values)


def _run_unix(script: str, files: dict[str, bytes]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), files)
        command = [str(runtimes.micropython()), "-X", "heapsize=16M", "-c", script]
        return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def _row(model: Model, runtime: str, backend: str, size: int, values: list[float]) -> Row:
    row = Row(model.name, runtime, backend, size, int(values[0]), int(values[1]), *values[2:])
    return replace(row, network_us=row.network_us / GRU_STEPS) if model.name == GRU_STEP else row


def on_board(device: str, models: list[Model], skipped: list[str]) -> Iterator[Row]:
    """Detection stops meanwhile, and starts again at the end. Forms that fail go into `skipped`."""
    port = find_port(device)
    with hold(port) as session:
        target = probe(session).target
    # Everything slow happens off the board, whose watchdog is armed while it is held.
    modules = [
        (m, name, _module(source, target)) for m in models for name, source in _forms(m, target).items()
    ]
    with hold(port, patience_s=15) as session, ExitStack() as cleanup:
        store = ReplStore(session)

        def put(name: str, content: bytes) -> None:
            store.write(f"{_BOARD_FOLDER}/{name}", content)

        cleanup.callback(_clear, store)
        for name, content in HELPERS.items():
            put(name, content)
        session.run(f"import sys\nsys.path.insert(0, {_BOARD_FOLDER!r})\nimport measure")
        for model, backend, (name, content) in modules:
            put(name, content)
            try:
                yield _row(model, "board", backend, len(content), _measure_on_board(session, model))
            except BoardError as error:
                skipped.append(f"{model.name} as {backend}: {error}")


def _clear(store: ReplStore) -> None:
    for name in store.names(_BOARD_FOLDER):
        store.remove(f"{_BOARD_FOLDER}/{name}")


def _measure_on_board(session: ReplSession, model: Model) -> list[float]:
    session.run(f"subject = None\nsubject = measure.Subject('subject', {_last_tick(model)})")
    return [ast.literal_eval(session.run(f"print(subject.{name}())")) for name in MEASURES]
