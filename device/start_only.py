"""Gives back the heap of the code that makes a node. This module is unloaded too."""

import sys

from device import restarts
from device.button import Button
from device.controls import Controls
from device.detect.air import Air, Track
from device.detect.detector import Detector
from device.detect.floor import Floor
from device.detect.scorer import Scorer
from device.detect.screen import Screen
from device.faults import Faults
from device.models import classifier_loader
from device.node import Node
from device.platform import hal
from device.sensors import Sensors
from device.sensors.sensor import Sensor
from device.signals import Signals
from device.status import Status
from device.storage.journal import Journal

if False:  # for the type checker; the compiler drops it
    from typing import Any


def release(node: "Any", starter: object) -> None:
    """Call from the function that has started the node. No other can be made until the next reset."""
    functions = [starter, restarts.count_start, hal.reset_cause, hal.tone_pin, hal.unload_boot_code]
    # A `del` would not do: MicroPython keeps the value in the class's table.
    made_once: list[Any] = [Node, Button, Controls, Faults, Journal, Screen, Sensor, Sensors, Signals, Status]
    made_once += [type(check) for check in node.screen.checks]
    made_once += [type(part) for part in (node.namer, node.history, node.sensors.bus) if part]
    type(node)._start_history = type(node.journal).open = type(node.sensors).start = None
    if not node.faults.damage:  # or the settings and models will be loaded again
        made_once += [Air, Detector, Floor, Scorer, Track]
        functions.append(classifier_loader)
        if node.extras:
            made_once += [type(part) for part in node.extras.parts()]
            type(node.extras).configure = type(node.extras)._add = None
        type(node)._load = type(node)._start_extras = type(node)._start_namer = None
    for made in made_once:
        made.__init__ = None
    _forget(functions)


def _forget(functions: "list[object]") -> None:
    """Wherever they were imported, and whatever the bundler has named them."""
    for name, module in sys.modules.items():
        for key, value in module.__dict__.items() if name.startswith("device") else ():
            if value in functions:
                setattr(module, key, None)
