"""Our C header's size on an STM32WLE5, and its speed beside emlearn's C for the same MLP."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from host.benchmark.cortex_m0 import ORIGIN, Processor
from host.freeze.c_header import c_source
from host.freeze.running import c_compiler
from host.freeze.sweep import swept_readings
from host.graph.frontend import feature_values
from host.graph.model import Model
from host.graph.ops import Dense

ARM_COMPILER = "arm-none-eabi-gcc"
_STM32WLE5 = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=soft", "-Os", "-ffreestanding"]
_CORTEX_M0 = [
    "-mcpu=cortex-m0plus",
    "-mthumb",
    "-nostartfiles",
    "-ffunction-sections",
    "-Wl,--gc-sections",
    "--specs=nosys.specs",
    f"-Wl,-e,score,-Ttext={ORIGIN:#x}",
]
_ZEROED_BYTES = 8192  # room for a program's statics, which its image leaves out
_ROWS = 64

_CALLER = """
#include "model.h"
static int32_t memory[{macro}_WORDS];
int score(const int32_t *reading, int hold) {{ return {prefix}_step(memory, reading, hold); }}
"""
_EMLEARN_CALLER = """
#include "model.h"
int score(const float *x, int hold) {{ (void)hold; return eml_net_predict(&rival, x, {width}); }}
"""
_TIMER = """
#include <stdint.h>
#include <stdio.h>
#include <time.h>
int score(const {type} *, int);
static const {type} rows[][{width}] = {{{rows}}};
int main(void) {{
    clock_t start = clock();
    for (long n = 0; n < 1000000; n++) score(rows[n % {count}], 0);
    printf("%f", (double)(clock() - start) / CLOCKS_PER_SEC);
}}
"""


def _run(folder: str, *command: str) -> str:
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def _write(folder: str, header: str, caller: str) -> None:
    Path(folder, "model.h").write_text(header, encoding="utf-8")
    Path(folder, "caller.c").write_text(caller, encoding="utf-8")


def _our_caller(model: Model) -> str:
    return _CALLER.format(prefix=model.identifier, macro=model.identifier.upper())


def _sections(folder: str) -> list[int]:
    """The bytes of code and constants, of initialised data and of zeroed data in model.elf."""
    return [int(size) for size in _run(folder, "arm-none-eabi-size", "model.elf").split()[6:9]]


def stm32wle5_size(model: Model) -> tuple[int, int]:
    """Bytes of flash, and of RAM with the stack. It is linked with no library, so nothing is left out."""
    with tempfile.TemporaryDirectory() as folder:
        _write(folder, c_source(model), _our_caller(model))
        _run(folder, ARM_COMPILER, *_STM32WLE5, "-Wall", "-Werror", "-fstack-usage", "-c", "caller.c")
        _run(folder, ARM_COMPILER, *_STM32WLE5, "-nostdlib", "-Wl,-e,score", "caller.o", "-o", "model.elf")
        text, data, bss = _sections(folder)
        stack = sum(map(int, re.findall(r"\t(\d+)\t", Path(folder, "caller.su").read_text())))
    return text + data, data + bss + stack


def _step_us(folder: str, rows: np.ndarray, flags: list[str]) -> float:
    table = ",".join("{" + ",".join(map(str, row)) + "}" for row in rows.tolist())
    c_type = "float" if rows.dtype == np.float32 else "int32_t"
    timer = _TIMER.format(type=c_type, width=rows.shape[1], rows=table, count=len(rows))
    Path(folder, "timer.c").write_text(timer, encoding="utf-8")
    _run(folder, str(c_compiler()), *flags, "caller.c", "timer.c", "-o", "timer.exe", "-lm")
    return min(float(_run(folder, str(Path(folder, "timer.exe")))) for _ in range(3))


def _on_cortex_m0(folder: str, rows: np.ndarray, flags: list[str]) -> dict[str, float]:
    """Flash, with what is linked in from libraries, and cycles."""
    _run(folder, ARM_COMPILER, *_CORTEX_M0, *flags, "caller.c", "-o", "model.elf", "-lm")
    _run(folder, "arm-none-eabi-objcopy", "-O", "binary", "model.elf", "model.bin")
    entry = int.from_bytes(Path(folder, "model.elf").read_bytes()[24:28], "little")
    processor, total = Processor(), 0
    processor.put(Path(folder, "model.bin").read_bytes() + bytes(_ZEROED_BYTES))
    for row in rows:
        processor.call(entry, processor.put(row.tobytes()), 0)
        total += processor.cycles
    return {"m0_bytes": _sections(folder)[0], "m0_cycles": total // len(rows)}


def has_arm_c_library() -> bool:
    """emlearn needs expf."""
    return (
        bool(shutil.which(ARM_COMPILER))
        and Path(_run(".", ARM_COMPILER, "-print-file-name=libm.a").strip()).is_file()
    )


def _measure(header: str, caller: str, rows: np.ndarray, *includes: str) -> dict[str, float]:
    flags = ["-O2", *(f"-I{folder}" for folder in includes)]
    with tempfile.TemporaryDirectory() as folder:
        _write(folder, header, caller)
        results = {"header_bytes": len(header), "computer_us": _step_us(folder, rows, flags)}
        return results | (_on_cortex_m0(folder, rows, flags) if has_arm_c_library() else {})


def beside_emlearn(model: Model) -> dict[str, dict[str, float]]:
    """Ours starts from raw readings; emlearn is handed features that are already scaled."""
    with np.errstate():  # importing emlearn makes every NumPy underflow an error
        import emlearn
        from emlearn.net import c_generate_net_loadable

    layers = [op for op in model.ops if isinstance(op, Dense)]
    activations = ["relu"] * (len(layers) - 1) + ["logistic"]
    weights, biases = [op.weight.T for op in layers], [op.bias for op in layers]
    theirs = c_generate_net_loadable(activations, weights, biases, prefix="rival")
    readings = swept_readings(_ROWS)
    features = feature_values(model.features, readings)[0]
    caller = _EMLEARN_CALLER.format(width=features.shape[1])
    return {
        "firenose": _measure(c_source(model), _our_caller(model), readings),
        "emlearn": _measure(theirs, caller, features, emlearn.includedir),
    }
