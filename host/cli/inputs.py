"""The FILE argument and --column option of every command that reads recordings."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from host.errors import printable

if TYPE_CHECKING:
    from host.data.recording import Recording

Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...", help="CSV, Excel, Parquet, an export or a serial capture.", show_default=False
    ),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="CHANNEL=[FILE:]COLUMN",
        help="Say what a column holds, as in pm2_5=field1 or temp_F=dht.csv:field2. May be repeated.",
    ),
]


def load(files: Sequence[Path], columns: Sequence[str] | None, for_verdict: bool = True) -> "Recording":
    """The files as one recording, joined by time."""
    from host.data.reader import read_recording

    return read_recording(files, columns or (), tell, for_verdict=for_verdict)


def load_each(files: Sequence[Path], columns: Sequence[str] | None) -> "list[Recording]":
    """The files as separate recordings, with notes on how they were read going to stderr."""
    from host.data.reader import read_recordings

    return read_recordings(files, columns or (), tell, for_verdict=True)


def tell(line: str) -> None:
    """Say something that is not the command's result."""
    typer.echo(printable(line), err=True)
