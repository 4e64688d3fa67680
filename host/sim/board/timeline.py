"""Plays the host's script of faults, button presses and resets. It stays in a file, to spare the heap."""

import json

from . import heap
from .clock import NEVER, Scheduled, clock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_conditions: dict[str, dict[str, int]] = {}
_watchers: "dict[str, Callable[[str], None]]" = {}


def conditions(target: str) -> "dict[str, int]":
    """What holds for `target` now, such as {"stuck": 60}. The dictionary is updated in place."""
    return _conditions.setdefault(target, {})


def watch(target: str, changed: "Callable[[str], None]") -> None:
    """Call `changed` with the name of each condition of `target` that starts or ends."""
    _watchers[target] = changed


class Timeline:
    """Each line of the file is [microseconds, target, condition, value]; null ends the condition."""

    def __init__(self, path: str) -> None:
        self._file = open(path)  # noqa: SIM115
        self._job = Scheduled(self._play)
        self._read_next()
        while self._job.due_us <= clock.now_us:  # what an earlier boot has already played
            self._apply()

    def _read_next(self) -> None:
        line = self._file.readline()
        if line:
            self._entry = json.loads(line)
            self._job.start(clock.origin_us + self._entry[0])
        else:
            self._job.start(NEVER)

    def _apply(self) -> None:
        _, target, condition, value = self._entry
        if value is None:
            conditions(target).pop(condition, None)
        else:
            conditions(target)[condition] = value
        self._read_next()

    def _play(self) -> None:
        depth = heap.unlock()
        _, target, condition, _ = self._entry
        self._apply()
        if target in _watchers:
            _watchers[target](condition)
        heap.relock(depth)
