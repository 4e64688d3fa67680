"""Runs the live view in a terminal, with keys that label the recording."""

import time
from collections.abc import Iterable

from prompt_toolkit.input import create_input
from prompt_toolkit.keys import Keys
from rich.live import Live

from host.data.scenarios import KINDS
from host.deploy.stream import Message
from host.monitor.recorder import Recorder
from host.monitor.view import LiveView
from host.tables import live_console

_FRAME_S = 0.25
_LABEL_KEYS = {str(number): kind for number, kind in enumerate(KINDS)} | {
    "f": "fire"
}  # all known to training


def show_live(messages: Iterable[Message], source: str, recorder: Recorder | None) -> None:
    """Redraw until `messages` ends or the user quits."""
    view, keyboard, drawn_at = LiveView(source), create_input(), 0.0
    with keyboard.raw_mode(), Live(view, console=live_console(), auto_refresh=False) as live:
        for message in messages:
            view.update(message)
            if time.monotonic() - drawn_at < _FRAME_S:
                continue
            for press in keyboard.read_keys():
                if press.key in ("q", Keys.ControlC):
                    return
                if recorder:
                    recorder.label = next_label(recorder.label, press.data)
            view.footer = _footer(recorder)
            live.refresh()
            drawn_at = time.monotonic()


def next_label(label: str, key: str) -> str:
    """A key starts its label; the same key or the space bar ends it."""
    if key == " " or _LABEL_KEYS.get(key) == label:
        return ""
    return _LABEL_KEYS.get(key, label)


def _footer(recorder: Recorder | None) -> str:
    if not recorder:
        return "q quits"
    keys = "  ".join(f"{key} {label}" for key, label in _LABEL_KEYS.items())
    state = f"Recording to {recorder.path}: {recorder.rows:,} rows, label {recorder.label or 'none'}"
    return f"{state}\n{keys}  (space ends a label, q quits)"
