"""Holding a board at its raw REPL. However a session ends, the board restarts and detects again."""

import ast
import io
import struct
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any

from mpremote.transport import TransportError
from mpremote.transport_serial import SerialTransport

from host.deploy.ports import Port, open_port
from host.errors import FirenoseError

_SCRIPTS = Path(__file__).parent / "remote"
_PROMPT_TIMEOUT_S = 4
_REPLY_TIMEOUT_S = 15
_KEY_TIMEOUT_S = 3
_CTRL_A, _CTRL_B, _CTRL_C, _CTRL_D = b"\x01", b"\x02", b"\x03", b"\x04"
_PROMPT = b">>> "
_RESET_S = 0.3  # or the next session could open a USB port that is about to vanish
_LINK_ERRORS = (TransportError, OSError, struct.error)


class BoardError(FirenoseError):
    """Code failed on the board. `traceback` is all that the board said about it."""

    def __init__(self, message: str, traceback: str = "") -> None:
        super().__init__(message)
        self.traceback = traceback


class LostContact(FirenoseError):
    """The board crashed, hung or was unplugged in mid-command."""


class NoPrompt(FirenoseError):
    """The port opens, but no Python answers on it."""


class ReplSession:
    """Runs code, and the scripts in `host.deploy.remote`, on a board. `hold` makes one."""

    def __init__(self, transport: SerialTransport) -> None:
        self._transport = transport
        self._is_in_step = True
        self._loaded = {"lease"}
        self._exec(_script("lease"))
        self._is_circuitpython = self.call("lease", "is_circuitpython")

    def call(self, script: str, function: str, *arguments: Any) -> Any:
        """Call a function from remote/<script>.py on the board. Arguments and result are literals."""
        if script not in self._loaded:
            self.run(_script(script))
            self._loaded.add(script)
        try:
            return ast.literal_eval(self.run(f"print(repr({function}(*{arguments!r})))"))
        except (SyntaxError, ValueError):
            raise self._lost_contact() from None

    def run(self, code: str) -> str:
        """What `code` prints. If it takes more than a few seconds, it must call `feed()` as it goes."""
        return self._exec("feed()\n" + code)

    def close(self) -> None:
        """After a cut in mid-command the board would not understand, and its watchdog restarts it."""
        if not self._is_in_step:
            return
        with suppress(*_LINK_ERRORS), _quietly():
            if self._is_circuitpython:
                _reload_from_repl(self._transport)
            else:
                self._transport.exec_raw_no_follow("restart()")
            time.sleep(_RESET_S)

    def _exec(self, code: str) -> str:
        self._is_in_step = False
        try:
            with _quietly():
                printed, traceback = self._transport.exec_raw(code)
        except _LINK_ERRORS:
            raise self._lost_contact() from None
        self._is_in_step = True
        if traceback:
            lines = traceback.decode(errors="replace").splitlines()
            raise BoardError(f"the board reported {lines[-1]}", "\n".join(lines))
        return printed.decode(errors="replace").strip()

    def _lost_contact(self) -> LostContact:
        return LostContact(
            f"lost contact with the board on {self._transport.device_name}, which restarts by itself: "
            "check its cable and try again"
        )


@contextmanager
def hold(port: Port, patience_s: float = 0) -> Iterator[ReplSession]:
    """`patience_s` allows for a board that has just been reset, and is not yet back on the USB bus."""
    with ExitStack() as stack:
        transport = _open(stack, port, time.monotonic() + patience_s)
        _interrupt(transport)
        yield stack.enter_context(closing(ReplSession(transport)))


def reload_circuitpython(port: Port, patience_s: float = 0) -> None:
    """Start the program afresh, with no reset: that can corrupt the drive while it is mounted."""
    with ExitStack() as stack:
        transport = _open(stack, port, time.monotonic() + patience_s)
        transport.serial.timeout = _KEY_TIMEOUT_S
        _leave_program(transport)
        _reload_from_repl(transport)


def _leave_program(transport: SerialTransport) -> None:
    """Ctrl-A ends the node's own prompt on CircuitPython, where Ctrl-D would reset a 0.1.0 node."""
    transport.serial.write(_CTRL_C)
    transport.read_until(1, _PROMPT)
    transport.serial.write(_CTRL_A)
    transport.read_until(1, b"CTRL-")  # in the raw REPL's greeting, and in the offer to reload


def _reload_from_repl(transport: SerialTransport) -> None:
    transport.serial.write(_CTRL_B)  # from the raw REPL, a reload would not run the program
    transport.read_until(1, _PROMPT)
    transport.serial.write(_CTRL_D)
    transport.serial.flush()


def _open(stack: ExitStack, port: Port, deadline: float) -> SerialTransport:
    while time.monotonic() < deadline:
        with suppress(FirenoseError):
            return stack.enter_context(open_port(port.again(), _PROMPT_TIMEOUT_S))
        time.sleep(0.2)
    return stack.enter_context(open_port(port.again(), _PROMPT_TIMEOUT_S))


def _interrupt(transport: SerialTransport) -> None:
    # A soft reset frees the heap and ends timers and threads, but a slow boot.py can outlast it.
    for soft_reset in True, True, False:
        with suppress(*_LINK_ERRORS), _quietly():
            transport.enter_raw_repl(soft_reset)
            transport.serial.timeout = _REPLY_TIMEOUT_S
            return
    raise NoPrompt(
        f"no MicroPython prompt on {transport.device_name}: press the board's reset button and try again, "
        "or install MicroPython on a blank board with `firenose init`"
    )


def _quietly() -> redirect_stdout[io.StringIO]:
    """mpremote prints whatever it read in place of a prompt."""
    return redirect_stdout(io.StringIO())


def _script(name: str) -> str:
    return (_SCRIPTS / f"{name}.py").read_text(encoding="utf-8")
