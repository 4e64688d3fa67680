"""The one line format of telemetry and stored state: `FN1`, a CRC-32 and JSON."""

import json
from binascii import crc32

if False:  # for the type checker; the compiler drops it
    from typing import Any

END = b"\r\n"

_CRC_AT = 4
_BODY_AT = 13


def body_of(value: object) -> bytes:
    """What stands between a line's head and its end."""
    return json.dumps(value, separators=(",", ":")).encode()


def head_of(body: bytes) -> bytes:
    """What comes before this body."""
    # In halves, because a whole CRC is no small integer and not every build formats those.
    return b"FN1 %04x%04x " % divmod(crc32(body), 65536)


def seal(value: object) -> bytes:
    """The line that holds `value`, with its CR LF."""
    body = body_of(value)
    return b"".join((head_of(body), body, END))


def checked_body(line: bytes) -> memoryview:
    """The JSON, neither copied nor parsed. Raise ValueError if the envelope is damaged."""
    end = line.find(b"\r")
    body = memoryview(line)[_BODY_AT : len(line) if end < 0 else end]
    if not line.startswith(b"FN1 ") or int(line[_CRC_AT : _BODY_AT - 1].decode(), 16) != crc32(body):
        raise ValueError("damaged envelope")
    return body


def unseal(line: bytes) -> "Any":
    """Raise ValueError unless `line` starts with a whole, undamaged envelope."""
    return json.loads(str(checked_body(line), "utf-8"))
