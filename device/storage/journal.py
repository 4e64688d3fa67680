"""What survives a reset: the alarm, the baselines and the recent events, in two copies written in turn."""

from device.envelope import END, body_of, checked_body, head_of, unseal
from device.platform import const, hal

if False:  # for the type checker; the compiler drops it
    from collections.abc import Callable
    from typing import Any

_COPY_BYTES = const(2048)  # two fit the smallest nvm
_EVENT_CHARACTERS = const(900)
_TRACEBACK_CHARACTERS = const(400)
# Writes that can wait spend credit, which builds up with time. That bounds the wear whatever flaps.
_WRITE_COST_S = const(1800)
_MAX_CREDIT_S = const(8 * _WRITE_COST_S)
_CHECK_S = const(20)


def _place(sequence: int) -> "tuple[str, int]":
    return "/firenose/state.%d" % (sequence & 1), (sequence & 1) * _COPY_BYTES


def _read(sequence: int, opened: "Callable[[bytes], Any]") -> "Any":
    """None if that copy was never written, and ValueError if it is damaged."""
    name, offset = _place(sequence)
    line = hal.read_store(name, offset, _COPY_BYTES)
    return opened(line) if line.strip(b"\x00\xff") else None


class Journal:
    """`fault` is None, "corrupt" or "unwritable"."""

    def __init__(self) -> None:
        self.fault: str | None = None
        self._sequence = 0
        self.boot = 0
        self._events = self._added = ""  # the second waits for the memory to join the first
        self._traceback: list[Any] | None = None  # the start, the time in it, and the text
        self._unsaved = False
        self._credit_s = _MAX_CREDIT_S
        self._second = 0

    def open(self) -> "dict[str, Any]":
        """Return the newest sound record, or an empty one. A power cut can tear only the other copy."""
        newest: dict[str, Any] = {}
        for copy in 0, 1:
            try:
                record = _read(copy, unseal)
            except ValueError:
                self.fault = "corrupt"
                continue
            if record and record["sequence"] > self._sequence:
                self._sequence, self.boot = record["sequence"], record["boot"] + 1
                self._events, self._traceback = record["events"], record.get("traceback")
                # A board that restarts for ever, as on a flat battery, must not get new credit each time.
                self._credit_s = record.get("credit", _MAX_CREDIT_S)
                newest = record
        return newest

    def log(self, time_s: int, text: str) -> None:
        """Add an event. It is stored with the next write."""
        self._added += "%d %d %s\n" % (self.boot, time_s, text)
        self._unsaved = True
        try:
            self._join_events()
        except MemoryError:  # the write will try again
            pass

    def _join_events(self) -> None:
        self._events, self._added = self._events + self._added, ""
        while len(self._events) > _EVENT_CHARACTERS:
            self._drop_oldest()

    def keep_traceback(self, time_s: int, lines: "list[str]") -> None:
        """Replace the last one. Of a long traceback the innermost calls are kept."""
        while sum(map(len, lines)) > _TRACEBACK_CHARACTERS:
            lines = lines[1:]
        text = "\n".join(lines)
        if not self._traceback or self._traceback[-1] != text:  # a repeat is not worth a write
            self._unsaved = True
        self._traceback = [self.boot, time_s, text]

    def _drop_oldest(self) -> None:
        self._events = self._events[self._events.find("\n") + 1 :]

    def can_afford(self) -> bool:
        """Whether the budget of wear allows a write that could wait."""
        return self._credit_s >= _WRITE_COST_S

    def is_due(self) -> bool:
        """Whether to write what could wait. Call at most once a second."""
        self._credit_s = min(self._credit_s + 1, _MAX_CREDIT_S)
        affordable = self.can_afford()
        self._second = (self._second + 1) % _CHECK_S
        if self._second:
            return self._unsaved and affordable and not self.fault
        if self.fault == "unwritable" or (self.fault and affordable):
            return True
        self._check()
        return False

    def _check(self) -> None:
        """Find out now, and not at the next alarm, that the store has failed. This costs no wear."""
        try:
            hal.check_store(_place(self._sequence)[0])
            _read(self._sequence, checked_body)
            self.fault = None
        except OSError:
            self.fault = "unwritable"
        except ValueError:
            self.fault = "corrupt"
        except MemoryError:  # which says nothing of the store
            pass

    def write(self, record: "dict[str, Any]") -> None:
        """Store `record` with the events. A failure shows as `fault`."""
        record["sequence"] = sequence = self._sequence + 1
        record["boot"] = self.boot
        record["credit"] = credit_s = max(0, self._credit_s - _WRITE_COST_S)
        try:
            self._join_events()
            hal.write_store(*_place(sequence) + self._fitted(record))
        except (OSError, MemoryError):
            self.fault = "unwritable"
        else:
            self._sequence, self._unsaved, self._credit_s = sequence, False, credit_s
            self._check()

    def _fitted(self, record: "dict[str, Any]") -> "tuple[bytes, bytes, bytes]":
        """Its line, in pieces: a crowded heap may have no room for a second copy."""
        while True:
            record["events"], record["traceback"] = self._events, self._traceback
            body = body_of(record)
            pieces = head_of(body), body, END
            if sum(map(len, pieces)) <= _COPY_BYTES:
                return pieces
            if self._events:
                self._drop_oldest()
            elif self._traceback:
                self._traceback = None
            else:
                raise MemoryError("the state outgrew its place")
