"""What a virtual board reports, in seconds of its recording."""

from collections.abc import Iterable
from typing import NamedTuple

_NUMERIC = {"pin", "pwm", "sleep"}


class TraceEntry(NamedTuple):
    """By kind, its name and value are:

    line       "", a line of the serial port (headless boards only)
    pin        its role in the board file or "gpioN", the new level
    pwm        the same, the pitch in hertz or 0
    sleep      "light", milliseconds
    note       a part, what it was told
    heap       "figures" or "refused", as `board.heap` words them (this and the next two: in an ESP32's heap)
    published  a topic, the message
    removed    a file's path, its content in hexadecimal
    boot       "power", "reset", "watchdog" or "soft"
    prompt     (main.py has ended)
    port       the pty's path; it comes first
    recording  "ended" (boards behind a pty only)
    end        the cause of the next boot or "over", the number of flash writes so far
    """

    time_s: float
    kind: str
    name: str
    value: str | int


def parse_event(line: str) -> TraceEntry:
    """Read one line that the board's tracer wrote."""
    time_us, kind, name, value = line.rstrip("\n").split(" ", 3)
    return TraceEntry(int(time_us) / 1e6, kind, name, int(value) if kind in _NUMERIC else value)


def edges(events: Iterable[TraceEntry], role: str) -> list[tuple[float, int]]:
    """When a pin changed and to what level, or a PWM to what pitch."""
    changes = (event for event in events if event.name == role and event.kind in ("pin", "pwm"))
    return [(event.time_s, int(event.value)) for event in changes]
