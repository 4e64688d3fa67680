"""Reads the state that a CircuitPython node keeps in its non-volatile memory."""

import microcontroller


def nvm(offset: int, size: int) -> bytes:
    return bytes(microcontroller.nvm[offset : offset + size])
