"""The table of nodes. Rows are plain strings, since Rich's tables take half a second for a thousand."""

from collections import Counter

from rich.cells import set_cell_size
from rich.text import Text

from host.monitor.roster import HeardNode

_NAME_CELLS = 24
_MEASURES = {
    "score": ".2f",
    "tvoc_ppb": ".0f",
    "eco2_ppm": ".0f",
    "pm2_5": ".1f",
    "temperature_c": ".0f",
    "battery_v": ".2f",
}
_TITLES = ("score", "TVOC", "eCO2", "PM2.5", "°C", "volts")
_STYLES = {"alarm": "bold white on red", "warning": "black on yellow"}


def draw(nodes: list[HeardNode], now: float, is_connected: bool, height: int | None = None) -> Text:
    """`nodes` in the order to show; `height` is the lines that there is room for."""
    shown = nodes if height is None or len(nodes) + 2 <= height else nodes[: max(1, height - 3)]
    lines = [
        _headline(nodes, is_connected),
        Text(_row("node", "state", "link", "heard", _TITLES, ""), "bold"),
    ]
    lines += [
        Text(_describe(node, now), _STYLES.get(node.state, "reverse" * node.is_silent)) for node in shown
    ]
    if len(shown) < len(nodes):
        lines.append(Text(f"and {len(nodes) - len(shown):,} more, none of them more urgent", "dim"))
    return Text("\n", no_wrap=True, overflow="crop").join(lines)


def _headline(nodes: list[HeardNode], is_connected: bool) -> Text:
    states = Counter(node.state for node in nodes)
    silent = sum(node.is_silent for node in nodes)
    counts = f"{len(nodes):,} node{'s' * (len(nodes) != 1)}: {states['alarm']:,} in alarm, "
    counts += f"{states['warning']:,} in warning, {silent:,} silent"
    return Text(counts) if is_connected else Text(f"NO BROKER, reconnecting. Last known: {counts}", "reverse")


def _describe(node: HeardNode, now: float) -> str:
    report = node.report
    values = ((getattr(report, key, None), form) for key, form in _MEASURES.items())
    measures = tuple("-" if value is None else format(value, form) for value, form in values)
    state = node.state.upper() if node.state in _STYLES else node.state
    if node.is_silent:
        state = f"{state} SILENT" if node.state in _STYLES else "SILENT"
    elif state == "normal" and node.has_trouble:
        state = "FAULT"
    name = report.name if report else node.id
    return _row(name, state, node.link, _age(now - node.heard_at), measures, ", ".join(_notes(node, now)))


def _notes(node: HeardNode, now: float) -> list[str]:
    report = node.report
    if not report:
        return []
    notes = [report.event_class, "hushed" * report.hushed, "low battery" * report.low_battery, *report.faults]
    if report.peer_alarm:
        notes.insert(0, f"peer alarm from {report.peer_alarm}")
    if node.alarm_at is not None and node.state != "alarm":
        notes.insert(0, f"alarm {_age(now - node.alarm_at)} ago")
    return [note for note in notes if note]


def _row(name: str, state: str, link: str, heard: str, measures: tuple[str, ...], notes: str) -> str:
    numbers = "".join(f"{measure:>7}" for measure in measures)
    name = set_cell_size(_printable(name), _NAME_CELLS)
    return f"{name} {state:<14} {link:<7} {heard:>5}{numbers}  {_printable(notes)}".rstrip()


def _printable(text: str) -> str:
    """Anyone who can publish chooses these words, so they must not steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text[:200])


def _age(seconds: float) -> str:
    for unit, size in ("d", 86_400), ("h", 3600), ("m", 60):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f}{unit}"
    return f"{seconds:.0f}s"
