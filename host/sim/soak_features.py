"""Judges what a soak with every feature on adds: the node's reports, captures, names, self-tests and heap."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from device.detect.detector import ALARM, STATES, WARNING
from device.storage import event_files
from host.formats.captures import Capture, decode_capture
from host.formats.stored_logs import decode_readings
from host.formats.telemetry import Sample
from host.sim.faults import Fault
from host.sim.trace import TraceEntry

_REPORT_WITHIN_S = 5
_RECONNECT_WITHIN_S = 60
_NAME_WITHIN_S = 10
_APPEND_WITHIN_S = 35  # a capture that the flash refuses ends at its next append
_WARNING_COST_S, _WARNINGS_IN_A_ROW = 7200, 4  # the ration that spares the flash
_UNWRITABLE = ("fs-full", "fs-readonly")
_OWN_FAILURES = ("error", "self-test")  # kinds of fault that nothing injected accounts for


@dataclass
class Rise:
    """The start of a warning or an alarm, in the node's own seconds."""

    second: int
    state: int
    unnamed_s: int = 0  # from then until it had a likely cause, or was over


def _is_within_ration(second: int, tries_s: Iterable[int]) -> bool:
    """Whether a warning may start a capture, given when other warnings have tried to."""
    paid_s = 0
    for now_s in [*sorted(try_s for try_s in tries_s if try_s < second), second]:
        is_allowed = paid_s <= now_s + (_WARNINGS_IN_A_ROW - 1) * _WARNING_COST_S
        if is_allowed:
            paid_s = max(paid_s, now_s) + _WARNING_COST_S
    return is_allowed


@dataclass
class Features:
    """`faults` includes the network's outages."""

    seconds: int
    faults: list[Fault]
    rises: list[Rise] = field(default_factory=list)
    reported_at_s: dict[int, float] = field(default_factory=dict)  # by the node's count of alarms
    connections: int = 0
    self_tests: int = 0
    logged_readings: int = 0
    captures: list[Capture] = field(default_factory=list)
    failures: dict[str, int] = field(default_factory=dict)  # each one's first second
    memory_errors: list[str] = field(default_factory=list)
    least_free_bytes: int = 0
    shortest_stretch_bytes: int = 0
    _previous: Sample | None = None
    _unnamed: Rise | None = None

    def take(self, event: TraceEntry, sample: Sample | None) -> None:
        """`sample` is what the event holds, if it is a line of telemetry."""
        text = str(event.value)
        if sample:
            self._take_sample(sample)
        elif event.kind == "published" and event.name.endswith("/state"):
            report = json.loads(text)
            if report["state"] == "alarm":
                self.reported_at_s.setdefault(report["alarms"], event.time_s)
        elif event.kind == "published":
            self.connections += text == "online"
        elif event.kind == "removed":
            self._take_file(event.name, bytes.fromhex(text))
        elif event[1:3] == ("heap", "refused"):
            self.memory_errors.append(f"{text} at {event.time_s:.0f} s")
        elif event[1:3] == ("heap", "figures"):
            _, self.least_free_bytes, self.shortest_stretch_bytes = map(int, text.split())
        elif event.kind == "line":
            self.self_tests += text.startswith("self-test")

    def _take_sample(self, sample: Sample) -> None:
        """A rise while nobody reads the console goes unseen, and is not judged."""
        previous, self._previous = self._previous, sample
        state = STATES.index(sample.state)
        if previous and previous.time_s == sample.time_s - 1 and state > STATES.index(previous.state):
            self.rises.append(Rise(sample.time_s, state))
            self._unnamed = self._unnamed or self.rises[-1]
        if sample.event_class or not state:
            self._unnamed = None
        elif self._unnamed:
            self._unnamed.unnamed_s += 1
        for part, kind in sample.faults:
            if kind in _OWN_FAILURES:
                self.failures.setdefault(f"{part} {kind}", sample.time_s)

    def take_flash(self, files: Mapping[str, bytes]) -> None:
        """What the board holds at the end."""
        for path, content in files.items():
            self._take_file(f"/{path}", content)
        if logs := [content for path, content in files.items() if path.startswith("firenose/readings.")]:
            self.logged_readings = len(decode_readings(logs).time_s)

    def unreported(self, alarms_s: Iterable[float]) -> list[int]:
        """The alarms that the broker did not have at once, or soon after an outage."""
        outages = sorted((fault.start_s, fault.end_s) for fault in self.faults if fault.target == "wifi")
        late = []
        for count, alarm_s in enumerate(alarms_s, 1):
            due_s = alarm_s + _REPORT_WITHIN_S
            for start_s, end_s in outages:
                if start_s <= due_s and alarm_s <= end_s + _RECONNECT_WITHIN_S:
                    due_s = max(due_s, end_s + _RECONNECT_WITHIN_S)
            if self.reported_at_s.get(count, self.seconds) > due_s:
                late.append(round(alarm_s))
        return late

    @property
    def unnamed(self) -> list[int]:
        return [rise.second for rise in self.rises if rise.unnamed_s > _NAME_WITHIN_S]

    @property
    def to_keep(self) -> list[Rise]:
        """Those that began while the flash could be written, less the warnings beyond the node's ration."""
        refused = [rise for rise in self.rises if self._is_unwritable(rise.second, rise.second + 5)]
        records = [capture.record for capture in self.captures]
        tries_s = [record.uptime_s for record in records if record.notes[0].state == WARNING]
        tries_s += [rise.second for rise in refused if rise.state == WARNING]
        return [
            rise
            for rise in self.rises
            if rise not in refused and (rise.state == ALARM or _is_within_ration(rise.second, tries_s))
        ]

    @property
    def not_kept(self) -> list[int]:
        """Those that are in no capture, or in one that breaks off for no reason."""
        kept = set()
        for capture in self.captures:
            seconds = capture.time_s + capture.record.uptime_s - capture.record.began_s
            next_append_s = seconds[-1] + _APPEND_WITHIN_S
            was_stopped = next_append_s > self.seconds or self._is_unwritable(seconds[-1], next_append_s)
            if capture.record.is_finished or was_stopped:
                kept |= set(zip(seconds.tolist(), capture.states.tolist(), strict=True))
        return [rise.second for rise in self.to_keep if (rise.second, rise.state) not in kept]

    def findings(self, alarms_s: Iterable[float]) -> dict[str, object]:
        """Each value that is true is a problem."""
        return {
            "MemoryErrors": self.memory_errors and f"{len(self.memory_errors)}, from {self.memory_errors[0]}",
            "failures first at": self.failures,
            "alarms unreported or late at": self.unreported(alarms_s),
            "events unnamed at": self.unnamed,
            "events not kept at": self.not_kept,
            "no self-test ran": not self.self_tests,
            "no readings were logged": not self.logged_readings,
        }

    def _take_file(self, path: str, content: bytes) -> None:
        if content and path.startswith(event_files.FOLDER + event_files.PREFIX):
            self.captures.append(decode_capture(content, path))

    def _is_unwritable(self, from_s: float, to_s: float) -> bool:
        return any(
            fault.kind in _UNWRITABLE and fault.start_s <= to_s and from_s <= fault.end_s
            for fault in self.faults
        )
