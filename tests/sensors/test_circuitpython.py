"""The CircuitPython layer, against fakes. No package provides CircuitPython itself."""

import ast
from importlib.metadata import distribution

import numpy as np
import pytest

from host.deploy.boards import load_board
from host.deploy.bundle import build_bundle
from host.deploy.lineup import Lineup
from host.graph.store import load_model
from host.node.telemetry import parse_line
from host.sim import headless
from host.sim.bench import Bench
from host.sim.faults import parse_fault
from tests.sensors.rig import BOARD_SIDE, air, as_circuitpython

FAKES = ast.parse((BOARD_SIDE / "fake_circuitpython.py").read_text(encoding="utf-8"))
MODULES = [node for node in FAKES.body if isinstance(node, ast.ClassDef)]
STAND_IN = load_board("pico")
FEATHERS = {
    "feather_rp2040": "adafruit_feather_rp2040",
    "feather_esp32s3": "adafruit_feather_esp32s3_nopsram",
}


def stub(path):
    return ast.parse(distribution("circuitpython-stubs").locate_file(path).read_text(encoding="utf-8"))


def members(scope):
    found = {}
    for node in scope.body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            found.setdefault(node.name, node)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            found[ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)] = node
    return found


def assert_follows(fake, real):
    for name, node in members(fake).items():
        if name.startswith("_") and not name.endswith("__"):
            continue
        original = members(real)[name]
        if isinstance(node, ast.ClassDef):
            assert_follows(node, original)
        elif isinstance(node, ast.FunctionDef) and isinstance(original, ast.FunctionDef):
            assert [each.arg for each in node.args.args] == [each.arg for each in original.args.args], name
            assert {each.arg for each in node.args.kwonlyargs} <= {
                each.arg for each in original.args.kwonlyargs
            }


def pin_numbers(feather):
    """Each of the Feather's pins, as the virtual board's pin with the same job."""
    numbers = {}
    for role, pin in feather.pins:
        other = getattr(STAND_IN.pins, role)
        if isinstance(pin, str):
            numbers[pin] = other
        elif pin:
            numbers |= dict(zip(pin.as_tuple()[1:], other.as_tuple()[1:], strict=True))
    return numbers


def run_feather(recording, *faults, backend, **options):
    feather = load_board("feather_rp2040")
    files = build_bundle(
        feather, lineup=Lineup("home", load_model("mlp"), None, None), backend=backend
    ).image()
    files |= as_circuitpython(pin_numbers(feather)) | {"main.py": files["code.py"]}
    return headless.run(Bench(STAND_IN, recording, faults=[*map(parse_fault, faults)]), files, **options)


def smoulder(start_s, seconds):
    def rise(clean, per_s):
        return lambda time_s: clean + per_s * np.maximum(time_s - start_s, 0)

    growth = {"pm1_0": (7, 6), "pm2_5": (11, 9), "tvoc_ppb": (120, 40), "eco2_ppm": (560, 10)}
    return air(seconds, **{name: rise(*line) for name, line in growth.items()})


@pytest.mark.parametrize("fake", MODULES, ids=lambda node: node.name)
def test_the_fakes_follow_the_stubs(fake):
    assert_follows(fake, stub(f"{fake.name}-stubs/__init__.pyi"))


@pytest.mark.parametrize(("name", "board_id"), FEATHERS.items())
def test_the_board_files_name_real_pins(name, board_id):
    assert (
        pin_numbers(load_board(name)).keys()
        <= members(stub(f"board_definitions/{board_id}/__init__.pyi")).keys()
    )


def test_the_whole_firmware_alarms_on_ulab_past_a_tick_wrap_and_an_unread_port():
    result = run_feather(smoulder(80, 180), "serial-unread@40-75", backend="ulab", runtime="wasm")
    ((rose_s, _),) = result.edges("alarm")
    last = parse_line(result.lines[-1])
    assert 80 < rose_s < 180
    assert (last.state, last.cause, last.faults) == ("alarm", "mlp", ())
    assert last.time_s >= 178
    assert len(result.edges("sounder")) > 6


def test_an_alarm_survives_a_power_cut_in_nvm():
    smoke = air(60, pm2_5=lambda time_s: np.where((time_s > 10) & (time_s < 30), 2000, 11))
    result = run_feather(smoke, backend="fixed", power_cuts=[35])
    assert parse_line(result.lines[-1]).time_s < 30
    assert parse_line(result.lines[-1]).alarm_pin
    assert "nvm" in result.files and not [name for name in result.files if "state" in name]


def test_ctrl_c_keeps_the_watchdog_fed_and_restarts_after_ten_minutes():
    result = run_feather(air(640), backend="fixed", interrupts=[10])
    _, restart = [event for event in result.events if event.kind == "boot"]
    assert restart.name == "reset" and 600 < restart.time_s < 625
    assert parse_line(result.lines[-1]).state == "normal"
