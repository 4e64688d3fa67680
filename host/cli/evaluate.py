"""`firenose evaluate` and `audit`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from host.cli.inputs import Columns, load_each
from host.errors import FirenoseError
from host.outputs import require_free, write_whole

if TYPE_CHECKING:
    from host.graph.model import Model

app = typer.Typer()

# How report.html and results.json start
_MARK = rb'<title>Firenose evaluation</title>|\A\{"version": \d+, "models": \{'

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


@app.command()
def evaluate(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="Your own recordings. Without any, the public ones."),
    ] = None,
    profile: Annotated[str | None, typer.Option(help="home, workshop or bushfire.")] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(help="A shipped name or a path. Several are set side by side."),
    ] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Add months of everyday air, and retrain without what is judged.")
    ] = False,
    as_json: AsJson = False,
    out: Annotated[Path, typer.Option(help="The folder for report.html and results.json.")] = Path(
        "evaluation"
    ),
    columns: Columns = None,
) -> None:
    """Measure hits, lead times and false alarms, beside the baselines."""
    from host.evaluate.evaluation import evaluate_own, evaluate_public
    from host.evaluate.report import ReportPage
    from host.evaluate.results import print_tables
    from host.replay.playback import load_scorer

    if files and full:
        raise FirenoseError("--full is for the public recordings: give it no files")
    if out.is_file():
        raise FirenoseError(f"{out} is a file: --out takes a folder")
    require_free([out / "results.json", out / "report.html"], _MARK)
    models, report = _labelled({name: load_scorer(name) for name in model or ()}), ReportPage()
    if files:
        evaluation = evaluate_own(load_each(files, columns), profile, models, report.add)
    else:
        evaluation = evaluate_public(profile, models, full, report.add)
    results = json.dumps(evaluation.as_json())
    if as_json:
        typer.echo(results)
    else:
        print_tables(evaluation)
    write_whole({out / "results.json": results + "\n", out / "report.html": report.html(evaluation)}, _MARK)
    typer.echo(f"Wrote {out / 'report.html'} and {out / 'results.json'}", err=True)


@app.command()
def audit(model: Annotated[str, typer.Argument(help="A shipped name or a path.")]) -> None:
    """Look for shortcuts in a model, as freeze and flash do."""
    from host.replay import audit as auditing
    from host.replay.playback import load_scorer

    scorer = load_scorer(model)
    findings = auditing.audit(scorer)
    for finding in findings:
        typer.echo(finding)
    for blind_spot in [] if scorer.warns else auditing.blind_spots(scorer):
        typer.echo(f"Left to the node's plain rules: {blind_spot}", err=True)
    if findings:
        raise FirenoseError(f"{model} fails the audit")
    typer.echo(f"{model} passes the audit")


def _labelled(models: "dict[str, Model]") -> "dict[str, Model]":
    """One model goes by its own name. Several go by their files' names, or paths where those are alike."""
    if len(models) == 1:
        return {model.name: model for model in models.values()}
    by_file = {Path(path).name: model for path, model in models.items()}
    return by_file if len(by_file) == len(models) else models
