"""What each microcontroller allows on its pins, whichever board it sits on."""

import re
from collections.abc import Collection
from typing import Literal, NamedTuple

ChipName = Literal["esp32", "esp32s3", "esp32c3", "rp2040", "rp2350"]


class Chip(NamedTuple):
    """A chip's pins by what they can do. `reserved` has those that are taken, by the reason."""

    gpios: Collection[int]
    adc: Collection[int]  # on Espressif's chips ADC1 alone, because Wi-Fi takes ADC2
    i2c_ids: Collection[int]
    uart_ids: Collection[int]  # on Espressif's chips UART 0 is the REPL
    reserved: dict[str, Collection[int]]
    input_only: Collection[int] = ()


CHIPS: dict[ChipName, Chip] = {
    "esp32": Chip(
        gpios=set(range(40)) - {20, 24, 28, 29, 30, 31},
        adc=range(32, 40),
        i2c_ids=(0, 1),
        uart_ids=(1, 2),
        reserved={
            "the REPL": (1, 3),
            "boot strapping": (0, 2, 5, 12, 15),
            "flash or PSRAM": (*range(6, 12), 16, 17),
        },
        input_only=range(34, 40),
    ),
    "esp32s3": Chip(
        gpios=(*range(22), *range(26, 49)),
        adc=range(1, 11),
        i2c_ids=(0, 1),
        uart_ids=(1, 2),
        reserved={
            "the REPL": (43, 44),
            "boot strapping": (0, 3, 45, 46),
            "USB": (19, 20),
            "flash or PSRAM": range(26, 33),
        },
    ),
    "esp32c3": Chip(
        gpios=range(22),
        adc=range(5),
        i2c_ids=(0,),
        uart_ids=(1,),
        reserved={"the REPL": (20, 21), "boot strapping": (2, 8, 9), "USB": (18, 19), "flash": range(11, 18)},
    ),
    "rp2040": Chip(gpios=range(30), adc=range(26, 30), i2c_ids=(0, 1), uart_ids=(0, 1), reserved={}),
    "rp2350": Chip(gpios=range(30), adc=range(26, 30), i2c_ids=(0, 1), uart_ids=(0, 1), reserved={}),
}


def bus_reaches(chip: ChipName, bus_id: int, signal: str, pin: int) -> bool:
    """Espressif's chips route any signal to any pin; Raspberry Pi's repeat a fixed pattern."""
    if chip.startswith("esp32"):
        return True
    if signal in ("sda", "scl"):
        return pin % 4 == 2 * bus_id + (signal == "scl")
    period = 2 if chip == "rp2350" else 4
    return pin % period == (signal == "rx") and (pin + 4) // 8 % 2 == bus_id


def chip_in(description: str) -> str | None:
    """The chip that a runtime names in a description such as "Raspberry Pi Pico W with RP2040"."""
    found = re.search(r"with (esp32(?:-?[sc]\d+)?|rp\d{4})", description.lower())
    return found[1].replace("-", "") if found else None
