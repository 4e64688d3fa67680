"""Turns a MicroPython process into a board, then runs boot.py and main.py as a board does."""

import json
import os
import sys

import vfs

from . import heap, machine, power, timeline, tracer, vselect, vtime, wiring
from .clock import NEVER, Scheduled, clock
from .console import ConsolePort, System
from .fitting import fit_parts
from .gpio import pads
from .storage import Storage
from .timers import watchdog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_BOOT_US = 100_000

# Holds the simulator's objects once its modules have left sys.modules.
_roots: list[object] = []


def boot(config_path: str, scope: "dict[str, object]") -> None:
    with open(config_path) as file:
        config = json.load(file)
    terminal = config["terminal"]
    if terminal:
        tracer.send_to(terminal["events"])
    _restore_chip(config)
    fit_parts(config)
    if config["wire"]:
        from .shared_wire import SharedWire

        pads.wire = SharedWire(config["wire"])
    _roots.append(timeline.Timeline(config["timeline"]))
    timeline.watch("board", _disturb)
    pacer = _pacer(terminal) if terminal else None
    radio = _radio_modules() if config["wifi"] and sys.platform != "webassembly" else {}
    storage, port = _mount(config), ConsolePort(bool(terminal))
    if not terminal:
        _stop_at(config["over_at_us"])
    system = _replace_modules(System(port, config["family"], config["machine"]))
    sys.modules.update(radio)
    if config["heap_bytes"]:
        heap.cap(config["heap_bytes"])

    tracer.emit("boot", power.cause)
    _run_scripts(config["scripts"], scope, system)
    storage.spare_the_prompt()
    port.spare_the_prompt()
    tracer.emit("prompt", "")
    if pacer:
        sys.atexit(lambda: power.end("soft"))  # Ctrl-D
        pacer.serve_prompt(terminal["prompt_speed"])
    else:
        _idle()


def _restore_chip(config: "dict[str, Any]") -> None:
    power.resume(config["cause"], config["saved"])
    wiring.connect(config["family"], config["chip"], config["pins"], config["gpios"])
    power.keep("clock", clock, power.POWER_CUT, ("now_us",))
    if config["terminal"]:
        clock.origin_us = clock.now_us
    vtime.counter.start(config["wrap_at_us"])
    power.keep("counter", vtime.counter, power.SOFT_RESET, ("started_us", "first_ms"))
    power.keep("pads", pads, power.SOFT_RESET, ("modes", "pulls", "latches", "levels"))
    power.keep("holds", pads, power.HARD_RESET, ("held",))
    power.keep("retained", machine.retained, power.HARD_RESET, ("rtc_memory", "scratch"))
    power.keep("watchdog", watchdog, power.SOFT_RESET, ("timeout_us", "fed_us"))
    watchdog.check()


def _radio_modules() -> "dict[str, Any]":
    from . import network

    if heap.board_heap:  # which has no sockets
        from . import own_broker

        return {"network": network, "socket": own_broker}
    from . import sockets

    return {"network": network, "socket": sockets}


def _stop_at(over_us: int) -> None:
    """Apart from the timeline, so that a board that resets again and again still gets there."""
    if clock.now_us >= over_us:
        power.end("over")
    Scheduled(lambda: power.end("over")).start(over_us)


def _pacer(terminal: "dict[str, Any]") -> "Any":
    from .realtime import Pacer

    return Pacer(terminal["speed"], terminal["ticks"])


def _mount(config: "dict[str, Any]") -> Storage:
    """Replace the computer's root, which the firmware must never see."""
    if sys.platform == "webassembly":  # which has no littlefs
        files = vfs.VfsPosix(config["image"])
    else:
        from .flash_chip import Flash

        flash = Flash(config["image"], config["cut_at_write"])
        power.keep("flash", flash, power.POWER_CUT, ("writes",))
        if heap.board_heap:
            heap.split()  # the file system's buffers are the first thing in a board's heap
        files = flash.file_system()
    storage = Storage(files, reports_removals=bool(heap.board_heap))
    vfs.umount("/")
    vfs.mount(storage, "/")
    os.chdir("/")
    return storage


def _replace_modules(system: System) -> System:
    _roots.append(dict(sys.modules))
    sys.modules.clear()  # above all `device`, which the firmware brings itself
    sys.modules.update({"machine": machine, "time": vtime, "utime": vtime, "sys": system})  # type: ignore[dict-item]
    sys.modules["select"] = vselect
    sys.path[:] = ["", ".frozen", "/lib"]
    system.take_over_print()
    return system


def _disturb(what: str) -> None:
    if what == "interrupt":
        raise KeyboardInterrupt
    power.end(what)


def _run_scripts(names: "list[str]", scope: "dict[str, object]", system: System) -> None:
    clock.stall(_BOOT_US)
    for name in names:
        if name not in os.listdir("/"):
            continue
        try:
            with open(name) as file:
                code = heap.charged(compile, file.read(), name, "exec")
            exec(code, scope)
        except SystemExit:
            power.end("soft")
        except BaseException as error:  # noqa: BLE001 (a board prints it and goes on)
            heap.release()
            system.print_exception(error)


def _idle() -> None:
    """A headless board waits at the prompt for its watchdog, a timer or the end of the run."""
    while True:
        try:
            clock.spend(NEVER // 2)
        except KeyboardInterrupt:
            pass
