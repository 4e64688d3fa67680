"""Finds a board file by its name or its path, and checks it against the board that is plugged in."""

from pathlib import Path

from host.config.board_file import Board
from host.config.validation import read_toml
from host.deploy.probe import Probe, check_version
from host.errors import FirenoseError

_HOST = Path(__file__).parents[1]
# A wheel carries the folder inside `host`, so that it claims no top-level name.
BOARDS = _HOST / "boards" if (_HOST / "boards").is_dir() else _HOST.parent / "boards"


def board_names() -> list[str]:
    """The shipped board files, by the names that `--board` takes."""
    return sorted(path.stem for path in BOARDS.glob("*.toml"))


def load_board(name_or_path: str | Path) -> Board:
    """Load a shipped board by its name, or any board file by its path."""
    path = BOARDS / f"{name_or_path}.toml" if name_or_path in board_names() else Path(name_or_path)
    if not path.is_file():
        choices = f"choose one of {', '.join(board_names())}, or the path of a board file"
        if name_or_path:
            raise FirenoseError(f"unknown board {str(name_or_path)!r}: {choices}")
        raise FirenoseError(
            f"--board (make: BOARD=) is missing: {choices}. For a new board, run `firenose init`"
        )
    return read_toml(path, Board).model_copy(update={"name": path.stem})


def boards_like(found: Probe) -> list[Board]:
    """The shipped boards that this could be."""
    return [board for board in map(load_board, board_names()) if found.could_be(board)]


def check_match(found: Probe, board: Board) -> None:
    """Refuse another chip than the board's, and a runtime that is too old."""
    if not found.could_be(board):
        fitting = [other.name for other in boards_like(found)]
        advice = f"choose {' or '.join(fitting)}" if fitting else "write a board file for it"
        raise FirenoseError(f"this is {found}, which is not a {board.title}: {advice}")
    check_version(found.runtime, found.version)
