from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def update(
    mqtt: Annotated[str, typer.Option(help="The broker: mqtt[s]://[USER[:PASSWORD]@]HOST[:PORT].")],
    nodes: Annotated[
        list[str] | None, typer.Argument(metavar="[NODE]...", help="Names or MQTT ids.  [default: all]")
    ] = None,
    settings: Annotated[
        Path | None, typer.Option(help="The settings file.  [default: firenose.toml]")
    ] = None,
    profile: Annotated[
        str | None, typer.Option(help="home, workshop or bushfire.  [default: each node's own]")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            help="The scorer that drives the alarm: a shipped name, a saved model's path, `default` or "
            "`keep`.  [default: each node's own]"
        ),
    ] = None,
    ca_file: Annotated[Path | None, typer.Option(help="The CA of an mqtts:// broker.")] = None,
    allow_failed_audit: Annotated[
        bool, typer.Option("--allow-failed-audit", help="Let a model that fails the audit drive the alarm.")
    ] = False,
) -> None:
    """Send settings, models and firmware to nodes over their broker, while they go on detecting."""
    from host.config.fleet import load_fleet
    from host.deploy.broker import Broker
    from host.deploy.plan import FlashOptions
    from host.deploy.requests import REPLIES
    from host.deploy.updates import rollout
    from host.errors import FirenoseError

    fleet, options = load_fleet(settings), FlashOptions(None, profile, model, allow_failed_audit)
    if not fleet:
        raise FirenoseError(
            "no firenose.toml here: name the file that the nodes were flashed from with --settings"
        )
    options.check(fleet)
    chosen = rollout.choose_nodes(fleet, nodes or [])
    with Broker(mqtt, [REPLIES], ca_file) as broker:
        rollout.update(broker, fleet, chosen, options)
