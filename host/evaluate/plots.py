"""Pictures: one recording with its score and alarms, and lead time against false alarms."""

import io
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from device.detect.detector import ALARM, WARNING
from device.detect.frozen import THRESHOLD
from host.catalog.channels import GAS_SOURCES, gas_source
from host.data.recording import Recording
from host.data.spool import BLOCK_ROWS, blocks
from host.errors import FirenoseError
from host.graph.frontend import runs
from host.graph.ops import Floats
from host.outputs import write_whole
from host.replay.episodes import DAY_S
from host.replay.playback import Replay

if TYPE_CHECKING:
    from host.evaluate.summary import TradeOff

_SIGNATURE = "Drawn by Firenose"
FORMATS = ("png", "svg", "pdf")
_COLUMNS = 300  # a line is reduced to the lowest and highest value in each
_INK, _RED, _AMBER, _BLUE = "#33415c", "#d1342f", "#f0a020", "#1d74c4"
_PANELS = {
    "pm2_5": "PM2.5\nµg/m³",
    "tvoc_ppb": "TVOC\nppb",
    "voc_ticks": "VOC\nticks",
    "gas_ohm": "Gas\nΩ",
    "eco2_ppm": "eCO2\nppm",
    "temperature_c": "Temp.\n°C",
    "humidity_pct": "Humidity\n%RH",
}
_LOGARITHMIC = ("pm2_5", "tvoc_ppb", "eco2_ppm")
# For these pictures only: a notebook's own plots keep their look.
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "firenose",
    "text.parse_math": False,  # recordings and models are named by users
}


class _Picture(Figure):
    def _repr_svg_(self) -> str:
        """A notebook shows this even if pyplot was never imported."""
        return as_svg(self).decode()


@matplotlib.rc_context(_STYLE)
def draw_recording(
    recording: Recording, replays: Mapping[str, Replay], marks: Mapping[str, float] | None = None
) -> Figure:
    """The channels, the first detector's score, and a row of states for each detector."""
    measured = recording.measured
    unused_gases = set(GAS_SOURCES) - {gas_source(measured)}
    shown = [name for name in _PANELS if name in measured and name not in unused_gases]
    heights = [1.0] * (len(shown) + 1) + [0.15 + 0.19 * len(replays)]
    figure = _Picture(figsize=(8, 0.7 + 0.8 * sum(heights)), layout="constrained")
    axes = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    unit, unit_s = _time_unit(recording.duration_s)
    for axis, name in zip(axes, shown, strict=False):
        _draw_channel(axis, recording, name, unit_s)
    _draw_score(axes[-2], *next(iter(replays.items())), unit_s)
    _draw_states(axes[-1], replays, unit_s)
    for (label, time_s), style in zip((marks or {}).items(), (":", "--"), strict=False):
        for axis in axes:
            axis.axvline(time_s / unit_s, color="black", linestyle=style, linewidth=0.8)
        axes[0].plot([], [], style, color="black", linewidth=0.8, label=label)
        axes[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
    axes[0].set_title(recording.name, loc="left", fontweight="bold")
    axes[-1].set(
        xlabel=f"{unit}    (red: alarm, amber: warning, ×: fault)",
        xlim=(0, (recording.duration_s + 1) / unit_s),
    )
    figure.align_ylabels()
    return figure


@matplotlib.rc_context(_STYLE)
def draw_curves(curves: "Sequence[TradeOff]") -> Figure:
    """A column for each pair of fires and background: median leads above, mean leads below."""
    pairs = list(dict.fromkeys((curve.fires, curve.background) for curve in curves))
    colours = {name: f"C{n}" for n, name in enumerate(dict.fromkeys(curve.detector for curve in curves))}
    figure = Figure(figsize=(max(6, 3.5 * len(pairs)), 5.6), layout="constrained")
    columns = figure.subplots(2, len(pairs), squeeze=False, sharex=True).T
    for (upper, lower), pair in zip(columns, pairs, strict=True):
        for rank, curve in enumerate(curve for curve in curves if (curve.fires, curve.background) == pair):
            for axis, leads in (upper, curve.median_lead_s), (lower, curve.mean_lead_s):
                _draw_curve(axis, curve, leads, colours[curve.detector], rank == 0)
        upper.set(title=f"{pair[0]} against {pair[1]}", ylabel="median lead, s")
        lower.set(xlabel="false episodes a day beyond the floor's", ylabel="mean lead, s")
        lower.set_xscale("symlog", linthresh=0.1)
        lower.set_xlim(-0.01, 20)
        lower.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    lines = {str(line.get_label()): line for axis in figure.axes for line in axis.lines}
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=7, frameon=False)
    return figure


