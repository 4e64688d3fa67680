"""`firenose monitor --mqtt`: from a subscription to a live table, or to lines in a pipe."""

import json
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from queue import Empty

from rich.live import Live

from host.deploy.broker import Broker
from host.formats.reports import TOPICS
from host.monitor.archive import Archive
from host.monitor.roster import HeardNode, Roster
from host.monitor.roster_table import draw
from host.tables import live_console

_FRAME_S = 0.25
_REPRINT_S = 1
_News = Callable[[], Iterator[HeardNode]]


def watch_broker(url: str, ca_file: Path | None, as_json: bool, record: Path | None = None) -> None:
    """Runs until Ctrl-C, which is the usual way out and no error."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), Broker(url, TOPICS, ca_file) as broker:
        show = _print_json if as_json else _show_live if sys.stdout.isatty() else _print_tables
        roster, archive = Roster(), Archive(record) if record else None
        show(broker, roster, lambda: _news(broker, roster, archive))


def _news(broker: Broker, roster: Roster, archive: Archive | None) -> Iterator[HeardNode]:
    """Each node that changes during one frame, as it changes."""
    until = time.monotonic() + _FRAME_S
    with suppress(Empty):
        while (now := time.monotonic()) < until:
            topic, message, is_retained = broker.messages.get(timeout=until - now)
            if node := roster.hear(topic, message, now):
                if archive and node.report and not is_retained and not topic.endswith("/availability"):
                    archive.add(node, node.report, time.time())
                yield node
    if broker.messages.empty():  # or the word that it is alive may still be waiting
        yield from roster.fallen_silent(time.monotonic())


def _show_live(broker: Broker, roster: Roster, news: _News) -> None:
    with Live(console=live_console(), auto_refresh=False) as live:
        while True:
            for _ in news():
                pass
            table = draw(roster.ranked(), time.monotonic(), broker.is_connected, live.console.height - 1)
            live.update(table, refresh=True)


def _print_tables(broker: Broker, roster: Roster, news: _News) -> None:
    """The whole table again, whenever a node's place in it changes."""
    shown, shown_at = None, time.monotonic()
    while True:
        for _ in news():
            pass
        nodes, now = roster.ranked(), time.monotonic()
        outline = broker.is_connected, [node.rank for node in nodes]
        if outline != shown and now - shown_at >= _REPRINT_S:
            shown, shown_at = outline, now
            print(draw(nodes, now, broker.is_connected).plain, end="\n\n", flush=True)


def _print_json(broker: Broker, roster: Roster, news: _News) -> None:
    was_connected = None
    while True:
        if broker.is_connected != was_connected:
            was_connected = broker.is_connected
            print("Listening." if was_connected else "The broker is gone; reconnecting.", file=sys.stderr)
        for node in news():
            print(json.dumps(node.as_json()), flush=True)
