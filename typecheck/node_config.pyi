"""The module that flashing generates for each board."""

from typing import Any

PROFILE: str
WIRING: dict[str, Any]
MODELS: tuple[Any, ...]
