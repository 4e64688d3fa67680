"""Runs the benchmark, and prints it as tables."""

import heapq
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import asdict
from operator import itemgetter
from pathlib import Path
from typing import Any

from rich.console import Console

from host.benchmark import c_code, commands, firmware, inference, rp2040, targets
from host.errors import FirenoseError
from host.freeze.running import c_compiler
from host.sim.emulator import tools
from host.tables import Table, print_table

Results = dict[str, list[dict[str, Any]]]

_TOP_FUNCTIONS = 15
_TITLES = {
    "inference": "Inference (speed-ups are over float loops on the same interpreter)",
    "rp2040": "Native code on an emulated Cortex-M0+",
    "firmware": "The whole firmware on an emulated RP2040 (garbage is for one second)",
    "modules": "By module",
    "functions": "The costliest functions",
    "c": "reference-mlp in C",
    "stm32wle5": "C headers on an STM32WLE5",
    "tools": "Commands",
    "targets": "Targets",
    "skipped": "Not measured",
}


def measure_computer() -> Results:
    """All that needs no board. What cannot run here is listed as skipped."""
    models, skipped = inference.subjects(), []
    named = {model.name: model for model in models}
    rows = [row for model in _announced(models, "inference") for row in inference.on_computer(model)]
    results = {
        "inference": _with_speedups(rows),
        "rp2040": [asdict(rp2040.on_rp2040(model)) for model in models],
    }
    try:
        tools.micropython()
    except FirenoseError as error:
        skipped.append(f"The whole firmware: {error}")
    else:
        results["firmware"] = measure_firmware(list(firmware.SETUPS))["firmware"]
    if c_compiler():
        results["c"] = [
            {"code": name} | row for name, row in c_code.beside_emlearn(named["reference-mlp"]).items()
        ]
    else:
        skipped.append("C beside emlearn: install a C compiler")
    if shutil.which(c_code.ARM_COMPILER):
        sizes = {name: c_code.stm32wle5_size(named[name]) for name in inference.SHIPPED}
        results["stm32wle5"] = [
            {"model": name, "flash_bytes": a, "ram_bytes": b} for name, (a, b) in sizes.items()
        ]
    else:
        skipped.append(f"STM32WLE5 sizes: install {c_code.ARM_COMPILER}")
    with tempfile.TemporaryDirectory() as folder:
        timings = list(_announced(commands.time_commands(Path(folder)), "commands"))
    results["tools"] = list(map(asdict, timings))
    results["targets"] = list(map(asdict, targets.judge(rows, timings, results)))
    return results | {"skipped": [{"what": what} for what in skipped]}


def measure_firmware(setups: list[str]) -> Results:
    """The whole firmware on the emulated Pico, in each setup, and by module and function."""
    for setup in setups:
        if setup not in firmware.SETUPS:
            raise FirenoseError(f"unknown setup {setup!r}: choose {' or '.join(firmware.SETUPS)}")
    runs = [firmware.measure(setup) for setup in _announced(setups, "the firmware")]
    return {
        "firmware": [run.summary() for run in runs],
        "modules": [row for run in runs for row in run.by_module()],
        "functions": [row for run in runs for row in _costliest(run.by_function())],
    }


def _costliest(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Those near the top of any column."""
    columns = ("garbage_bytes", "mean_ms", "worst_second_ms")
    tops = [row for column in columns for row in heapq.nlargest(_TOP_FUNCTIONS, rows, itemgetter(column))]
    return [row for row in rows if row in tops]


def measure_board(port: str) -> Results:
    """Inference on the board at `port`."""
    skipped: list[str] = []
    rows = list(_announced(inference.on_board(port, inference.subjects(), skipped), "the board"))
    return {"inference": _with_speedups(rows), "skipped": [{"what": what} for what in skipped]}


def _announced(items: Iterable[Any], subject: str) -> Iterable[Any]:
    """Plain lines, because an animated bar would take time from what is being timed."""
    for count, item in enumerate(items, 1):
        Console(stderr=True).print(f"Timing {subject}: {count}", highlight=False)
        yield item


def _with_speedups(rows: list[inference.Row]) -> list[dict[str, Any]]:
    return [
        asdict(row)
        | {f"{part}_speedup": targets.speedup(rows, row, f"{part}_us") for part in ("network", "step")}
        for row in rows
    ]


def print_tables(results: Results) -> None:
    """One table for each part of the results that has rows."""
    for key, rows in results.items():
        if rows:
            header = [name.replace("_", "\n") for name in rows[0]]
            print_table(Table(_TITLES[key], header, [list(map(_cell, row.values())) for row in rows]))


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "NO"
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
