"""Works out whether a bundle fits a chip's memory, before the board is changed."""

from typing import NamedTuple

from host.config.board_file import Board
from host.config.chips import ChipName
from host.config.settings import Settings
from host.deploy.boards import board_names, load_board
from host.deploy.bundle import Bundle
from host.errors import FirenoseError

# With the radio on. Espressif's heap starts at 56 or 64 kB and can double once without taking Wi-Fi's memory.
_HEAP_BYTES: dict[ChipName, int] = {
    "esp32": 112_000,
    "esp32s3": 128_000,
    "esp32c3": 128_000,
    "rp2040": 175_000,
    "rp2350": 400_000,
}
# Beside that heap a plain ESP32 has about 39 kB, and one TLS connection can take all of it.
_NO_ROOM_FOR_TLS = ("esp32",)
_TLS_BYTES = 40_000  # on Raspberry Pi's chips, which take it from the heap

# Fitted to the emulated RP2040 in an alarm; tests/chips/test_measurements.py keeps them true.
_HEAP_PER_COMPILED_BYTE = 1.15
_HEAP_PER_SOURCE_BYTE = 0.5
_WORKING_BYTES = 17_000  # garbage, and the gaps that it leaves. With less, an ESP32's soak loses names


class Budget(NamedTuple):
    """The heap that a bundle needs, beside what the chip has."""

    needed_bytes: int
    heap_bytes: int
    has_room_for_tls: bool

    @property
    def fits(self) -> bool:
        return self.has_room_for_tls and self.needed_bytes <= self.heap_bytes


def budget(bundle: Bundle, settings: Settings, chip: ChipName, psram_bytes: int = 0) -> Budget:
    """Code that is loaded only now and then counts too."""
    is_espressif = chip.startswith("esp32")
    needed = float(_WORKING_BYTES)
    for name, content in bundle.files.items():
        if name.endswith(".mpy") and not (is_espressif and _is_native(content)):  # kept outside their heap
            needed += len(content) * _HEAP_PER_COMPILED_BYTE
        elif name.endswith(".py"):
            needed += len(content) * _HEAP_PER_SOURCE_BYTE
    uses_tls = bool(settings.links.mqtt and settings.links.mqtt.trust)
    if uses_tls and not is_espressif:
        needed += _TLS_BYTES
    has_room_for_tls = bool(psram_bytes) or not (uses_tls and chip in _NO_ROOM_FOR_TLS)
    return Budget(round(needed), psram_bytes or _HEAP_BYTES[chip], has_room_for_tls)


def check_budget(bundle: Bundle, settings: Settings, board: Board, psram_bytes: int = 0) -> Budget:
    """Refuse what cannot fit, and name the boards that have room."""
    found = budget(bundle, settings, board.chip, psram_bytes)
    if found.fits:
        return found
    roomier = [
        other.name
        for other in map(load_board, board_names())
        if other.runtime == board.runtime
        and (other.wifi or not settings.links.mqtt)
        and budget(bundle, settings, other.chip).fits
    ]
    if found.has_room_for_tls:
        problem = f"this needs about {found.needed_bytes // 1000} kB of its {found.heap_bytes // 1000} kB"
        remedy = "choose a smaller model or fewer features"
    else:
        problem, remedy = "Wi-Fi leaves too little for TLS", "leave out ca_file"
    boards = " or ".join(roomier) or "one with PSRAM"
    raise FirenoseError(
        f"the {board.title} has not enough memory ({problem}), so nothing was changed: "
        f"use another board ({boards}), or {remedy}"
    )


def _is_native(mpy: bytes) -> bool:
    return mpy[2] >> 2 != 0  # the header's architecture
