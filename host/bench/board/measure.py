"""Times frozen modules on the interpreter that runs this."""

import gc
import json
import sys
import time
from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def _network_us(module: "Any", count: int) -> int:
    network = module._network
    start = time.ticks_us()
    for _ in range(count):
        # Four calls a pass keep this loop's own cost out of the fastest networks' time.
        network()
        network()
        network()
        network()
    return time.ticks_diff(time.ticks_us(), start)


def _steps_us(module: "Any", readings: "list[array[int]]", count: int) -> int:
    step = module.step
    start = time.ticks_us()
    for _ in range(count):
        for reading in readings:
            step(reading, 0)
    return time.ticks_diff(time.ticks_us(), start)


def _once_us(run: "Callable[[int], int]", least_us: int) -> float:
    count = 1
    while (elapsed := run(count)) < least_us:
        count *= 4
    return elapsed / count


def allocated_bytes(module: "Any", readings: "list[array[int]]") -> int:
    """The most that any one step allocates."""
    most = 0
    for reading in readings:
        gc.collect()
        before = gc.mem_alloc()
        module.step(reading, 0)
        most = max(most, gc.mem_alloc() - before)
    return most


def load(name: str) -> "Any":
    sys.modules.pop(name, None)
    return __import__(name)


def report(name: str, rows: "list[list[int]]", least_us: int) -> None:
    """Print one line of JSON. `rows` are readings, and span whole ticks."""
    module, readings = load(name), [array("i", row) for row in rows]
    _steps_us(module, readings, 1)
    result = {
        "module": name,
        "network_us": _once_us(lambda count: _network_us(module, count), least_us) / 4,
        "step_us": _once_us(lambda count: _steps_us(module, readings, count), least_us) / len(readings),
        "allocated": allocated_bytes(module, readings),
    }
    print(json.dumps(result))
