"""`firenose sim --emulate`: an emulated board on its port, for as long as the user wants it."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from host.sim.emulator.board import EmulatedBoard
from host.sim.trace import TraceEntry
from host.sim.wasm import read_files, write_files

_TYPING_S = 10  # after a key, real time is kept for this long, so that the watchdog treats a flash fairly
_DRIVE_SETTLES_S = 1.0


class Drive:
    """A folder that stands for CircuitPython's drive."""

    def __init__(self, folder: Path, files: dict[str, bytes]) -> None:
        self.folder = folder
        write_files(folder, files)
        self._on_board = self._last_seen = files
        self._seen_at = time.monotonic()

    def new_files(self) -> dict[str, bytes] | None:
        """Its files, once they have changed and have been left alone for a moment."""
        if time.monotonic() - self._seen_at < _DRIVE_SETTLES_S:
            return None
        try:
            files = read_files(self.folder)
        except FileNotFoundError:  # renamed while it was being read
            return None
        has_settled = files == self._last_seen
        self._last_seen, self._seen_at = files, time.monotonic()
        if not has_settled or files == self._on_board:
            return None
        self._on_board = files
        return files


def keep_running(
    board: EmulatedBoard,
    speed: float,
    on_event: Callable[[TraceEntry], None],
    should_stop: Callable[[], bool],
) -> None:
    """Hand `on_event` the port, the drive if there is one, and then the board's events as they come.

    As on the virtual board, the recording starts over at each reset.
    """

    def pace() -> float:
        return 1 if board.time_s - board.typed_at_s < _TYPING_S else speed

    def follow() -> bool:
        for event in board.events:
            if event.kind == "line" and "soft reboot" in str(event.value):
                event = event._replace(kind="boot", name="soft")
            on_event(event._replace(time_s=max(0, event.time_s - board.recording_start_s)))
            if event.kind == "boot":
                board.rewind()
        board.events.clear()
        if drive and (files := drive.new_files()):
            board.power_cycle(files)
        return should_stop()

    with tempfile.TemporaryDirectory(prefix="firenose-") as folder:
        on_event(TraceEntry(0, "port", board.port, ""))
        drive = None
        if board.runtime == "circuitpython":
            drive = Drive(Path(folder, "CIRCUITPY"), board.read_files())
            on_event(TraceEntry(0, "drive", str(drive.folder), ""))
        board.serve(until=follow, speed=pace)
