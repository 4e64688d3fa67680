"""The monitor's output for pipes and files: one line a sample on stdout, and all else on stderr."""

import json
import math
import sys
import time
from collections.abc import Iterable

from host.deploy.stream import SILENT_S, Connection, Message, Text
from host.formats.telemetry import Sample


def show_lines(messages: Iterable[Message], as_json: bool) -> None:
    """Print until `messages` ends, and say once when the telemetry stops."""
    warn_at = time.monotonic() + SILENT_S
    for message in messages:
        match message:
            case Sample():
                print(json.dumps(message.as_json()) if as_json else plain(message), flush=True)
                warn_at = time.monotonic() + SILENT_S
            case Text(line) if line:
                print(f"board: {line}", file=sys.stderr)
            case Connection(is_up):
                print("Listening." if is_up else "The board is gone; waiting for it.", file=sys.stderr)
            case None if time.monotonic() > warn_at:
                print("No telemetry: the board may not be detecting.", file=sys.stderr)
                warn_at = math.inf


def plain(sample: Sample) -> str:
    """The sample as one line of words and `key=value` pairs, less what is absent."""
    numbers = sample.scores | sample.channels | {"battery_v": sample.battery_v}
    words = [f"{sample.time_s}s", sample.state, *sample.flags, f"alarm_pin={sample.alarm_pin:d}"]
    texts = {"cause": sample.cause, "class": sample.event_class}
    texts["peer_alarm"] = sample.peer_alarm and json.dumps(sample.peer_alarm)  # another node chose it
    words += [f"{key}={text}" for key, text in texts.items() if text]
    words += [f"{name}={value:.10g}" for name, value in numbers.items() if value is not None]
    return " ".join(words + [f"fault={part}:{kind}" for part, kind in sample.faults])
