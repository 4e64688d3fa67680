"""`firenose doctor`: what a board runs, and which sensors answer."""

from collections.abc import Iterator

from device.channels import GAS_LEVEL, PM2_5, TEMPERATURE, TVOC
from device.sensors.sensor import HOLD_S
from host.catalog.channels import slot_mask
from host.catalog.parts import PARTS, measured_channels
from host.catalog.profiles import PROFILES
from host.catalog.roles import ROLES
from host.config.board_file import Board
from host.config.settings import Settings, Wiring
from host.deploy.boards import boards_like
from host.deploy.lineup import abilities
from host.deploy.part_set import choose_parts
from host.deploy.ports import Port
from host.deploy.probe import Probe, probe
from host.deploy.recall import Remembered, recall
from host.deploy.session import hold
from host.deploy.stores import ReplStore
from host.deploy.stream import last_line, steady_sample
from host.deploy.survey import Survey, find_parts, wiring_advice
from host.errors import FirenoseError
from host.tables import Column, RowLayout

# What a node wants one part for, and the slots that such a part fills
_NEEDS = {"Gas": {TVOC, GAS_LEVEL}, "Climate": {TEMPERATURE}, "Particles": {PM2_5}}
_RESTART_S = 20
_line = RowLayout(Column(width=10), Column(), gap=1).row


def examine(port: Port, board: Board | None) -> Iterator[str]:
    """The report's lines. They come after the board is let go, so that a slow reader cannot hold it."""
    with hold(port) as session:
        found = probe(session)
        remembered = recall(ReplStore(session), found.runtime)
        board = board or remembered.board or _only_wiring_for(found)
        survey = find_parts(session, board) if board and found.could_be(board) else None
    yield _line("Runtime", found)
    yield _line("Free heap", f"{found.free_heap:,} bytes, before Firenose loads")
    yield _line("Backends", _backends(found))
    yield from _identity(remembered)
    if not board or not survey:
        raise FirenoseError(
            f"cannot look for sensors without the pins of {found}: name its board with --board"
        )
    yield _line("Board", board.name)
    yield from _sensors(survey, board, remembered)
    missing = f"not installed: run `firenose init --board {board.name}`"
    yield _line("Firenose", _firmware(port) if remembered.board else missing)


def _backends(found: Probe) -> str:
    target = found.target
    notes = {"fixed": "fixed (viper)" if target.viper else "fixed (plain Python)", "ulab": "ulab"}
    return ", ".join(notes[name] for name in target.backends) + ("" if target.ulab else "; no ulab")


def _identity(remembered: Remembered) -> Iterator[str]:
    if identity := remembered.identity:
        yield _line("Name", remembered.name or "none")
        yield _line("Release", identity.release or "unknown")
        yield _line("Profile", identity.profile or "unknown")
        yield _line("Model", identity.describe_model())


def _only_wiring_for(found: Probe) -> Board | None:
    fitting = boards_like(found)
    return fitting[0] if len({board.pins for board in fitting}) == 1 else None


def _sensors(survey: Survey, board: Board, remembered: Remembered) -> Iterator[str]:
    if survey.bus_error:
        advice = "check the pull-up resistors, and for a line shorted to ground"
        yield _line("I2C scan", f"failed ({survey.bus_error}): {advice}")
    else:
        addresses = " ".join(f"{address:#04x}" for address in survey.addresses)
        yield _line("I2C scan", addresses or "nothing answers")
    for name, address in survey.parts.items():
        place = "on the UART" if address is None else f"at {address:#04x}"
        part = PARTS[name]
        if "particles" in part.groups:
            yield _line("Particles", f"{part.label} found {place}")
        else:
            yield _line(part.label, f"found {place}")
    for address in survey.strangers:
        yield _line(
            "Unknown", f"something answers at {address:#04x}, but not as any part that Firenose knows"
        )
    wiring = (remembered.settings or Settings()).wiring
    for name in choose_parts(wiring, (), survey.parts, remembered.parts).gone:
        yield _line(PARTS[name].label, f"missing: check {wiring_advice(PARTS[name], board)}")
    if not remembered.parts:
        yield from _unmet_needs(survey, board, _wanted_slots(remembered, wiring))
    used = (name for name in survey.parts if not PARTS[name].is_among(wiring.without))
    yield _line("Detects", abilities(measured_channels(used)))


def _wanted_slots(remembered: Remembered, wiring: Wiring) -> int:
    """The mask of what the node should measure. A `bushfire` node can do with gas alone."""
    is_outdoors = remembered.identity and remembered.identity.profile == "bushfire"
    needed = [ROLES["tvoc_ppb"].simplest.name] if is_outdoors else PROFILES["home"].sensors
    expected = choose_parts(wiring, needed)
    return slot_mask(measured_channels(expected.present))


def _unmet_needs(survey: Survey, board: Board, wanted_slots: int) -> Iterator[str]:
    """For a board on which no flash has found anything, and whose owner is still wiring it."""
    for need, slots in _NEEDS.items():
        able = [part for part in PARTS.values() if slots.intersection(part.slots) and not part.any_of]
        is_wanted = any(wanted_slots >> slot & 1 for slot in slots)
        if is_wanted and not any(part.name in survey.parts for part in able):
            advice = dict.fromkeys(
                wiring_advice(part._replace(supply="its supply"), board)
                for part in sorted(able, key=lambda part: part.baud)
            )
            labels = ", ".join(dict.fromkeys(part.label for part in able))
            yield _line(need, f"missing ({labels}): check {'; on the UART, '.join(advice)}")


def _firmware(port: Port) -> str:
    heard = steady_sample(port, _RESTART_S)
    if isinstance(heard, str):
        return f"installed, but NOT detecting (last heard: {last_line(heard)}): flash it again"
    faults = ", ".join(f"{part} {kind}" for part, kind in heard.faults)
    none = "no faults" if heard.time_s > HOLD_S else f"no faults yet (a silent part shows after {HOLD_S} s)"
    return f"detecting again; state {heard.state}; " + (f"faults: {faults}" if faults else none)
