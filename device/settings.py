"""The user's settings. A value that cannot be read takes its default, so the floor always runs."""

import errno
import json
import sys

if False:  # for the type checker; the compiler drops it
    from typing import Any

_PATH = "/firenose/settings.json"

# (default, lowest, highest)
LIMITS = {
    "version": (1, 1, 1),
    "floor_pm2_5": (1000, 300, 1000),
    "floor_temperature_c": (57, 54, 70),
    "hush_s": (600, 10, 600),
    "warning_beeps": (True, False, True),
    "watchdog": (True, False, True),
    "light_sleep": (False, False, True),
    "low_battery_mv": (3400, 0, 30_000),
    "keep_events": (True, False, True),
    "log_readings_s": (0, 0, 3600),
    "log_readings_kb": (256, 16, 1024),
}


def read_settings() -> "tuple[dict[str, Any], bool]":
    """Return every setting, and whether the file was sound. A bad value costs only itself."""
    stored, is_sound = _read_file()
    settings: dict[str, Any] = {}
    for name, (default, low, high) in LIMITS.items():
        value = stored.get(name, default)
        if not (isinstance(value, (bool, int, float)) and low <= value <= high):
            value, is_sound = default, False
        settings[name] = value
    links = stored.get("links", {})
    if not isinstance(links, dict):
        links, is_sound = {}, False
    settings["links"] = {name: link for name, link in links.items() if isinstance(link, dict)}
    return settings, is_sound and len(settings["links"]) == len(links)


def open_settings() -> "Any":
    """An update's settings lie in its bank until it is kept, so that they switch and roll back with it."""
    try:
        return open(sys.path[0] + "/settings.json", "rb")
    except OSError:
        return open(_PATH, "rb")


def _read_file() -> "tuple[dict[str, Any], bool]":
    try:
        with open_settings() as file:
            stored = json.load(file)
    except Exception as error:  # noqa: BLE001  whatever the damage, detection must start
        was_never_written = isinstance(error, OSError) and error.errno == errno.ENOENT
        return {}, was_never_written
    return (stored, True) if isinstance(stored, dict) else ({}, False)
