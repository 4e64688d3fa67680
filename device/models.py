"""Imports the frozen models that were flashed with the firmware."""

import sys
from binascii import crc32

import node_config

from device import restarts
from device.platform import WATCHDOG_MS, const

if False:  # for the type checker; the compiler drops it
    from collections.abc import Callable

    from device.detect.frozen import FrozenModel

_BLOCK_BYTES = const(256)
_SPARE_BYTES = const(1500)  # twice this must be left beside the classifier, to store and report the event


def _file_crc(name: str) -> int:
    crc, block = 0, bytearray(_BLOCK_BYTES)
    path = node_config.__file__
    with open(path[: path.rfind("/") + 1] + name, "rb") as file:
        while length := file.readinto(block):
            crc = crc32(block if length == _BLOCK_BYTES else block[:length], crc)
    return crc


def load_model(name: str, crc: int, report: "Callable[[Exception], None]") -> "FrozenModel | None":
    """None if it is damaged. The CRC comes first: damaged native code would crash the board, not raise."""
    restarts.enter_model(WATCHDOG_MS)
    try:
        if _file_crc(name) != crc:
            return None
        model = __import__(name.split(".")[0])
        return model if all(hasattr(model, part) for part in ("NAME", "ID", "BASELINES", "memory")) else None
    except Exception as error:  # noqa: BLE001  no model may stop the floor
        report(error)
        return None
    finally:
        restarts.leave_model()


def classifier_loader(
    name: str, crc: int, report: "Callable[[Exception], None]"
) -> "Callable[[], FrozenModel | None] | None":
    """A function that gives the classifier, which is freed once its caller drops it. None if it is damaged.

    It is bytecode, which every port keeps in the heap. An ESP32 never frees native code. A board that got
    source keeps the model, as compiling it in an event would make a sample late.
    """

    def load() -> "FrozenModel | None":
        model = load_model(name, crc, report)
        sys.modules.pop(name.split(".")[0], None)
        _ = bytearray(_SPARE_BYTES), bytearray(_SPARE_BYTES)  # raises MemoryError if it crowds the alarm out
        return model

    if name.endswith(".py"):
        kept = load_model(name, crc, report)
        return (lambda: kept) if kept else None
    try:
        return load if _file_crc(name) == crc else None
    except OSError:
        return None
