"""The project's speed and size targets, each judged from one run's measurements."""

from dataclasses import dataclass
from typing import Any

from host.benchmark.commands import Timing
from host.benchmark.footprint import bytes_to_pin
from host.benchmark.inference import GRU_STEP, SHIPPED, Row
from host.freeze.compiler import compile_mpy
from host.freeze.fixed import fixed_source
from host.graph.store import load_model


@dataclass(frozen=True)
class Goal:
    """A measured `value`, and whether it meets its `target`."""

    name: str
    value: float
    target: float
    met: bool


def _at_least(name: str, value: float, target: float) -> Goal:
    return Goal(f"{name} (at least)", round(value, 2), target, value >= target)


def _at_most(name: str, value: float, target: float) -> Goal:
    return Goal(f"{name} (at most)", round(value, 2), target, value <= target)


def speedup(rows: list[Row], row: Row, measure: str = "network_us") -> float:
    """Over float loops on the same interpreter; 0 if they could not run there."""
    rivals = [r for r in rows if (r.model, r.runtime, r.backend) == (row.model, row.runtime, "loops")]
    return getattr(rivals[0], measure) / getattr(row, measure) if rivals else 0


def _firmware_targets(home: dict[str, Any], mqtt: dict[str, Any]) -> list[Goal]:
    return [
        _at_most("home firmware: bytes of 32-bit heap", home["heap_bytes"], 64_000),
        _at_most(
            "With MQTT: bytes of heap, less native code", mqtt["heap_bytes"] - mqtt["native_bytes"], 80_000
        ),
        _at_most(
            "With MQTT, in an alarm: bytes of an ESP32's heap",
            mqtt["alarm_heap_bytes"] - mqtt["native_bytes"],
            112_000,
        ),
        _at_most("home firmware: bytes of garbage a second", home["garbage_bytes"], 1000),
        _at_most("home firmware: ms in a typical second", home["typical_ms"], 25),
        _at_most("home firmware: ms in the worst second", home["worst_ms"], 50),
    ]


def judge(rows: list[Row], timings: list[Timing], tables: dict[str, list[dict[str, Any]]]) -> list[Goal]:
    """A target whose table is missing is left out."""
    faster = {(row.model, row.runtime, row.backend): speedup(rows, row) for row in rows}
    timed = {timing.task: timing for timing in timings}
    day, ten_days = timed["replay a day"], timed["replay ten days"]
    reference = load_model("reference-mlp")
    bytecode = compile_mpy(fixed_source(reference, viper=False), f"{reference.identifier}.py")
    return [
        _at_least(
            "12-8-4-1 network, fixed, Unix port: times float loops",
            faster["reference-mlp", "unix", "fixed"],
            80,
        ),
        _at_least("GRU step, fixed, Unix port: times float loops", faster[GRU_STEP, "unix", "fixed"], 50),
        _at_least(
            "Slowest shipped network, ulab: times float loops",
            min(faster[name, "wasm", "ulab"] for name in SHIPPED),
            5,
        ),
        _at_most(
            "Reading to pin, fixed, every model: bytes allocated",
            max(map(bytes_to_pin, SHIPPED)),
            0,
        ),
        *(
            _at_most("reference-mlp: bytes of compiled C", size["flash_bytes"], 1900)
            for size in tables.get("stm32wle5", ())
            if size["model"] == reference.name
        ),
        _at_most("reference-mlp: bytes of bytecode .mpy", len(bytecode), 2000),
        *(_firmware_targets(*tables["firmware"]) if "firmware" in tables else ()),
        _at_most("Replay, home: seconds for a day", day.seconds, 5),
        _at_most("Replay, home: ten days' time over one day's", ten_days.seconds / day.seconds, 10),
        _at_most("Replay, home: ten days' memory over one day's", ten_days.peak_mb / day.peak_mb, 10),
        _at_most("firenose --help: seconds", timed["help"].seconds, 0.3),
    ]
