"""Software timers and the watchdog."""

import sys

from . import power, wiring
from .clock import Scheduled, clock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_LONGEST_WATCHDOG_MS = {"rp2040": 8388, "rp2350": 16777}
_HARDWARE_TIMERS = {"esp32": 4, "esp32s3": 4, "esp32c3": 2}

_jobs: dict[int, Scheduled] = {}  # by hardware timer


class Timer:
    ONE_SHOT = 0
    PERIODIC = 1

    def __init__(self, id: int = -1, **settings: object) -> None:
        if not -1 <= id < _HARDWARE_TIMERS.get(wiring.chip, 0):
            raise ValueError("Timer doesn't exist")
        self._job = Scheduled(self._fire) if id < 0 else _jobs.setdefault(id, Scheduled(self._fire))
        if settings:
            self.init(**settings)  # type: ignore[arg-type]

    def init(
        self,
        *,
        mode: int = PERIODIC,
        period: int = 1000,
        freq: float = 0,
        callback: "Callable[[Timer], None] | None" = None,
        hard: bool = False,
    ) -> None:
        self._period_us = int(1_000_000 / freq) if freq else max(period, 1) * 1000
        self._repeats, self._callback = mode == Timer.PERIODIC, callback
        self._due_us = clock.now_us + self._period_us
        self._job.action = self._fire
        self._job.start(self._due_us)

    def deinit(self) -> None:
        self._job.cancel()

    def _fire(self) -> None:
        self._job.cancel()
        if self._repeats:
            self._due_us += self._period_us
            self._job.start(self._due_us)
        try:
            if self._callback:
                self._callback(self)
        except Exception as error:  # noqa: BLE001 (a board prints it and goes on)
            sys.print_exception(error)


class Watchdog:
    """Once started, only a hard reset or a Pico's control register stops it."""

    def __init__(self) -> None:
        self.timeout_us = 0
        self.fed_us = 0
        self._job = Scheduled(self.check)

    def check(self) -> None:
        if not self.timeout_us:
            return
        if clock.now_us >= self.fed_us + self.timeout_us:
            power.end("watchdog")
        self._job.start(self.fed_us + self.timeout_us)


watchdog = Watchdog()


class WDT:
    def __init__(self, id: int = 0, timeout: int = 5000) -> None:
        if timeout > _LONGEST_WATCHDOG_MS.get(wiring.chip, timeout):
            raise ValueError("timeout exceeds %d" % _LONGEST_WATCHDOG_MS[wiring.chip])
        if timeout <= 0:
            raise ValueError("WDT timeout too short")
        self.feed()
        watchdog.timeout_us = timeout * 1000
        watchdog.check()

    def feed(self) -> None:
        clock.spend(1)  # a deadline that passed during a flash write still bites
        watchdog.fed_us = clock.now_us
