"""Finds the parts on a connected board by asking each who it is, since an address alone names none."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from device.sensors.sensirion import checked_words
from host.catalog.parts import PARTS, Part
from host.config.board_file import Board, Runtime
from host.deploy import layout
from host.deploy.install import live_bank
from host.deploy.session import BoardError, ReplSession
from host.deploy.stores import Store
from host.deploy.wiring_guide import pin_label

_TRIES = 4


class Survey(NamedTuple):
    """What answered on a board's buses."""

    parts: dict[str, int | None]  # by name, each one's I2C address, or None on the UART
    addresses: list[int]  # all that answer on I2C
    bus_error: str | None = None

    @property
    def strangers(self) -> list[int]:
        """The addresses of known parts at which something else answers."""
        known = {address for part in PARTS.values() for address in part.addresses}
        return sorted(known.intersection(self.addresses).difference(self.parts.values()))


def find_parts(session: ReplSession, board: Board, without: Collection[str] = ()) -> Survey:
    """Needs no firmware on the board. Nothing is sent to the UART for parts that are listed in `without`."""
    try:
        addresses, bus_error = session.call("buses", "scan", *board.pins.i2c.as_tuple()), None
    except BoardError as error:
        addresses, bus_error = [], str(error)
    parts: dict[str, int | None] = {}
    # A part can answer as the simpler one that it extends.
    richest_first = sorted(PARTS.values(), key=lambda part: -len(part.slots))
    for address in addresses:
        candidates = (part for part in richest_first if address in part.addresses)
        if found := next((part for part in candidates if _is_at(session, part, address)), None):
            parts.setdefault(found.name, address)
    # Listening takes seconds, so a board that has its particle sensor on I2C is spared it.
    if not any("pm2_5" in PARTS[name].channels for name in parts):
        on_uart = [part for part in PARTS.values() if part.baud and not part.is_among(without)]
        for part in sorted(on_uart, key=lambda part: part.wait_ms):
            request, reply = bytes.fromhex(part.question), bytes.fromhex(part.answer)
            pins = board.pins.particles.as_tuple()
            if session.call("buses", "answers", pins, part.baud, request, reply, part.wait_ms):
                parts[part.name] = None
                break
    return Survey(parts, addresses, bus_error)


def remembered_parts(store: Store, runtime: Runtime) -> list[str]:
    """Those that earlier flashes found on this board."""
    bank = live_bank(store, runtime)
    with suppress(ValueError, TypeError):
        stored = bank and store.read(f"{bank}/{layout.PARTS_FILE}")
        return [name for name in json.loads(stored or b"") if name in PARTS]
    return []


def wiring_advice(part: Part, board: Board) -> str:
    """What to check when this part does not answer."""
    i2c, uart = board.pins.i2c, board.pins.particles
    if part.baud:
        signals = f"its RX to {pin_label(uart.tx)} and its TX to {pin_label(uart.rx)}"
    else:
        signals = f"SDA to {pin_label(i2c.sda)}, SCL to {pin_label(i2c.scl)}"
    return f"{signals}, {part.supply} and ground"


def _is_at(session: ReplSession, part: Part, address: int) -> bool:
    """It must answer twice: the first reply may be one that another part had ready for the stopped node."""
    request = bytes.fromhex(part.question)
    replies = session.call("buses", "ask", address, request, part.wait_ms, part.reply_bytes, _TRIES)
    is_there = sum(_is_answer(part, reply) for reply in replies) >= 2
    if is_there and part.afterwards:
        session.call("buses", "ask", address, bytes.fromhex(part.afterwards), 1, 0, 1)
    return is_there


def _is_answer(part: Part, reply: bytes) -> bool:
    try:
        words = checked_words(reply)[: len(reply) // 3] if part.has_crc else None
    except ValueError:
        return False
    text = reply.hex() if words is None else "".join(f"{word:04x}" for word in words)
    return bool(re.fullmatch(part.answer, text, re.IGNORECASE))
