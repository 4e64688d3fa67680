import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from host.cli.inputs import Columns
from host.errors import FirenoseError
from host.sim.faults import describe_faults, parse_fault
from host.tables import Column, RowLayout

if TYPE_CHECKING:
    from host.sim.bench import Bench
    from host.sim.trace import TraceEntry

app = typer.Typer()

_FAULTS = "\b\nFaults (the first part is the default):\n" + "\n".join(describe_faults())
_BOOTS = {"power": "power on", "reset": "reset", "watchdog": "watchdog reset", "soft": "soft reset"}
_PRESS_S = 0.3
_CLEAN_AIR_S = 6 * 3600
_TIMELINE = RowLayout(Column(width=11, is_right=True), Column())
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")


@app.command(epilog=_FAULTS)
def sim(
    recording: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="What the sensors measure; by default, simulated clean air."),
    ] = None,
    board: Annotated[str, typer.Option(help="A board's name or file, for the wiring.")] = "esp32",
    speed: Annotated[float, typer.Option(help="Seconds of the recording in each real second.")] = 1,
    fault: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND[:PART][@START[-END]]",
            help="Inject a fault that --help lists, as in bad-crc:sht31@60-120. May be repeated.",
        ),
    ] = None,
    sensors: Annotated[
        str | None,
        typer.Option(
            metavar="PART,...",
            help="The parts to fit, as in sgp41,sht40,pmsa003i.  [default: those that the recording needs]",
        ),
    ] = None,
    particles: Annotated[
        str | None, typer.Option(help="The particle sensor: sps30-i2c (default), sps30-uart or pms5003.")
    ] = None,
    modem: Annotated[str | None, typer.Option(help="The LoRaWAN modem: wio-e5 (default) or rak3172.")] = None,
    without: Annotated[
        list[str] | None, typer.Option(metavar="PART", help="Leave out a part, such as sht31 or particles.")
    ] = None,
    press: Annotated[
        list[float] | None, typer.Option(metavar="SECOND", min=0, max=1e9, help="Press the button then.")
    ] = None,
    image: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep the board's flash in this file.")
    ] = None,
    emulate: Annotated[
        bool, typer.Option("--emulate", help="Run real firmware on an emulated RP2040, as with --board pico.")
    ] = False,
    firmware: Annotated[
        Path | None,
        typer.Option(metavar="FILE.uf2", help="What --emulate runs; by default it builds MicroPython."),
    ] = None,
    wire: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Join the interconnect of every board that names this file."),
    ] = None,
    column: Columns = None,
) -> None:
    """Run a virtual board on a recording. The first line of output is its port."""
    if sys.platform == "win32":
        raise FirenoseError("the virtual board needs a pty: run it under WSL, Linux or macOS")
    if firmware and not emulate:
        raise FirenoseError("--firmware is for an emulated chip: add --emulate")
    from host.data.reader import read_recording
    from host.data.scenarios import simulate
    from host.deploy.boards import load_board
    from host.sim.bench import Bench
    from host.sim.virtual import VirtualBoard

    faults = [parse_fault(text) for text in fault or ()]
    presses = [(time_s, _PRESS_S) for time_s in press or ()]
    notes: list[str] = []  # held back, so that the port comes first even where stderr joins stdout
    wiring = load_board(board)
    if recording:
        air = read_recording(recording, column or (), notes.append)
    else:
        air = simulate("background", seed=0, duration_s=_CLEAN_AIR_S, dropouts=False).recording
    modem = modem or ("wio-e5" if wiring.pins.modem else None)
    fitted = None if sensors is None else sensors.lower().replace(",", " ").split()
    bench = Bench(
        wiring, air, particles, without or (), faults, presses, modem=modem, wire=wire, sensors=fitted
    )
    notes.append(f"{bench.board.title} with {', '.join(bench.parts) or 'no sensors'}")
    _when_stopped(sys.exit)
    if emulate:
        _emulate(bench, firmware, image, speed, notes)
        return
    with VirtualBoard(bench, speed=speed, image=image, on_event=_show) as virtual:
        typer.echo("\n".join(notes), err=True)
        virtual.join()


def _emulate(bench: "Bench", uf2: Path | None, image: Path | None, speed: float, notes: list[str]) -> None:
    from host.sim.emulator.board import EmulatedBoard
    from host.sim.emulator.live import keep_running
    from host.sim.virtual import check_speed

    def show(event: "TraceEntry") -> None:
        _show(event)
        if event.kind == "port":
            typer.echo("\n".join(notes), err=True)

    check_speed(speed)
    with EmulatedBoard(bench, firmware=uf2, image=image) as board:
        stopped = threading.Event()
        _when_stopped(stopped.set)  # between two steps, so that the flash can be saved
        keep_running(board, speed, show, stopped.is_set)


def _when_stopped(action: Callable[[], None]) -> None:
    for name in _STOP_SIGNALS:
        signal.signal(getattr(signal, name), lambda *_: action())


def _show(event: "TraceEntry") -> None:
    if event.kind == "port":
        print(event.name, flush=True)
    elif text := _describe(event):
        print(_TIMELINE.row(f"{event.time_s:.2f} s", text), flush=True)


def _describe(event: "TraceEntry") -> str | None:
    if event.kind == "pin" and event.name == "alarm":
        return f"alarm pin {'high' if event.value else 'low'}"
    if event.kind == "note" and event.name == "modem":
        return f"modem {event.value}"
    if event.kind == "boot":
        return _BOOTS[event.name]
    if event.kind == "crash":
        return f"hard fault: {event.value}"
    if event.kind == "drive":
        return f"CircuitPython's drive is {event.name}; the board restarts when it changes"
    if event.kind == "recording":
        return "the recording has ended: its last values hold, in real time"
    return "at the prompt" if event.kind == "prompt" else None
