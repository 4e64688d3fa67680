"""What happens when detection stops, for Ctrl-C, an update or a crash. It always ends in a restart."""

from device import restarts
from device.platform import WATCHDOG_MS, const, hal, sleep_ms

if False:  # for the type checker; the compiler drops it
    from collections.abc import Callable

    from device.node import Node

_MINUTES = const(10)
_CRASH_PAUSE_MS = const(3000)  # leaves time for Ctrl-C when every start fails

node: "Node | None" = None  # the one that was stopped
_seconds_left = 0
_feed: "Callable[[], object] | None" = None


def _tick() -> None:
    global _seconds_left
    _seconds_left -= 1
    if _seconds_left <= 0:
        hal.reset()
    if _feed:
        _feed()


def stay(minutes: int = _MINUTES) -> bool:
    """Keep the prompt for this long from now. False where there is no timer to do it in the background."""
    global _seconds_left, _feed
    _seconds_left = minutes * 60
    # Without a node there has been a soft reset, which the watchdog outlives.
    _feed = node.feed if node else hal.watchdog(WATCHDOG_MS)
    return hal.every(1000, _tick)


def _shut_down(stopped: "Node", event: str, saves: bool = True) -> None:
    stopped.feed()
    stopped.signals.stop()
    stopped.log(event)
    if saves:
        stopped.save()
        if stopped.history and stopped.history.capture:
            try:
                stopped.history.capture.flush()
            except OSError:  # a full flash must not keep the computer out
                pass
    if stopped.extras:
        stopped.extras.close()


def take_over(stopped: "Node | None") -> None:
    """Stop detecting, and see to it that detection starts again. `stopped` is None if it had not begun."""
    global node
    node = stopped
    restarts.forget()
    has_timer = stay()
    if node:
        _shut_down(node, "stopped")
    print("Detection has stopped. The board restarts and detects again in %d minutes." % _MINUTES)
    print("For longer: from device import prompt; prompt.stay(minutes)")
    if not has_timer:
        from device.platform.circuit_prompt import serve

        serve(_tick)


def stop_for_update(stopped: "Node") -> None:
    """Store what the node has learned. The restart that follows is no crash."""
    restarts.forget()
    _shut_down(stopped, "update")


def report_crash(crashed: "Node | None", error: Exception) -> None:
    """Print and store the traceback. `crashed` is None if the node could not start."""
    from device.errors import report, traceback_lines

    if crashed:
        event = "crash " + report(crashed, error)
        # A crash at every start must not wear the flash out, but a new alarm has to outlive it.
        _shut_down(crashed, event, crashed.journal.can_afford() or crashed.has_unsaved_state())
    else:
        lines = traceback_lines(error)
        print("\n".join(lines))
        sleep_ms(_CRASH_PAUSE_MS)
        _store_failed_start(lines)


def _store_failed_start(lines: "list[str]") -> None:
    from device.storage.journal import Journal

    journal = Journal()
    stored = journal.open()
    journal.log(0, "crash " + lines[-1])
    journal.keep_traceback(0, lines[1:])
    if journal.can_afford():
        journal.write(stored)
