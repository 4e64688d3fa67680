"""One boot of a board behind a pty: the interpreter, and the pipes to it."""

import os
import re
import signal
import socket
import subprocess
import time
from contextlib import suppress

from host.sim.image import board_environment
from host.sim.rig import Rig

_CHUNK_BYTES = 1 << 20
# The board looks for Ctrl-C whenever its clock moves. Code that never moves it gets a signal instead.
_SIGNAL_AFTER_S = 2.0
_BARE_NEWLINE = re.compile(rb"(?<!\r)\n")


class Process:
    """Starts the interpreter at once. Each reset of the board needs a new one."""

    def __init__(self, rig: Rig, speed: float, prompt_speed: float, runs_main: bool) -> None:
        self._keyboard, self._stdin = socket.socketpair()
        self.output, output = os.pipe()
        self.events, events = os.pipe()
        ticks, self._ticks = os.pipe()
        for descriptor in (self.output, self.events, self._ticks):
            os.set_blocking(descriptor, False)
        self._keyboard.setblocking(False)
        terminal = {"events": events, "ticks": ticks, "speed": speed, "prompt_speed": prompt_speed}
        rig.prepare_boot(terminal, runs_main)
        self._child = subprocess.Popen(
            rig.command("-i"),
            cwd=rig.folder,
            env=board_environment(),
            stdin=self._stdin.fileno(),
            stdout=output,
            stderr=output,
            pass_fds=(events, ticks),
            start_new_session=True,  # a Ctrl-C meant for `firenose sim` must not reach the firmware
        )
        for descriptor in (output, events, ticks):
            os.close(descriptor)
        self._partial_event = b""
        self._interrupted_at: float | None = None

    def has_exited(self) -> bool:
        return self._child.poll() is not None

    def stop(self) -> bytes:
        """Return the input that it had not read."""
        if self._stdin.fileno() < 0:
            return b""
        self._child.kill()
        self._child.wait()
        unread = self._peek()
        self._keyboard.close()
        self._stdin.close()
        for descriptor in (self.output, self.events, self._ticks):
            os.close(descriptor)
        return unread

    def type(self, data: bytes) -> None:
        with suppress(BlockingIOError):  # a board's receive buffer overflows too
            self._keyboard.send(data)
        if b"\x03" in data and self._interrupted_at is None:
            self._interrupted_at = time.monotonic()

    def tick(self, duration_s: float) -> None:
        with suppress(BlockingIOError, BrokenPipeError):
            os.write(self._ticks, b"%d\n" % (duration_s * 1e6))

    def read_output(self) -> bytes:
        """As a board sends it: the Unix port ends lines with LF alone, and escapes it in binary data."""
        text = _BARE_NEWLINE.sub(b"\r\n", _read(self.output))
        return text.replace(b"\xff\x00", b"\n").replace(b"\xff\x01", b"\xff")

    def read_events(self) -> list[str]:
        *lines, self._partial_event = (self._partial_event + _read(self.events)).split(b"\n")
        return [line.decode() for line in lines]

    def force_ignored_interrupt(self) -> None:
        if self._interrupted_at is None:
            return
        through_interrupt = self._peek().find(b"\x03") + 1
        if through_interrupt and time.monotonic() - self._interrupted_at < _SIGNAL_AFTER_S:
            return
        self._interrupted_at = None
        if through_interrupt:
            self._stdin.recv(through_interrupt, socket.MSG_DONTWAIT)
            self._child.send_signal(signal.SIGINT)

    def _peek(self) -> bytes:
        try:
            return self._stdin.recv(_CHUNK_BYTES, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        except BlockingIOError:
            return b""


def _read(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, _CHUNK_BYTES)
    except BlockingIOError:
        return b""
