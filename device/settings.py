"""The user's settings. A value that cannot be read takes its default, so the floor always runs."""

import errno
import json

if False:  # for the type checker; the compiler drops it
    from typing import Any

# (default, lowest, highest)
LIMITS = {
    "version": (1, 1, 1),
    "floor_pm2_5": (1000, 300, 1000),
    "floor_temperature_c": (57, 54, 70),
    "hush_s": (600, 10, 600),
    "watchdog": (True, False, True),
    "light_sleep": (False, False, True),
    "low_battery_mv": (3400, 0, 30_000),
    "log_readings_s": (0, 0, 3600),
    "log_readings_kb": (256, 16, 1024),
}


def read_settings() -> "tuple[dict[str, Any], bool]":
    """Return every setting, and whether the file was sound."""
    settings: dict[str, Any] = {name: limits[0] for name, limits in LIMITS.items()}
    settings["links"] = {}
    try:
        with open("/firenose/settings.json") as file:
            stored = json.load(file)
        for name, (default, low, high) in LIMITS.items():
            value = stored.get(name, default)
            if not low <= value <= high:
                raise ValueError
            settings[name] = value
        settings["links"].update(stored.get("links", ()))
    except Exception as error:  # noqa: BLE001  whatever the damage, detection must start
        return settings, isinstance(error, OSError) and error.errno == errno.ENOENT  # never written
    return settings, True
