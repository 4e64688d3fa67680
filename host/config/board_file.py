"""Board files: which pin does what, checked against what the chip and the board reserve."""

from collections.abc import Collection
from typing import Literal, Self

from pydantic import model_validator

from host.config.chips import CHIPS, ChipName, bus_reaches
from host.config.validation import Section, Version

Pin = int | str  # a GPIO number on MicroPython, a name in `board` on CircuitPython
Runtime = Literal["micropython", "circuitpython"]


class Bus(Section):
    """One of the chip's peripherals, by its number, and its pins."""

    id: int = 0  # CircuitPython picks the peripheral by itself

    def as_tuple(self) -> tuple[Pin, ...]:
        return tuple(value for _, value in self)


class I2c(Bus):
    """The bus that all I2C sensors share."""

    sda: Pin
    scl: Pin


class Uart(Bus):
    """`tx` and `rx` are as the board sees them."""

    tx: Pin
    rx: Pin


class Pins(Section):
    """The `[pins]` table. What the board lacks is None."""

    i2c: I2c
    particles: Uart
    modem: Uart | None = None
    alarm: Pin
    button: Pin  # closes to ground
    led: Pin
    sounder: Pin | None = None
    battery: Pin | None = None
    interconnect: Pin | None = None

    def buses(self) -> dict[str, Bus]:
        return {name: bus for name, bus in self if isinstance(bus, Bus)}

    def by_role(self) -> dict[str, Pin]:
        """Every pin in use, under its key in the file: "i2c.sda", "alarm"."""
        signals = {
            f"{name}.{key}": pin for name, bus in self.buses().items() for key, pin in bus if key != "id"
        }
        return signals | {name: pin for name, pin in self if isinstance(pin, Pin)}


class Board(Section):
    """A whole board file. `host.deploy.boards.load_board` reads one."""

    version: Version = 1
    name: str = ""  # the file's name
    title: str
    runtime: Runtime
    chip: ChipName
    arch: Literal["xtensawin", "rv32imc", "armv6m", "armv7m", "armv7emsp"] | None = None
    wifi: bool = False
    pins: Pins
    reserved: dict[str, list[Pin]] = {}  # noqa: RUF012 (Pydantic copies it)

    @property
    def can_use_mqtt(self) -> bool:
        return self.wifi and self.runtime == "micropython"

    @model_validator(mode="after")
    def _check_wiring(self) -> Self:
        if self.runtime == "micropython":
            self._check_bus_ids()
        roles: dict[Pin, str] = {}
        for role, pin in self.pins.by_role().items():
            if problem := self._reserved_for(pin) or self._unfit_for(role, pin):
                raise ValueError(f"pins.{role} = {pin!r} {problem}: choose another pin")
            if roles.setdefault(pin, role) != role:
                raise ValueError(f"pins.{role} and pins.{roles[pin]} are both {pin!r}: choose another pin")
        return self

    def _check_bus_ids(self) -> None:
        chip = CHIPS[self.chip]
        for name, bus in self.pins.buses().items():
            free = chip.i2c_ids if name == "i2c" else chip.uart_ids
            if bus.id not in free:
                raise ValueError(f"pins.{name}.id must be {' or '.join(map(str, free))} on the {self.chip}")
        if self.pins.modem and self.pins.modem.id == self.pins.particles.id:
            raise ValueError("pins.modem and pins.particles have the same id: give each its own UART")

    def _reserved_for(self, pin: Pin) -> str | None:
        reserved: list[tuple[str, Collection[Pin]]] = [
            *CHIPS[self.chip].reserved.items(),
            *self.reserved.items(),
        ]
        return next((f"is reserved for {use}" for use, pins in reserved if pin in pins), None)

    def _unfit_for(self, role: str, pin: Pin) -> str | None:
        chip = CHIPS[self.chip]
        bus, _, signal = role.partition(".")
        if self.runtime == "circuitpython":
            return None if str(pin).isidentifier() else 'is not a name in `board`, such as "D5"'
        if not isinstance(pin, int) or pin not in chip.gpios:
            return f"is not a GPIO number of the {self.chip}"
        if role == "battery":
            return None if pin in chip.adc else "has no ADC that works beside the radio"
        if pin in chip.input_only and signal != "rx":
            return "is an input without pull resistors"
        if signal and not bus_reaches(self.chip, self.pins.buses()[bus].id, signal, pin):
            return f"cannot carry {signal.upper()} of bus {self.pins.buses()[bus].id}"
        return None
