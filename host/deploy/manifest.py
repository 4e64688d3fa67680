"""What a bundle holds: all of `device`, less what this node has no use for, and its parts' own drivers."""

import re
from collections.abc import Collection
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

import device
from host.catalog.parts import PARTS
from host.catalog.profiles import PROFILES
from host.config.board_file import Runtime

_DEVICE = Path(device.__file__).parent


class Option(NamedTuple):
    """Files that only some nodes need. A file may belong to several options."""

    patterns: tuple[str, ...]  # from the `device` folder
    library: tuple[str, str] | None = None  # an installed distribution, and the one file of it that is used


_RUNTIMES = {
    "micropython": Option(("platform/micro*.py",)),
    "circuitpython": Option(("platform/circuit*.py", "platform/portable.py")),
}
_EXTRAS = {
    "device.battery": Option(("battery.py",)),
    "device.storage.reading_log": Option(("storage/reading_log.py",)),
    "device.links.mqtt": Option(("links/link.py", "links/mqtt/*.py")),
    "device.links.peers": Option(("links/peers.py",)),
    "device.links.wire": Option(("links/wire.py",)),
    "device.links.lorawan": Option(("links/link.py", "links/lorawan/*.py")),
}


def firmware_sources(runtime: Runtime, sensors: Collection[str], extras: Collection[str]) -> dict[str, Path]:
    """Each file by its path on the board. `extras` are the modules that the settings turn on."""
    options = _RUNTIMES | {name: _option_for(name) for name in PARTS} | _EXTRAS
    chosen = [options[name] for name in (runtime, *sensors, *extras)]
    unused = _files_of(options.values()) - _files_of(chosen)
    ours = sorted(set(_DEVICE.rglob("*.py")) - unused)
    files = {path.relative_to(_DEVICE.parent).as_posix(): path for path in ours}
    libraries = [option.library for option in chosen if option.library]
    return files | {file: Path(str(distribution(name).locate_file(file))) for name, file in libraries}


def every_source(runtime: Runtime) -> dict[str, Path]:
    """All that any node could need. The files of the usual parts, and then of MQTT, come first."""
    parts = PROFILES["home"].sensors
    usual, with_mqtt = (firmware_sources(runtime, parts, extras) for extras in ([], ["device.links.mqtt"]))
    return usual | with_mqtt | firmware_sources(runtime, PARTS, _EXTRAS)


@cache
def _option_for(part: str) -> Option:
    """A part's file, and those of `device.sensors` that it needs and a node without it does not."""
    files = _with_imports(*(PARTS[name].file for name in (part, *PARTS[part].any_of)))
    patterns = [f"sensors/{file}.py" for file in files - _with_imports("__init__")]
    if library := PARTS[part].library:
        patterns.append("sensors/adafruit.py")
    return Option(tuple(patterns), library)


def _with_imports(*files: str) -> set[str]:
    sources = "".join((_DEVICE / f"sensors/{file}.py").read_text(encoding="utf-8") for file in files)
    imported = set(re.findall(r"from device\.sensors\.(\w+) import", sources))
    return set(files) if imported <= set(files) else _with_imports(*imported.union(files))


def _files_of(options: Collection[Option]) -> set[Path]:
    return {path for option in options for pattern in option.patterns for path in _DEVICE.glob(pattern)}
