"""Our C header's size on an STM32WLE5, and its speed beside emlearn's C for the same MLP."""

import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from host.freeze.c_header import c_source
from host.freeze.probe import probe_readings
from host.freeze.running import c_compiler
from host.graph.frontend import feature_values
from host.graph.model import Model
from host.graph.ops import Dense

ARM_COMPILER = "arm-none-eabi-gcc"
_STM32WLE5 = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=soft", "-Os", "-ffreestanding"]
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


def stm32wle5_size(model: Model) -> tuple[int, int]:
    """Bytes of flash, and of RAM with the stack. It is linked with no library, so nothing is left out."""
    with tempfile.TemporaryDirectory() as folder:
        _write(folder, c_source(model), _our_caller(model))
        _run(folder, ARM_COMPILER, *_STM32WLE5, "-Wall", "-Werror", "-fstack-usage", "-c", "caller.c")
        _run(folder, ARM_COMPILER, *_STM32WLE5, "-nostdlib", "-Wl,-e,score", "caller.o", "-o", "model.elf")
        text, data, bss = map(int, _run(folder, "arm-none-eabi-size", "model.elf").split()[6:9])
        stack = sum(map(int, re.findall(r"\t(\d+)\t", Path(folder, "caller.su").read_text())))
    return text + data, data + bss + stack


def _step_us(header: str, caller: str, rows: np.ndarray, c_type: str, *flags: str) -> float:
    table = ",".join("{" + ",".join(map(str, row)) + "}" for row in rows.tolist())
    with tempfile.TemporaryDirectory() as folder:
        _write(folder, header, caller)
        timer = _TIMER.format(type=c_type, width=rows.shape[1], rows=table, count=len(rows))
        Path(folder, "timer.c").write_text(timer, encoding="utf-8")
        _run(folder, str(c_compiler()), "-O2", *flags, "caller.c", "timer.c", "-o", "timer.exe", "-lm")
        return min(float(_run(folder, str(Path(folder, "timer.exe")))) for _ in range(3))


def beside_emlearn(model: Model) -> dict[str, dict[str, float]]:
    """Ours starts from raw readings; emlearn is handed features that are already scaled."""
    import emlearn
    from emlearn.net import Wrapper

    layers = [op for op in model.ops if isinstance(op, Dense)]
    activations = ["relu"] * (len(layers) - 1) + ["logistic"]
    wrapper = Wrapper(activations, [op.weight.T for op in layers], [op.bias for op in layers], "loadable")
    theirs, ours, readings = wrapper.save(name="rival"), c_source(model), probe_readings(_ROWS)
    features = feature_values(model.features, readings)[0]
    caller = _EMLEARN_CALLER.format(width=features.shape[1])
    return {
        "firenose": {
            "step_us": _step_us(ours, _our_caller(model), readings, "int32_t"),
            "header_bytes": len(ours),
        },
        "emlearn": {
            "step_us": _step_us(theirs, caller, features, "float", f"-I{emlearn.includedir}"),
            "header_bytes": len(theirs),
        },
    }
