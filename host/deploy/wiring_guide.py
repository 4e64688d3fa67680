"""A board's wiring in words."""

from host.config.board_file import Board, Pin
from host.tables import Column, RowLayout

_PINS = RowLayout(Column(width=7), Column(), gap=1)
_GOES_TO = {
    "i2c.sda": "SDA of each sensor on I2C",
    "i2c.scl": "SCL of the same sensors",
    "particles.tx": "RX of a PMS5003, or of an SPS30 on UART",
    "particles.rx": "TX of that sensor",
    "modem.tx": "RX of a LoRaWAN modem (optional)",
    "modem.rx": "TX of that modem",
    "alarm": "the alarm output: a steady level for a relay driver or a panel",
    "button": "a push button to ground",
    "led": "the status LED, through 330 ohms to ground",
    "sounder": "a buzzer's transistor (optional)",
    "battery": "the middle of a divider across the battery (optional)",
    "interconnect": "the same pin of other nodes, with 4.7 kilohms to 3.3 V (optional)",
}


def pin_label(pin: Pin) -> str:
    """A number as `GPIO4`. A pin that has a name keeps it."""
    return f"GPIO{pin}" if isinstance(pin, int) else pin


def describe_wiring(board: Board) -> str:
    """A title, and a line for each pin that says what goes to it."""
    rows = ["  " + _PINS.row(pin_label(pin), _GOES_TO[role]) for role, pin in board.pins.by_role().items()]
    return "\n".join([f"{board.name}: {board.title} ({board.runtime})", *rows])
