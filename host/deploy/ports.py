"""Finding and opening a board's serial port, without resetting the board."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from mpremote.transport import TransportError
from mpremote.transport_serial import SerialTransport
from serial.tools.list_ports import comports

from host.errors import FirenoseError

_WRITE_TIMEOUT_S = 10


class _BoundedTransport(SerialTransport):
    """mpremote gives up only on silence, and a board that has restarted under it is never silent.

    pyserial's timeout covers the whole wait, and it wakes on a reply where mpremote polls every 10 ms.
    """

    def read_until(self, _least: int, ending: bytes, *_: object, **__: object) -> bytes:
        return self.serial.read_until(ending)


class Port(NamedTuple):
    """A serial port, with its USB serial number if it has one. It need not be open."""

    device: str
    serial_number: str | None = None

    def again(self) -> "Port":
        """A board that resets or is plugged in again can come back under another name."""
        twins = [
            port for port in usb_ports() if self.serial_number and port.serial_number == self.serial_number
        ]
        # Many USB adapters share one serial number, so only a sole match is trusted.
        return twins[0] if len(twins) == 1 else self


def usb_ports() -> list[Port]:
    """This computer's serial ports that are on USB, and so could be boards."""
    return sorted(Port(port.device, port.serial_number) for port in comports() if port.vid is not None)


def find_port(device: str | None) -> Port:
    """The port that is named, or else the only one on USB. With none or several, raise."""
    ports = usb_ports()
    if device:
        port = next((port for port in ports if port.device == device), Port(device))
        if not _exists(device):
            raise _absent(device)
        return port
    if not ports:
        raise FirenoseError(
            "no board found: plug one in with a USB data cable, or name its port with --port (make: PORT=). "
            "A blank Pico has no port until `firenose init` has installed MicroPython"
        )
    if len(ports) > 1:
        names = ", ".join(port.device for port in ports)
        raise FirenoseError(f"more than one serial port ({names}): choose one with --port (make: PORT=)")
    return ports[0]


@contextmanager
def open_port(port: Port, timeout_s: float) -> Iterator[SerialTransport]:
    """An ESP32 board resets when RTS is asserted without DTR; mpremote moves them in a safe order."""
    try:
        transport = _BoundedTransport(port.device, timeout=timeout_s)
    except (TransportError, ValueError):
        raise _cannot_open(port.device) from None
    try:
        transport.serial.write_timeout = _WRITE_TIMEOUT_S
        yield transport
    finally:
        with suppress(OSError):  # the board may have left the bus
            transport.close()
        transport.serial.close()


def _exists(device: str) -> bool:
    return os.path.exists(device) or any(port.device == device for port in comports())


def _absent(device: str) -> FirenoseError:
    others = ", ".join(port.device for port in usb_ports())
    return FirenoseError(f"no port {device}: " + (f"try {others}" if others else "plug the board in"))


def _cannot_open(device: str) -> FirenoseError:
    if not _exists(device):
        return _absent(device)
    if os.path.isfile(device) or os.path.isdir(device):
        return FirenoseError(f"{device} is not a serial port: name the board's port with --port")
    if os.path.exists(device) and not os.access(device, os.R_OK | os.W_OK):
        return FirenoseError(
            f"no permission to open {device}: join its group (dialout or uucp) and log in again"
        )
    return FirenoseError(f"{device} is busy: close the monitor, Thonny or whichever program has it open")
