"""Runs frozen source on this computer, one reading at a time, as a board would."""

import builtins
import shutil
import subprocess
import tempfile
from array import array
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from device.channels import SLOTS
from device.detect.frozen import NO_SCORE
from host.data.sampling import Readings
from host.errors import FirenoseError
from host.graph.frontend import Integers
from host.graph.model import Model

_C_DRIVER = """
#include <stdio.h>
#include "model.h"
int main(void) {{
    static int32_t memory[{macro}_WORDS];
    int32_t row[{slots} + 1];
    for (;;) {{
        for (int n = 0; n <= {slots}; n++) {{
            long value;
            if (scanf("%ld", &value) != 1) return 0;
            row[n] = (int32_t)value;
        }}
        int score = {prefix}_step(memory, row, row[{slots}]);
        for (int n = 0; n < {outputs}; n++)
            printf("%d ", n && score >= 0 ? (int)memory[{output} + n] : score);
    }}
}}
"""


def _pointer(type_code: Literal["B", "H", "i"]) -> Callable[[Any], Any]:
    return lambda table: memoryview(table).cast(type_code) if isinstance(table, bytes) else table


def load_module(source: str) -> Any:
    """Import a frozen module into CPython: viper's pointers are views, and NumPy plays ulab."""

    def import_(name: str, *arguments: Any) -> Any:
        return SimpleNamespace(numpy=np) if name == "ulab" else __import__(name, *arguments)

    module = ModuleType("frozen")
    vars(module).update(ptr8=_pointer("B"), ptr16=_pointer("H"), ptr32=_pointer("i"))
    vars(module)["micropython"] = SimpleNamespace(viper=lambda function: function)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": import_}
    exec(source, vars(module))
    return module


def run_module(module: Any, readings: Readings, hold: NDArray[np.bool_]) -> Integers:
    """A loaded module's outputs, a row for each reading, with NO_SCORE where it gave none."""
    count, outputs = len(module.LABELS) or 1 + module.WARNS, []
    for row, held in zip(readings.tolist(), hold.tolist(), strict=True):
        score = module.step(array("i", row), int(held))
        others = module.memory[module.OUTPUT + 1 : module.OUTPUT + count]
        outputs.append([NO_SCORE] * count if score == NO_SCORE else [score, *others])
    return np.array(outputs)


def c_compiler() -> str | None:
    """The path of this computer's C compiler, if it has one."""
    return next(filter(None, map(shutil.which, ("cc", "gcc", "clang"))), None)


def run_header(
    header: str, model: Model, readings: Readings, hold: NDArray[np.bool_], flags: Sequence[str] = ()
) -> Integers:
    """Compile the header with `flags`, and give its outputs as `run_module` does."""
    prefix, count = model.identifier, model.output.index.size
    output = f"{prefix.upper()}_OUTPUT" if count > 1 else "0"
    driver = _C_DRIVER.format(prefix=prefix, macro=prefix.upper(), slots=SLOTS, outputs=count, output=output)
    rows = " ".join(map(str, np.column_stack([readings, hold]).ravel().tolist()))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.h").write_text(header, encoding="utf-8")
        Path(folder, "main.c").write_text(driver, encoding="utf-8")
        program = str(Path(folder, "main.exe"))
        for command in [str(c_compiler()), "-std=c99", *flags, "main.c", "-o", program], [program]:
            done = subprocess.run(command, cwd=folder, input=rows, capture_output=True, text=True)
            if done.returncode:
                raise FirenoseError(
                    f"the C header of {model.name} failed: {' '.join(done.stderr.split())[:400]}"
                )
    return np.array(done.stdout.split(), np.int64).reshape(-1, count)
