"""Fetches the events that nodes have kept, over USB or from a broker, and dates them.

A node has no clock. The computer works out when its present run began, and stores that in the files of this
run, where it outlives the next restart.
"""

import json
import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from queue import Empty
from typing import NamedTuple

from device.storage import event_files as files
from host.deploy.broker import Broker
from host.deploy.layout import HOME
from host.deploy.ports import Port
from host.deploy.probe import probe
from host.deploy.requests import REPLIES, ask
from host.deploy.session import BoardError, hold
from host.deploy.stores import ReplStore, with_progress
from host.errors import FirenoseError
from host.formats.captures import Capture, decode_capture
from host.formats.stored_logs import decode_events

TOPICS = (REPLIES, "firenose/+/availability")
_NAME = re.compile(r"event\.\d{1,9}(\.alarm)?")
_NODE_ID = re.compile(r"[\w-]{1,64}", re.ASCII)  # it becomes part of a file's name
_ROLL_CALL_S = 1.5
_ON_CIRCUITPYTHON = (
    "CircuitPython cannot write to its own drive, so this node keeps no events:"
    " `firenose log` lists its alarms, and `firenose monitor --record` makes recordings to explain and teach"
)


class Kept(NamedTuple):
    """One of a node's events, by the number of its file."""

    number: int
    capture: Capture | None  # None if the file is damaged


class _Run(NamedTuple):
    """The node's present one."""

    boot: int
    began: int  # seconds since 1970


def fetch_over_usb(port: Port, number: int | None = None) -> list[Kept]:
    """All of them, or the one with this number. Detection stops meanwhile, and then restarts."""
    with hold(port) as session:
        stopped = time.time()
        if probe(session).runtime == "circuitpython":
            raise FirenoseError(_ON_CIRCUITPYTHON)
        store = ReplStore(session)
        last = decode_events(store.read(f"{HOME}/state.{copy}") or b"" for copy in (0, 1))[-1:]
        run = (
            _Run(last[0].boot, round(stopped) - last[0].time_s)
            if last and last[0].text == "stopped"
            else None
        )

        def stamp(name: str, date: int) -> None:
            with suppress(BoardError):  # a full flash costs only the date's keeping
                session.run(
                    f"with open({files.FOLDER + name!r}, 'ab') as file: file.write({_date_part(date)!r})"
                )

        return _fetch(store.names(HOME), number, run, lambda name: store.read(f"{HOME}/{name}") or b"", stamp)


def choose_nodes(broker: Broker, wanted: str | None, only_one: bool) -> list[str]:
    """The ids of the nodes to ask. Call it first: it takes the retained messages that follow subscribing."""
    online = _online_nodes(broker)
    listed = f"online: {', '.join(online) or 'none'}"
    if wanted is not None and wanted not in online:
        raise FirenoseError(f"no node {wanted} is online on this broker ({listed})")
    if not online:
        raise FirenoseError("no node is online on this broker")
    if wanted is None and only_one and len(online) > 1:
        raise FirenoseError(f"say whose event to save, with --node ({listed})")
    return [wanted] if wanted else online


def _online_nodes(broker: Broker) -> list[str]:
    nodes, until = set(), time.monotonic() + _ROLL_CALL_S
    with suppress(Empty):
        while (left_s := until - time.monotonic()) > 0:
            heard = broker.messages.get(timeout=left_s)
            if heard.topic.endswith("/availability") and heard.message == b"online":
                nodes.add(heard.topic.split("/")[1])
    return sorted(filter(_NODE_ID.fullmatch, nodes))


def fetch_from_broker(broker: Broker, node: str, number: int | None = None) -> list[Kept]:
    """The node goes on detecting."""

    def request(body: str) -> bytes:
        return b"".join(ask(broker, node, "events", body.encode()))

    def stamp(name: str, date: int) -> None:
        with suppress(FirenoseError):
            request(f"{name} {date}")

    try:
        answer = json.loads(request(""))
        run = _Run(int(answer["boot"]), round(time.time()) - int(answer["time_s"]))
        names = [str(name) for name in answer["names"]]
    except (ValueError, LookupError, TypeError, OverflowError):
        raise FirenoseError(f"{node} gave an answer that is no list of events") from None
    return _fetch(names, number, run, request, stamp)


def _date_part(date: int) -> bytes:
    return files.DATE + len(str(date)).to_bytes(2, "little") + str(date).encode()


def _fetch(
    names: Iterable[str],
    number: int | None,
    run: _Run | None,
    read: Callable[[str], bytes],
    stamp: Callable[[str, int], None],
) -> list[Kept]:
    wanted = [name for name in names if _NAME.fullmatch(name) and number in (None, files.number_of(name))]
    kept = []
    for name in with_progress(sorted(wanted, key=files.number_of)):
        content, capture = read(name), None
        with suppress(FirenoseError):
            capture = decode_capture(content, name)
            if run and capture.record.boot == run.boot and not capture.record.date:
                stamp(name, run.began)
                capture = decode_capture(content + _date_part(run.began), name)
        kept.append(Kept(files.number_of(name), capture))
    return kept
