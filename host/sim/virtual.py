"""A virtual board behind a pty, which mpremote and every `firenose` command treat as a real one."""

import math
import select
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from host.data.sampling import sample_count
from host.errors import FirenoseError
from host.sim.bench import Bench
from host.sim.image import claim_image, prepare_image
from host.sim.process import Process
from host.sim.rig import Rig
from host.sim.script import Cue
from host.sim.serial_port import SerialPort
from host.sim.trace import TraceEntry

_TICK_S = 0.02
_LONGEST_TICK_S = 0.1  # a computer that stalls does not count against the watchdog
_IDLE_PROMPT_S = 10  # after which nobody is taken to be typing
_RUN_OUT_S = 10  # at full speed past the recording's end, for the last samples to count
_RAW_SOFT_RESET = b">OK\r\n"
_ENTER_RAW_REPL = b"\x01"


def check_speed(speed: float) -> None:
    """Refuse a multiple of real time that no board could be run at."""
    if not 0.01 <= speed < math.inf:
        raise FirenoseError(f"the speed must be a number from 0.01 up, not {speed}")


class VirtualBoard:
    """Runs on a thread of its own while it is entered. The recording starts over at each reset.

    `speed` paces main.py. At the prompt the clock keeps real time (times `prompt_speed`), so that the
    watchdog treats a flash as it would on hardware. `on_event` takes the events in place of `events`.
    """

    def __init__(
        self,
        bench: Bench,
        *,
        speed: float = 1,
        image: Path | None = None,
        files: Mapping[str, str | bytes] | None = None,
        prompt_speed: float = 1,
        cut_at_write: int | None = None,
        on_event: Callable[[TraceEntry], None] | None = None,
    ) -> None:
        check_speed(speed)
        self.events: list[TraceEntry] = []
        self._bench, self._image, self._files, self._cut_at_write = bench, image, files, cut_at_write
        self._speed, self._prompt_speed = speed, prompt_speed
        self._on_event = on_event or self.events.append
        self._changed = threading.Condition()
        self._power_cycle_wanted = self._stop_wanted = False
        self._recent_output = b""
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="firenose-")))
            self.image = self._image.absolute() if self._image else folder / "flash"
            claim_image(self.image, stack)
            prepare_image(self.image, self._bench.board, self._files)
            end_s = sample_count(self._bench.recording)
            cues = [Cue(end_s, "recording", "ended"), Cue(end_s + _RUN_OUT_S, "recording", "idle")]
            self._rig = Rig(self._bench, folder, self.image, cues, self._cut_at_write)
            self._serial = SerialPort()
            stack.callback(self._serial.close)
            self.port = self._serial.path
            self._on_event(TraceEntry(0, "port", self.port, ""))
            self._power_up()
            self._thread.start()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_wanted = True
        self._thread.join()
        self._cleanup.close()

    def wait_for(
        self, wanted: Callable[[TraceEntry], bool], since: int = 0, timeout_s: float = 300
    ) -> TraceEntry:
        """The first such event in `events[since:]`, now or to come."""

        def find() -> TraceEntry | Exception | None:
            return next(filter(wanted, self.events[since:]), self._failure)

        with self._changed:
            found = self._changed.wait_for(find, timeout_s)
        if not isinstance(found, TraceEntry):
            raise found or TimeoutError(f"no such event; the last were {self.events[-10:]}")
        return found

    def power_cycle(self) -> None:
        """Pull the plug, whatever the board is doing, and put it back."""
        with self._changed:
            self._power_cycle_wanted = True
            self._changed.wait_for(lambda: not self._power_cycle_wanted or self._failure)

    def join(self) -> None:
        """Wait for as long as the board runs."""
        with self._changed:
            self._changed.wait_for(lambda: self._failure)
        raise self._failure or AssertionError

    def _serve(self) -> None:
        try:
            while not self._stop_wanted:
                self._wait_for_work()
                with self._changed:
                    self._step()
                    self._changed.notify_all()
            self._process.stop()
        except Exception as error:  # noqa: BLE001 (whoever waits for the board raises it)
            self._process.stop()
            with self._changed:
                self._failure = error
                self._changed.notify_all()

    def _wait_for_work(self) -> None:
        poller = select.poll()
        poller.register(self._process.output, select.POLLIN)
        poller.register(self._process.events, select.POLLIN)
        if self._serial.is_open:
            poller.register(self._serial, select.POLLIN | select.POLLOUT * self._serial.has_output_due())
        poller.poll(_TICK_S * 1000)

    def _step(self) -> None:
        has_exited = self._process.has_exited()  # asked first, so that its last words are read below
        if typed := self._serial.read():
            self._typed_at = time.monotonic()
            self._process.type(typed)
        events = [event for line in self._process.read_events() for event in self._rig.take(line)]
        output = self._process.read_output()
        self._recent_output = (self._recent_output + output)[-500:]
        self._serial.write(output)
        for event in events:
            self._follow(event)
        if self._power_cycle_wanted or (has_exited and not events):
            self._lose_power()
        self._keep_time()
        self._serial.deliver()

    def _follow(self, event: TraceEntry) -> None:
        self._time_s = event.time_s
        self._on_event(event)
        if event.kind == "boot":
            self._has_booted = True
        elif event.kind == "prompt":
            self._at_prompt = True
        elif event.kind == "end":
            self._reset(event.name)

    def _reset(self, cause: str) -> None:
        unread = self._process.stop()
        if cause != "soft":
            self._power_up()
            return
        stays_raw = self._recent_output.endswith(_RAW_SOFT_RESET)
        self._power_up(runs_main=not stays_raw)
        self._serial.write(b"MPY: soft reboot\r\n")
        self._process.type(_ENTER_RAW_REPL * stays_raw + unread)

    def _lose_power(self) -> None:
        """Also what becomes of an interpreter that has crashed."""
        if not self._has_booted and not self._power_cycle_wanted:
            cause = self._recent_output.decode(errors="replace").strip().rpartition("\n")[2]
            raise FirenoseError(f"the virtual board did not start: {cause}")
        self._process.stop()
        for event in self._rig.release_pins(self._time_s, "power"):
            self._on_event(event)
        self._rig.lose_power()
        self._power_up()
        self._power_cycle_wanted = False

    def _power_up(self, runs_main: bool = True) -> None:
        self._process = Process(self._rig, self._speed, self._prompt_speed, runs_main)
        self._has_booted = self._at_prompt = False
        self._recent_output, self._time_s = b"", 0.0
        self._typed_at = self._ticked_at = time.monotonic()
        self._serial.forget_unread()
        if runs_main:
            self._serial.start_trickle()

    def _keep_time(self) -> None:
        now = time.monotonic()
        if self._has_booted:
            self._process.force_ignored_interrupt()
        if not self._at_prompt:
            self._typed_at = self._ticked_at = now
            return
        self._serial.stop_trickle()
        if now - self._ticked_at >= _TICK_S:
            is_abandoned = self._recent_output.endswith(b">>> ") and now - self._typed_at > _IDLE_PROMPT_S
            speed = max(self._speed, self._prompt_speed) if is_abandoned else self._prompt_speed
            self._process.tick(min(now - self._ticked_at, _LONGEST_TICK_S) * min(speed, 1000))
            self._ticked_at = now
