"""What the firmware allocates between a reading and the pin."""

from host.deploy.boards import load_board
from host.deploy.bundle import build_bundle
from host.deploy.lineup import Lineup, choose_models
from host.deploy.probe import Target
from host.errors import FirenoseError
from host.formats.telemetry import parse_line
from host.graph.store import load_model
from host.sim import headless
from host.sim.bench import Bench
from host.sim.soak import UNIX_PORT, planted_air

_PLAIN = Target()  # `fixed` as bytecode, for the WebAssembly build has no viper
_FIRE_AT_S, _RUN_S = 130, 200  # late enough for every model's window to be full

_DECIDING = """
import gc, micropython, sys
sys.path.insert(0, "/firenose/a")
from device.main import run
from device.node import Node
decide = Node.decide
def watched(node):
    gc.disable()
    before = gc.mem_alloc()
    if {locked}: micropython.heap_lock()
    try:
        decide(node)
    finally:
        if {locked}: micropython.heap_unlock()
        gc.enable()
    print("allocated", gc.mem_alloc() - before)
Node.decide = watched
run()
"""


def bytes_to_pin(model_name: str) -> int:
    """The most that any sample of a simulated fire allocates, with viper and with 31-bit integers.

    The model takes its place in the `home` profile. Where nothing is allocated, the run is repeated under
    `heap_lock` and must still score and alarm.
    """
    model = load_model(model_name)
    home = choose_models()
    lineup = home._replace(classifier=model) if model.labels else home._replace(alarm=model)
    most = max(_allocated(lineup, runtime, locked=False) for runtime in ("unix", "wasm"))
    return most or max(_allocated(lineup, runtime, locked=True) for runtime in ("unix", "wasm"))


def _allocated(lineup: Lineup, runtime: headless.Runtime, locked: bool) -> int:
    board = load_board("pico")
    target = UNIX_PORT if runtime == "unix" else _PLAIN
    files = build_bundle(board, lineup=lineup, target=target).image()
    files["main.py"] = _DECIDING.format(locked=locked).encode()
    bench = Bench(board, planted_air(1000, [_FIRE_AT_S]))
    result = headless.run(bench, files, seconds=_RUN_S, runtime=runtime)
    samples = [sample for sample in map(parse_line, result.lines) if sample]
    if len(samples) < _RUN_S - 1 or not result.edges() or any(sample.faults for sample in samples):
        raise FirenoseError(f"the firmware did not run cleanly while it was measured: {result.lines[-1]}")
    return max(int(line.split()[1]) for line in result.lines if line.startswith("allocated"))
