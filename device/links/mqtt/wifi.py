"""From no network to a TCP connection, with calls that return at once on the esp32 and rp2 ports."""

import os
import select
import socket

import network

from device.links.mqtt import dns
from device.platform import const

if False:  # for the type checker; the compiler drops it
    from typing import Any

    from device.links.link import Link, Steps

REPLY_S = const(10)
_JOIN_S = const(30)
_DNS_S = const(1)
_DNS_TRIES = const(3)
_MULTICAST_DNS = ("224.0.0.251", 5353)
_CHUNK_BYTES = const(1024)


class Wire:
    """A socket that never blocks."""

    def __init__(self, link: "Link", kind: int) -> None:
        self._link = link
        self.socket: Any = socket.socket(socket.AF_INET, kind)
        self.socket.setblocking(False)
        self._poller = select.poll()

    def is_ready(self, event: int) -> bool:
        self._poller.register(self.socket, event)
        for _, happened in self._poller.poll(0):
            if not happened & event:
                raise OSError("connection lost")
            return True
        return False

    def connect(self, address: str, port: int) -> None:
        try:
            self.socket.connect((address, port))
        except OSError:  # it is in progress; the first write finds out if it is not
            pass

    def send(self, data: bytes) -> "Steps":
        while data:
            yield from self._link.expect(REPLY_S, lambda: self.is_ready(select.POLLOUT))
            data = data[self.socket.write(data) or 0 :]
            if data:
                yield

    def receive(self) -> bytes:
        data = self.socket.read(_CHUNK_BYTES)
        if data == b"":
            raise OSError("connection closed")
        return data or b""

    def close(self) -> None:
        self.socket.close()


class Wifi:
    def __init__(self, link: "Link", ssid: str, password: "str | None") -> None:
        self._link, self._login = link, (ssid, password or "")
        self._address: str | None = None
        self._radio: Any = network.WLAN(network.STA_IF)
        self._radio.active(
            True
        )  # the one slow call, so it is made at boot: a Pico W loads its radio's firmware

    def join(self) -> "Steps":
        if self._radio.isconnected():
            return
        try:
            self._radio.connect(*self._login)
        except OSError:  # an ESP32 is already rejoining by itself
            pass
        if not (yield from self._link.wait(_JOIN_S, self._radio.isconnected)):
            self._radio.disconnect()
            raise OSError("not joined")

    def resolve(self, host: str) -> "Steps":
        """The last address that it had will do while no server answers."""
        if host.replace(".", "").isdigit():
            return host
        for _ in range(_DNS_TRIES):
            found = yield from self._ask(host)
            self._address = found or self._address
            if self._address:
                return self._address
        raise OSError("no address")

    def _ask(self, host: str) -> "Steps":
        server = _MULTICAST_DNS if host.endswith(".local") else (self._radio.ifconfig()[3], 53)
        wire, tag = Wire(self._link, socket.SOCK_DGRAM), os.urandom(2)
        try:
            wire.socket.sendto(dns.question(host, tag), server)
            return (
                yield from self._link.wait(
                    _DNS_S,
                    lambda: wire.is_ready(select.POLLIN) and dns.address_in(wire.socket.recv(512), tag),
                )
            )
        finally:
            wire.close()
