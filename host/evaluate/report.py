"""One self-contained HTML page. Pictures are embedded as images, in which no text can act as markup."""

import json
from base64 import b64encode
from collections import defaultdict
from html import escape

from matplotlib.figure import Figure

from device.detect.detector import ALARM
from host.evaluate import cases, plots
from host.evaluate.evaluation import Evaluation
from host.evaluate.measure import CaseRun
from host.evaluate.results import notes, tables
from host.tables import Table

_OPEN_GROUPS = (cases.GAS_FIRES, cases.SMOKE, cases.OWN)
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Firenose evaluation</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2333; background: #fff; max-width: 62rem;
       margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; margin: 0 0 1.8rem; width: 100%; font-variant-numeric: tabular-nums }
caption, summary { font-weight: 600; text-align: left; padding: .4rem 0 }
th, td { text-align: left; padding: .25rem .7rem .25rem 0; border-bottom: 1px solid #dde1e8 }
th { font-size: 13px; color: #5b6478 }
.failed { color: #d1342f; font-weight: 700 }
img { width: 100%; margin: .6rem 0 }
pre { white-space: pre-wrap; font-size: 13px }
</style>
<h1>Firenose evaluation</h1>
"""


class ReportPage:
    """Collects pictures while an evaluation runs, and then makes the page."""

    def __init__(self) -> None:
        self._pictures: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._drawn: set[str] = set()

    def add(self, measurement: CaseRun) -> None:
        """Draw a recording as soon as it is measured, so that its readings need not be kept."""
        case, marks = measurement.case, {}
        if case.is_routine and not self._stands_out(measurement):
            return
        if len(case.fires) == 1:
            times = {"onset": case.fires[0].onset_s, "commercial detector": case.fires[0].detector_s}
            marks = {label: time_s for label, time_s in times.items() if time_s is not None}
        figure = plots.draw_recording(case.recording, measurement.replays, marks)
        self._pictures[case.profile, case.group].append(_image(figure, case.name))

    def _stands_out(self, measurement: CaseRun) -> bool:
        """Of the many recordings alike, one is drawn for each event or place in which a model alarms."""
        source, first = measurement.case.source, next(iter(measurement.replays.values()))
        if source in self._drawn or not (first.states == ALARM).any():
            return False
        self._drawn.add(source)
        return True

    def html(self, evaluation: Evaluation) -> str:
        parts = [_HEAD]
        if evaluation.curves:
            parts += [
                "<h2>Lead time against false alarms</h2>",
                "<p>Each detector at a range of thresholds. The lead is over the commercial detector where"
                " there was one, and otherwise over the safety floor.</p>",
                _image(plots.draw_curves(evaluation.curves), "Lead time against false alarms"),
            ]
        parts += ["<h2>Figures</h2>", *map(_table, tables(evaluation))]
        parts.append(f"<p>{'<br>'.join(map(escape, notes(evaluation)))}</p>")
        parts.append("<h2>Recordings</h2>")
        for (profile, group), pictures in self._pictures.items():
            parts.append(_details(f"{profile}: {group}", "\n".join(pictures), group in _OPEN_GROUPS))
        parts.append("<h2>Model cards</h2>")
        for label, model in evaluation.models.items():
            parts.append(_details(label, f"<pre>{escape(json.dumps(model.card, indent=2))}</pre>", False))
        return "\n".join(parts) + "\n</html>\n"


def _image(figure: Figure, description: str) -> str:
    data = b64encode(plots.as_svg(figure)).decode("ascii")
    return f'<img alt="{escape(description)}" src="data:image/svg+xml;base64,{data}">'


def _details(title: str, content: str, is_open: bool) -> str:
    return f"<details{' open' * is_open}><summary>{escape(title)}</summary>\n{content}</details>"


def _table(table: Table) -> str:
    header = "".join(f"<th>{escape(cell)}</th>" for cell in table.header)
    rows = "\n".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in table.rows)
    return f"<table><caption>{escape(table.title)}</caption><tr>{header}</tr>\n{rows}</table>"


def _cell(text: str) -> str:
    return f'<td class="failed">{text}</td>' if text == "miss" else f"<td>{escape(text)}</td>"
