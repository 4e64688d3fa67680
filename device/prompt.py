"""What happens when detection stops: a limited stay at the prompt, and then a restart."""

from device.platform import WATCHDOG_MS, const, hal, sleep_ms

if False:  # for the type checker; the compiler drops it
    from collections.abc import Callable
    from typing import Any

    from device.node import Node

_MINUTES = const(10)
_CRASH_PAUSE_MS = const(3000)  # leaves time for Ctrl-C when every start fails

node: "Node | None" = None  # the one that was stopped
_seconds_left = 0
_feed: "Callable[[], object]" = bool


def _tick() -> None:
    global _seconds_left
    _seconds_left -= 1
    if _seconds_left <= 0:
        hal.reset()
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
    if stopped.extras:
        stopped.extras.close()


def take_over(stopped: "Node | None") -> None:
    global node
    node = stopped
    has_timer = stay()
    if node:
        _shut_down(node, "stopped")
    print("Detection has stopped. The board restarts and detects again in %d minutes." % _MINUTES)
    print("For longer: from device import prompt; prompt.stay(minutes)")
    if not has_timer:
        _own_prompt()


def _own_prompt() -> None:
    """CircuitPython runs nothing behind its REPL, so this one takes single lines and counts the time."""
    names: dict[str, Any] = {}
    line = ""
    print(">>> ", end="")
    while True:
        _tick()
        for _ in range(20):
            try:
                sleep_ms(50)
                for character in hal.typed():
                    line = _edit(line, character, names)
            except KeyboardInterrupt:
                line = _edit("", "\r", names)


def _edit(line: str, character: str, names: "dict[str, Any]") -> str:
    if character == "\x04":
        hal.reset()
    if character == "\x01":  # mpremote asks for the raw REPL, which only the real prompt has
        raise SystemExit
    if character in "\b\x7f":
        print("\b \b" if line else "", end="")
        return line[:-1]
    if character != "\r":
        print(character, end="")
        return line + character
    print()
    try:
        exec(compile(line + "\n", "<stdin>", "single"), names)
    except Exception as error:  # noqa: BLE001  it is the user's, to be shown
        print(repr(error))
    print(">>> ", end="")
    return ""


def report_crash(crashed: "Node | None", error: Exception) -> None:
    event = "crash " + repr(error)[:80]
    if crashed:
        # A crash at every start must not wear the flash out, but a new alarm has to outlive it.
        _shut_down(crashed, event, crashed.journal.can_afford() or crashed.has_unsaved_state())
        crashed.say(event)
    else:
        print(event)
        sleep_ms(_CRASH_PAUSE_MS)
