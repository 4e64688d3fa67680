"""Stores the history when a warning or an alarm begins, and the rows that follow, as docs/events.md says."""

import os

import node_config

from device.detect.detector import ALARM
from device.platform import const
from device.storage import event_files as files
from device.storage.history import RECENT_ROWS

if False:  # for the type checker; the compiler drops it
    from typing import Any

    from device.storage.history import History

_AFTER_S = const(600)
_LONGEST_S = const(1800)  # from its start, even if the alarm goes on
_APPEND_S = const(30)  # each append costs an erase
_PIECE_BYTES = const(512)
_COPIED = (files.MODEL, "model.json"), (files.IDENTITY, "node.json")


class EventWriter:
    """One event's file, which is open only while parts are added."""

    def __init__(self, history: "History", name: str, record: "dict[str, Any]") -> None:
        self._history, self._path = history, files.FOLDER + name
        self._first = self._written = history.count
        self._last = history.count + _AFTER_S
        self._append_at = history.count + _APPEND_S
        self._holds_alarm = False
        self._notes: list[Any] = []
        self._noted: Any = None
        self._note()
        with open(self._path, "ab") as file:
            files.write_json(file, files.START, record)
            self._write_rows(file, files.RINGS, 0, len(history.rows) // history.width)
            self._write_notes(file)
        kinds = list(files.kinds(name))
        self._uncopied = [] if files.IDENTITY in kinds else [part for part in _COPIED if part[0] not in kinds]

    def step(self, is_busy: bool) -> bool:
        """Call after each row, and it returns whether it wrote. At its end it takes itself from the history.

        It makes one write a second at most, and in a second that `is_busy` only its last.
        """
        history = self._history
        state, count = history.node.detector.state, history.count
        has_risen = state > history.state
        if has_risen and count + _AFTER_S > self._first + _LONGEST_S:
            self._last = count  # this one gets a file of its own
        elif has_risen or state == ALARM:
            self._last = min(
                max(self._last, count + (_AFTER_S if has_risen else 1)), self._first + _LONGEST_S
            )
            self._holds_alarm |= state == ALARM
            if has_risen:
                self._append_at = count
        self._note()
        if count >= self._last:
            history.capture = None
            self.flush()
            return True
        return not is_busy and self._write_one(count >= self._append_at)

    def flush(self) -> None:
        """Store all that is waiting."""
        while self._write_one(self._written < self._history.count):
            pass

    def _write_one(self, with_rows: bool) -> bool:
        if self._holds_alarm and not self._path.endswith(".alarm"):
            os.rename(self._path, self._path + ".alarm")
            self._path += ".alarm"
        elif self._uncopied:
            self._copy_from_bank(*self._uncopied.pop(0))
        elif with_rows:
            self._append()
        else:
            return False
        return True

    def _copy_from_bank(self, kind: bytes, name: str) -> None:
        try:
            source = open(node_config.__file__.rpartition("/")[0] + "/" + name, "rb")  # noqa: SIM115
        except OSError:  # a node with a shipped model has no file for it
            return
        with source, open(self._path, "ab") as file:
            while piece := source.read(_PIECE_BYTES):
                files.write_part(file, kind, piece)

    def _append(self) -> None:
        history = self._history
        with open(self._path, "ab") as file:
            while self._written < history.count:
                start = self._written % RECENT_ROWS
                count = min(history.count - self._written, RECENT_ROWS - start)
                self._write_rows(file, files.ROWS, start, count)
                self._written += count
            self._write_notes(file)
            if not history.capture:
                files.write_part(file, files.END, b"")
        self._append_at = history.count + _APPEND_S

    def _note(self) -> None:
        node = self._history.node
        noted = node.detector.state, node.detector.cause, node.status.event_class
        if noted != self._noted:
            self._noted = noted
            self._notes.append(
                (self._history.count - 1,) + noted + (node.status.confidence, node.detector.floor.tripped)
            )

    def _write_notes(self, file: "Any") -> None:
        if self._notes:
            files.write_json(file, files.NOTES, self._notes)
            self._notes = []

    def _write_rows(self, file: "Any", kind: bytes, start: int, count: int) -> None:
        width = self._history.width
        files.write_head(file, kind, 2 * width * count)
        file.write(memoryview(self._history.rows)[start * width : (start + count) * width])
