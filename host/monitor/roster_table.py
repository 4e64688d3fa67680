"""The table of nodes."""

from collections import Counter

from rich.text import Text

from host.catalog.channels import GAS_SOURCES
from host.formats.reports import Report
from host.monitor.roster import HeardNode
from host.tables import Column, RowLayout

_GAS_UNITS = {"tvoc_ppb": ("ppb", 1), "voc_ticks": ("ticks", 1), "gas_ohm": ("kΩ", 1000)}
_MEASURES = {"eco2_ppm": ".0f", "pm2_5": ".1f", "temperature_c": ".0f", "battery_v": ".2f"}
_LAYOUT = RowLayout(
    Column("node", 24, crops=True),
    Column("state", 14),
    Column("link", 7),
    Column("heard", 5, is_right=True),
    Column("score", 5, is_right=True),
    Column("gas", 11, is_right=True),
    *(Column(title, 6, is_right=True) for title in ("eCO2", "PM2.5", "°C", "volts")),
    Column(),
    gap=1,
)
_STYLES = {"alarm": "bold white on red", "warning": "black on yellow"}


def draw(nodes: list[HeardNode], now: float, is_connected: bool, height: int | None = None) -> Text:
    """`nodes` in the order to show; `height` is the lines that there is room for."""
    shown = nodes if height is None or len(nodes) + 2 <= height else nodes[: max(1, height - 3)]
    lines = [_headline(nodes, is_connected), Text(_LAYOUT.header, "bold")]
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
    measures = (_figure(report, key, form) for key, form in _MEASURES.items())
    state = node.state.upper() if node.state in _STYLES else node.state
    if node.is_silent:
        state = f"{state} SILENT" if node.state in _STYLES else "SILENT"
    elif state == "normal" and node.has_trouble:
        state = "FAULT"
    name, notes = _printable(report.name if report else node.id), _printable(", ".join(_notes(node, now)))
    heard, score = _age(now - node.heard_at), _figure(report, "score", ".2f")
    return _LAYOUT.row(name, state, node.link, heard, score, _gas(report), *measures, f" {notes}")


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


def _figure(report: Report | None, key: str, form: str) -> str:
    value = getattr(report, key, None)
    return "-" if value is None else format(value, form)


def _gas(report: Report | None) -> str:
    """The best gas reading that the node has. Nothing has checked the type of any but TVOC."""
    for name in GAS_SOURCES:
        value, (unit, size) = getattr(report, name, None), _GAS_UNITS[name]
        if isinstance(value, int | float) and abs(value) < 1e9:
            return f"{value / size:.0f} {unit}"
    return "-"


def _printable(text: str) -> str:
    """Anyone who can publish chooses these words, so they must not steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text[:200])


def _age(seconds: float) -> str:
    for unit, size in ("d", 86_400), ("h", 3600), ("m", 60):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f}{unit}"
    return f"{seconds:.0f}s"
