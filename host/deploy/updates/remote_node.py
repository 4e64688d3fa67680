"""A node at the far end of a broker: its state, its files as a `Store`, and patience with both."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple, TypeVar

from host.deploy.layout import LAUNCHERS, SETTINGS_FILE
from host.deploy.requests import NoAnswer, Refused
from host.deploy.updates.launchers import launcher
from host.deploy.updates.orders import ANSWER_S, Orders
from host.errors import FirenoseError

Result = TypeVar("Result")

_FIRST_CONTACT_S = 30
_PATIENCE_S = 600  # longer than a trial, so that a node that has gone back is heard from
_BUSY_PAUSE_S = 5
_RESTART_S = 10  # about as long as it takes to reach the broker again
_MOST_MISMATCHES = 3  # in a row; a restart or a long pause causes one
_NEEDS_USB = {
    "no key": "it has no update key",
    "bad signature": "its update key does not come from this computer's",
    "this node has no such service": "its firmware cannot take updates",
}


class NotReady(FirenoseError):
    """The node is silent or busy, which says nothing against the update."""


class State(NamedTuple):
    """A node's reply to `describe`."""

    bank: str
    version: list[int]  # MicroPython's
    launcher_hash: str
    settings_hash: str
    is_staged: bool  # the spare bank holds a trial that has not begun
    is_on_trial: bool
    time_s: int
    faults: list[list[str]]
    scores: list[tuple[str, int]]


class RemoteNode:
    """`state` is as of the last `describe`. `say` shows progress."""

    def __init__(self, orders: Orders, say: Callable[[str], None]) -> None:
        self.orders, self.say = orders, say
        self.state: State
        self._has_answered = False
        self._live_hashes: dict[str, dict[str, str]] = {}

    def patiently(self, work: Callable[[], Result]) -> Result:
        """Bring `state` up to date and do `work`, from its start again after each interruption."""
        waited_s = mismatches = 0
        told = ""
        while True:
            try:
                self.orders.greet()
                self.describe()
                self._has_answered, mismatches = True, 0
                return work()
            except NoAnswer:
                trouble, waited_s = "does not answer", waited_s + ANSWER_S
            except Refused as refusal:
                self._has_answered = True
                mismatches += refusal.reason == "bad signature"
                trouble, waited_s = self._trouble(refusal, mismatches), waited_s + _BUSY_PAUSE_S
                self.orders.pause(_BUSY_PAUSE_S)
            if waited_s >= (_PATIENCE_S if self._has_answered else _FIRST_CONTACT_S):
                raise NotReady(f"it {trouble}: check it with `firenose monitor --mqtt`, and update again")
            if trouble != told:
                self.say(f"waiting, since it {trouble}.")
                told = trouble

    def describe(self) -> State:
        values = json.loads(self.orders.send("describe"))
        values["bank"] = values["slot"]  # the word on the wire, which nodes in the field use
        self.state = State(*(values[name] for name in State._fields))
        return self.state

    def restart(self) -> None:
        """A node that obeys does not answer."""
        with suppress(NoAnswer):
            self.orders.send("restart", wait_s=_RESTART_S)

    def hashes(self, folder: str) -> dict[str, str]:
        if folder in self._live_hashes and folder == self.state.bank:
            return self._live_hashes[folder]
        lines = self.orders.send("hashes", folder).decode().splitlines()
        found = {name: digest for digest, _, name in (line.partition(" ") for line in lines)}
        self._live_hashes = {folder: found} if folder == self.state.bank else self._live_hashes
        return found

    def read(self, path: str) -> bytes | None:
        """Only the live bank's own files are sent, and never settings."""
        if path == LAUNCHERS["micropython"]:
            return launcher(self.state.bank)
        name = PurePosixPath(path).name
        return None if name == SETTINGS_FILE else self.orders.send("read", name) or None

    def write(self, path: str, content: bytes) -> None:
        size, secret = self.orders.room("write", path, False), PurePosixPath(path).name == SETTINGS_FILE
        for start in range(0, len(content) or 1, size):
            self.orders.send("write", path, start == 0, data=content[start : start + size], secret=secret)

    def copy(self, source: str, path: str) -> None:
        self.orders.send("copy", source, path)

    def remove(self, path: str) -> None:
        self.orders.send("remove", path)

    def rename(self, pairs: list[tuple[str, str]]) -> None:
        raise FirenoseError("over a broker, only a trial may replace a node's launcher or settings")

    @staticmethod
    def _trouble(refusal: Refused, mismatches: int) -> str:
        """Raises unless waiting may help."""
        if refusal.reason == "busy":
            return "has a warning, an alarm or a test under way"
        if refusal.reason == "MemoryError":
            return "is short of memory"
        if refusal.reason == "bad signature" and mismatches < _MOST_MISMATCHES:
            return "did not accept a signature"
        if refusal.reason in _NEEDS_USB:
            raise FirenoseError(f"{_NEEDS_USB[refusal.reason]}: flash it once over USB") from None
        raise refusal
