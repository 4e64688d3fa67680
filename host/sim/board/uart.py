"""UARTs, and the wires to the devices behind them. Bytes arrive one by one, at the baud rate."""

from binascii import crc32

from . import wiring
from .clock import clock
from .gpio import Pin, pads, pin_number
from .timeline import conditions

_SPLIT_GAP_US = 600_000
_NOISE = b"\x42\x4d\x00\x7e\xff\x42\x7d\x13"  # rich in bytes that start or escape a frame


class Device:
    """What a part or a modem on a UART implements."""

    BAUD = 9600
    wire: "SerialLine"

    def receive(self, data: bytes) -> None:
        """Take bytes from the board, and answer with `self.wire.send`."""
        raise NotImplementedError

    def catch_up(self) -> None:
        """Send whatever the device would have sent unasked by now."""


class SerialLine:
    """Carries a device's bytes to the board, through the faults of the target `name`."""

    def __init__(self, name: str, device: Device) -> None:
        self.device = device
        self.faults = conditions(name)
        self._byte_us = 10_000_000 // device.BAUD
        self._bursts: list[tuple[int, bytes]] = []  # (when it starts, its bytes)
        self._free_us = self._noisy_frames = 0

    def send(self, frame: bytes, at_us: int) -> None:
        if "absent" in self.faults:
            return
        if "uart-noise" in self.faults:
            self._noisy_frames += 1
            frame = _with_noise(frame, self._noisy_frames)
        if "uart-split" in self.faults:
            self._queue(frame[: len(frame) // 2], at_us)
            frame, at_us = frame[len(frame) // 2 :], at_us + _SPLIT_GAP_US
        self._queue(frame, at_us)

    def arrived(self) -> bytes:
        self.device.catch_up()
        data = b""
        while self._bursts:
            start_us, burst = self._bursts[0]
            count = max(0, (clock.now_us - start_us) // self._byte_us)
            data += burst[:count]
            if count < len(burst):
                self._bursts[0] = (start_us + count * self._byte_us, burst[count:])
                break
            self._bursts.pop(0)
        return data

    def _queue(self, burst: bytes, at_us: int) -> None:
        start_us = max(at_us, self._free_us)
        self._bursts.append((start_us, burst))
        self._free_us = start_us + len(burst) * self._byte_us


def _with_noise(frame: bytes, number: int) -> bytes:
    """Put stray bytes before every frame, and damage one frame in three."""
    chance = crc32(str(number).encode())
    if number % 3 == 0:
        at = (chance >> 8) % len(frame)
        frame = frame[:at] + bytes([frame[at] ^ 0x10]) + frame[at + 1 :]
    return _NOISE[(chance >> 16) % 4 : 4 + (chance >> 20) % 5] + frame


wires: dict[str, SerialLine] = {}  # by the bus's name in the board file
ports: "dict[int, UART]" = {}


def connect(bus: str, name: str, device: Device) -> None:
    """Wire `device` to the board file's "particles" or "modem" pins."""
    wires[bus] = device.wire = SerialLine(name, device)


def _wire_at(pin: "Pin | int | None", signal: str) -> "SerialLine | None":
    if pin is None:
        return None
    pads.give_to_peripheral(pin_number(pin))
    bus, _, wired_signal = wiring.roles[pin_number(pin)].partition(".")
    return wires.get(bus) if wired_signal == signal else None


class UART:
    def __init__(
        self,
        id: int,
        baudrate: int = 115200,
        *,
        tx: "Pin | int | None" = None,
        rx: "Pin | int | None" = None,
        rxbuf: int = 256,
        timeout: int = 0,
        **_: object,
    ) -> None:
        self._out, self._in = _wire_at(tx, "tx"), _wire_at(rx, "rx")
        self._baud, self._room, self._timeout_ms = baudrate, rxbuf, timeout
        self._received = b""
        self.miss_input()
        ports[id] = self

    def deinit(self) -> None:
        self._out = self._in = None

    def miss_input(self) -> None:
        """Lose what came while the receiver was off."""
        if self._in:
            self._in.arrived()

    def any(self) -> int:
        clock.spend(10)
        data = self._in.arrived() if self._in else b""
        if data and self._in:
            if self._baud != self._in.device.BAUD:
                data = b"\x80\x00\xf8" * (len(data) // 8)
            self._received = (self._received + data)[: self._room]  # a full buffer drops the newest
        return len(self._received)

    def read(self, count: int = 1 << 16) -> "bytes | None":
        waited_ms = 0
        while self.any() < count and waited_ms < self._timeout_ms:
            clock.spend(1000)
            waited_ms += 1
        data, self._received = self._received[:count], self._received[count:]
        return data or None

    def readinto(self, buffer: bytearray, count: "int | None" = None) -> "int | None":
        data = self.read(len(buffer) if count is None else min(count, len(buffer)))
        if data is None:
            return None
        buffer[: len(data)] = data
        return len(data)

    def readline(self) -> "bytes | None":
        waiting = self.any()
        return self.read(self._received.find(b"\n") + 1 or waiting)

    def write(self, data: "bytes | str") -> int:
        clock.spend(20)
        wire = self._out
        if wire and self._baud == wire.device.BAUD and "absent" not in wire.faults:
            wire.device.catch_up()
            wire.device.receive(data.encode() if isinstance(data, str) else bytes(data))
        return len(data)
