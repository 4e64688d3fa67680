"""Gets a bundle running on a board: install, restart, listen, and put the old firmware back if it fails."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from device.sensors.sensor import HOLD_S
from host.deploy.bundle import Bundle
from host.deploy.drive import follow_drive
from host.deploy.install import Installed, clear_spare, commit, install
from host.deploy.model_check import FailedCheck, try_models
from host.deploy.ports import Port
from host.deploy.probe import Target
from host.deploy.session import BoardError, hold, reload_circuitpython
from host.deploy.stores import DriveStore, ReplStore, Store
from host.deploy.stream import last_line, steady_sample
from host.errors import FirenoseError
from host.formats.telemetry import Sample

REBOOT_S = 15
_TELEMETRY_S = 30


def over_repl(port: Port, target: Target, build: Callable[[Target], Bundle]) -> None:
    """`build` is called a second time, for bytecode, if the models fail on the board as native code."""
    installed = _install_tried(port, target, build)
    heard = _listen(port)
    if isinstance(heard, str) and installed.way_back:
        with hold(port, REBOOT_S) as session:
            commit(ReplStore(session), installed.way_back)
    _report(heard, installed)


def to_drive(drive: Path, port: Port | None, bundle: Bundle, has_prompt: bool = False) -> None:
    """For CircuitPython. Without its serial port, the board can be neither reloaded nor heard.

    The models are tried first if the board `has_prompt`. One that hangs can still be repaired.
    """
    trial = partial(_try_from_drive, port, bundle) if port and has_prompt else None
    try:
        installed = _install(DriveStore(drive), bundle, trial)
    except FailedCheck as error:
        raise _refusal(error) from None
    if not port:
        print("Telemetry is unconfirmed, with no serial port found: press reset and run `firenose monitor`.")
        return
    wait_for_drive = follow_drive(drive, port)
    reload_circuitpython(port)
    heard = _listen(port)
    if isinstance(heard, str) and installed.way_back:
        if mounted := wait_for_drive(REBOOT_S):
            commit(DriveStore(mounted), installed.way_back)
            reload_circuitpython(port, REBOOT_S)
        else:
            print(f"{drive} is no longer mounted, so the old firmware cannot be put back.")
            installed = installed._replace(way_back={})
    _report(heard, installed)


def _install_tried(port: Port, target: Target, build: Callable[[Target], Bundle]) -> Installed:
    """Models that fail on the board as native code are sent again as bytecode."""
    bundle = build(target)
    try:
        with hold(port, REBOOT_S) as session:
            return _install(ReplStore(session), bundle, partial(try_models, session, bundle))
    except FailedCheck as error:
        if not (target.viper and bundle.backend == "fixed"):
            raise _refusal(error) from None
        print(f"As native code, {error}. Falling back on bytecode, which is slower.")
    return _install_tried(port, target._replace(arch=None, compiles_viper=False), build)


def _try_from_drive(port: Port, bundle: Bundle, bank: str) -> None:
    """The board is never held while its drive is written: a slow write would let the watchdog reset it."""
    with hold(port, REBOOT_S) as session:
        try_models(session, bundle, bank)


def _refusal(error: FailedCheck) -> BoardError:
    return BoardError(
        f"{error}, so the board keeps its old firmware: choose another model or profile", error.traceback
    )


def _install(store: Store, bundle: Bundle, check: Callable[[str], None] | None = None) -> Installed:
    try:
        installed = install(store, bundle, check)
    except FailedCheck:
        raise
    except (BoardError, OSError) as error:
        with suppress(FirenoseError, OSError):
            clear_spare(store, bundle.runtime)
        needed_kb = sum(map(len, bundle.files.values())) // 1000
        raise BoardError(
            f"cannot write to the board ({error}), so it keeps its old firmware: "
            f"make its file system writable, with room for {needed_kb} kB in {len(bundle.files)} files",
            error.traceback if isinstance(error, BoardError) else "",
        ) from None
    for path, copy in installed.saved.items():
        print(f"Saved the board's own {path} as {copy}.")
    sent = len(installed.sent)
    print(f"Sent {sent} file{'s' * (sent != 1)}; skipped {len(bundle.files) - sent} unchanged.", flush=True)
    return installed


def _listen(port: Port) -> Sample | str:
    """New firmware that has fallen back on the floor alone has failed too."""
    heard = steady_sample(port, _TELEMETRY_S)
    if isinstance(heard, Sample) and heard.time_s <= HOLD_S:  # too early for a silent sensor to be a fault
        heard = steady_sample(port, _TELEMETRY_S, after_s=HOLD_S)
    if isinstance(heard, Sample) and ("node", "restarting") in heard.faults:
        return "the node keeps restarting, and runs without its models"
    return heard


def _report(heard: Sample | str, installed: Installed) -> None:
    if isinstance(heard, str):
        outcome = "the old firmware was put back" if installed.way_back else "the board may NOT be detecting"
        raise BoardError(
            f"no telemetry within {_TELEMETRY_S} s (last heard: {last_line(heard)}), so {outcome}: "
            "run `firenose doctor`",
            heard,
        )
    if heard.faults and heard.state == "normal":  # which may only mean that it cannot see
        print("Telemetry is flowing, but the node has a fault.")
    else:
        print(f"Telemetry is flowing: the state is {heard.state}.")
    for part, kind in heard.faults:
        print(f"Fault: {part} {kind}. Run `firenose doctor`.")
    if any(kind == "absent" for _, kind in heard.faults):
        print("List a sensor that is not fitted under wiring.without in the settings file.")
