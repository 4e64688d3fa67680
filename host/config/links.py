"""The `[links]` sections of the settings. No message here repeats a value: any of them could be a key."""

import base64
import ipaddress
import re
import ssl
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from host.config.board_file import Board
from host.config.validation import Section
from host.errors import FirenoseError

_MOST_CERTIFICATES = 4
_LARGEST_CA_FILE_BYTES = 32_000
_PEM = re.compile(r"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", re.DOTALL)
_OLDEST_WITH_TLS = (1, 23)  # the first MicroPython with the `tls` module
_DWELL_LIMITED = ("AU915", "US915", "AS923")


def _matching(pattern: str, description: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"must be {description}")
        return text

    return AfterValidator(check)


def _text(most_bytes: int) -> AfterValidator:
    def check(text: str) -> str:
        if not 0 < len(text.encode()) <= most_bytes or re.search(r"[\x00-\x1f\x7f-\x9f]", text):
            raise ValueError(f"must be 1 to {most_bytes} bytes of text on one line")
        return text

    return AfterValidator(check)


def _check_host(host: str) -> str:
    if host.replace(".", "").isdigit():
        try:
            ipaddress.IPv4Address(host)
        except ValueError:
            raise ValueError("is not an IPv4 address") from None
    return host.lower()


Eui = Annotated[str, _matching("[0-9A-Fa-f]{16}", "16 hex digits, most significant first")]
TopicLevel = Annotated[str, _matching("[A-Za-z0-9_-]{1,32}", "1 to 32 letters, digits, - or _")]
NodeName = Annotated[str, _text(100)]
Host = Annotated[
    str,
    _matching(
        r"(?=.{1,253}\Z)[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*",
        "a host name or an IPv4 address, with no scheme or port",
    ),
    AfterValidator(_check_host),
]


class LoRaWan(Section):
    """The `[links.lorawan]` section."""

    modem: Literal["wio-e5", "rak3172"] = Field(description="The modem, at its factory baud rate.")
    dev_eui: Eui = Field(description="16 hex digits, most significant first.")
    join_eui: Eui = Field(default="0" * 16, description="16 hex digits.")
    app_key: Annotated[str, _matching("[0-9A-Fa-f]{32}", "32 hex digits")] = Field(
        repr=False, description="32 hex digits."
    )
    region: Literal["AU915", "US915", "EU868", "AS923", "IN865", "KR920"] = Field(
        default="AU915", description="Use the one that is legal where the node is."
    )
    sub_band: int = Field(default=2, ge=1, le=8, description="The channels to use in AU915 and US915.")
    spreading_factor: int = Field(
        default=10,
        ge=7,
        le=12,
        description="Higher reaches further. AU915, US915 and AS923 allow 10 at most.",
    )

    @model_validator(mode="after")
    def _check_dwell(self) -> Self:
        if self.spreading_factor > 10 and self.region in _DWELL_LIMITED:
            raise ValueError("this region limits a frame to 400 ms: use a spreading_factor of 10 or less")
        return self


class Trust(Section):
    """What `ca_file` becomes, since the board has neither the file nor a clock."""

    certificates: list[str]  # DER, in base64
    checked_at: Annotated[str, _matching(r"20\d{12}", "a time as YYYYMMDDhhmmss")]


class Mqtt(Section):
    """The `[links.mqtt]` section, which also names the Wi-Fi network."""

    wifi_ssid: Annotated[str, _text(32)] = Field(description="A 2.4 GHz network.")
    wifi_password: Annotated[str, _matching("[ -~]{8,64}", "8 to 64 ASCII characters")] | None = Field(
        default=None, repr=False, description="Leave it out for an open network."
    )
    host: Host = Field(description="The broker's name, `.local` name or IPv4 address.")
    port: int = Field(default=1883, ge=1, le=65_535, description="With TLS the default is 8883.")
    username: Annotated[str, _text(256)] | None = Field(default=None, description="The login for the broker.")
    password: Annotated[str, _text(1024)] | None = Field(
        default=None, repr=False, description="Without TLS, it crosses the network unencrypted."
    )
    trust: Trust | None = Field(
        default=None,
        title="ca_file",
        description="A PEM file of up to 4 CA certificates, which turns on TLS.",
    )
    id: TopicLevel | None = Field(
        default=None,
        description="Its part of the topics: by default its name in a fleet file, or else the chip's number.",
    )
    name: NodeName | None = Field(default=None, description="Another name to show over MQTT.")
    discovery_prefix: TopicLevel = Field(
        default="homeassistant", description="Where Home Assistant looks for devices."
    )
    period_s: int = Field(
        default=10,
        ge=1,
        le=300,
        description="Seconds between reports, or at most 2 during a warning or an alarm.",
    )
    remote_hush: bool = Field(
        default=False, description="Let anyone who may publish to the `hush` topic hush it."
    )
    group: TopicLevel | None = Field(default=None, description="Nodes with the same group sound together.")

    @model_validator(mode="before")
    @classmethod
    def _read_ca_file(cls, values: Any, info: ValidationInfo) -> Any:
        if not isinstance(values, dict) or "ca_file" not in values:
            return values
        values = {"port": 8883} | values
        path = Path((info.context or {}).get("folder", ""), str(values.pop("ca_file"))).expanduser()
        now = datetime.now(UTC).strftime("%Y%m%d%H%M%S")
        return values | {"trust": {"certificates": _read_certificates(path), "checked_at": now}}

    @model_validator(mode="after")
    def _check_login(self) -> Self:
        if self.password and not self.username:
            raise ValueError("a password needs a username")
        if self.port == 8883 and not self.trust:
            raise ValueError("port 8883 is for TLS: set ca_file, or the password would be sent in the clear")
        return self


class Links(Section):
    """Each section that is present has a module of its name in device/links."""

    mqtt: Mqtt | None = None
    lorawan: LoRaWan | None = None

    def check_against(self, board: Board) -> None:
        if self.mqtt and not board.can_use_mqtt:
            raise FirenoseError(
                f"MQTT needs Wi-Fi and MicroPython, which {board.name} lacks: remove [links.mqtt]"
            )
        if self.lorawan and not board.pins.modem:
            raise FirenoseError(f"{board.name} has no UART to spare for a modem: remove [links.lorawan]")

    def check_version(self, micropython: tuple[int, ...]) -> None:
        if self.mqtt and self.mqtt.trust and micropython < _OLDEST_WITH_TLS:
            oldest = ".".join(map(str, _OLDEST_WITH_TLS))
            raise FirenoseError(f"TLS needs MicroPython {oldest}: install a newer one (docs/hardware.md)")


def _read_certificates(path: Path) -> list[str]:
    try:
        with path.open(encoding="latin-1") as file:
            text = file.read(_LARGEST_CA_FILE_BYTES)
    except OSError as error:
        raise ValueError(
            f"cannot read ca_file ({error.strerror}): its path starts at the settings file"
        ) from None
    blocks = _PEM.findall(text)
    if len(blocks) > _MOST_CERTIFICATES or len(text) == _LARGEST_CA_FILE_BYTES:
        raise ValueError(
            f"a board has room for {_MOST_CERTIFICATES} certificates: put only the broker's CA in ca_file"
        )
    try:
        ssl.create_default_context(cadata="\n".join(blocks) or "none")
    except (ssl.SSLError, TypeError):
        raise ValueError("ca_file holds no sound PEM certificate") from None
    return [base64.b64encode(ssl.PEM_cert_to_DER_cert(block)).decode() for block in blocks]
