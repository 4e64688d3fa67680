"""`firenose data`: public recordings, simulated scenarios, and converting files."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from host.cli.inputs import Columns, Files, load

if TYPE_CHECKING:
    from host.data.recording import Recording

app = typer.Typer()
data = typer.Typer(no_args_is_help=True, help="Fetch, list, simulate and convert recordings.")
app.add_typer(data, name="data")

Collections = Annotated[
    list[str] | None, typer.Argument(metavar="[COLLECTION]...", help="All of them by default.")
]
Out = Annotated[Path, typer.Option("--out", "-o", help="The CSV file to write. It must not exist yet.")]


@data.command()
def fetch(
    names: Collections = None,
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="A server with the same paths as GitHub's raw files.")
    ] = None,
) -> None:
    """Download the public recordings to FIRENOSE_DATA, checked by sha256."""
    from rich.progress import DownloadColumn, Progress

    from host.data import public
    from host.data.public.fetch import GITHUB, download, missing
    from host.data.public.sources import public_files
    from host.tables import live_console

    folder = public.data_folder()
    for name in names or ():
        public.require_known(name)
    files = [file for name in dict.fromkeys(names or public.COLLECTIONS) for file in public_files(name)]
    wanted = missing(files, folder)
    console = live_console(stderr=True)
    columns = *Progress.get_default_columns(), DownloadColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Downloading", total=sum(file.size for file in wanted))
        for number, file in enumerate(wanted, 1):
            download(file, folder, mirror or GITHUB, lambda count: progress.advance(task, count))
            print(f"[{number}/{len(wanted)}] {file.name}", flush=True)
    print(f"{len(files)} files checked in {folder}. `firenose data list` credits their authors.")


@data.command("list")
def list_(names: Collections = None) -> None:
    """Show the public collections with their credit. Name one to see its recordings."""
    from host.data import public
    from host.tables import Column, RowLayout

    layout = RowLayout(Column(width=36), Column(width=12), Column(width=11, is_right=True), gap=1)
    present = public.available()
    for name in names or ():
        public.require_known(name)
    print(f"Folder: {public.data_folder()}")
    for name in names or public.COLLECTIONS:
        about = public.COLLECTIONS[name]
        print(f"\n{name} ({'present' if name in present else 'not fetched'}): {about.content}")
        print(f"  Credit: {about.credit}\n  Licence: {about.licence}")
        for entry in public.collection(name) if names and name in present else ():
            print("    " + layout.row(entry.name, entry.kind, f"{entry.recording.duration_s:,.0f} s"))


@data.command()
def export(name: Annotated[str, typer.Argument(help="Such as blattmann/smoke-b.")], out: Out) -> None:
    """Write a public recording as the project's CSV."""
    from host.data import public

    entry = public.find(name)
    _write(entry.recording, out, f"Credit: {public.COLLECTIONS[entry.collection].credit}.")


@data.command()
def scenario(
    kind: Annotated[
        str,
        typer.Argument(help="smouldering, flaming, cooking, steam, dust, spray, interference or background."),
    ],
    out: Out,
    seed: Annotated[int, typer.Option(help="Chooses the room and the event.")] = 0,
    duration: Annotated[int, typer.Option(help="Its length in seconds.")] = 1800,
    onset: Annotated[
        int | None, typer.Option(help="When the event starts.  [default: 20 to 40 % of the way in]")
    ] = None,
    under_floor: Annotated[bool, typer.Option("--under-floor", help="Stay under the safety floor.")] = False,
    panel: Annotated[bool, typer.Option("--panel", help="Add photo and ion detectors.")] = False,
) -> None:
    """Write a simulated scenario as the project's CSV."""
    from host.data.scenarios import simulate

    made = simulate(kind, seed, duration, onset, under_floor, panel=panel)
    start = "" if made.onset_s is None else f" from {made.onset_s:.0f} s"
    _write(made.recording, out, f"Simulated {kind}{start}.")


@data.command()
def convert(files: Files, out: Out, columns: Columns = None) -> None:
    """Write files of any known format as one recording in the project's CSV."""
    _write(load(files, columns, for_verdict=False), out)


def _write(recording: "Recording", out: Path, remark: str = "") -> None:
    from host.data.writer import write_recording

    write_recording(recording, out)
    print(
        f"Wrote {len(recording.time_s):,} rows over {recording.duration_s:,.0f} s to {out}. {remark}".strip()
    )