def _draw_curve(axis: Axes, curve: "TradeOff", leads: list[float], colour: str, on_top: bool) -> None:
    best = np.maximum.accumulate(leads)
    (line,) = axis.step(curve.episodes_a_day, best, ".-", where="post", color=colour, label=curve.detector)
    line.set(linewidth=2.2 if on_top else 1, markersize=7 if on_top else 3, zorder=2 + on_top)


@matplotlib.rc_context(_STYLE)
def save(figure: Figure, path: Path) -> None:
    """Write it in the format that the suffix names. Only Firenose's own pictures are replaced."""
    if path.suffix[1:].lower() not in FORMATS:
        raise FirenoseError(f"cannot draw {path}: end its name with one of .{', .'.join(FORMATS)}")
    kind = path.suffix[1:].lower()
    signed = {"Software" if kind == "png" else "Creator": _SIGNATURE}
    draw = partial(figure.savefig, format=kind, dpi=130, metadata=signed)
    write_whole({path: draw}, _SIGNATURE.encode())


@matplotlib.rc_context(_STYLE)
def as_svg(figure: Figure) -> bytes:
    """The figure as a file's bytes, to embed in a page."""
    figure.savefig(buffer := io.BytesIO(), format="svg")
    return buffer.getvalue()


def _time_unit(duration_s: float) -> tuple[str, int]:
    units = ("days", DAY_S), ("hours", 3600), ("minutes", 60)
    return next((unit for unit in units if duration_s > 3 * unit[1]), ("seconds", 1))


def _outline(pieces: Iterable[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """The times and values to draw, from pieces of both. Every peak stays, however long the recording."""
    times, values = zip(*starmap(_extremes, pieces), strict=True)
    return _extremes(np.concatenate(times), np.concatenate(values))


def _extremes(time: Floats, values: Floats) -> tuple[Floats, Floats]:
    known = np.isfinite(values)
    time, values = time[known], values[known]
    if len(time) <= 2 * _COLUMNS:
        return time, values
    firsts = np.unique(np.searchsorted(time, np.linspace(time[0], time[-1], _COLUMNS, endpoint=False)))
    extremes = np.minimum.reduceat(values, firsts), np.maximum.reduceat(values, firsts)
    return np.repeat(time[firsts], 2), np.stack(extremes, axis=1).ravel()


def _draw_line(axis: Axes, time: Floats, values: Floats, colour: str) -> None:
    """Leaves long gaps open."""
    gaps = np.flatnonzero(np.diff(time) > (np.ptp(time) / 50 if len(time) > 200 else np.inf)) + 1
    axis.plot(np.insert(time, gaps, np.nan), np.insert(values, gaps, np.nan), color=colour, linewidth=0.8)


def _draw_channel(axis: Axes, recording: Recording, name: str, unit_s: int) -> None:
    time_s, values = _outline(zip(blocks(recording.time_s), blocks(recording.channels[name]), strict=True))
    if name in _LOGARITHMIC and np.nanmax(values) > 20 * max(np.nanmin(values), 10):
        axis.set_yscale("log")
        axis.minorticks_off()
        values = np.maximum(values, 1 if name == "pm2_5" else 10)
    _draw_line(axis, time_s / unit_s, values, _INK)
    axis.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axis.set_ylabel(_PANELS[name])


def _draw_score(axis: Axes, name: str, run: Replay, unit_s: int) -> None:
    time_s, scores = _outline(
        (number * BLOCK_ROWS + np.arange(len(block), dtype=float), np.where(block < 0, np.nan, block / 1000))
        for number, block in enumerate(blocks(run.scores))
    )
    _draw_line(axis, time_s / unit_s, scores, _BLUE)
    axis.axhline(THRESHOLD / 1000, color=_RED, linewidth=0.6, linestyle="--")
    axis.set(ylim=(-0.05, 1.05), ylabel=f"{name}\nscore")


def _draw_states(axis: Axes, replays: Mapping[str, Replay], unit_s: int) -> None:
    for row, run in enumerate(replays.values()):
        for state, colour in (WARNING, _AMBER), (ALARM, _RED):
            spans = [(start / unit_s, (stop - start) / unit_s) for start, stop in runs(run.states == state)]
            axis.broken_barh(spans, (row - 0.35, 0.7), color=colour, linewidth=0.8)
    faults = [fault["time_s"] / unit_s for fault in next(iter(replays.values())).faults]
    axis.plot(faults, [0] * len(faults), "x", color="black", markersize=5)
    axis.set_yticks(range(len(replays)), list(replays), fontsize=8)
    axis.set_ylim(len(replays) - 0.5, -0.5)
