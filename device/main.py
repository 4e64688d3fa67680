"""The firmware's entry point and its loop: two 500 ms slots a second, each of which sets the pins first."""

import gc

from device import restarts
from device.platform import const, hal, sleep_ms, ticks_add, ticks_diff, ticks_ms, unload

if False:  # for the type checker; the compiler drops it
    from collections.abc import Callable

    from device.node import Node
    from device.status import Status

_STARTING_GARBAGE_BYTES = const(6144)
_ONLY_WHEN_FULL = const(-1)
_SLOT_MS = const(500)
_POLL_MS = const(50)  # also the time that a round of polling may take
_BUTTON_POLL_MS = const(110)  # in normal air, with nothing else to poll; it divides the waits evenly


def _start() -> "Node":
    """Collect often meanwhile. Code loaded in among garbage would leave no free stretch of any length."""
    hal.collect_after(_STARTING_GARBAGE_BYTES)
    hal.unload_boot_code()
    gc.collect()
    room = [None] * hal.GARBAGE_ROOM_WORDS
    from device.node import Node

    node = Node()
    try:
        from device.start_only import release

        unload("device.start_only")
        release(node, _start)
    except Exception as error:  # noqa: BLE001  it only saves memory
        node.report(error)
    room.clear()
    hal.collect_after(_ONLY_WHEN_FULL)
    return node


def _wait(node: "Node", deadline: int) -> None:
    is_attentive, button = node.extras or node.status.state, node.controls.button
    period_ms = _POLL_MS if is_attentive else _BUTTON_POLL_MS
    sleeps_lightly = node.settings["light_sleep"]
    while (left_ms := ticks_diff(deadline, ticks_ms())) > period_ms:
        if sleeps_lightly and node.may_sleep():
            hal.light_sleep_ms(left_ms)
        else:
            sleep_ms(period_ms)
            if left_ms >= 2 * _POLL_MS and (is_attentive or (button and not button.is_up())):
                node.controls.poll()
    sleep_ms(max(0, left_ms))


def _loop(node: "Node") -> None:
    # Each deadline comes from the one before and not from the clock, so lateness never adds up.
    deadline = ticks_ms()
    slots = node.sample, node.service
    while True:
        for work in slots:
            node.signals.start_slot()
            node.feed()
            work()
            node.controls.poll()
            deadline = ticks_add(deadline, _SLOT_MS)
            _wait(node, deadline)
        # After a stall, skip what was missed: a burst of samples would fill the accumulators.
        missed_s = max(0, ticks_diff(ticks_ms(), deadline)) // 1000
        deadline = ticks_add(deadline, 1000 * missed_s)
        node.status.time_s += 1 + missed_s
        restarts.review(node.status.time_s)


def _restart(node: "Node | None", error: BaseException) -> None:
    try:
        from device.prompt import report_crash, stop_for_update

        if isinstance(error, Exception):
            report_crash(node, error)
        elif node:
            stop_for_update(node)
    except Exception:  # noqa: BLE001  the restart matters more than the report
        pass
    hal.reset()


def _stop(node: "Node | None") -> None:
    while True:
        try:
            from device.prompt import take_over

            return take_over(node)
        except KeyboardInterrupt:  # a second Ctrl-C must not leave the board at a prompt that never ends
            pass


def run(on_start: "Callable[[Status], None] | None" = None) -> None:
    """Detect until Ctrl-C. After any other exception the board restarts; an update raises SystemExit."""
    node = None
    try:
        try:
            restarts.count_start()
            node = _start()
            if on_start:
                on_start(node.status)
            _loop(node)
        except (Exception, SystemExit) as error:  # noqa: BLE001  a detector that waits at the prompt detects nothing
            _restart(node, error)
    except KeyboardInterrupt:
        _stop(node)
