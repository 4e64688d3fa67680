"""Decides whether an event is kept, and makes room for it. It is in memory only around an event."""

import os

import node_config

from device.detect import memory
from device.detect.detector import ALARM
from device.platform import const
from device.storage import event_files as files
from device.storage.capture import EventWriter
from device.storage.history import OLDER_EVERY_S, RECENT_ROWS

if False:  # for the type checker; the compiler drops it
    from typing import Any

    from device.storage.history import History

_FORMAT = const(1)

_MOST_FILES = const(6)
_MOST_ALARMS = const(4)  # that a warning cannot push out
_LARGEST_BYTES = const(48_000)
_FREE_BYTES = const(80_000)  # that a capture needs at its start, so that it leaves room for the node's state

_WARNING_COST_S = const(7200)
_WARNINGS_IN_A_ROW = const(4)
_JUST_STARTED_S = const(600)


class Opener:
    """Begins one capture."""

    def __init__(self) -> None:
        self._names: list[str] = []
        self._free_bytes = self._last_bytes = -1

    def survey(self) -> bool:
        """Look at the flash once, which is slow and so may come early. Return whether this call did."""
        if self._free_bytes >= 0:
            return False
        self._names, figures = files.names(), os.statvfs(files.FOLDER[:-1])
        self._free_bytes = figures[0] * figures[3]
        if self._names:
            self._last_bytes = os.stat(files.FOLDER + self._names[-1])[6]
        return True

    def begin(self, history: "History") -> "EventWriter | None":
        """None if this event is not to be kept."""
        self.survey()
        names, is_alarm = self._names, history.node.detector.state == ALARM
        if history.count == 1:  # no state is reached in one sample, so this one has outlived a restart
            is_open = names and self._last_bytes < _LARGEST_BYTES and files.END not in files.kinds(names[-1])
            return EventWriter(history, names[-1], _start_record(history)) if is_open else None
        if not (is_alarm or _pay_for_warning(history)):
            return None
        if self._last_bytes == 0:  # the power failed during its first write
            os.remove(files.FOLDER + names.pop())
        name = files.PREFIX + str(files.number_of(names[-1]) + 1 if names else 1)
        _make_room(names, self._free_bytes, is_alarm)
        return EventWriter(history, name + ".alarm" if is_alarm else name, _start_record(history))


def _pay_for_warning(history: "History") -> bool:
    """Soon after a start the journal's budget decides as well, since that one outlives restarts."""
    now_s = history.node.status.time_s
    paid_s = max(history.warnings_paid_s, now_s) + _WARNING_COST_S
    if paid_s > now_s + _WARNINGS_IN_A_ROW * _WARNING_COST_S:
        return False
    history.warnings_paid_s = paid_s
    return now_s > _JUST_STARTED_S or history.node.journal.can_afford()


def _make_room(names: "list[str]", free_bytes: int, is_alarm: bool) -> None:
    """Old warnings go before recent alarms. A full flash never costs the latest alarm."""
    alarms = [name for name in names if name.endswith(".alarm")][-_MOST_ALARMS:]
    spare = [name for name in names if name not in alarms] + (alarms[:-1] if is_alarm else [])
    needed_bytes, count = _FREE_BYTES - free_bytes, max(0, len(names) + 1 - _MOST_FILES)
    for index, name in enumerate(spare):
        if needed_bytes > 0:
            needed_bytes -= os.stat(files.FOLDER + name)[6]
            count = max(count, index + 1)
    if needed_bytes > 0:
        raise OSError("the flash is full")
    for name in spare[:count]:
        os.remove(files.FOLDER + name)


def _start_record(history: "History") -> "dict[str, Any]":
    """With all that takes the node longer to learn than the history lasts."""
    node = history.node
    detector, air = node.detector, node.detector.air
    return {
        "format": _FORMAT,
        "boot": node.journal.boot,
        "time_s": node.status.time_s,
        "count": history.count,
        "slots": list(history.slots),
        "rings": (RECENT_ROWS, OLDER_EVERY_S),
        "cause_before": history.cause,
        "profile": node_config.PROFILE,
        "floor": (node.settings["floor_pm2_5"], node.settings["floor_temperature_c"]),
        "models": (detector.alarm.name, detector.warning.name),
        "detector": memory.save(detector),
        "rules": (air.thick_s, air.was_seen_clean, air.usual_gas, detector.floor.usual),
        "usual_air": node.namer and list(node.namer.usual),
    }
