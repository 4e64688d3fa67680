"""Pins, buses and services on CircuitPython. `micro.py` offers the same on MicroPython."""

import errno
import sys

from device.platform.portable import sleep_ms, ticks_diff, ticks_ms

if sys.implementation.name == "circuitpython":
    import board
    import busio
    import digitalio
    import microcontroller
    import supervisor
    from watchdog import WatchDogMode

if False:  # for the type checker; the compiler drops it
    from collections.abc import Callable
    from typing import Any

_BUS_CLEAR_PULSES = 9  # I2C specification, section 3.1.16
_RESERVED_ADDRESS = 0x7F
_SLOW_PROBE_MS = 8  # a free bus answers within 1 ms, and an ESP32 gives up on a held one after 10
_UART_BUFFER = 256
_HALF_DUTY = 0x8000
_STORE_BYTES = 4096  # of `nvm`, for the journal

_uarts: "dict[str, _Uart]" = {}
GARBAGE_ROOM_WORDS = 2048  # see `micro.py`


def output_pin(pin: "Any", level: int) -> "Callable[[int], object]":
    line = digitalio.DigitalInOut(getattr(board, pin))
    line.switch_to_output(bool(level))

    def set_level(level: int) -> None:
        line.value = bool(level)

    return set_level


def input_pin(pin: "Any") -> "Callable[[], int]":
    line = digitalio.DigitalInOut(getattr(board, pin))
    line.switch_to_input(digitalio.Pull.UP)
    return lambda: int(line.value)


def shared_line(pin: "Any") -> "Callable[[bool], int]":
    line = digitalio.DigitalInOut(getattr(board, pin))

    def release(is_released: bool) -> int:
        if is_released:
            line.switch_to_input(digitalio.Pull.UP)
        else:
            line.switch_to_output(False)
        return int(line.value)

    return release


def tone_pin(pin: "Any", hz: int) -> "Callable[[int], object]":
    import pwmio

    pwm = pwmio.PWMOut(getattr(board, pin), duty_cycle=0, frequency=hz)

    def set_on(on: int) -> None:
        pwm.duty_cycle = _HALF_DUTY if on else 0

    return set_on


def analog_pin(pin: "Any") -> "Callable[[], int]":
    """A reader of millivolts."""
    import analogio

    adc = analogio.AnalogIn(getattr(board, pin))
    full_scale_mv = round(adc.reference_voltage * 1000)
    return lambda: adc.value * full_scale_mv >> 16


def watchdog(timeout_ms: int) -> "Callable[[], object]":
    # Otherwise a copy to the drive would end the program, and the watchdog would bite in mid-copy.
    supervisor.runtime.autoreload = False
    timer = microcontroller.watchdog
    assert timer is not None
    if timer.mode is None:  # an ESP32 refuses a timeout while its watchdog runs
        timer.timeout = timeout_ms / 1000
        timer.mode = WatchDogMode.RESET
    return timer.feed


def every(period_ms: int, callback: "Callable[[], None]") -> bool:
    """CircuitPython has no timers: the caller must keep running."""
    return False


def reset() -> None:
    """With a computer attached, only the program restarts: a reset can corrupt a mounted drive."""
    if not supervisor.runtime.usb_connected:
        microcontroller.reset()
    supervisor.reload()
    while True:  # the reload arrives as an exception
        sleep_ms(1)


def reset_cause() -> str:
    reason, reasons = microcontroller.cpu.reset_reason, microcontroller.ResetReason
    if supervisor.runtime.run_reason != supervisor.RunReason.STARTUP:  # `reason` is then an old one
        return "reset"
    if reason in (reasons.POWER_ON, reasons.BROWNOUT, reasons.UNKNOWN):
        return "power"
    return "watchdog" if reason == reasons.WATCHDOG else "reset"


def read_retained() -> int:
    run_reason, reasons = supervisor.runtime.run_reason, microcontroller.ResetReason
    if run_reason == supervisor.RunReason.STARTUP:
        may_have_crashed = microcontroller.cpu.reset_reason in (reasons.WATCHDOG, reasons.SOFTWARE)
    else:
        may_have_crashed = run_reason == supervisor.RunReason.SUPERVISOR_RELOAD
    memory, index = _retained()
    return memory[index] if may_have_crashed else 0


def write_retained(value: int) -> None:
    memory, index = _retained()
    try:
        if memory[index] != value:
            memory[index] = value
    except (OSError, RuntimeError, MemoryError):  # a worn `nvm` must not keep the node from starting
        pass


def guard(retained: int, limit_ms: int) -> None:
    """Around code that could crash. A hard fault restarts the board by itself, through `safemode.py`."""
    if _retained()[0] is not microcontroller.nvm:  # which this would wear out
        write_retained(retained)


