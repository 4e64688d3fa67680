"""The steps of `firenose init`. It can be run again after any of them has failed."""

from pathlib import Path
from secrets import token_hex
from typing import NamedTuple

from host.config.board_file import Board
from host.config.fleet import load_fleet
from host.config.settings import Settings
from host.deploy.delivery import REBOOT_S
from host.deploy.drive import find_drive
from host.deploy.flash import flash
from host.deploy.part_set import choose_parts
from host.deploy.parts_report import describe_parts
from host.deploy.plan import KEEP_MODEL, FlashOptions, kept_model
from host.deploy.ports import Port
from host.deploy.recall import Remembered, recall
from host.deploy.session import hold
from host.deploy.setup.enrol import Enrolled, enrol
from host.deploy.setup.questions import Answers
from host.deploy.setup.runtime import ImageOrigin, consent_question, install_runtime, look_at
from host.deploy.setup.sounding import sound_self_test
from host.deploy.stores import DriveStore
from host.deploy.survey import find_parts
from host.errors import FirenoseError
from host.graph.model import Model
from host.graph.store import save_model

_CHIP_ID = "import binascii, machine; print(binascii.hexlify(machine.unique_id()).decode())"


class _Interview(NamedTuple):
    node: Enrolled
    said: list[str]  # about the parts


def init(answers: Answers, source: ImageOrigin, path: Path, device: str | None, drive: Path | None) -> None:
    """Install MicroPython if need be, add the node to the fleet file at `path`, flash it and test it."""
    fleet = load_fleet(path) if path.exists() else None
    FlashOptions(profile=answers.profile, model=answers.model).check(fleet)
    known = fleet.find(answers.name) if fleet and answers.name else None
    board_name, board = answers.ask_board(known.board if known else fleet.shared_board if fleet else None)
    answers = answers._replace(board=board_name)
    if (answers.wifi or answers.mqtt) and not board.can_use_mqtt:
        raise FirenoseError(f"MQTT needs Wi-Fi and MicroPython, which {board.name} lacks: leave --wifi out")
    port: Port | None
    if board.runtime == "circuitpython":
        if source != ImageOrigin():
            raise FirenoseError(f"{board.name} runs CircuitPython: install that by hand (docs/hardware.md)")
        place = device or (str(drive) if drive else None)
        folder, port = find_drive(place)
        node, said = _interview(answers, board, path, port, recall(DriveStore(folder), board.runtime))
        model = answers.model
    else:
        port, (node, said), model = _prepare_micropython(answers, source, board, path, device, drive)
        place = port.device
    flash(board, place, path, node.profile, model, node=node.name, already_said=said)
    if port:
        sound_self_test(port, board)
    else:
        print("Press the node's button for its self-test.")
    print(f"Watch {node.name} with `firenose monitor`. After a change to {path}, flash it again.")


def _prepare_micropython(
    answers: Answers, source: ImageOrigin, board: Board, path: Path, device: str | None, drive: Path | None
) -> tuple[Port, _Interview, str | None]:
    """The port at which MicroPython answers, the node as it was enrolled, and the model to flash."""
    plugged = look_at(board, device, drive)
    remembered = plugged.remembered
    if plugged.port and not plugged.needs_runtime(source):
        print(f"The board has {plugged.found}, which stays.")
        return plugged.port, _interview(answers, board, path, plugged.port, remembered), answers.model
    if answers.yes:  # a script hears of a missing answer before anything is erased
        answers.ask_name(remembered.name)
        answers.ask_link()
    image = source.image(board)
    answers.require_consent(consent_question(board, plugged, image))
    interview, model = None, answers.model
    if remembered.identity:  # what the node alone knows must reach the computer first
        interview = _interview(answers, board, path, plugged.port, remembered)
        model = _rescued_model(answers.model, interview.node, remembered, path.parent / "models")
    port = install_runtime(board, plugged, image, device, drive)
    return port, interview or _interview(answers, board, path, port, remembered), model


def _interview(
    answers: Answers, board: Board, path: Path, port: Port | None, remembered: Remembered
) -> _Interview:
    """Show what is fitted, so that the user can choose a profile for it, and then ask."""
    chip_id, said = None, []
    if port:
        wiring = (remembered.settings or Settings()).wiring
        with hold(port, REBOOT_S) as session:
            survey = find_parts(session, board, wiring.without)
            chip_id = session.run(_CHIP_ID) if board.can_use_mqtt else None
        if not survey.parts:
            raise FirenoseError(
                f"no sensor answers: wire one as `firenose boards {board.name}` shows, and run this again"
            )
        parts = choose_parts(wiring, (), survey.parts, remembered.parts)
        said = list(describe_parts(board, parts, survey))
        print(*said, sep="\n")
    return _Interview(enrol(answers, board, path, remembered, chip_id), said)


def _rescued_model(wanted: str | None, node: Enrolled, remembered: Remembered, folder: Path) -> str | None:
    """The model to flash once the board has been erased. A node's own may exist nowhere else."""
    was = remembered.identity
    if not was or node.has_filed_model or wanted not in (None, KEEP_MODEL):
        return wanted
    kept = kept_model(was, node.profile, is_asked_for=bool(wanted))
    if not isinstance(kept, Model):
        return kept
    copy = folder / f"{kept.identifier}-{token_hex(3)}.json"
    save_model(kept, copy)
    print(f"Saved the node's own model as {copy}.")
    return str(copy)
