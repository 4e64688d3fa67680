from pathlib import Path
from typing import Annotated

import typer

from host.cli.board import PortOption

app = typer.Typer()


@app.command()
def monitor(
    port: PortOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a sample.")] = False,
    record: Annotated[Path | None, typer.Option(help="Also write a recording to this new file.")] = None,
) -> None:
    """Watch a running board without stopping it."""
    from host.deploy.monitor.watch import watch
    from host.deploy.ports import find_port
    from host.deploy.stream import listen

    found = find_port(port)
    watch(listen(found, must_open=True), found.device, as_json, record)
