"""Sounds a node's self-test over USB, as its button would."""

from host.config.board_file import Board
from host.deploy.delivery import REBOOT_S
from host.deploy.install import live_bank
from host.deploy.ports import Port
from host.deploy.session import hold
from host.deploy.stores import ReplStore
from host.deploy.stream import last_line, steady_sample
from host.errors import FirenoseError

_LONGEST_S = 12
_RESTART_S = 30
_VERDICT = "self-test "


def sound_self_test(port: Port, board: Board) -> None:
    """Raise unless it passes, and the node then detects again."""
    print("Sounding the self-test.", flush=True)
    verdict = None
    with hold(port, REBOOT_S) as session:
        session.call("model_check", "use_bank", live_bank(ReplStore(session), board.runtime))
        session.call("sounding", "begin")
        for _ in range(_LONGEST_S):
            said = session.run("run_second()").splitlines()
            if verdict := next((line[line.index(_VERDICT) :] for line in said if _VERDICT in line), None):
                break
    heard = steady_sample(port, _RESTART_S)
    if isinstance(heard, str):
        raise FirenoseError(f"the node is NOT detecting (last heard: {last_line(heard)}): press its reset")
    if not verdict:
        raise FirenoseError(
            "no self-test runs during a warning or an alarm: press the button once it is over"
        )
    if verdict.strip() != "self-test passed":
        raise FirenoseError(f"the node is flashed, but its {verdict.strip()}: run `firenose doctor`")
    print("The self-test passed, and the node is detecting. If you heard no beeps, check the sounder.")
