"""Pins, buses and services on MicroPython. `circuit.py` offers the same on CircuitPython."""

import array
import gc
import json
import os
import sys

from device.platform import const, ticks_diff, ticks_ms

if False:  # for the type checker; the compiler drops it
    from collections.abc import Callable
    from typing import Any

try:
    import machine
except ImportError:  # CPython and WebAssembly, where only the detection code runs
    machine = None  # type: ignore[assignment]

# Each import of these would search the flash for 10 ms, unless they are listed as loaded.
sys.modules["array"], sys.modules["json"], sys.modules["os"] = array, json, os

_I2C_TIMEOUT_US = const(20_000)
_BUS_CLEAR_PULSES = const(9)  # I2C specification, section 3.1.16
_HALF_DUTY = const(0x8000)
_RP2_FULL_SCALE_MV = const(3300)
_CONSOLE_CHUNK = const(32)
_PADDING = b" " * _CONSOLE_CHUNK
_CONSOLE_WAIT_MS = const(2)
_CONSOLE_STALL_MS = const(150)
_CONSOLE_REST_LINES = const(30)

# A Pico's watchdog registers. Power-on and the RUN pin clear the scratch one, and nothing else does.
_WATCHDOG_CTRL = 0x400D8000 if "RP2350" in getattr(sys.implementation, "_machine", "") else 0x40058000
_WATCHDOG_SCRATCH0 = _WATCHDOG_CTRL + 12

# Each allocation, and so most calls, search the heap from its start, so room is kept there for the garbage.
# An ESP32 has the time, and needs what is free in one piece.
GARBAGE_ROOM_WORDS = 0 if sys.platform == "esp32" else 4096

_rtc_byte = bytearray(1)
_watchdog_ms = 0
_timers: "list[Any]" = []  # the one that `every` has made
_outputs: "list[Any]" = []


def output_pin(pin: "Any", level: int) -> "Callable[[int], object]":
    """A setter of the pin's level."""
    return _keep_driven(machine.Pin(pin, machine.Pin.OUT, value=level)).value


def _keep_driven(pin: "Any") -> "Any":
    if sys.platform == "esp32":
        pin.init(hold=False)  # a hold outlives a reset
        _outputs.append(pin)
    return pin


def input_pin(pin: "Any") -> "Callable[[], int]":
    """A reader of the pin's level, with its pull-up on."""
    return machine.Pin(pin, machine.Pin.IN, machine.Pin.PULL_UP).value


def shared_line(pin: "Any") -> "Callable[[bool], int]":
    """A function that lets an open-drain line go or pulls it low, and returns the line's level."""
    line = machine.Pin(pin, machine.Pin.OPEN_DRAIN, machine.Pin.PULL_UP, value=1)

    def release(is_released: bool) -> int:
        line.value(is_released)
        return line.value()

    return release


def tone_pin(pin: "Any", hz: int) -> "Callable[[int], object]":
    """A switch for a square wave."""
    pwm = machine.PWM(_keep_driven(machine.Pin(pin)), freq=hz, duty_u16=0)
    return lambda on: pwm.duty_u16(_HALF_DUTY if on else 0)


def analog_pin(pin: "Any") -> "Callable[[], int]":
    """A reader of millivolts."""
    if sys.platform == "esp32":  # its converter is not linear, but it is calibrated
        adc = machine.ADC(machine.Pin(pin), atten=machine.ADC.ATTN_11DB)
        return lambda: adc.read_uv() // 1000
    adc = machine.ADC(machine.Pin(pin))
    return lambda: adc.read_u16() * _RP2_FULL_SCALE_MV >> 16


def watchdog(timeout_ms: int) -> "Callable[[], object]":
    """Start the watchdog, and return what feeds it."""
    global _watchdog_ms
    _watchdog_ms = timeout_ms
    return machine.WDT(timeout=timeout_ms).feed


def guard(retained: int, limit_ms: int) -> None:
    """Around code that could crash: set the retained byte, and a limit on its time, which 0 lifts.

    An ESP32 restarts at a hard fault. A Pico stands still until its watchdog bites, so that is borrowed.
    """
    write_retained(retained)
    if sys.platform == "esp32":
        return
    if limit_ms or _watchdog_ms:
        machine.WDT(timeout=limit_ms or _watchdog_ms)
    else:
        machine.mem32[_WATCHDOG_CTRL] = 0


def every(period_ms: int, callback: "Callable[[], None]") -> bool:
    """Call back from a timer, also at the prompt. A later call replaces this one."""
    if not _timers:
        _timers.append(machine.Timer(0 if sys.platform == "esp32" else -1))
    _timers[0].init(mode=machine.Timer.PERIODIC, period=period_ms, callback=lambda _: callback())
    return True


def reset() -> None:
    machine.reset()


def reset_cause() -> str:
    """One of power, watchdog and reset. A Pico resets itself with its watchdog, so it never says reset."""
    cause = machine.reset_cause()
    return "power" if cause == machine.PWRON_RESET else "watchdog" if cause == machine.WDT_RESET else "reset"


def read_retained() -> int:
    """The byte that outlives a crash. It is 0 after a power cut, and after the reset button."""
    if machine.reset_cause() == machine.PWRON_RESET:
        return 0
    if sys.platform == "esp32":
        return (machine.RTC().memory() or b"\0")[0]
    return machine.mem32[_WATCHDOG_SCRATCH0] & 0xFF


