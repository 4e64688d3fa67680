"""The few MQTT 5 packets that a node needs."""

import struct

from device.platform import const

CONNACK = const(0x20)
PUBLISH = const(0x30)
DISCONNECT = const(0xE0)
RETAIN = const(0x01)
LARGEST_BYTES = const(512)  # of a packet to the node; the broker is told, and drops larger ones

_QOS_1 = const(0x02)
_CLEAN_START_AND_RETAINED_WILL = const(0x2E)
_MAXIMUM_PACKET_SIZE = const(0x27)
# Send nothing that was retained earlier, and keep the flag on what is retained now. MQTT 3 has neither.
_MARK_RETAINED = b"\x28"
_ID_AND_NO_PROPERTIES = b"\x00\x01\x00"  # one packet is in flight at a time, so one identifier will do


def connect(
    client: str, keepalive_s: int, will_topic: str, username: "str | None", password: "str | None"
) -> bytes:
    flags = _CLEAN_START_AND_RETAINED_WILL | (username is not None) << 7 | (password is not None) << 6
    header = struct.pack(">BBHBBI", 5, flags, keepalive_s, 5, _MAXIMUM_PACKET_SIZE, LARGEST_BYTES)
    will = b"\x00" + _text(will_topic) + _text("offline")
    login = b"".join([_text(part) for part in (username, password) if part is not None])
    return _packet(0x10, _text("MQTT") + header + _text(client) + will + login)


def publish(topic: str, message: str) -> bytes:
    """Retained, and to be acknowledged."""
    return _packet(PUBLISH | _QOS_1 | RETAIN, _text(topic) + _ID_AND_NO_PROPERTIES + message.encode())


def subscribe(topic: str) -> bytes:
    return _packet(0x82, _ID_AND_NO_PROPERTIES + _text(topic) + _MARK_RETAINED)


def split(data: bytes) -> "tuple[int, bytes, bytes] | None":
    """The first packet's first byte and body, and what follows it. None until it is whole."""
    length, start = _number(data, 1)
    if length > LARGEST_BYTES:
        raise OSError("packet too large")
    end = start + length
    return (data[0], data[start:end], data[end:]) if end <= len(data) else None


def message_of(body: bytes) -> bytes:
    """What a PUBLISH at QoS 0 carries after its topic and properties."""
    length, start = _number(body, 2 + int.from_bytes(body[:2], "big"))
    return body[start + length :]


def is_refusal(kind: int, body: bytes) -> bool:
    """By the reason code of a CONNACK, PUBACK or SUBACK. An MQTT 3 broker refuses with a low one."""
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


def _text(text: str) -> bytes:
    encoded = text.encode()
    return struct.pack(">H", len(encoded)) + encoded


def _packet(kind: int, body: bytes) -> bytes:
    length = len(body)  # the settings' limits keep it under 16,384
    return bytes((kind, length) if length < 0x80 else (kind, length & 0x7F | 0x80, length >> 7)) + body
