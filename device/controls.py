"""What a person can ask of a node, and when it speaks up: the button, the hush and a warning's beeps."""

from device.button import Button
from device.detect.detector import ALARM, NORMAL, WARNING
from device.platform import const

if False:  # for the type checker; the compiler drops it
    from device.node import Node

_TEST_S = const(4)  # one round of temporal-3
_BEEP_EVERY_S = const(60)


class Controls:
    def __init__(self, node: "Node", button_pin: "int | str | None") -> None:
        self._node, self._status = node, node.status
        self.button = None if button_pin is None else Button(button_pin)
        self.test_until_s = self._hush_until_s = self._beep_at_s = 0

    def poll(self) -> None:
        """Answer the button, and what the links have asked for."""
        node, status = self._node, self._status
        if self.button and self.button.pressed(status.time_s):
            status.wants_test = not status.peer_alarm
            if not node.detector.dismiss():
                self._hush()
        if node.extras and node.extras.poll(status):
            self._hush()
        if status.wants_test:
            status.wants_test = False
            is_calm = status.state == NORMAL and not status.peer_alarm  # a test empties the models' windows
            if is_calm and not status.testing:
                status.testing = True
                self.test_until_s = status.time_s + _TEST_S

    def _hush(self) -> None:
        """Silence an alarm's sounder. Asking again adds no time."""
        node, status = self._node, self._status
        if status.peers:
            status.peers.hush()
        if status.state == ALARM and not status.hushed:
            status.hushed = True
            # The sounder starts again in the slot after the sample that ends the hush.
            self._hush_until_s = status.time_s + node.settings["hush_s"] - 1
            node.detector.mark()
            node.log("hushed")

    def review(self, before: int) -> None:
        """After each sample: end a test or a hush that the air has overtaken, and ask for due beeps."""
        node, status = self._node, self._status
        state = status.state
        if state != NORMAL:
            status.testing = False
        if status.hushed:
            is_over = state != ALARM or status.time_s >= self._hush_until_s or node.detector.is_much_worse()
            status.hushed = not (is_over or (self.button and self.button.stuck))
        if state != WARNING:
            return
        has_worsened = before == WARNING and status.time_s >= self._beep_at_s and node.detector.is_worse()
        if before != WARNING or has_worsened:
            node.detector.mark()
            self._beep_at_s = status.time_s + _BEEP_EVERY_S
            node.signals.beeps_due = before != ALARM and node.settings["warning_beeps"]
