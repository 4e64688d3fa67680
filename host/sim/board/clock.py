"""Virtual time. Only sleeps and simulated work advance it, so a run is the same on any machine."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

NEVER = 1 << 60


class Scheduled:
    """Something that happens at a set time. Its action may start it again."""

    def __init__(self, action: "Callable[[], None]") -> None:
        self.action = action
        self.due_us = NEVER

    def start(self, due_us: int) -> None:
        self.due_us = due_us
        if self not in clock.jobs:
            clock.jobs.append(self)
        clock.next_due_us = min(clock.next_due_us, due_us)

    def cancel(self) -> None:
        if self in clock.jobs:
            clock.jobs.remove(self)


class Clock:
    def __init__(self) -> None:
        self.now_us = 0
        self.origin_us = 0  # when the recording started
        self.jobs: list[Scheduled] = []
        self.next_due_us = NEVER
        self._in_job = False

    def spend(self, duration_us: int) -> None:
        """Let time pass. Jobs do not interrupt one another, as soft interrupts do not."""
        until_us = self.now_us + duration_us
        if until_us < self.next_due_us or self._in_job:
            self.now_us = until_us
            return
        self._in_job = True
        try:
            self._run_jobs(until_us)
        finally:
            self._in_job = False
        self.now_us = max(self.now_us, until_us)

    def stall(self, duration_us: int) -> None:
        """Let time pass with interrupts held off, as in a flash write."""
        self.now_us += duration_us

    def recording_second(self) -> int:
        return (self.now_us - self.origin_us) // 1_000_000

    def _run_jobs(self, until_us: int) -> None:
        while True:
            job = self._earliest()
            if job is None or job.due_us > until_us:
                self.next_due_us = job.due_us if job else NEVER
                return
            self.now_us = max(self.now_us, job.due_us)
            job.due_us = NEVER
            job.action()

    def _earliest(self) -> "Scheduled | None":
        earliest = None
        for job in self.jobs:  # min() with a key would allocate, which a locked heap forbids
            if earliest is None or job.due_us < earliest.due_us:
                earliest = job
        return earliest


clock = Clock()
