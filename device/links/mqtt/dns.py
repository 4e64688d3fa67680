"""DNS questions and answers. `socket.getaddrinfo` would hold the loop for as long as the server is silent."""

import struct

_A_RECORD = b"\x00\x01\x00\x01"


def question(host: str, tag: bytes) -> bytes:
    """`tag` is two bytes that the answer must repeat."""
    name = b"".join([bytes([len(label)]) + label.encode() for label in host.split(".")])
    # Multicast DNS has no recursion to ask for.
    return tag + struct.pack(">BBH6s", not host.endswith(".local"), 0, 1, b"") + name + b"\x00" + _A_RECORD


def address_in(answer: bytes, tag: bytes) -> "str | None":
    """The first IPv4 address, past any aliases."""
    try:
        if answer[:2] != tag or answer[3] & 0x0F:
            return None
        at = 12
        for _ in range(answer[5]):
            at = _after_name(answer, at) + 4
        for _ in range(answer[7]):
            at = _after_name(answer, at) + 10
            if answer[at - 10 : at - 8] == _A_RECORD[:2]:
                return "%d.%d.%d.%d" % (answer[at], answer[at + 1], answer[at + 2], answer[at + 3])
            at += answer[at - 2] << 8 | answer[at - 1]
    except IndexError:
        pass
    return None


def _after_name(answer: bytes, at: int) -> int:
    while 0 < answer[at] < 0xC0:
        at += 1 + answer[at]
    return at + (2 if answer[at] else 1)  # it ends with a pointer or a zero
