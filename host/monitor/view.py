"""The monitor's live view."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from datetime import timedelta

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text as Styled

from device.detect.frozen import THRESHOLD
from host.deploy.stream import SILENT_S, Connection, Message, Text
from host.formats.telemetry import Sample
from host.tables import Column, RowLayout

_BARS = "▁▂▃▄▅▆▇█"
_HISTORY_S = 300
_THRESHOLD = THRESHOLD / 1000
_STATE_STYLES = {"normal": "black on green", "warning": "black on yellow", "alarm": "bold white on red"}
_COLUMNS = (Column(width=14, crops=True), Column(width=10, is_right=True), Column(width=19, is_right=True))
_LAYOUT = RowLayout(*_COLUMNS, Column(), gap=1)  # name, value, range, and a sparkline that takes the rest


def sparkline(values: Sequence[float | None], low: float, high: float) -> str:
    """One bar for each value, scaled from `low` to `high`, and a space for None."""
    step = (high - low) / (len(_BARS) - 1) or 1
    return "".join(" " if value is None else _BARS[round((value - low) / step)] for value in values)


class LiveView:
    """Keeps the last five minutes of samples, for Rich to draw."""

    def __init__(self, device: str) -> None:
        self.footer = ""
        self._device = device
        self._samples: deque[Sample] = deque(maxlen=_HISTORY_S)
        self._heard_at = time.monotonic()
        self._is_connected = True
        self._said = ""

    def update(self, message: Message) -> None:
        match message:
            case Sample():
                self._samples.append(message)
                self._heard_at, self._said = time.monotonic(), ""
            case Text(line) if line:
                self._said = line
            case Connection(is_up):
                self._is_connected = is_up

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self._headline()
        if self._samples:
            yield from self._rows(max(1, options.max_width - sum(column.width + 1 for column in _COLUMNS)))
            faults = ", ".join(f"{part} {kind}" for part, kind in self._samples[-1].faults)
            yield Styled(f"Faults: {faults or 'none'}", "bold red" if faults else "dim")
        if self._said:
            yield Styled(f"The board says: {self._said}", "yellow")
        yield Styled(self.footer, "dim")

    def _headline(self) -> Styled:
        """The last known state must not pass for the present one."""
        silent_s = time.monotonic() - self._heard_at
        if not self._is_connected:
            return Styled(f" UNPLUGGED: waiting for {self._device} ", "reverse")
        if silent_s > SILENT_S:
            return Styled(f" NO TELEMETRY from {self._device} for {silent_s:.0f} s ", "reverse")
        if not self._samples:
            return Styled(f"Listening to {self._device}")
        now = self._samples[-1]
        details = [
            f"pin {'on' if now.alarm_pin else 'off'}",
            now.state != "normal" and f"cause {now.cause}",
            now.event_class and f"looks like {now.event_class} ({now.confidence:.0%})",
            now.peer_alarm and f"PEER ALARM from {now.peer_alarm!r}",
            *now.flags,
            now.battery_v and f"battery {now.battery_v:.2f} V",
            f"up {timedelta(seconds=now.time_s)}",
        ]
        state = (f" {now.state.upper()} ", _STATE_STYLES.get(now.state, ""))
        return Styled.assemble(state, *(f"  {detail}" for detail in details if detail))

    def _rows(self, width: int) -> Iterator[Styled]:
        recent = list(self._samples)[-width:]
        for name, score in recent[-1].scores.items():
            line = sparkline([sample.scores.get(name) for sample in recent], 0, 1)
            style = "bold red" if (score or 0) >= _THRESHOLD else "cyan"
            yield Styled(
                _LAYOUT.row(name, _number(score), f"threshold {_THRESHOLD}", line), style, no_wrap=True
            )
        for name, value in recent[-1].channels.items():
            history = [sample.channels[name] for sample in recent]
            if known := [past for past in history if past is not None]:
                low, high = min(known), max(known)
                span = f"{_number(low)} to {_number(high)}"
                yield Styled(
                    _LAYOUT.row(name, _number(value), span, sparkline(history, low, high)), no_wrap=True
                )


def _number(value: float | None) -> str:
    return "absent" if value is None else f"{value:.0f}" if value >= 1e5 else f"{value:.5g}"
