"""A socket whose other end is an MQTT 5 broker that accepts everything at once.

It imports nothing of the simulator, so that it can also be the `socket` module of an emulated Pico.
"""

import io

AF_INET, SOCK_STREAM, SOCK_DGRAM = 2, 1, 2

_CONNECT, _PUBLISH, _SUBSCRIBE, _PING = 1, 3, 8, 12
_RETAIN, _QOS_1 = 1, 2
_POLL, _READABLE, _WRITABLE = 3, 1, 4


class socket(io.IOBase):
    def __init__(self, family: int = AF_INET, kind: int = SOCK_STREAM) -> None:
        self._received = self._replies = b""
        self._subscriptions: list[list[bytes]] = []

    def setblocking(self, blocks: bool) -> None:
        pass

    def connect(self, address: object) -> None:
        pass

    def close(self) -> None:
        pass

    def ioctl(self, request: int, events: int) -> int:
        return events & (_WRITABLE | _READABLE * bool(self._replies)) if request == _POLL else -1

    def write(self, data: bytes) -> int:
        self._received += bytes(data)
        while self._answer_first_packet():
            pass
        return len(data)

    def read(self, count: int = 1024) -> "bytes | None":
        if not self._replies:
            return None
        data, self._replies = self._replies[:count], self._replies[count:]
        return data

    def readinto(self, buffer: bytearray) -> "int | None":
        data = self.read(len(buffer))
        if data is None:
            return None
        buffer[: len(data)] = data
        return len(data)

    def report(self, topic: bytes, properties_and_message: bytes) -> None:
        """Called for each message that the node publishes."""
        print("published", topic.decode())

    def _answer_first_packet(self) -> bool:
        packet = self._received
        if len(packet) < 2 or (packet[1] & 0x80 and len(packet) < 3):
            return False
        start, length = (3, packet[1] & 0x7F | packet[2] << 7) if packet[1] & 0x80 else (2, packet[1])
        if len(packet) < start + length:
            return False
        kind, body, self._received = packet[0] >> 4, packet[start : start + length], packet[start + length :]
        if kind == _CONNECT:
            self._replies += b"\x20\x03\x00\x00\x00"
        elif kind == _PUBLISH:
            self._publish(packet[0], body)
        elif kind == _SUBSCRIBE:
            self._subscriptions.append(body[5:-1].split(b"/"))
            self._replies += b"\x90\x04" + body[:2] + b"\x00\x00"
        elif kind == _PING:
            self._replies += b"\xd0\x00"
        return True

    def _publish(self, flags: int, body: bytes) -> None:
        topic_end = 2 + (body[0] << 8 | body[1])
        topic, rest = body[2:topic_end], body[topic_end:]
        if flags & _QOS_1:
            self._replies += b"\x40\x02" + rest[:2]
            rest = rest[2:]
        self.report(topic, rest)
        if any(_matches(levels, topic.split(b"/")) for levels in self._subscriptions):
            length = topic_end + len(rest)
            header = [length] if length < 0x80 else [length & 0x7F | 0x80, length >> 7]
            self._replies += bytes([_PUBLISH << 4 | flags & _RETAIN] + header) + body[:topic_end] + rest


def _matches(wanted: "list[bytes]", levels: "list[bytes]") -> bool:
    return len(wanted) == len(levels) and all(one in (b"+", level) for one, level in zip(wanted, levels))
