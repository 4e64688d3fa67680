"""`firenose flash`: look at the board, decide what it is to be, and deliver that."""

from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path

from host.catalog.parts import measured_channels
from host.config.board_file import Board
from host.config.fleet import Fleet, load_fleet
from host.deploy import delivery
from host.deploy.boards import check_match, load_board
from host.deploy.budget import check_budget
from host.deploy.bundle import Bundle, build_bundle
from host.deploy.drive import find_drive
from host.deploy.part_set import PartSet, choose_parts
from host.deploy.parts_report import describe_parts
from host.deploy.plan import FlashOptions, Plan, make_plan, planned_settings
from host.deploy.ports import find_port, open_port, usb_ports
from host.deploy.probe import Target, probe
from host.deploy.recall import Remembered, recall, recall_over_usb
from host.deploy.session import hold
from host.deploy.stores import DriveStore, ReplStore
from host.deploy.survey import Survey, find_parts
from host.deploy.updates.building import recorded
from host.deploy.updates.keys import with_update_key
from host.errors import FirenoseError

_BACKENDS = ("fixed", "ulab")


def flash(
    board: Board | None,
    device: str | None = None,
    settings_path: Path | None = None,
    profile: str | None = None,
    model: str | None = None,
    backend: str | None = None,
    allow_failed_audit: bool = False,
    node: str | None = None,
    already_said: Collection[str] = (),
) -> None:
    """Put the detector on a board. What is None comes from the settings file, or else stays as it is.

    Sentences about the parts that were `already_said` are not printed again.
    """
    if backend and backend not in _BACKENDS:
        raise FirenoseError(f"a board cannot run backend {backend!r}: choose {' or '.join(_BACKENDS)}")
    fleet, options = load_fleet(settings_path), FlashOptions(node, profile, model, allow_failed_audit)
    options.check(fleet)
    board = board or _known_board(device, fleet, node)
    deploy = _to_drive if board.runtime == "circuitpython" else _over_repl
    deploy(board, device, fleet, options, backend, already_said)


def _known_board(device: str | None, fleet: Fleet | None, node: str | None) -> Board:
    """The board that the file names, or else the one that the node was flashed as."""
    if fleet and (named := fleet.node(node).board if node else fleet.shared_board):
        return load_board(named)
    if device and Path(device).is_dir():
        remembered = recall(DriveStore(Path(device)), "circuitpython")
    else:
        remembered = recall_over_usb(find_port(device)) if device or usb_ports() else Remembered()
    if fleet and remembered.name and (named := fleet.node(node, remembered.name).board):
        return load_board(named)
    return remembered.board or load_board("")


def _over_repl(
    board: Board,
    device: str | None,
    fleet: Fleet | None,
    options: FlashOptions,
    backend: str | None,
    already_said: Collection[str],
) -> None:
    port = find_port(device)
    # The board goes back to detecting while the models are audited and frozen, which takes seconds.
    with hold(port) as session:
        found = probe(session)
        check_match(found, board)
        print(f"Found {found} at {port.device}.")
        remembered = recall(ReplStore(session), board.runtime)
        survey = find_parts(session, board, planned_settings(options, fleet, remembered).wiring.without)
    plan = with_update_key(make_plan(options, fleet, remembered), remembered)
    plan.settings.links.check_version(found.version)
    parts = _announce(board, plan, survey, remembered, already_said)
    delivery.over_repl(port, found.target, partial(_build, board, plan, parts, backend, found.psram_bytes))
    _conclude(plan, port.device)


def _to_drive(
    board: Board,
    device: str | None,
    fleet: Fleet | None,
    options: FlashOptions,
    backend: str | None,
    already_said: Collection[str],
) -> None:
    drive, port = find_drive(device)
    print(f"Found CircuitPython's drive at {drive}.")
    remembered = recall(DriveStore(drive), board.runtime)
    plan, survey = make_plan(options, fleet, remembered), None
    if port:
        with open_port(port, timeout_s=0):
            pass  # a busy port must stop the flash now, and not once the files are on the drive
        with suppress(FirenoseError), hold(port) as session:  # the drive can still repair a board that hangs
            survey = find_parts(session, board, plan.settings.wiring.without)
    parts = _announce(board, plan, survey, remembered, already_said)
    bundle = _build(board, plan, parts, backend, 0, Target.stock(board))
    delivery.to_drive(drive, port, bundle, has_prompt=survey is not None)
    _conclude(plan, str(drive))


def _announce(
    board: Board, plan: Plan, survey: Survey | None, remembered: Remembered, already_said: Collection[str]
) -> PartSet:
    """Print the plan and the parts that it is for, and return those."""
    defaults = plan.lineup.profile.sensors
    parts = choose_parts(plan.settings.wiring, defaults, survey and survey.parts, remembered.parts)
    for line in *plan.notes, *describe_parts(board, parts, survey):
        if line not in already_said:
            print(line)
    return parts


def _build(
    board: Board, plan: Plan, parts: PartSet, backend: str | None, psram_bytes: int, target: Target
) -> Bundle:
    print(f"Freezing the models for the {target.choose(backend)} backend.", flush=True)
    lineup = plan.lineup.for_channels(measured_channels(parts.slots))
    bundle = build_bundle(board, plan.settings, lineup, backend, target, parts)
    print(f"Parity passed. Profile {lineup.profile_name}; {lineup.alarm.name} drives the alarm.")
    room = check_budget(bundle, plan.settings, board, psram_bytes)
    print(f"Memory: about {room.needed_bytes // 1000} kB of {room.heap_bytes // 1000} kB.")
    return recorded(bundle, target, parts, psram_bytes)


def _conclude(plan: Plan, place: str) -> None:
    source = f"the settings in {plan.settings_path}" if plan.settings_path else "no settings file"
    print(f"Flashed {plan.settings.shown_name or 'the unnamed node'} at {place}, with {source}.")
