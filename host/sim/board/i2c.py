"""The I2C controller, and the bus that the board file wires to it."""

import errno

from . import wiring
from .clock import clock
from .gpio import Pin, pads, pin_number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .parts.part import I2cPart

_GENERAL_CALL = 0
_ESP32_HELD_US = 1_000_000  # a write of data can wait this long, whatever `timeout` says
_RP2_DEFAULT_PINS = ((4, 5), (6, 7))
_ESP32_DEFAULT_PINS = ((19, 18), (26, 25))

parts: "dict[int, I2cPart]" = {}  # by address


class I2C:
    def __init__(
        self,
        id: int = 0,
        *,
        scl: "Pin | int | None" = None,
        sda: "Pin | int | None" = None,
        freq: int = 400_000,
        timeout: int = 50_000,
    ) -> None:
        defaults = (_RP2_DEFAULT_PINS if wiring.family == "rp2" else _ESP32_DEFAULT_PINS)[id]
        self._sda = defaults[0] if sda is None else pin_number(sda)
        self._scl = defaults[1] if scl is None else pin_number(scl)
        self._is_wired = (self._sda, self._scl) == (wiring.pins["i2c.sda"], wiring.pins["i2c.scl"])
        self._hz = freq
        self._timeout_us = timeout
        pads.give_to_peripheral(self._sda)
        pads.give_to_peripheral(self._scl)

    def scan(self) -> "list[int]":
        return [address for address in range(0x08, 0x78) if self._answers(address)]

    def writeto(self, address: int, data: bytes, stop: bool = True) -> int:
        part = self._select(address, len(data))
        if address == _GENERAL_CALL and self._is_wired:
            acknowledged = any([other.general_call(bytes(data)) for other in parts.values()])  # noqa: C419
        else:
            acknowledged = part is not None and part.write(data)
        if not acknowledged:
            raise _not_acknowledged()
        return len(data)

    def readfrom(self, address: int, count: int, stop: bool = True) -> bytes:
        part = self._select(address, 0)
        data = part.read(count) if part else None
        if data is None:
            raise _not_acknowledged()
        clock.spend(count * 9_000_000 // self._hz)
        return data

    def readfrom_into(self, address: int, buffer: bytearray, stop: bool = True) -> None:
        buffer[:] = self.readfrom(address, len(buffer))

    def writeto_mem(self, address: int, register: int, data: bytes) -> None:
        self.writeto(address, bytes([register]) + data)

    def readfrom_mem(self, address: int, register: int, count: int) -> bytes:
        self.writeto(address, bytes([register]), False)
        return self.readfrom(address, count)

    def readfrom_mem_into(self, address: int, register: int, buffer: bytearray) -> None:
        buffer[:] = self.readfrom_mem(address, register, len(buffer))

    def _answers(self, address: int) -> bool:
        try:
            self.writeto(address, b"")
        except OSError:
            return False
        return True

    def _select(self, address: int, count: int) -> "I2cPart | None":
        """Clock out the address and `count` bytes, and return the part that can follow them."""
        has_pins = pads.peripheral_has(self._sda) and pads.peripheral_has(self._scl)
        if not has_pins or (self._is_wired and pads.sda_is_held()):
            clock.spend(_ESP32_HELD_US if count and wiring.family == "esp32" else self._timeout_us)
            raise OSError(errno.ETIMEDOUT)
        clock.spend((count * 9 + 11) * 1_000_000 // self._hz)
        part = parts.get(address)
        if part and self._is_wired and self._hz <= part.MAX_HZ and "absent" not in part.faults:
            return part
        return None


class SoftI2C(I2C):
    def __init__(self, scl: Pin, sda: Pin, *, freq: int = 400_000, timeout: int = 50_000) -> None:
        super().__init__(scl=scl, sda=sda, freq=freq, timeout=timeout)


def _not_acknowledged() -> OSError:
    return OSError(errno.EIO if wiring.family == "rp2" else errno.ENODEV)
