"""The one button. Only a new press counts, so one that is stuck down does nothing more."""

from device.platform import const, hal

_STUCK_S = const(20)


class Button:
    def __init__(self, pin: "int | str") -> None:
        self.is_up = hal.input_pin(pin)
        self._was_down = True  # one that is down at power-on was not pressed
        self._up_at_s = 0
        self.stuck = False

    def pressed(self, time_s: int) -> bool:
        was_down = self._was_down
        self._was_down = down = not self.is_up()
        if not down:
            self._up_at_s = time_s
        self.stuck = time_s - self._up_at_s >= _STUCK_S
        return down and not was_down
