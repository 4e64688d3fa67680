"""What a board's runtime can run, and the fastest backend among those."""

from typing import NamedTuple

from host.config.board_file import Board, Runtime
from host.config.chips import chip_in
from host.deploy.session import ReplSession
from host.errors import FirenoseError

OLDEST = {"micropython": (1, 22), "circuitpython": (9, 0)}

# What our mpy-cross writes. The minor number binds native code alone.
_MPY_MAJOR, _MPY_MINOR = 6, 3
# By their number in sys.implementation._mpy (py/persistentcode.h).
_ARCHES = {2: "x64", 4: "armv6m", 5: "armv7m", 7: "armv7emsp", 10: "xtensawin", 11: "rv32imc"}
_MOST_INTERNAL_BYTES = 512 * 1024
_FAMILIES = ("esp32", "rp2")  # sys.platform, which is also how the names of its chips begin


class Target(NamedTuple):
    """The forms of code that a board accepts."""

    arch: str | None = None  # it loads our native .mpy for this architecture
    mpy: bool = True  # it loads our bytecode .mpy
    ulab: bool = False
    compiles_viper: bool = False

    @classmethod
    def stock(cls, board: Board) -> "Target":
        return cls(mpy=False, ulab=True) if board.runtime == "circuitpython" else cls(board.arch)

    @property
    def viper(self) -> bool:
        return bool(self.arch or self.compiles_viper)

    @property
    def backends(self) -> list[str]:
        """Fastest first: ulab beats integer loops in plain Python, and viper beats ulab."""
        if not self.ulab:
            return ["fixed"]
        return ["fixed", "ulab"] if self.viper else ["ulab", "fixed"]

    def choose(self, backend: str | None) -> str:
        if backend and backend not in self.backends:
            raise FirenoseError(
                f"this board's firmware has no {backend}: leave the backend out, "
                "or install a build that has it (docs/hardware.md)"
            )
        return backend or self.backends[0]


class Probe(NamedTuple):
    """What a board says about its runtime."""

    runtime: Runtime
    version: tuple[int, ...]
    platform: str
    machine: str
    free_heap: int
    mpy_word: int
    has_ulab: bool
    compiles_viper: bool

    @property
    def target(self) -> Target:
        mpy = self.runtime == "micropython" and self.mpy_word & 0xFF == _MPY_MAJOR
        native = mpy and self.mpy_word >> 8 & 3 == _MPY_MINOR
        arch = _ARCHES.get(self.mpy_word >> 10 & 0xF) if native else None
        return Target(arch, mpy, self.has_ulab, self.compiles_viper)

    @property
    def psram_bytes(self) -> int:
        """The free heap, if it is in external memory. A plain ESP32 needs a build that is named for that."""
        may_have_it = "SPIRAM" in self.machine or chip_in(self.machine) == "esp32s3"
        return self.free_heap if may_have_it and self.free_heap > _MOST_INTERNAL_BYTES else 0

    def __str__(self) -> str:
        name = self.runtime.capitalize().replace("python", "Python")
        return f"{name} {'.'.join(map(str, self.version))} on {self.machine or self.platform}"

    def could_be(self, board: Board) -> bool:
        """Another chip's pin numbers could drive this one's flash memory."""
        same_family = self.platform not in _FAMILIES or board.chip.startswith(self.platform)
        return self.runtime == board.runtime and same_family and chip_in(self.machine) in (None, board.chip)


def probe(session: ReplSession) -> Probe:
    """Ask the held board what it runs."""
    return Probe(**session.call("runtime", "describe"))


def check_version(runtime: str, version: tuple[int, ...]) -> None:
    """Refuse a runtime that is older than the firmware needs."""
    if version < OLDEST[runtime]:
        oldest = ".".join(map(str, OLDEST[runtime]))
        raise FirenoseError(
            f"the board's {runtime} is older than {oldest}: install a newer one (docs/hardware.md)"
        )
