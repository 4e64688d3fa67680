"""What the button checks when all is quiet. The sounder plays meanwhile, and detection goes on."""

from device.detect.known_input import passes_known_input
from device.platform import unload

if False:  # for the type checker; the compiler drops it
    from collections.abc import Callable

    from device.detect.frozen import FrozenModel
    from device.node import Node


def _check(node: "Node", name: str, load: "Callable[[], FrozenModel | None]") -> None:
    try:
        model = load()
        has_passed = model is not None and passes_known_input(model)
    except Exception:  # noqa: BLE001  no model may stop the floor
        has_passed = False
    fault = (name, "self-test")
    others = [other for other in node.faults.failed_tests if other != fault]
    node.faults.failed_tests = others if has_passed else others + [fault]


def step(node: "Node", models: "list[FrozenModel | None]", seconds_left: int) -> None:
    """Test one model a second, so that no slot runs late. Sensors are checked at every sample anyway."""
    status = node.status
    if seconds_left == len(models) + 1 and node.namer:
        _check(node, "classifier", node.namer.load)
    elif 0 < seconds_left <= len(models) and (model := models[seconds_left - 1]):
        _check(node, model.NAME, lambda: model)
    if seconds_left <= 0:
        status.testing = False
        failures = ", ".join("%s %s" % fault for fault in status.faults)
        result = "self-test failed: " + failures if failures else "self-test passed"
        node.log(result)
        node.say(result)
        unload("device.self_test")
        unload("device.detect.known_input")