def write_retained(value: int) -> None:
    """Set the byte that `read_retained` gives after a crash."""
    if sys.platform == "esp32":
        _rtc_byte[0] = value
        machine.RTC().memory(_rtc_byte)
    else:
        machine.mem32[_WATCHDOG_SCRATCH0] = value


def unload_boot_code() -> None:
    """A Pico mounts its flash with a module that it then keeps."""
    if sys.modules.pop("rp2", None):
        __import__("__main__").__dict__.pop("rp2", None)  # unless a `boot.py` has dropped it already


def collect_after(allocated_bytes: int) -> None:
    """Collect garbage each time that so much has been allocated. At -1, only when the heap is full."""
    gc.threshold(allocated_bytes)


def format_exception(error: Exception) -> str:
    import io

    text = io.StringIO()
    sys.print_exception(error, text)
    return text.getvalue()


def light_sleep_ms(duration_ms: int) -> None:
    """The outputs keep their levels. An ESP32-S3 or C3 would let every pin float that is not held."""
    if duration_ms <= 0:  # on the ESP32, zero means for ever
        return
    try:
        for pin in _outputs:
            pin.init(hold=True)
        machine.lightsleep(duration_ms)
    finally:
        for pin in _outputs:
            pin.init(hold=False)


def unique_id() -> bytes:
    return machine.unique_id()


def uart(bus: int, tx: "Any", rx: "Any", baud: int) -> "Any":
    """A port whose reads never wait."""
    return machine.UART(bus, baudrate=baud, tx=machine.Pin(tx), rx=machine.Pin(rx), timeout=0)


def read_store(name: str, offset: int, size: int) -> bytes:
    """A stored record. Here it is the file `name`; on CircuitPython it is at `offset` in `nvm`."""
    try:
        with open(name, "rb") as file:
            length = file.seek(0, 2)
            file.seek(0)
            return file.read(min(length, size))
    except OSError:
        return b""


def write_store(name: str, offset: int, *pieces: bytes) -> None:
    """Replace the record that `read_store` gives."""
    try:
        os.mkdir(name[: name.rfind("/")])
    except OSError:  # it exists, or the write will say what is wrong
        pass
    with open(name, "wb") as file:
        for piece in pieces:
            file.write(piece)


def check_store(name: str) -> None:
    """Raise OSError if a write would be refused, without wearing the flash."""
    open(name, "ab").close()


def console() -> "Callable[[bytes, int], bool]":
    """A writer of CR LF lines to the REPL's port, which drops them when nobody reads it.

    A write to USB waits 500 ms for room, and polling promises one byte of room only. The port's
    buffer and packets are whole chunks long, so when every write is too, any room is room enough.
    """
    import io
    import select

    rest = io.BytesIO()  # of a line, with its padding
    write, may_stall = sys.stdout.buffer.write, sys.platform == "esp32"
    poller = select.poll()
    poller.register(sys.stdout, select.POLLOUT)
    resting = 0

    def send(buffer: bytes, length: int) -> bool:
        nonlocal resting
        if resting:
            resting -= 1
            return False
        start, end = 0, length - 2
        while start < length:
            if end - start < _CONSOLE_CHUNK and length % _CONSOLE_CHUNK:
                rest.seek(0)
                rest.write(buffer, start, end - start)
                rest.write(_PADDING, -length % _CONSOLE_CHUNK)
                rest.write(b"\r\n")
                buffer, start, length = rest.getvalue(), 0, rest.tell()
            for _ in poller.ipoll(_CONSOLE_WAIT_MS):  # unlike `poll`, it allocates nothing
                break
            else:
                return False
            began = ticks_ms() if may_stall else 0
            write(buffer, start, _CONSOLE_CHUNK)
            start += _CONSOLE_CHUNK
            # The ESP32 always polls as writable, so there a stall can only be noticed afterwards.
            if may_stall and ticks_diff(ticks_ms(), began) > _CONSOLE_STALL_MS:
                resting = _CONSOLE_REST_LINES
                return False
        return True

    return send


class I2C:
    """`port` has `writeto` and `readfrom_into`, and is None while the bus is out of use.

    Its user sets `failed` after each transfer.
    """

    def __init__(self, bus: int, sda: "Any", scl: "Any", hz: int) -> None:
        self._bus, self._hz = bus, hz
        self._sda = machine.Pin(sda)  # without a mode, a pin stays with its peripheral
        self._scl = machine.Pin(scl)
        self.port: Any = None
        self.failed = False
        # Lines that have never read high prove nothing (an emulator's never do), so the bus is tried.
        # Not on the ESP32, where a transfer on a held bus outlasts its timeout.
        self._trusts_lines = sys.platform == "esp32"

    def revive(self) -> None:
        """Check the lines, and free them if need be."""
        if self.port and (self._is_free() or not (self._trusts_lines or self.failed)):
            return
        self.port = None
        sda, scl = self._sda, self._scl
        for pin in (sda, scl):
            pin.init(pin.OPEN_DRAIN, pin.PULL_UP, value=1)
        for _ in range(_BUS_CLEAR_PULSES):
            if sda.value():
                break
            scl.value(0)  # each call outlasts the 5 µs half period
            scl.value(1)
        sda.value(0)  # a start, then a stop
        sda.value(1)
        if self._is_free() or not self._trusts_lines:
            self.port = machine.I2C(self._bus, sda=sda, scl=scl, freq=self._hz, timeout=_I2C_TIMEOUT_US)

    def is_held(self) -> bool:
        return self._trusts_lines and not (self._sda() and self._scl())

    def _is_free(self) -> bool:
        if self._sda() and self._scl():
            self._trusts_lines = True
            return True
        return False
