"""The one line format of telemetry and stored state: `FN1`, a CRC-32 and JSON."""

import json
from binascii import crc32

if False:  # for the type checker; the compiler drops it
    from typing import Any


def seal(value: object) -> bytes:
    body = json.dumps(value, separators=(",", ":")).encode()
    # In halves, because a whole CRC is no small integer and not every build formats those.
    return ("FN1 %04x%04x " % divmod(crc32(body), 65536)).encode() + body + b"\r\n"


def unseal(line: bytes) -> "Any":
    """Raise ValueError unless `line` starts with a whole, undamaged envelope."""
    body = line[13:].split(b"\r", 1)[0]
    if line[:4] != b"FN1 " or int(line[4:12].decode(), 16) != crc32(body):
        raise ValueError
    return json.loads(body.decode())
