import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()

PortOption = Annotated[str | None, typer.Option(help="The board's serial port.  [default: the only one]")]
TracebackOption = Annotated[
    bool, typer.Option("--traceback", help="If code fails on the board, print its whole traceback.")
]
ProfileOption = Annotated[
    str | None, typer.Option(help="home, workshop or bushfire.  [default: as flashed, or home]")
]
ModelOption = Annotated[
    str | None,
    typer.Option(
        help="The scorer that drives the alarm: a shipped name, a saved model's path, `default` or "
        "`keep`.  [default: as flashed]"
    ),
]
_BOARD_HELP = "A name from `firenose boards`, or the path of a board file."


@contextmanager
def _board_traceback(is_wanted: bool) -> Iterator[None]:
    from host.deploy.session import BoardError

    try:
        yield
    except BoardError as error:
        if "\n" not in error.traceback:
            raise
        if not is_wanted:
            raise BoardError(f"{error} (--traceback shows where)") from None
        print(error.traceback, file=sys.stderr)
        raise


@app.command()
def init(
    board: Annotated[str | None, typer.Option(help=_BOARD_HELP)] = None,
    port: PortOption = None,
    drive: Annotated[
        Path | None, typer.Option(help="The drive of a Pico in its boot loader.  [default: the only one]")
    ] = None,
    firmware: Annotated[
        Path | None, typer.Option(help="Install this .bin or .uf2 file in place of the official MicroPython.")
    ] = None,
    mirror: Annotated[
        str | None, typer.Option(help="The URL of a folder with the official images, under their own names.")
    ] = None,
    reinstall: Annotated[
        bool, typer.Option("--reinstall", help="Install MicroPython even if the board has it.")
    ] = False,
    name: Annotated[str | None, typer.Option(help="The room's name, which the node goes by.")] = None,
    profile: ProfileOption = None,
    model: ModelOption = None,
    wifi: Annotated[str | None, typer.Option(help='The Wi-Fi network, or "" for none.')] = None,
    wifi_password: Annotated[
        str | None, typer.Option(envvar="FIRENOSE_WIFI_PASSWORD", show_envvar=True, help="Its password.")
    ] = None,
    mqtt: Annotated[str | None, typer.Option(help="The broker: mqtt[s]://[USER@]HOST[:PORT].")] = None,
    mqtt_password: Annotated[
        str | None, typer.Option(envvar="FIRENOSE_MQTT_PASSWORD", show_envvar=True, help="USER's password.")
    ] = None,
    ca_file: Annotated[Path | None, typer.Option(help="The broker's CA, for mqtts://.")] = None,
    settings: Annotated[Path, typer.Option(help="The file to add the node to.")] = Path("firenose.toml"),
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Ask nothing: erase if need be, and take each default.")
    ] = False,
    traceback: TracebackOption = False,
) -> None:
    """Take a blank board to a running node. It asks for whatever the options leave open."""
    from host.deploy.setup.init import init
    from host.deploy.setup.questions import Answers
    from host.deploy.setup.runtime import ImageOrigin

    answers = Answers(board, name, profile, model, wifi, wifi_password, mqtt, mqtt_password, ca_file, yes)
    with _board_traceback(traceback):
        init(answers, ImageOrigin(firmware, mirror, reinstall), settings, port, drive)


@app.command()
def flash(
    board: Annotated[str | None, typer.Option(help=_BOARD_HELP + "  [default: as flashed]")] = None,
    port: Annotated[
        str | None,
        typer.Option(help="The board's serial port, or its CIRCUITPY drive.  [default: the only one]"),
    ] = None,
    node: Annotated[
        str | None, typer.Option(help="Which node of a fleet file this is.  [default: as flashed]")
    ] = None,
    profile: ProfileOption = None,
    model: ModelOption = None,
    backend: Annotated[
        str | None, typer.Option(help="fixed or ulab.  [default: the board's fastest]")
    ] = None,
    settings: Annotated[
        Path | None,
        typer.Option(help="The settings file.  [default: firenose.toml, or else the board's own]"),
    ] = None,
    allow_failed_audit: Annotated[
        bool, typer.Option("--allow-failed-audit", help="Let a model that fails the audit drive the alarm.")
    ] = False,
    traceback: TracebackOption = False,
) -> None:
    """Put the detector on a board, and confirm that it runs."""
    from host.deploy.boards import load_board
    from host.deploy.flash import flash

    with _board_traceback(traceback):
        named = load_board(board) if board else None
        flash(named, port, settings, profile, model, backend, allow_failed_audit, node)


@app.command()
def boards(
    board: Annotated[str | None, typer.Argument(help=_BOARD_HELP + "  [default: all]")] = None,
) -> None:
    """Print each board's wiring."""
    from host.deploy.boards import board_names, load_board
    from host.deploy.wiring_guide import describe_wiring

    print("\n\n".join(describe_wiring(load_board(name)) for name in ([board] if board else board_names())))


@app.command()
def doctor(
    port: PortOption = None,
    board: Annotated[str | None, typer.Option(help=_BOARD_HELP + "  [default: as flashed]")] = None,
    traceback: TracebackOption = False,
) -> None:
    """Check a board's runtime and sensors. Detection stops for a few seconds, then restarts."""
    from host.deploy.boards import load_board
    from host.deploy.doctor import examine
    from host.deploy.ports import find_port

    named = load_board(board) if board else None
    with _board_traceback(traceback):
        for line in examine(find_port(port), named):
            print(line, flush=True)


@app.command()
def log(
    port: PortOption = None,
    readings: Annotated[
        Path | None, typer.Option(help="Also save the log of readings, as a recording in this new file.")
    ] = None,
    traceback: TracebackOption = False,
) -> None:
    """Print a board's resets, recent events and last error. Detection stops meanwhile, then restarts."""
    from host.deploy.read_back import show_logs

    with _board_traceback(traceback):
        show_logs(port, readings)


@app.command()
def demo() -> None:
    """Train a model, flash a virtual board and play it a simulated fire."""
    from host.cli.demo import run_demo

    run_demo()
