"""Resets. Each boot is a new process, and the host carries what survives from one to the next."""

import json
import sys

from . import heap
from .tracer import emit

# The worst that a piece of state can survive.
SOFT_RESET = 0
HARD_RESET = 1
POWER_CUT = 2
_SEVERITY = {"soft": SOFT_RESET, "reset": HARD_RESET, "watchdog": HARD_RESET, "power": POWER_CUT}

cause = "power"
_saved: dict[str, dict[str, object]] = {}
_kept: list[tuple[str, object, int, tuple[str, ...]]] = []


def resume(reset_cause: str, saved: "dict[str, dict[str, object]]") -> None:
    global cause, _saved
    cause, _saved = reset_cause, saved


def keep(name: str, holder: object, survives: int, attributes: "tuple[str, ...]") -> None:
    """Restore these attributes of `holder` from the last boot, and save them (as JSON) for the next."""
    _kept.append((name, holder, survives, attributes))
    for attribute, value in _saved.get(name, {}).items():
        setattr(holder, attribute, value)


def end(reason: str) -> None:
    """Stop dead, for a reset or because the run is over. None of the firmware's `finally` blocks run."""
    heap.release()
    emit("end", reason, json.dumps(_survivors(_SEVERITY.get(reason, POWER_CUT))))
    halt()


def _survivors(severity: int) -> "dict[str, dict[str, object]]":
    return {
        name: {attribute: getattr(holder, attribute) for attribute in attributes}
        for name, holder, survives, attributes in _kept
        if survives >= severity
    }


def halt() -> None:
    if sys.platform == "webassembly":
        __import__("js").process.exit(0)
    elif heap.board_heap:
        heap.board_heap.halt()
    else:
        __import__("ffi").open(None).func("v", "_exit", "i")(0)
