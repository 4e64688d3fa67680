"""The battery's voltage, read through a divider."""

from device.platform import const, hal

if False:  # for the type checker; the compiler drops it
    from typing import Any

    from device.status import Status

_SMOOTHING = const(8)  # samples: the heater and the radio pull the voltage down for a moment
_RECOVERY_MV = const(100)


class Battery:
    fault = None
    wants_hush = False
    may_sleep = True

    def __init__(self, settings: "dict[str, Any]", wiring: "dict[str, Any]") -> None:
        self._pin_mv = hal.analog_pin(wiring["battery"])
        self._divider_pct = round(100 * wiring.get("battery_divider", 2))
        self._low_mv = settings["low_battery_mv"]
        self._sum_mv = _SMOOTHING * self._read_mv()
        self._time_s = -1

    def _read_mv(self) -> int:
        return self._pin_mv() * self._divider_pct // 100

    def poll(self, status: "Status") -> None:
        if status.time_s != self._time_s:
            self._time_s = status.time_s
            self._sum_mv += self._read_mv() - self._sum_mv // _SMOOTHING
            status.battery_mv = self._sum_mv // _SMOOTHING
            status.low_battery = status.battery_mv < self._low_mv + _RECOVERY_MV * status.low_battery


create = Battery
