"""What each model's native code costs on an RP2040: emulated cycles, heap and file size."""

from array import array
from dataclasses import dataclass

from host.benchmark.cortex_m0 import EmulatedModule
from host.benchmark.native import native_heap_bytes
from host.freeze.compiler import compile_mpy
from host.freeze.fixed import fixed_source
from host.freeze.sweep import swept_readings
from host.graph.model import Model


@dataclass(frozen=True)
class NativeRow:
    """One model's costs. Cycles are for one step."""

    model: str
    worst_cycles: int
    mean_cycles: int
    heap_bytes: int
    mpy_bytes: int


def on_rp2040(model: Model) -> NativeRow:
    """Run the model's viper code over a minute of readings."""
    source = fixed_source(model, viper=True)
    module, cycles = EmulatedModule(source), []
    for row in swept_readings(60).tolist():
        module.step(array("i", row), 0)
        cycles.append(module.cycles)
    size = len(compile_mpy(source, "model.py", "armv6m"))
    return NativeRow(
        model.name, max(cycles), sum(cycles[20:]) // len(cycles[20:]), native_heap_bytes(source), size
    )
