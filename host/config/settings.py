"""A node's settings: firenose.toml on the computer, and the same keys as JSON on the board."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from device.settings import LIMITS
from host.catalog.parts import PART_NAMES, PARTS
from host.config.board_file import Board
from host.config.links import Links, NodeName
from host.config.validation import FORMAT, Section, Version, validate
from host.errors import FirenoseError

DEFAULT_PATH = Path("firenose.toml")


def _as_on_board(key: str, description: str) -> Any:
    default, low, high = LIMITS[key]
    return Field(default, ge=low, le=high, description=description)


def _known_part(name: str) -> str:
    """In any letter case, since `flash` and `doctor` print the names in capitals."""
    if name.lower() not in PART_NAMES:
        raise ValueError(f"no such part: choose from {', '.join(PART_NAMES)}")
    return name.lower()


PartName = Annotated[str, AfterValidator(_known_part)]
if TYPE_CHECKING:
    ParticleChoice = str
else:
    ParticleChoice = Literal["auto", *PARTS["particles"].any_of]


class Wiring(Section):
    """What is connected to the pins of the board file."""

    sensors: list[PartName] | None = Field(
        default=None, description="Parts that the node must have, whether or not `flash` finds them."
    )
    without: list[PartName] = Field(
        default_factory=list,
        description='Parts to leave out, or that you removed. "particles" means any particle-only sensor.',
    )
    particles: ParticleChoice = Field(
        default="auto", description="The particle sensor that the node must have."
    )
    alarm_active_low: bool = Field(
        default=False, description="Drive the alarm pin low in an alarm, as many relay boards need."
    )
    sounder: Literal["active", "pwm", "none"] = Field(
        default="active", description='The kind of buzzer. A bare piezo needs "pwm".'
    )
    sounder_hz: int = Field(default=3000, ge=100, le=10_000, description='The pitch of a "pwm" sounder.')
    battery_divider: float | None = Field(
        default=None,
        ge=1,
        le=20,
        description="The battery's voltage divided by that at its pin. This turns the gauge on.",
    )
    interconnect: bool = Field(default=False, description="Sound together with the nodes on one wire.")


class UpdateKey(Section):
    """A node's own key for `firenose update`, in hex. `flash` derives it, with this public salt."""

    salt: str
    key: str = Field(repr=False)


class Settings(Section):
    """One node's checked settings. With no arguments, the defaults."""

    version: Version = Field(default=FORMAT, description="The file's format.")
    name: NodeName | None = Field(default=None, description="What the node is called.")
    floor_pm2_5: int = _as_on_board("floor_pm2_5", "The safety floor for smoke, in µg/m³.")
    floor_temperature_c: int = _as_on_board("floor_temperature_c", "The safety floor for heat, in °C.")
    hush_s: int = _as_on_board("hush_s", "For how many seconds the button hushes the sounder.")
    warning_beeps: bool = _as_on_board("warning_beeps", "Beep during a warning.")
    watchdog: bool = _as_on_board(
        "watchdog", "Restart the board if it stalls. A Pico needs this to recover from a crash."
    )
    light_sleep: bool = _as_on_board("light_sleep", "Sleep between samples, which also stops USB.")
    low_battery_mv: int = _as_on_board("low_battery_mv", "Report a low battery under this many millivolts.")
    keep_events: bool = _as_on_board(
        "keep_events", "Keep the readings around each warning and alarm, for `firenose events`."
    )
    log_readings_s: int = _as_on_board(
        "log_readings_s", "Store a reading this often, for `firenose log`. 0 is off. MicroPython only."
    )
    log_readings_kb: int = _as_on_board(
        "log_readings_kb", "The room for those readings. The oldest go first."
    )
    updates: bool = Field(default=True, description="Let a node with MQTT take signed updates.")
    update_key: UpdateKey | None = Field(
        default=None, description="`flash` sets this. Do not set it yourself."
    )
    wiring: Wiring = Wiring()
    links: Links = Links()

    @model_validator(mode="before")
    @classmethod
    def _name_the_link(cls, values: Any) -> Any:
        """Over MQTT a node goes by its own name, unless the link has another for it."""
        match values:
            case {"name": name, "links": {"mqtt": dict(mqtt)}}:
                return values | {"links": values["links"] | {"mqtt": {"name": name} | mqtt}}
        return values

    @property
    def shown_name(self) -> str | None:
        return self.name or (self.links.mqtt.name if self.links.mqtt else None)

    def extra_modules(self) -> list[str]:
        """The optional parts of the firmware that these settings turn on."""
        wanted: dict[str, object] = {"battery": self.wiring.battery_divider}
        wanted["storage.reading_log"] = self.log_readings_s
        wanted |= {f"links.{name}": link for name, link in self.links}
        wanted["links.wire"] = self.wiring.interconnect
        wanted["links.peers"] = self.wiring.interconnect or (self.links.mqtt and self.links.mqtt.group)
        return [f"device.{name}" for name, setting in wanted.items() if setting]

    def check_against(self, board: Board, sensors: tuple[str, ...]) -> None:
        """Refuse what this node could not do."""
        self.links.check_against(board)
        if self.wiring.battery_divider and board.pins.battery is None:
            raise FirenoseError(
                f"wiring.battery_divider is set, but {board.name} has no battery pin: remove it"
            )
        if self.wiring.interconnect and board.pins.interconnect is None:
            raise FirenoseError(
                f"wiring.interconnect is set, but {board.name} has no pin for it: "
                "set pins.interconnect in a board file of your own"
            )
        if self.log_readings_s and board.runtime == "circuitpython":
            raise FirenoseError("CircuitPython cannot write to its own drive: set log_readings_s = 0")
        if self.light_sleep and not all(PARTS[name].may_sleep for name in sensors):
            raise FirenoseError(
                "light_sleep would lose a PMS5003's frames: turn it off, list particles under "
                "wiring.without, or set wiring.particles to an SPS30"
            )

    def to_board(self) -> bytes:
        return self.model_dump_json(exclude_none=True).encode()


def from_board(stored: bytes | None) -> Settings | None:
    """None when the board has no settings, or only damaged ones, which it ignores too."""
    try:
        values = json.loads(stored or b"")
    except ValueError:
        return None
    return validate(values, Settings, f"the board's settings cannot be kept, so write a {DEFAULT_PATH}")