def _retained() -> "tuple[Any, int]":
    """A reset clears an ESP32's sleep memory, up to 10.0 at least. Its `nvm` is larger, and levels wear."""
    if microcontroller.nvm and len(microcontroller.nvm) > _STORE_BYTES:
        return microcontroller.nvm, _STORE_BYTES
    try:
        from alarm import sleep_memory
    except ImportError:  # the RP2350 has none, so nothing is counted there
        return bytearray(1), 0
    return sleep_memory, 0


def unload_boot_code() -> None:
    """CircuitPython has none."""


def collect_after(allocated_bytes: int) -> None:
    """CircuitPython collects only when its heap is full."""


def format_exception(error: Exception) -> str:
    import traceback

    return "".join(traceback.format_exception(error, chain=False))  # type: ignore[call-arg]


# A TimeAlarm is set in float seconds, and on the RP2040 in whole ones: it cannot end a 500 ms slot.
light_sleep_ms = sleep_ms


def unique_id() -> bytes:
    return bytes(microcontroller.cpu.uid)


class _Uart:
    def __init__(self, tx: str, rx: str) -> None:
        port = busio.UART(
            getattr(board, tx), getattr(board, rx), timeout=0, receiver_buffer_size=_UART_BUFFER
        )
        self.port = port
        self.read, self.readinto, self.write = port.read, port.readinto, port.write

    def any(self) -> int:
        return self.port.in_waiting


def uart(bus: int, tx: "Any", rx: "Any", baud: int) -> "Any":
    if tx not in _uarts:  # a pin can be claimed only once
        _uarts[tx] = _Uart(tx, rx)
    _uarts[tx].port.baudrate = baud
    return _uarts[tx]


def read_store(name: str, offset: int, size: int) -> bytes:
    return bytes(microcontroller.nvm[offset : offset + size]) if microcontroller.nvm else b""


def write_store(name: str, offset: int, *pieces: bytes) -> None:
    data = b"".join(pieces)
    nvm = microcontroller.nvm
    if not nvm or offset + len(data) > len(nvm):
        raise OSError(errno.EIO)
    try:
        nvm[offset : offset + len(data)] = data
    except RuntimeError:
        raise OSError(errno.EIO)


def check_store(name: str) -> None:
    """`nvm` is never read-only."""


def console() -> "Callable[[bytes, int], bool]":
    """A writer of CR LF lines to the REPL's port. Unlike `print`, it never waits for a reader."""
    try:
        import usb_cdc
    except ImportError:  # the chip has no USB, and a UART never fills
        return lambda buffer, length: sys.stdout.write(buffer[: length - 2].decode() + "\n") > 0
    port = usb_cdc.console
    if port is None:
        return lambda buffer, length: False
    port.write_timeout = 0.005  # enough for a reader to take a line longer than the port's buffer
    return lambda buffer, length: port.connected and port.write(buffer[:length]) == length


class I2C:
    """`port` has `writeto` and `readfrom_into`, and is None while the bus is out of use."""

    def __init__(self, bus: int, sda: "Any", scl: "Any", hz: int) -> None:
        self._hz = hz
        self._sda = getattr(board, sda)
        self._scl = getattr(board, scl)
        self._driver: Any = None
        self._clocks_itself = False
        self.port: Any = None
        self.failed = False  # only `micro.I2C` has a use for it

    def revive(self) -> None:
        """Start again after a transfer has timed out. `busio` refuses to open while a line is low."""
        if self._driver and not (self.port or self._clocks_itself):
            self._driver.deinit()
            self._driver = None
        if not self._driver:
            try:
                self._driver = busio.I2C(self._scl, self._sda, frequency=self._hz)
                self._driver.try_lock()
            except RuntimeError:
                self._clock_out()
        self.port = self._driver

    def is_held(self) -> bool:
        """Only a held line answers the reserved address, or makes the asking slow. Twice, to be sure.

        The RP2040 clocks the question by hand, so that asking takes no time and may free the line.
        """
        self._clocks_itself = False
        for _ in range(2):
            began = ticks_ms()
            try:
                is_answered = self._probe()
            except OSError:
                return True
            if not is_answered and ticks_diff(ticks_ms(), began) < _SLOW_PROBE_MS:
                return False
        self._clocks_itself = is_answered
        return True

    def _probe(self) -> bool:
        # `probe` came with 9.2. Since then an empty write's error differs with the port and the release.
        if hasattr(self._driver, "probe"):
            return self._driver.probe(_RESERVED_ADDRESS)
        try:
            self._driver.writeto(_RESERVED_ADDRESS, b"")
        except OSError as error:
            if error.errno == errno.ETIMEDOUT:
                raise
            return False
        return True

    def _clock_out(self) -> None:
        sda, scl = digitalio.DigitalInOut(self._sda), digitalio.DigitalInOut(self._scl)
        for line in sda, scl:
            line.switch_to_output(True, digitalio.DriveMode.OPEN_DRAIN)
        for level in (False, True) * _BUS_CLEAR_PULSES:
            scl.value = level
        sda.value = False  # a start, then a stop
        sda.value = True
        sda.deinit()
        scl.deinit()
