"""Watches new firmware on trial, and keeps it or sends the node back."""

from collections.abc import Collection

from host.catalog.parts import PARTS
from host.deploy.updates.remote_node import RemoteNode, State
from host.errors import FirenoseError

_STEADY_S = 20  # long enough for a sensor that does not answer to show as a fault
_FULL_WINDOWS_S = 272  # as many steps as `flash` tries a model for
_LOOK_EVERY_S = 3
_NOT_THE_FIRMWARES = ("mqtt", "lorawan", "battery", "button", "interconnect")


def judge(node: RemoteNode, faults_before: Collection[list[str]] | None) -> None:
    """Return once the firmware has been kept. Without `faults_before`, sensors' faults are excused."""
    bank = node.state.bank
    failure = ""

    def watch() -> None:
        nonlocal failure
        if not node.state.is_on_trial:
            return
        failure = failure or _failure(node, faults_before)
        if failure:
            node.restart()
        else:
            node.orders.send("keep")

    while node.state.is_on_trial:
        node.patiently(watch)
        node.patiently(lambda: None)
    if node.state.bank != bank:
        raise went_back(failure or "it restarted, or lost the broker, during its trial")


def went_back(cause: str) -> FirenoseError:
    """The error to raise once a node has returned to its old firmware."""
    return FirenoseError(f"the update failed ({cause}), so it has gone back to what it ran before")


def _failure(node: RemoteNode, faults_before: Collection[list[str]] | None) -> str:
    """A model computes little until its windows are full, so each must have scored before it is trusted."""
    if wrong := node.orders.send("check").decode().strip():
        return f"{wrong} gave wrong scores for its known input"
    began_s = node.describe().time_s
    while True:
        node.orders.pause(_LOOK_EVERY_S)
        state = node.describe()
        if state.time_s < began_s + _STEADY_S:
            continue
        if faults := _new_faults(state, faults_before):
            return f"new fault: {', '.join(faults)}"
        if all(score >= 0 for _, score in state.scores) or state.time_s >= _FULL_WINDOWS_S:
            return ""


def _new_faults(state: State, before: Collection[list[str]] | None) -> list[str]:
    excused = {*_NOT_THE_FIRMWARES}
    excused |= (
        {part.fault_name for part in PARTS.values()} if before is None else {part for part, _ in before}
    )
    excused -= {"node", "settings", "alarm_model", "warning_model", *(name for name, _ in state.scores)}
    return [f"{part} {kind}" for part, kind in state.faults if part not in excused]
