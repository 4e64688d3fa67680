"""What survives a reset: the alarm, the baselines and the recent events, in two copies written in turn."""

from device.envelope import seal, unseal
from device.platform import const, hal

if False:  # for the type checker; the compiler drops it
    from typing import Any

_COPY_BYTES = const(2048)  # two fit the smallest nvm
_EVENT_CHARACTERS = const(900)
# Writes that can wait spend credit, which builds up with time. That bounds the wear whatever flaps.
_WRITE_COST_S = const(1800)
_MAX_CREDIT_S = const(8 * _WRITE_COST_S)
_RETRY_S = const(20)


def _place(sequence: int) -> "tuple[str, int]":
    return "/firenose/state.%d" % (sequence & 1), (sequence & 1) * _COPY_BYTES


class Journal:
    def __init__(self) -> None:
        self.fault: str | None = None
        self.urgent = False  # write now, whatever it costs
        self._sequence = 0
        self._boot = 0
        self._events = ""
        self._unsaved = False
        self._credit_s = _MAX_CREDIT_S
        self._since_write_s = 0

    def open(self) -> "dict[str, Any]":
        """Return the newest sound record, or an empty one. A power cut can tear only the other copy."""
        newest: dict[str, Any] = {}
        for copy in 0, 1:
            line = b""
            try:
                line = hal.read_store(*_place(copy) + (_COPY_BYTES,))
                record = unseal(line)
                if record["sequence"] > self._sequence:
                    self._sequence, self._boot = record["sequence"], record["boot"] + 1
                    self._events = record["events"]
                    newest = record
            except (OSError, ValueError):
                if line.strip(b"\x00\xff"):
                    self.fault = "corrupt"
        return newest

    def log(self, time_s: int, text: str) -> None:
        self._events += "%d %d %s\n" % (self._boot, time_s, text)
        while len(self._events) > _EVENT_CHARACTERS:
            self._drop_oldest()
        self._unsaved = True

    def _drop_oldest(self) -> None:
        self._events = self._events[self._events.find("\n") + 1 :]

    def is_due(self) -> bool:
        """Call once a second."""
        self._since_write_s += 1
        self._credit_s = min(self._credit_s + 1, _MAX_CREDIT_S)
        if self.urgent:
            return True
        if self.fault:
            return self._since_write_s >= _RETRY_S
        return self._unsaved and self._credit_s >= _WRITE_COST_S

    def write(self, record: "dict[str, Any]") -> None:
        self.urgent = False
        self._since_write_s = 0
        self._credit_s = max(0, self._credit_s - _WRITE_COST_S)
        record["sequence"] = self._sequence + 1
        record["boot"] = self._boot
        try:
            hal.write_store(*_place(self._sequence + 1) + (self._fitted(record),))
        except (OSError, MemoryError):
            self.fault = "unwritable"
        else:
            self._sequence += 1
            self._unsaved = False
            self.fault = None

    def _fitted(self, record: "dict[str, Any]") -> bytes:
        while True:
            record["events"] = self._events
            line = seal(record)
            if len(line) <= _COPY_BYTES:
                return line
            if not self._events:
                raise MemoryError
            self._drop_oldest()
