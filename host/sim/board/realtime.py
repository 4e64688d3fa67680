"""Ties a board behind a pty to the world: it paces the virtual clock, and lets Ctrl-C in."""

import _thread
import select
import sys
import time

import ffi

from . import power
from .clock import Scheduled, clock
from .timeline import conditions, watch
from .tracer import emit

_CHECK_EVERY_US = 10_000  # of real time
_MAX_LAG_US = 250_000  # a machine that falls further behind does not race to catch up
_MSG_PEEK = 2

_recv = ffi.open(None).func("i", "recv", "ipii")


class Pacer:
    def __init__(self, speed: float, ticks_descriptor: int) -> None:
        self._ticks = open(ticks_descriptor)  # noqa: SIM115
        self._main_thread = _thread.get_ident()
        self._typed = bytearray(256)
        self._input = select.poll()
        self._input.register(sys.stdin, select.POLLIN)
        self._job = Scheduled(self._keep_pace)
        self._was_running = False
        self._set_speed(speed)
        watch("recording", self._recording_changed)

    def serve_prompt(self, speed: float) -> None:
        """The REPL blocks while it waits for a key, so a thread moves the clock by the host's ticks."""
        self._set_speed(speed)
        _thread.start_new_thread(self._tick, ())

    def _set_speed(self, speed: float) -> None:
        self._speed = speed
        # Ten seconds at most, so that Ctrl-C is seen even when the machine cannot reach the speed.
        self._step_us = int(min(_CHECK_EVERY_US * speed, 10_000_000))
        self._real_step_us = int(self._step_us / speed)
        self._real_due_us = time.ticks_us()
        self._job.start(clock.now_us + self._step_us)

    def _recording_changed(self, condition: str) -> None:
        if condition == "ended":
            emit("recording", "ended")
        elif "idle" in conditions("recording"):
            self._set_speed(min(self._speed, 1))

    def _keep_pace(self) -> None:
        self._job.start(clock.now_us + self._step_us)
        if _thread.get_ident() != self._main_thread:
            return
        self._was_running = True
        self._real_due_us = time.ticks_add(self._real_due_us, self._real_step_us)
        wait_us = time.ticks_diff(self._real_due_us, time.ticks_us())
        if wait_us > 0:
            time.sleep_us(wait_us)
        elif wait_us < -_MAX_LAG_US:
            self._real_due_us = time.ticks_us()
        for _ in self._input.ipoll(0):
            self._check_for_interrupt()

    def _check_for_interrupt(self) -> None:
        """Other input is only peeked at, so that it stays for the REPL."""
        count = _recv(0, self._typed, len(self._typed), _MSG_PEEK)
        if count == 0:  # the host has gone
            power.halt()
        at = self._typed.find(b"\x03", 0, count)
        if at >= 0:
            _recv(0, self._typed, at + 1, 0)
            raise KeyboardInterrupt

    def _tick(self) -> None:
        for line in self._ticks:
            if not self._was_running:  # code that sleeps moves the clock itself
                clock.spend(int(line))
                self._real_due_us = time.ticks_us()
            self._was_running = False
        power.halt()
