"""What the board file says is connected to each pin."""

family = "esp32"  # as in sys.platform
chip = "esp32"
pins: dict[str, int] = {}  # by role: "alarm", "i2c.sda"
roles: dict[int, str] = {}
gpios: list[int] = []


def connect(board_family: str, board_chip: str, by_role: "dict[str, int]", numbers: "list[int]") -> None:
    global family, chip
    family, chip = board_family, board_chip
    pins.update(by_role)
    gpios.extend(numbers)
    roles.update({number: "gpio%d" % number for number in numbers})
    roles.update({number: role for role, number in by_role.items()})
