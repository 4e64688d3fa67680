"""The files of kept events. Each is a series of parts: a letter, a 16-bit length, and that many bytes.

Parts are only ever added, and littlefs adds all or nothing, so a power cut costs only the latest.
`host.formats.captures` reads them.
"""

import json
import os

if False:  # for the type checker; the compiler drops it
    from collections.abc import Iterator
    from typing import Any

FOLDER = "/firenose/"
PREFIX = "event."  # then its number, and ".alarm" if it holds one

START = b"S"  # JSON: the node, and what it had learned. There is another after each restart
RINGS = b"H"  # the history at that moment
ROWS = b"R"  # the rows since
NOTES = b"N"  # JSON: changes of state, cause and likely class
IDENTITY = b"I"  # the bank's node.json
MODEL = b"M"  # a piece of the bank's model.json
DATE = b"D"  # JSON: when the node started, in seconds since 1970, as a computer has worked out
END = b"E"


def names() -> "list[str]":
    """Oldest first."""
    return sorted((name for name in os.listdir(FOLDER[:-1]) if name.startswith(PREFIX)), key=number_of)


def number_of(name: str) -> int:
    return int(name.split(".")[1])


def write_head(file: "Any", kind: bytes, length: int) -> None:
    """Begin a part. The caller writes its `length` bytes next."""
    file.write(kind + length.to_bytes(2, "little"))


def write_part(file: "Any", kind: bytes, content: bytes) -> None:
    write_head(file, kind, len(content))
    file.write(content)


def write_json(file: "Any", kind: bytes, value: object) -> None:
    write_part(file, kind, json.dumps(value).encode())


def kinds(name: str) -> "Iterator[bytes]":
    """The letter of each part of a file."""
    with open(FOLDER + name, "rb") as file:
        while len(head := file.read(3)) == 3:
            yield head[:1]
            file.seek(head[1] | head[2] << 8, 1)
