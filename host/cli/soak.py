from typing import Annotated

import typer

from host.errors import FirenoseError

app = typer.Typer()


@app.command()
def soak(
    days: Annotated[float, typer.Option(help="Simulated days; each takes about a minute.")] = 30,
    seed: Annotated[int, typer.Option(help="Chooses the air, the faults and the fires.")] = 0,
    esp32_heap: Annotated[
        bool, typer.Option("--esp32-heap", help="Turn on MQTT and every feature, in a plain ESP32's heap.")
    ] = False,
) -> None:
    """Run the firmware for weeks on a virtual board, with random faults and planted fires."""
    from rich.progress import Progress

    from host.sim import soak as soaking
    from host.tables import live_console

    with Progress(console=live_console(stderr=True), transient=True) as progress:
        task = progress.add_task("Soaking", total=days * 86_400)
        report = soaking.soak(days, seed, lambda second: progress.update(task, completed=second), esp32_heap)
    features = report.features
    least_free = features.least_free_bytes if features else min(report.free_bytes, default=0)
    heap = "an ESP32's heap of 112 kB" if features else f"a heap of {soaking.HEAP_BYTES // 1024} kB"
    print(f"{days:g} simulated days on real MicroPython, in {heap}")
    print(f"fires found   {len(report.fires) - len(report.missed_fires)} of {len(report.fires)}")
    print(f"false alarms  {len(report.false_alarms)}")
    print(f"faults        {len(report.faults)}, with a tick wrap")
    print(
        f"samples       {report.samples:,} read, {report.missed_samples} missed, {report.late_samples} late"
    )
    print(f"restarts      {report.boots - 1}")
    print(f"heap          grew by {report.heap_growth_bytes} B; least free {least_free:,} B")
    print(f"flash         {report.flash_writes:,} programs and erases")
    if features:
        alarms, events, to_keep = len(report.rises_s), len(features.rises), len(features.to_keep)
        reported = alarms - len(features.unreported(report.rises_s))
        print(f"free stretch  the longest was never under {features.shortest_stretch_bytes:,} B")
        print(f"MemoryErrors  {len(features.memory_errors)}")
        print(f"reported      {reported} of {alarms} alarms, over {features.connections} connections")
        print(f"named         {events - len(features.unnamed)} of {events} warnings and alarms")
        print(f"kept          {to_keep - len(features.not_kept)} of the {to_keep} that could be")
        print(f"self-tests    {features.self_tests}")
    if problems := report.problems():
        raise FirenoseError(f"the soak failed: {'; '.join(problems)}")
