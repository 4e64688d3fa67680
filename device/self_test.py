"""What the button checks when all is quiet. The sounder plays meanwhile, and detection goes on."""

from device.detect.known_input import passes_known_input

if False:  # for the type checker; the compiler drops it
    from device.detect.frozen import FrozenModel
    from device.node import Node


def _passes(model: "FrozenModel") -> bool:
    try:
        return passes_known_input(model)
    except Exception:  # noqa: BLE001  no model may stop the floor
        return False


def _classifier(node: "Node") -> "FrozenModel | None":
    try:
        return node.namer.load()
    except MemoryError:
        return None


def step(node: "Node", models: "list[FrozenModel | None]", seconds_left: int) -> None:
    """Test one model a second, so that no slot runs late. Sensors are checked at every sample anyway."""
    status = node.status
    model = models[seconds_left - 1] if 0 < seconds_left <= len(models) else None
    if seconds_left == len(models) + 1 and node.namer:
        model = _classifier(node)
    if model:
        fault = (model.NAME, "self-test")
        others = [other for other in node.faults.failed_tests if other != fault]
        node.faults.failed_tests = others if _passes(model) else others + [fault]
    if seconds_left <= 0:
        status.testing = False
        failures = ", ".join("%s %s" % fault for fault in status.faults)
        result = "self-test failed: " + failures if failures else "self-test passed"
        node.log(result)
        node.say(result)
