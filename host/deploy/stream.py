"""A running board's telemetry. Nothing here writes to the port, so watching never stops detection."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import NamedTuple

from serial import Serial

from host.deploy.ports import Port, open_port
from host.errors import FirenoseError
from host.formats.telemetry import Sample, parse_line

SILENT_S = 5  # without a sample, after which a node is not taken to be detecting
_POLL_S = 0.1
_LONGEST_LINE = 4096
_STEADY_SAMPLES = 3


class Text(NamedTuple):
    """A line that is not telemetry, such as a boot message or a traceback."""

    line: str


class Connection(NamedTuple):
    """The port has opened, or gone."""

    is_up: bool


Message = Sample | Text | Connection | None  # None: nothing came for a moment


def listen(port: Port, must_open: bool = False) -> Generator[Message, None, None]:
    """Follow a board for ever, through resets and unplugging."""
    while True:
        try:
            with open_port(port, _POLL_S) as transport:
                must_open = False
                yield Connection(is_up=True)
                yield from _messages(transport.serial)
        except FirenoseError:
            if must_open:
                raise
        except OSError:
            yield Connection(is_up=False)
        time.sleep(_POLL_S)
        yield None
        port = port.again()


def steady_sample(port: Port, timeout_s: float, after_s: int = 0) -> Sample | str:
    """A sample from a loop that keeps going or, failing that, the board's last traceback or last line.

    One sample proves little: firmware that crashes after it sends another at each restart.
    The sample is from later than `after_s` since the start, if that is given.
    """
    deadline, last_words = time.monotonic() + timeout_s, ""
    in_a_row, previous_s = 0, -1
    calls: list[str] = []
    with closing(listen(port)) as messages:
        while time.monotonic() < deadline:
            match next(messages):
                case Sample() as sample:
                    in_a_row, previous_s = in_a_row + 1 if sample.time_s > previous_s else 1, sample.time_s
                    if in_a_row >= _STEADY_SAMPLES and sample.time_s > after_s:
                        return sample
                case Text(line) if line.startswith('File "'):
                    calls.append(f"  {line}")
                case Text(line) if calls or "Error" in line or (line and "Error" not in last_words):
                    last_words, calls = "\n".join([*calls, line]), []
    return last_words


def last_line(last_words: str) -> str:
    """The end of what a board said, for a message: its last line, or "nothing"."""
    return last_words.rpartition("\n")[2] or "nothing"


def _messages(serial: Serial) -> Iterator[Message]:
    pending = b""
    while True:
        *lines, pending = (pending[-_LONGEST_LINE:] + serial.read(serial.in_waiting or 1)).split(b"\n")
        for line in lines:
            text = line.decode(errors="replace").strip()
            # Boot noise can hold escape sequences, which must not reach a terminal.
            yield parse_line(text) or Text("".join(filter(str.isprintable, text)))
        if not lines:
            yield None
