"""Where an emulated board's cycles and heap go. The board must be made with `profile=True`."""

import re
from functools import cache
from typing import NamedTuple

from device.source_map import real_calls
from host.deploy.layout import BANKS
from host.errors import FirenoseError
from host.sim.emulator.board import EmulatedBoard

_FOLDER_AND_EXTENSION = re.compile(rf"^({'|'.join(BANKS)})?/|(/__init__)?\.m?py$")
_LONGEST_IDLE_S = 2


class Cost(NamedTuple):
    """A function's own, with that of the built-ins that it calls. `module` is a path: "device/node"."""

    module: str
    function: str
    cycles: int
    allocated_bytes: int


class Holding(NamedTuple):
    """Live heap, by the function that allocated it. A module's code is under "(loading)"."""

    module: str
    function: str
    heap_bytes: int
    native_bytes: int  # of which machine code, which an ESP32 keeps outside its heap


def take_costs(board: EmulatedBoard, source_map: str = "") -> list[Cost]:
    """What has been spent since the last call. A bundle's `source_map` gives functions their real names."""
    rows = board.chip.order("takeCosts")
    return [Cost(*_place(file, function, source_map), *rest) for file, function, *rest in rows]


def count_heap(board: EmulatedBoard, source_map: str = "") -> list[Holding]:
    """Run to the firmware's next call, and count what a garbage collection there leaves."""
    board.chip.order("requestHeap")
    board.run(_LONGEST_IDLE_S, until=lambda: board.chip.order("heap"))
    rows = board.chip.order("heap")
    if not rows:
        raise FirenoseError("the emulated board's heap cannot be counted, as it is running no Python")
    return [Holding(*_place(file, function, source_map), *rest) for file, function, *rest in rows]


@cache
def _place(file: str, function: str, source_map: str) -> tuple[str, str]:
    """The chip gives a Python function as `name:line`."""
    function, _, line = function.partition(":")
    if line and function != "<module>":
        call, *_ = real_calls([f'  File "{file}", line {line}, in {function}'], source_map.splitlines())
        file, function = call.split('"')[1], call.split()[-1]
    return _FOLDER_AND_EXTENSION.sub("", file).replace(".", "/"), function
