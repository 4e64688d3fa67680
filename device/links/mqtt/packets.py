"""The few packets that a node needs, in MQTT 5 and in 3.1.1, which is the same without properties."""

import struct

from device.platform import const

V3 = const(4)  # the protocol level of 3.1.1
V5 = const(5)
CONNACK = const(0x20)
PUBLISH = const(0x30)
DISCONNECT = const(0xE0)
RETAIN = const(0x01)
LARGEST_BYTES = const(512)  # of a packet to the node; an MQTT 5 broker is told, and drops larger ones

_QOS_1 = const(0x02)
_CLEAN_START_AND_RETAINED_WILL = const(0x2E)
_MAXIMUM_PACKET_SIZE = const(0x27)
# Send nothing that was retained earlier, and keep the flag on what is retained now. MQTT 3 has neither.
_MARK_RETAINED = b"\x28"
_UNSUPPORTED_VERSION = (b"\x01", b"\x84")
_ID = b"\x00\x01"  # one packet is in flight at a time, so one identifier will do


def connect(
    level: int, client: str, keepalive_s: int, will_topic: str, username: "str | None", password: "str | None"
) -> bytes:
    flags = _CLEAN_START_AND_RETAINED_WILL | (username is not None) << 7 | (password is not None) << 6
    header = struct.pack(">BBH", level, flags, keepalive_s)
    header += _properties(level, struct.pack(">BI", _MAXIMUM_PACKET_SIZE, LARGEST_BYTES))
    will = _properties(level) + _text(will_topic) + _text("offline")
    login = b"".join([_text(part) for part in (username, password) if part is not None])
    return _packet(0x10, _text("MQTT") + header + _text(client) + will + login)


def publish(level: int, topic: str, message: str) -> bytes:
    """Retained, and to be acknowledged."""
    return _packet(PUBLISH | _QOS_1 | RETAIN, _text(topic) + _ID + _properties(level) + message.encode())


def subscribe(level: int, topic: str) -> bytes:
    options = _MARK_RETAINED if level == V5 else b"\x00"
    return _packet(0x82, _ID + _properties(level) + _text(topic) + options)


def split(data: bytes) -> "tuple[int, bytes, bytes] | None":
    """The first packet's first byte and body, and what follows it. None until it is whole."""
    length, start = _number(data, 1)
    if length > LARGEST_BYTES:
        raise OSError("packet too large")
    end = start + length
    return (data[0], data[start:end], data[end:]) if end <= len(data) else None


def message_of(level: int, body: bytes) -> bytes:
    """What a PUBLISH at QoS 0 carries after its topic and properties."""
    after_topic = 2 + int.from_bytes(body[:2], "big")
    length, start = _number(body, after_topic) if level == V5 else (0, after_topic)
    return body[start + length :]


def is_other_version(level: int, connack: bytes) -> bool:
    """Whether the broker says so, or answers MQTT 5 without properties."""
    return connack[1:2] in _UNSUPPORTED_VERSION or (level == V5 and len(connack) == 2)


def is_refusal(kind: int, body: bytes) -> bool:
    """By the reason code of a CONNACK, PUBACK or SUBACK. In MQTT 3 a PUBACK has none."""
    if kind == CONNACK:
        return body[1:2] != b"\x00"
    return len(body) > 2 and body[2 if kind == 0x40 else -1] >= 0x80


def _number(data: bytes, at: int) -> "tuple[int, int]":
    """A variable-length integer and the index after it, which is past the end if it is not all there."""
    value = 0
    for place, byte in enumerate(data[at : at + 4]):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80 or place == 3:
            return value, at + place + 1
    return 0, len(data) + 1


def _properties(level: int, encoded: bytes = b"") -> bytes:
    return bytes([len(encoded)]) + encoded if level == V5 else b""


def _text(text: str) -> bytes:
    encoded = text.encode()
    return struct.pack(">H", len(encoded)) + encoded


def _packet(kind: int, body: bytes) -> bytes:
    length = len(body)  # the settings' limits keep it under 16,384
    return bytes((kind, length) if length < 0x80 else (kind, length & 0x7F | 0x80, length >> 7)) + body
