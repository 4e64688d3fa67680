"""One address on a `hal.I2C`. A transfer allocates nothing, and never waits on a bus that is held low."""

import errno

if False:  # for the type checker; the compiler drops it
    from typing import Any


class I2CDevice:
    """It is also a context manager, as Adafruit's drivers expect of their class of this name."""

    def __init__(self, bus: "Any", address: int) -> None:
        self._bus = bus
        self._address = address

    def __enter__(self) -> "I2CDevice":
        return self

    def __exit__(self, kind: object, error: object, trace: object) -> None:
        pass

    def write(self, data: "bytes | bytearray") -> None:
        """Raise OSError if the part does not answer."""
        self.transfer(data, True)

    def readinto(self, buffer: bytearray) -> None:
        """Fill `buffer`, or raise OSError if the part does not answer."""
        self.transfer(buffer, False)

    def transfer(self, buffer: "bytes | bytearray", is_write: bool) -> None:
        """Either of the two, for a call that is made every second."""
        bus = self._bus
        bus.failed = True
        if not bus.port or bus.is_held():  # a transfer could then wait a second
            bus.port = None
            raise OSError(errno.EIO)
        try:
            if is_write:
                bus.port.writeto(self._address, buffer)
            else:
                bus.port.readfrom_into(self._address, buffer)
        except OSError as error:
            if error.errno == errno.ETIMEDOUT:
                bus.port = None  # spare the other parts the same wait
            raise
        bus.failed = False
