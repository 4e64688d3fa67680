"""From no network to a node that the broker knows, with calls that return at once on the esp32 and rp2 ports.

The link lets go of this module once it is connected.
"""

import select
import socket
import struct

import network

from device.links.mqtt import borrow
from device.links.mqtt.session import LARGEST_BYTES, REPLY_S, RETAIN, V3, V5, Session, fixed_header, text
from device.platform import const

if False:  # for the type checker; the compiler drops it
    from typing import Any

    from device.links.link import Steps
    from device.links.mqtt import Job, Mqtt

_JOIN_S = const(30)
_LONGEST_PAUSE_S = const(30)
_GROUP_PAUSE_S = const(5)
_ALARM_PAUSE_S = const(3)
_SURE_FAILURES = ("certificate", "login")

_CONNECT = const(0x10)
_SUBSCRIBE = const(0x82)
_CLEAN_START_AND_RETAINED_WILL = const(0x2E)
_HAS_USERNAME = const(0x80)
_HAS_PASSWORD = const(0x40)
_MAXIMUM_PACKET_SIZE = const(0x27)
_UNSUPPORTED_VERSION = (b"\x01", b"\x84")
# Send nothing that was retained earlier, and keep the flag on what is retained now. MQTT 3 has neither.
_MARK_RETAINED = b"\x28"


def subscription(link: "Mqtt", topic: str) -> bytes:
    """The packet that subscribes to `topic`, at QoS 0."""
    body = link.session.packet_id + text(topic) + (_MARK_RETAINED if link.level == V5 else b"\x00")
    return fixed_header(_SUBSCRIBE, len(body)) + body


class Connector:
    def __init__(self, link: "Mqtt") -> None:
        self._link, self._settings = link, link.settings
        self._pause_s = 0
        self._stage = ""  # what a failure now would be put down to
        self._trust = borrow("handshake").Trust(link.settings["trust"]) if "trust" in link.settings else None
        self._dns = None if link.settings["host"].replace(".", "").isdigit() else borrow("dns")
        self._radio: Any = network.WLAN(network.STA_IF)
        self._radio.active(True)  # slow only at boot, when a Pico W loads its radio's firmware

    def connect(self) -> "Steps":
        """Try until the link has a session, with pauses that grow."""
        link = self._link
        while True:
            yield from self._pause()
            try:
                yield from self._try()
                return
            except (OSError, ValueError) as error:
                link.error = error
                link.close()
            # Twice, since a renewed certificate fails once: that is how the board learns its date.
            if self._stage == link.failure and self._stage in _SURE_FAILURES:
                link.fault = self._stage
            link.failure = self._stage

    def introduce(self) -> "Job":
        """Join the group, describe the node to Home Assistant, and listen for commands."""
        link = self._link
        if link.group:
            yield subscription(link, "firenose/+/group/" + self._settings["group"])
        with open(__file__[: __file__.rfind("/")] + "/discovery.txt") as lines:
            while packet := self._next_description(lines):
                yield packet
        for command in ("test", "request", "hush") if self._settings["remote_hush"] else ("test", "request"):
            if link.level == V3:  # where a message left on the broker would come with each subscription
                yield link.session.publish(link.topic + command, b"", RETAIN)
            yield subscription(link, link.topic + command)

    def _next_description(self, lines: "Any") -> bytes:
        """A line is a topic and a message. It is copied seldom, as a crowded heap has few gaps that long."""
        line = (lines.readline() % {"id": self._link.id}).encode()
        if not line:
            return b""
        space = line.find(b" ")
        return self._link.session.publish(line[:space].decode(), memoryview(line)[space + 1 : -1], RETAIN)

    def _pause(self) -> "Steps":
        link, seconds = self._link, self._pause_s
        self._pause_s = min(2 * seconds + 1, _GROUP_PAUSE_S if link.group else _LONGEST_PAUSE_S)
        alarms = link.reports.alarms
        if seconds:
            seconds = min(seconds, _ALARM_PAUSE_S) if link.is_urgent() else seconds
            yield from link.wait(seconds, lambda: link.reports.alarms > alarms)

    def _try(self) -> "Steps":
        link, host = self._link, self._settings["host"]
        self._stage = "wifi"
        yield from self._join()
        self._stage = "dns"
        link.address = (yield from self._dns.resolve(link, host, self._radio)) if self._dns else host
        self._stage = "broker"
        yield from self._open()
        packet = self._connect_packet()
        if self._trust:
            try:
                yield from self._trust.secure(link, host, packet)
            except ValueError:
                self._stage = "certificate"
                raise
            packet = b""
        yield from self._log_in(packet)
        # A refusal here shows with the first report.
        yield from link.session.request(link.session.publish(link.topic + "availability", b"online", RETAIN))

    def _join(self) -> "Steps":
        if self._radio.isconnected():
            return
        try:
            self._radio.connect(self._settings["wifi_ssid"], self._settings.get("wifi_password", ""))
        except OSError:  # an ESP32 is already rejoining by itself
            pass
        if not (yield from self._link.wait(_JOIN_S, self._radio.isconnected)):
            self._radio.disconnect()
            raise OSError("not joined")

    def _open(self) -> "Steps":
        link = self._link
        tcp = socket.socket(socket.AF_INET, socket.SOCK_STREAM)
        link.session = Session(link, tcp)
        tcp.setblocking(False)
        try:
            tcp.connect((link.address, self._settings["port"]))
        except OSError:  # it is in progress, or else the poll will say so
            pass
        poller = select.poll()
        poller.register(tcp, select.POLLOUT)
        events = yield from link.expect(REPLY_S, lambda: poller.poll(0))
        if events[0][1] != select.POLLOUT:
            raise OSError("connection refused")

    def _log_in(self, packet: bytes) -> "Steps":
        link = self._link
        other_level = V3 if link.level == V5 else V5
        try:
            yield from link.session.request(packet)
        except OSError:
            if not link.answered_s:  # some brokers hang, or hang up, on a version that they do not know
                link.level = other_level
            raise
        reply = link.session.reply
        if reply[1:2] in _UNSUPPORTED_VERSION or (link.level == V5 and len(reply) == 2):
            link.level = other_level
            raise OSError("another version")
        if reply[1:2] != b"\x00":
            self._stage = "login"
            raise OSError("login refused")

    def _connect_packet(self) -> bytes:
        link, settings = self._link, self._settings
        flags, login = _CLEAN_START_AND_RETAINED_WILL, b""
        for key, flag in ("username", _HAS_USERNAME), ("password", _HAS_PASSWORD):
            if key in settings:
                flags |= flag
                login += text(settings[key])
        properties = will_properties = b""
        if link.level == V5:
            properties, will_properties = struct.pack(">BBI", 5, _MAXIMUM_PACKET_SIZE, LARGEST_BYTES), b"\x00"
        keepalive_s = 2 * settings["period_s"] + 20
        body = text("MQTT") + struct.pack(">BBH", link.level, flags, keepalive_s) + properties
        body += text("firenose-" + link.id) + will_properties
        body += text(link.topic + "availability") + text("offline") + login
        return fixed_header(_CONNECT, len(body)) + body
