"""Real CircuitPython, when FIRENOSE_CIRCUITPYTHON names an image."""

import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from host.config.settings import Settings
from host.deploy import bundle, flash, session
from host.deploy.bundle import build_bundle
from host.deploy.install import live_bank
from host.deploy.ports import Port
from host.deploy.stores import DriveStore
from host.sim.bench import Bench
from host.sim.emulator.board import EmulatedBoard
from host.sim.wasm import read_files, write_files
from tests.system.desk import adding, air, shipped

RELOAD = """
import sys
from host.deploy import ports, session
session.reload_circuitpython(ports.Port(sys.argv[1]))
"""


@pytest.fixture
def start(circuitpython_board, circuitpython_uf2):
    def start(recording=None, before_run="", profile="bushfire", **settings):
        given = circuitpython_board, Settings(**settings), shipped(profile)
        files = build_bundle(*given, linked=not before_run).image()
        files["code.py"] = files["code.py"].replace(b"\nrun()", f"\n{before_run}\nrun()".encode())
        bench = Bench(circuitpython_board, recording or air(120))
        return EmulatedBoard(bench, firmware=circuitpython_uf2, files=files)

    return start


def wait_for_samples(board, count=2, within_s=30):
    wanted = len(board.samples) + count
    board.run(within_s, until=lambda: len(board.samples) >= wanted)
    assert len(board.samples) >= wanted, board.lines[-15:]
    return board.samples[-1]


def boots(board):
    return [event.name for event in board.events if event.kind == "boot"]


def test_smoke_raises_the_pin_and_the_alarm_outlives_a_power_cut(start):
    with start(adding(air(60), 12, pm2_5=1500), profile="home") as board:
        board.run(25, until=board.edges)
        assert 12 < board.edges()[0][0] < 18
        assert wait_for_samples(board).faults == ()
        board.power_cycle()
        assert wait_for_samples(board, 1).state == "alarm"


WEIGHED = """
import gc
def weigh(status):
    from device.node import Node
    def service(node, service=Node.service):
        service(node)
        gc.collect()
        print("free", gc.mem_free())
    Node.service = service
run(weigh)"""


def test_home_leaves_100_kb_free(circuitpython_board, circuitpython_uf2):
    files = build_bundle(circuitpython_board).image()
    files["code.py"] = files["code.py"].replace(b"\nrun()", WEIGHED.encode())
    with EmulatedBoard(Bench(circuitpython_board, air(60)), firmware=circuitpython_uf2, files=files) as board:
        assert wait_for_samples(board, 10).faults == ()
        assert int(next(line for line in board.lines[::-1] if line.startswith("free")).split()[1]) >= 100_000


def test_the_prompt_runs_lines_and_ctrl_d_restarts_without_a_reset(start):
    with start() as board:
        wait_for_samples(board)
        board.enter("\x03")
        assert board.enter("6 * 7") == "42"
        assert "SystemExit" in board.enter("raise SystemExit")
        board.enter("from device.repl import sample")
        assert board.enter("sample(2)['state']") == "'normal'"
        board.step(0.1, b"\x04")
        assert wait_for_samples(board).time_s == 1
        assert boots(board) == ["power"]


@pytest.mark.parametrize("watchdog", [True, False])
def test_detection_comes_back_after_mpremotes_opening_bytes(start, watchdog):
    with start(watchdog=watchdog) as board:
        wait_for_samples(board)
        board.step(0.5, b"\r\x03")
        board.step(0.5, b"\r\x01")
        assert wait_for_samples(board).faults == ()
        assert boots(board) == ["power", "watchdog"]


def test_an_update_and_the_bench_tools_restart_the_program_and_not_the_chip(start):
    with start() as board:
        for command in ("-c", RELOAD), ("-m", "host", "log", "--port"):
            wait_for_samples(board)
            done = board.run_command([sys.executable, *command, board.port])
            assert done.returncode == 0, done.stdout
        assert "stopped" in done.stdout
        assert wait_for_samples(board).faults == ()
        assert boots(board) == ["power"]


def flash_through_drive(board, description, drive, monkeypatch):
    """USB storage is not emulated, so the board is given a folder's files before its port is opened."""
    on_board, is_idle, is_copied = board.read_files(), Event(), Event()
    write_files(drive, on_board)
    open_port = session.open_port

    def open_once_copied(*arguments):
        is_copied.clear()
        is_idle.set()
        is_copied.wait()
        return open_port(*arguments)

    monkeypatch.setattr(session, "open_port", open_once_copied)
    monkeypatch.setattr(flash, "find_drive", lambda _: (drive, Port(board.port)))
    with ThreadPoolExecutor() as pool:
        flashing = pool.submit(flash.flash, description, profile="bushfire")
        while True:
            board.serve(until=lambda: is_idle.is_set() or flashing.done())
            if flashing.done():
                return flashing.result()
            try:
                if read_files(drive) != on_board:
                    on_board = read_files(drive)
                    board.power_cycle(on_board)
                    wait_for_samples(board, 1)
            finally:
                is_idle.clear()
                is_copied.set()


@pytest.mark.parametrize("model_works", [True, False])
def test_flash_asks_the_parts_and_tries_the_models(
    start, circuitpython_board, model_works, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    drive, fresh = tmp_path / "CIRCUITPY", bundle.build_bundle

    def with_bad_model(*arguments):
        built = fresh(*arguments)
        built.files["alarm_model.py"] += b"\ndef step(reading, hold):\n    raise KeyError\n"
        return built

    with start(recording=air(400)) as board:
        wait_for_samples(board, 1)
        if model_works:
            flash_through_drive(board, circuitpython_board, drive, monkeypatch)
        else:
            monkeypatch.setattr(flash, "build_bundle", with_bad_model)
            with pytest.raises(session.BoardError, match=r"KeyError.*keeps its old firmware"):
                flash_through_drive(board, circuitpython_board, drive, monkeypatch)
        assert wait_for_samples(board).faults == ()
    assert live_bank(DriveStore(drive), "circuitpython").endswith("b" if model_works else "a")
    printed = capsys.readouterr().out
    assert all(label in printed for label in ("SGP30", "SHT31", "BME680", "SPS30")), printed
    assert "watchdog" not in boots(board)


def test_a_crash_prints_its_traceback_and_restarts_without_a_reset(start):
    with start(before_run="import device.node\ndevice.node.telemetry = None") as board:
        board.run(30, until=lambda: sum("TypeError" in line for line in board.lines) == 2)
        assert (
            sum('device/node.py", line' in line and line.endswith("in sample") for line in board.lines) == 2
        )
        assert boots(board) == ["power"]


@pytest.mark.parametrize(
    ("function", "crash", "resets"),
    [("_file_crc", "while True: time.sleep(1)", 1), ("load_model", "raise KeyError", 0)],
    ids=["hang-inside-a-model", "error-outside"],
)
def test_a_node_that_keeps_restarting_comes_up_with_the_floor_alone(start, function, crash, resets):
    sabotage = f"import time, device.models\ndef crash(*_):\n {crash}\ndevice.models.{function} = crash"
    with start(before_run=sabotage) as board:
        assert wait_for_samples(board, within_s=50).faults == (("node", "restarting"),)
        assert boots(board) == ["power"] + ["watchdog"] * resets
