"""The fitted sensors as one. Nothing that a sensor does makes these calls raise or overrun a slot."""

from array import array

from device.platform import hal
from device.reading import FRESH, new_reading
from device.sensors.sensor import CORRUPT, FAULT_KINDS, Sensor

if False:  # for the type checker; the compiler drops it
    from collections.abc import Sequence
    from typing import Any

__all__ = ("FAULT_KINDS", "NAMES", "Sensors")

NAMES = ("sgp30", "bme680", "sht31", "particles")


class Sensors:
    """`faults` holds an index into FAULT_KINDS for each of NAMES.

    `memory` is the SGP30's baseline. Store it whenever `memory_changed` is set, and clear that.
    """

    def __init__(
        self,
        fitted: "Sequence[str]",
        i2c: "tuple[int, Any, Any]",
        uart: "tuple[int, Any, Any] | None" = None,
        particles: str = "auto",
    ) -> None:
        self.faults = bytearray(len(NAMES))
        self.memory = array("i", (0, 0, 0, 0))
        self.memory_changed = False
        self._bus = hal.I2C(*i2c)
        self._values = new_reading()
        self._parts: dict[int, Any] = {}
        for index, name in enumerate(NAMES):
            try:
                if name in fitted:
                    self._parts[index] = self._create(name, uart, particles)
            except Exception:  # noqa: BLE001 - a damaged driver file must not stop the other sensors
                self.faults[index] = CORRUPT

    def _create(self, name: str, uart: "Any", particles: str) -> Sensor:
        if name == "sgp30":
            from device.sensors.sgp30 import Sgp30

            return Sgp30(self._bus, self._values, self)
        if name == "bme680":
            from device.sensors.bme680 import Bme680

            return Bme680(self._bus, self._values)
        if name == "sht31":
            from device.sensors.sht31 import Sht31

            return Sht31(self._bus, self._values)
        from device.sensors.particles import Particles

        return Particles(self._bus, self._values, uart, particles)

    def start(self, stored: "Sequence[int] | None", power_was_off: bool) -> None:
        """Take back a stored `memory`, and connect in time for the first sample."""
        if stored and 0 in self._parts:
            self._parts[0].recall(stored, power_was_off)
        self.service(False)
        self.service(False)

    def sample(self, reading: "array[int]") -> None:
        """Fill `reading`. Call it once a second: the SGP30's algorithm counts on that."""
        self._bus.revive()
        for index in range(len(NAMES)):  # the SGP30 first, so that the others cannot shift its beat
            if index in self._parts:
                self.faults[index] = self._parts[index].sample()
        reading[:] = self._values
        self._values[FRESH] = 0

    def service(self, calm: bool) -> None:
        """The slow work, between samples. What would disturb a measurement waits until it is `calm`."""
        self._bus.revive()
        for part in self._parts.values():
            part.service(calm)

    def may_sleep(self) -> bool:
        """A PMS5003 sends when it likes, and a sleeping UART would lose its frames."""
        return 3 not in self._parts or not self._parts[3].is_listening()
