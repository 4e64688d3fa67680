"""One connection to a broker, in MQTT 5 or in 3.1.1, which is the same without properties.

One packet is in flight at a time, and each is acknowledged. That finds a dead broker without pings, and
never fills lwIP's buffers, where even a non-blocking write would wait.
"""

from device.platform import const

if False:  # for the type checker; the compiler drops it
    from collections.abc import Generator
    from typing import Any

    from device.links.link import Steps

V3 = const(4)  # the protocol level of 3.1.1
V5 = const(5)
RETAIN = const(0x01)
REPLY_S = const(10)
LARGEST_BYTES = const(1200)  # of a packet to the node; larger ones are dropped

_PUBLISH = const(0x30)
_PUBACK = const(0x40)
_DISCONNECT = const(0xE0)
_QOS_1 = const(0x02)
_FIRST_ERROR_CODE = const(0x80)
_PACKETS_A_POLL = const(4)
_FLOODED_POLLS = const(20)  # about a second


def fixed_header(kind: int, length: int) -> bytes:
    """What comes before a body of `length` bytes, which the settings' limits keep under 16,384."""
    return bytes((kind, length) if length < 0x80 else (kind, length & 0x7F | 0x80, length >> 7))


def text(words: str) -> bytes:
    """A string as MQTT writes it, after its length."""
    encoded = words.encode()
    return len(encoded).to_bytes(2, "big") + encoded


class Session:
    def __init__(self, link: "Any", socket: "Any") -> None:
        self.socket = self.stream = socket  # TLS replaces the stream
        self.reply: bytes | None = None  # the body of the broker's answer to the last request
        # With one packet in flight, one identifier will do. MQTT 5 adds the length of no properties.
        self.packet_id = b"\x00\x01\x00" if link.level == V5 else b"\x00\x01"
        self._link = link
        self._is_refused = False
        self._reader = self._read_packets()

    def publish_header(self, topic: str, length: int, retain: int) -> bytes:
        """All of a PUBLISH but its message, which is `length` bytes long."""
        start = text(topic) + self.packet_id
        return fixed_header(_PUBLISH | _QOS_1 | retain, len(start) + length) + start

    def publish(self, topic: str, message: "bytes | memoryview", retain: int = 0) -> bytes:
        """The packet that publishes `message`, for `request` to send."""
        return self.publish_header(topic, len(message), retain) + message

    def request(self, packet: bytes) -> "Steps":
        """Send a packet and await its answer. Return False if that refuses a PUBLISH."""
        status = self._link.status
        deadline_s = status.time_s + REPLY_S
        self.reply, full_polls = None, 0
        while packet or self.reply is None:
            if status.time_s > deadline_s:
                raise OSError("no answer")
            if packet:
                packet = packet[self.stream.write(packet) or 0 :]
            yield
            full_polls += self.listen()
            if full_polls > _FLOODED_POLLS and self._link.reports.backlog:
                raise OSError("flooded")  # a new connection gets a change of state out sooner
        return not self._is_refused

    def listen(self) -> bool:
        """Take in a few packets, and return whether more may be waiting: on the network, not in the heap."""
        for _ in range(_PACKETS_A_POLL):  # noqa: SIM110  `all` would allocate at each poll
            if not next(self._reader):
                return False
        return True

    def close(self) -> None:
        self.socket.close()
        self.stream.close()

    def _read_packets(self) -> "Generator[bool | None, None, None]":
        """Yields after each packet or piece of one, and while nothing has come: True to read on."""
        while True:
            kind, byte = yield from self._read(2)
            length = byte & 0x7F
            for shift in 7, 14, 21:  # seven bits a byte, for as long as the eighth is set
                if byte >= 0x80:
                    byte = (yield from self._read(1))[0]
                    length |= (byte & 0x7F) << shift
            if length <= LARGEST_BYTES:
                self._take(kind, (yield from self._read(length)))
                length = 0
                yield kind & 0xF0 == _PUBLISH  # an answer is acted on before the hang-up that may follow it
            while length:  # an MQTT 3 broker cannot be told what is too large
                length -= len((yield from self._read(min(length, LARGEST_BYTES))))
                yield True

    def _read(self, count: int) -> "Steps":
        data = b""
        while len(data) < count:
            more = self.stream.read(count - len(data))
            if more == b"":
                raise OSError("connection closed")
            if more:
                data = data + more if data else more
            if len(data) < count:
                yield
        return data

    def _take(self, kind: int, body: bytes) -> None:
        if kind == _DISCONNECT:
            raise OSError("disconnected")
        if kind & 0xF0 != _PUBLISH:
            self.reply = body
            self._is_refused = kind == _PUBACK and len(body) > 2 and body[2] >= _FIRST_ERROR_CODE
            return
        start = topic_end = 2 + int.from_bytes(body[:2], "big")
        if self._link.level == V5:  # skip the properties, whose length takes one byte or two
            if topic_end >= len(body):
                return
            start += 1 + body[topic_end]
            if body[topic_end] >= 0x80 and start <= len(body):
                start += 1 + 0x80 * (body[topic_end + 1] - 1)
        self._link.hear(body[2:topic_end], body[start:], kind & RETAIN)
