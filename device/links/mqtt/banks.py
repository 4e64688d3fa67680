"""What an update may do to the board's files: read the live bank, fill the spare one, and switch.

No file that is being written stays open between steps. A lost connection would leave it to the garbage
collector, which would then write to the flash at a moment of its own choosing.
"""

import json
import os
import sys
from binascii import hexlify
from hashlib import sha256

import node_config

from device.detect.known_input import passes_known_input
from device.platform import const

if False:  # for the type checker; the compiler drops it
    from collections.abc import Callable, Generator
    from typing import Any

    from device.links.mqtt import Job
    from device.status import Status

_FOLDER = const(0x4000)
_PIECE_BYTES = const(1024)
_LAUNCHER = "/main.py"
# Launchers that wait in a bank for their turn. `host.deploy.updates.launchers` writes them.
_TRIAL = "/trial.py"
_KEPT = "/kept.py"


def _exists(path: str) -> bool:
    try:
        os.stat(path)
    except OSError:
        return False
    return True


def _digest(file: "Any") -> "Generator[None, None, str]":
    sha = sha256()
    with file:
        while piece := file.read(_PIECE_BYTES):
            sha.update(piece)
            yield None
    return hexlify(sha.digest()).decode()


class Banks:
    """`spare_time` gives the steps to take before anything slow. Every change to the flash comes after it."""

    def __init__(
        self, status: "Status", spare_time: "Callable[[], Job]", open_settings: "Callable[[], Any]"
    ) -> None:
        self._status, self._spare_time, self._open_settings = status, spare_time, open_settings
        self._live = sys.path[0]
        self._spare = self._live[:-1] + ("b" if self._live[-1] == "a" else "a")

    def carry_out(self, order: str, arguments: "list[Any]", data: bytearray) -> "Job":
        """The steps of one order, which yield its reply."""
        orders: dict[str, Any] = {
            "describe": self._describe,
            "hashes": self._hashes,
            "read": self._read,
            "write": lambda path, is_new: self._write(path, is_new, data),
            "copy": self._copy,
            "remove": self._remove,
            "restart": self._restart,
            "check": self._check_models,
            "keep": self._keep,
        }
        try:
            yield from orders[order](*arguments)
        except OSError as error:
            raise ValueError("storage: %s" % error)

    def _describe(self) -> "Job":
        state: dict[str, Any] = {"slot": self._live, "version": sys.implementation.version[:3]}
        state["launcher_hash"] = yield from _digest(open(_LAUNCHER, "rb"))  # noqa: SIM115
        state["settings_hash"] = yield from _digest(self._open_settings())
        state["is_staged"], state["is_on_trial"] = _exists(self._spare + _TRIAL), self._is_on_trial()
        status = self._status
        state["time_s"], state["faults"], state["scores"] = status.time_s, status.faults, status.scores
        yield json.dumps(state).encode()

    def _hashes(self, bank: str) -> "Job":
        folders = [bank] if _exists(bank) else []
        while folders:
            folder = folders.pop()
            for name in os.listdir(folder):
                path = folder + "/" + name
                if os.stat(path)[0] & _FOLDER:
                    folders.append(path)
                    yield None
                else:
                    digest = yield from _digest(open(path, "rb"))  # noqa: SIM115
                    yield ("%s %s\n" % (digest, path[len(bank) + 1 :])).encode()

    def _read(self, name: str) -> "Job":
        """A reply is not encrypted."""
        if "settings" in name or "/" in name:
            raise ValueError("that file may hold a secret")
        if _exists(path := self._live + "/" + name):
            with open(path, "rb") as file:
                while piece := file.read(_PIECE_BYTES):
                    yield piece

    def _write(self, path: str, is_new: bool, data: "bytes | bytearray") -> "Job":
        self._require_spare(path)
        end = 0
        while is_new and (end := path.find("/", end + 1)) > 0:
            if not _exists(path[:end]):
                yield from self._spare_time()
                os.mkdir(path[:end])
        yield from self._spare_time()
        with open(path, "wb" if is_new else "ab") as file:
            file.write(data)

    def _copy(self, source: str, path: str) -> "Job":
        with open(source, "rb") as file:
            yield from self._write(path, True, file.read(_PIECE_BYTES))
            while piece := file.read(_PIECE_BYTES):
                yield b"."  # a sign of life
                yield from self._write(path, False, piece)

    def _remove(self, path: str) -> "Job":
        self._require_spare(path)
        yield from self._spare_time()
        os.remove(path)
        # An empty folder would hide a later module of its name.
        while (path := path[: path.rfind("/")]) != self._spare and not os.listdir(path):
            yield from self._spare_time()
            os.rmdir(path)

    def _restart(self) -> "Job":
        """Into a trial of the spare bank or, from a trial, back to the old firmware."""
        yield from self._spare_time()
        if not self._is_on_trial():
            os.rename(self._spare + _TRIAL, _LAUNCHER)
        raise SystemExit

    def _check_models(self) -> "Job":
        """Yields the name of each scorer that computes wrongly. One that did not load is a fault already."""
        for entry in node_config.MODELS[:2]:
            yield from self._spare_time()
            model: Any = entry and sys.modules.get(entry[0].split(".")[0])
            if model and not passes_known_input(model):
                yield model.NAME.encode() + b" "

    def _keep(self) -> "Job":
        """The first rename decides. The others only tidy up."""
        yield from self._spare_time()
        os.rename(self._live + _KEPT, _LAUNCHER)
        yield from self._spare_time()
        os.rename(self._live + "/settings.json", "/firenose/settings.json")
        for name in "/guard.py", "/old.py":
            yield from self._spare_time()
            os.remove(self._live + name)

    def _is_on_trial(self) -> bool:
        return _exists(self._live + _KEPT)

    def _require_spare(self, path: str) -> None:
        """During a trial, the other bank is the way back."""
        if self._is_on_trial() or not path.startswith(self._spare + "/") or ".." in path:
            raise ValueError("only the spare bank may change")
