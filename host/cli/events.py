"""`firenose events`, `explain` and `teach`."""

import shlex
import textwrap
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from host.cli.deploy import PortOption
from host.cli.inputs import Columns, load
from host.errors import FirenoseError

if TYPE_CHECKING:
    from host.deploy.kept_events import Kept
    from host.replay.incident import Incident

app = typer.Typer()

EventFile = Annotated[
    Path, Argument(metavar="FILE", help="An event saved by `firenose events`, or any recording.")
]
ProfileName = Annotated[
    str | None, Option("--profile", help="home, workshop or bushfire.  [default: the node's, or home]")
]
ModelName = Annotated[
    str | None, Option("--model", help="A shipped name or a path.  [default: the node's, or the profile's]")
]
EventTime = Annotated[
    int | None,
    Option("--at", min=0, metavar="SECONDS", help="Take the event at this time, as `replay` lists it."),
]
_WIDTH = 100


class Cause(StrEnum):
    """What an event really was, as its owner tells `teach`."""

    cooking = "cooking"
    steam = "steam"
    dust = "dust"
    spray = "spray"
    other = "other"


@app.command()
def events(
    save: Annotated[int | None, Option(metavar="NUMBER", help="Save this event as a recording.")] = None,
    out: Annotated[Path | None, Option(help="Where to save it.  [default: event-NUMBER.csv]")] = None,
    port: PortOption = None,
    mqtt: Annotated[
        str | None, Option(metavar="URL", help="Ask over this broker, as `monitor` does.")
    ] = None,
    node: Annotated[
        str | None, Option(help="With --mqtt, one node's id.  [default: all that are online]")
    ] = None,
    ca_file: Annotated[Path | None, Option(help="Trust this CA for an mqtts:// broker.")] = None,
) -> None:
    """List the warnings and alarms that a node has kept, or save one. Over USB, detection stops meanwhile."""
    if out and save is None:
        raise FirenoseError("--out needs --save, with the event's number")
    if port and mqtt is not None:
        raise FirenoseError("--port is for one board on USB: leave it out with --mqtt")
    if mqtt is None and (node or ca_file):
        raise FirenoseError("--node and --ca-file are for a broker: add --mqtt URL")
    by_node = _fetch(port, mqtt, node, ca_file, save)
    if save is not None:
        [(name, kept)] = by_node.items()
        _save(kept, save, out or Path(f"{name}-event-{save}.csv".lstrip("-")))
        return
    for name, kept in by_node.items():
        _list(name, kept)


def _fetch(
    port: str | None, url: str | None, node: str | None, ca_file: Path | None, number: int | None
) -> "dict[str, list[Kept]]":
    from host.deploy import kept_events
    from host.deploy.broker import Broker
    from host.deploy.ports import find_port

    if url is None:
        return {"": kept_events.fetch_over_usb(find_port(port), number)}
    with Broker(url, kept_events.TOPICS, ca_file) as broker:
        nodes = kept_events.choose_nodes(broker, node, only_one=number is not None)
        by_node = {}
        for name in nodes:
            try:
                by_node[name] = kept_events.fetch_from_broker(broker, name, number)
            except FirenoseError as error:
                if len(nodes) == 1:
                    raise
                typer.echo(error, err=True)
        if not by_node:
            raise FirenoseError("no node gave its events")
        return by_node


def _list(node: str, kept: "list[Kept]") -> None:
    from device.detect.detector import STATES
    from host.explain.explanation import local_date, spoken
    from host.tables import Table, print_table

    rows = []
    for number, capture in kept:
        if not capture:
            rows.append((str(number), "", "damaged", "", "", ""))
            continue
        record = capture.record
        worst = max(record.changes, key=lambda note: note.state)
        when = f"{spoken(record.uptime_s)} into start {record.boot}"
        likely = next(
            (note.likely for note in record.notes[::-1] if note.likely and note.state == worst.state), ""
        )
        span = spoken(capture.time_s[-1]) + ("" if record.is_finished else ", unfinished")
        rows.append(
            (
                str(number),
                local_date(record.date) if record.date else when,
                STATES[worst.state],
                worst.cause,
                likely,
                span,
            )
        )
    if rows:
        header = "number", "began", "reached", "raised by", "looked like", "readings"
        print_table(Table(f"Events of {node or 'the node'}", header, rows))
    else:
        print(f"{node or 'The node'} has kept no warning or alarm.")


def _save(kept: "list[Kept]", number: int, path: Path) -> None:
    from host.data.event_file import save_event

    if not kept:
        raise FirenoseError(f"the node keeps no event {number}: leave out --save to list them")
    if not kept[0].capture:
        raise FirenoseError(f"event {number} is damaged, or from a newer Firenose")
    save_event(kept[0].capture, path)
    print(f"Saved {path}. Next: firenose explain {shlex.quote(str(path))}")


def _incident(
    file: Path, at_s: int | None, columns: list[str] | None, profile: str | None, model: str | None
) -> "Incident":
    from host.explain.finding import one_event
    from host.replay.incident import incident_of
    from host.replay.playback import load_scorer

    chosen = load_scorer(model) if model else None
    return one_event(incident_of(load([file], columns), profile, chosen), at_s)


@app.command()
def explain(
    file: EventFile,
    out: Annotated[
        Path | None, Option(help="The picture: .png, .svg or .pdf.  [default: NAME-explained.png]")
    ] = None,
    at_s: EventTime = None,
    profile: ProfileName = None,
    model: ModelName = None,
    columns: Columns = None,
) -> None:
    """Say in plain words what raised a warning or an alarm, and draw it."""
    from host.evaluate import plots
    from host.explain import explanation

    incident = _incident(file, at_s, columns, profile, model)
    print(explanation.headline(incident))
    for heading, lines in explanation.explain(incident):
        print(f"\n{heading}")
        for line in lines:
            print(textwrap.fill(line, _WIDTH, initial_indent="  ", subsequent_indent="  "))
    path = out or Path(f"{file.stem}-explained.png")
    plots.save(explanation.draw(incident), path)
    print(f"\nDrew {path}")


@app.command()
def teach(
    file: EventFile,
    cause: Annotated[Cause, Option("--as", case_sensitive=False, help="What it really was.")],
    out: Annotated[
        Path | None, Option(help="File or folder to save in.  [default: models/MODEL-taught.json]")
    ] = None,
    at_s: EventTime = None,
    profile: ProfileName = None,
    model: ModelName = None,
    columns: Columns = None,
) -> None:
    """Teach the node's model that an alarm was false, and check it on the reference fires."""
    from host.cli.models import destination
    from host.explain.teaching import lesson_from, lesson_note, require_lessons_kept, teachable_model
    from host.graph.store import save_model
    from host.models.teach import taught_name
    from host.tables import print_table

    incident = _incident(file, at_s, columns, profile, model)
    teachable = teachable_model(incident)
    path = destination(out, taught_name(teachable))
    require_lessons_kept(path, teachable, lesson_note(incident, cause.value))
    lesson = lesson_from(incident, cause.value)
    print_table(lesson.table)
    if lesson.refusal:
        raise FirenoseError(f"not saved: {lesson.refusal}")
    save_model(lesson.model, path)
    print(textwrap.fill(lesson.summary, _WIDTH))
    print(f"Saved {path}. Give it to `firenose flash` or `firenose update` with --model.")
