"""Runs the node a second at a time, with its self-test asked for, for host.deploy.setup.sounding."""

import gc
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from device.node import Node
    from host.deploy.remote.lease import feed

_HALF_SECOND_S = 0.5

node: "Node"


def begin() -> None:
    global node
    gc.collect()
    node = __import__("device.node").node.Node()
    node.status.wants_test = True


def run_second() -> None:
    for work in node.sample, node.service:
        node.signals.start_slot()
        feed()
        work()
        node.controls.poll()
        time.sleep(_HALF_SECOND_S)
    node.status.time_s += 1
