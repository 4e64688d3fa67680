"""What `flash` and `init` tell the user about a board's parts."""

from collections.abc import Iterator

from host.catalog.parts import PARTS, measured_channels
from host.config.board_file import Board
from host.deploy.lineup import abilities
from host.deploy.part_set import PartSet
from host.deploy.survey import Survey, wiring_advice


def describe_parts(board: Board, parts: PartSet, survey: Survey | None) -> Iterator[str]:
    """Sentences. `survey` is None for a board that could not be asked."""
    used = ", ".join(PARTS[name].label for name in parts.present if name in parts.slots)
    if survey and survey.parts:
        yield f"Parts: {used or 'none'}."
    elif used:
        yield f"{'No sensor answers' if survey else 'The board cannot be asked'}. Assuming: {used}."
    if survey:
        yield from _unused(parts, survey)
    for name in parts.gone:
        yield (
            f"Fault: the {PARTS[name].label} is missing. Check {wiring_advice(PARTS[name], board)}, "
            f'or list "{name}" under wiring.without in the settings file.'
        )
    answering = [name for name in parts.present if not survey or name in survey.parts]
    yield ("" if survey else "If so: ") + abilities(measured_channels(answering))


def _unused(parts: PartSet, survey: Survey) -> Iterator[str]:
    for name in survey.parts.keys() - parts.slots.keys():
        is_spare = name in parts.present
        reason = "other parts give all of its channels" if is_spare else "it is under wiring.without"
        yield f"The {PARTS[name].label} is not used: {reason}."
    for address in survey.strangers:
        yield f"Something answers at {address:#04x}, but not as any part that Firenose knows."
