"""The firmware's code as a board gets it: linked, so that it takes less heap."""

import hashlib
import json
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from host.config.board_file import Runtime
from host.deploy import linker
from host.deploy.declarations import board_source
from host.deploy.linker import Linked, link
from host.deploy.linker.joining import Host
from host.deploy.manifest import every_source

SOURCE_MAP_FILE = "device/source.map"

# What the launchers, the manual and the benchmark use
_RELEASED = """
from device.main import run
from device.prompt import stay
from device.repl import sample
from device.restarts import forget
stay(minutes=10)
sample(seconds=5)
node.decide()
"""
# `main` stays apart to report a failure of the rest. `node` adopts what nearly every node loads later.
# A host that joins nothing is listed so that closures may be moved into it.
_USUAL = "detect.naming", "platform.i2c_device", "sensors.optical", "sensors.sensirion", "storage.history"
_HOSTS = {
    "device.main": Host("device"),
    "device.node": Host("device", tuple(f"device.{name}" for name in _USUAL)),
    "device.extras": Host("device", ("device.links.link",)),
    "device.battery": Host("device.battery"),
    "device.prompt": Host("device.prompt"),
    "device.storage.capture_start": Host("device.storage"),
    "device.links.peers": Host("device.links", ("device.links.wire",)),
    "device.links.mqtt": Host("device.links.mqtt", ("device.links.mqtt.session",)),
    "device.links.lorawan": Host("device.links.lorawan"),
}
# A board needs several times a file's length to compile it, so source is joined into smaller files.
_SOURCE_HOSTS = {
    "device.main": Host("device"),
    "device.detect.detector": Host("device", ("device.detect.memory",)),
    "device.detect.screen": Host("device", ("device.detect.naming",)),
    "device.sensors": Host("device", ("device.sensors.optical", "device.sensors.sensirion")),
    "device.node": Host("device"),
    "device.extras": Host("device", ("device.links.link",)),
    "device.storage.capture_start": Host("device.storage"),
}


@cache
def linked_firmware(runtime: Runtime, precompiled: bool) -> Linked:
    """For any node with this runtime. It is kept in the user's cache."""
    sources = {name: board_source(name, path).decode() for name, path in every_source(runtime).items()}
    scripts = (
        path.read_text(encoding="utf-8") for path in sorted(Path(__file__).with_name("remote").glob("*.py"))
    )
    callers = [_RELEASED, *scripts]
    given = sources, runtime, callers, _HOSTS if precompiled else _SOURCE_HOSTS, precompiled

    digest = hashlib.sha256(json.dumps(given).encode())
    for path in sorted(Path(linker.__file__).parent.glob("*.*")):
        digest.update(path.read_bytes())
    kept = user_cache_path("firenose") / "linked" / f"{digest.hexdigest()}.json"
    with suppress(OSError, ValueError):
        return Linked(*json.loads(kept.read_bytes()))
    linked = link(*given)
    with suppress(OSError):  # which costs only the seconds that linking takes
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(linked), encoding="utf-8")
    return linked
