"""The fitted sensors as one. Nothing that a sensor does makes these calls raise or overrun a slot.

Each part has a file here, which names its driver as `PART`. Its `FACTS` are for the computer
(see `host.catalog.parts`), and the bundler leaves them out.
"""

from device.channels import FRESH
from device.platform import hal, skip_garbage, sleep_ms
from device.reading import WHOLE, new_reading
from device.sensors.sensor import Sensor

if False:  # for the type checker; the compiler drops it
    from array import array
    from typing import Any


class Sensors:
    """`faults` holds a (part, kind) for each part that is at fault.

    `memory` holds what parts have learned, by their names. Store it whenever `memory_changed` is set,
    and clear that.
    """

    def __init__(self, wiring: "dict[str, Any]") -> None:
        self.wiring = wiring
        number, sda, scl = wiring["i2c"]
        self.bus = hal.I2C(number, sda, scl, wiring["i2c_hz"])
        self.values = new_reading()
        self.faults: list[tuple[str, str]] = []
        self.memory: dict[str, list[int]] = {}
        self.memory_changed = False
        self._sensors = [Sensor(self, *fitted) for fitted in zip(wiring["sensors"], wiring["slots"])]

    def start(self, stored: "dict[str, Any]", power_was_off: bool) -> None:
        """Take back `memory` from the node's stored state, and connect in time for the first sample."""
        for sensor in self._sensors:
            sensor.part.recall(stored.get(sensor.name), power_was_off)
        self.service(False)
        self.service(False)

    def sample(self, reading: "array[int]") -> None:
        """Fill `reading`. Call it once a second: the gas sensors count on that."""
        skip_garbage()
        self.bus.revive()
        for sensor in self._sensors:
            sensor.begin()
        # The parts convert at the same time, so each round has one wait: the longest that any asks for.
        while wait_ms := self._step():
            sleep_ms(wait_ms + 1)  # the RP2040 counts the millisecond under way
        reading[WHOLE] = self.values
        self.values[FRESH] = 0
        changed = False
        for sensor in self._sensors:
            changed |= sensor.finish(reading)
        if changed:
            self.faults = [(sensor.name, sensor.fault) for sensor in self._sensors if sensor.fault]

    def service(self, calm: bool) -> None:
        """The slow work, between samples. What would disturb a measurement waits until it is `calm`."""
        self.bus.revive()
        for sensor in self._sensors:
            sensor.service(calm)

    def may_sleep(self) -> bool:
        """Whether no part would be the worse for a light sleep."""
        for sensor in self._sensors:  # noqa: SIM110 - `all` would allocate
            if not sensor.part.may_sleep:
                return False
        return True

    def name_of(self, slot: int) -> str:
        """What faults call the part that fills this slot, or "" if none does."""
        for sensor in self._sensors:
            if sensor.slots >> slot & 1:
                return sensor.name
        return ""

    def _step(self) -> int:
        longest_ms = 0
        for sensor in self._sensors:
            if sensor.is_measuring and (wait_ms := sensor.step()) > longest_ms:
                longest_ms = wait_ms
        return longest_ms
