"""The I2C framing of all Sensirion's parts: 16-bit commands, and 16-bit words that each carry a CRC."""

from array import array

from device.platform import const, sleep_ms
from device.platform.i2c_device import I2CDevice

_POLYNOMIAL = const(0x131)  # SGP40 datasheet, section 4.5
_CRC_START = const(0xFF)
_MOST_WORDS = const(14)


def _crc_of_byte(crc: int) -> int:
    for _ in range(8):
        crc = crc << 1 ^ (_POLYNOMIAL if crc & 0x80 else 0)
    return crc


_CRC = bytes(_crc_of_byte(byte) for byte in range(256))
del _crc_of_byte
_words = array("H", [0] * _MOST_WORDS)
_command = bytearray(2)
_buffers: "dict[int, bytearray]" = {}  # by length, as a transfer moves the whole of its buffer


def _buffer(length: int) -> bytearray:
    if length not in _buffers:
        _buffers[length] = bytearray(length)
    return _buffers[length]


def checked_words(reply: "bytes | bytearray") -> "array[int]":
    """The words of a reply, at the start of an array that the next call reuses."""
    table, words = _CRC, _words
    at = 0
    for index in range(len(reply) // 3):
        high = reply[at]
        low = reply[at + 1]
        if table[table[high ^ _CRC_START] ^ low] != reply[at + 2]:
            raise ValueError("bad CRC")
        words[index] = high << 8 | low
        at += 3
    return words


def celsius_hundredths(word: int) -> int:
    """The scale of the SHT3x and SHT4x: -45 + 175 * word / 65535, kept within small integers."""
    if word > 0xFA00:  # 126 °C: past their range, and long past any alarm
        raise ValueError("the thermometer has failed")
    return (word * 3500 + 6553) // 13_107 - 4500


class Sensirion(I2CDevice):
    """One part."""

    def send(self, command: int) -> None:
        """Send a command that takes no words."""
        _command[0] = command >> 8
        _command[1] = command & 0xFF
        self.transfer(_command, True)

    def send_with(self, command: int, *arguments: int) -> None:
        """Send a command, with the words that it takes."""
        request = _buffer(2 + 3 * len(arguments))
        request[0] = command >> 8
        request[1] = command & 0xFF
        at = 2
        for word in arguments:
            request[at] = high = word >> 8
            request[at + 1] = low = word & 0xFF
            request[at + 2] = _CRC[_CRC[high ^ _CRC_START] ^ low]
            at += 3
        self.write(request)

    def receive(self, count: int) -> "array[int]":
        """The first `count` words of its reply. They last until the next reply from any part."""
        reply = _buffer(3 * count)
        self.transfer(reply, False)
        return checked_words(reply)

    def ask(self, command: int, wait_ms: int, count: int = 0, *arguments: int) -> "array[int]":
        """Send, wait and receive. For seldom use: a sample yields its waits instead."""
        self.send_with(command, *arguments)
        sleep_ms(wait_ms + 1)  # the RP2040 counts the millisecond under way
        return self.receive(count) if count else _words

    def text(self, command: int, wait_ms: int, count: int) -> bytes:
        """The first `count` words of a reply that is a name."""
        words = self.ask(command, wait_ms, count)
        return b"".join(words[index].to_bytes(2, "big") for index in range(count))
