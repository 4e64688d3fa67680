"""SPS30 over I2C: 16-bit commands, and a CRC after each 16-bit word."""

from device.platform import adafruit, const, sleep_ms
from device.sensors.sps30 import STATUS, Sps30

_ADDRESS = const(0x69)
_COMMAND_MS = const(21)  # these commands take up to 20 ms, and a sleep can end early

# In the order of the actions in `sps30`: the request with its CRCs, then the words that come back
_COMMANDS = (
    b"\x00\x10\x03\x00\xac\x00",
    b"\x01\x04\x00",
    b"\xd1\x00\x01",
    b"\x80\x04\x02",
    b"\x80\x04\x00\x00\x81\x00\x00\x81\x00",
    b"\x56\x07\x00",
    b"\xd2\x06\x02",
)


def _crc_of_byte(crc: int) -> int:
    for _ in range(8):
        crc = crc << 1 ^ (0x131 if crc & 0x80 else 0)
    return crc


_CRC = bytes(_crc_of_byte(byte) for byte in range(256))


def checked_words(reply: "bytes | bytearray") -> bytes:
    """The words without their CRCs."""
    words = bytearray()
    table = _CRC
    for start in range(0, len(reply), 3):
        high, low = reply[start], reply[start + 1]
        if table[table[high ^ 0xFF] ^ low] != reply[start + 2]:
            raise ValueError
        words.append(high)
        words.append(low)
    return bytes(words)


class Sps30I2c(Sps30):
    MAY_ANSWER_LATE = False  # here a timeout means a held bus, and the search must go on to the UART

    def command(self, action: int) -> bytes:
        command = _COMMANDS[action]
        reply = checked_words(self._exchange(command[:-1], command[-1], _COMMAND_MS))
        if action == STATUS:
            self._exchange(b"\xd2\x10", 0, _COMMAND_MS)  # clear it, as a stopped fan latches
        return reply

    def fetch(self) -> "bytes | None":
        # Without the ready flag, it would repeat its old values for ever.
        if not checked_words(self._exchange(b"\x02\x02", 1, 0))[1]:
            return None
        reply = self._exchange(b"\x03\x00", 20, 0)
        return checked_words(reply[:12] + reply[24:42])

    def _exchange(self, request: bytes, words: int, wait_ms: int) -> bytearray:
        reply = bytearray(3 * words)
        with adafruit.I2CDevice(self.sensor.bus, _ADDRESS) as device:
            device.write(request)
            sleep_ms(wait_ms)
            if words:
                device.readinto(reply)
        return reply
