"""The messages from which Home Assistant makes a device and its entities.

They are written into the bundle, so that a node only has to copy them from a file to the broker.
"""

import json
from collections.abc import Collection, Iterator
from importlib.metadata import version
from typing import Any, NamedTuple

from device.channels import DECLARED
from host.config.links import Mqtt

DISCOVERY_FILE = "device/links/mqtt/discovery.txt"
_ID = "\ud800"  # stands for an id that only the chip knows, as no valid text holds it
_RAW_UNITS = ("", "Ω")


class _Entity(NamedTuple):
    component: str
    key: str  # part of its unique id, and so fixed for good
    config: dict[str, Any]
    is_wanted: bool = True


def discovery_file(mqtt: Mqtt, channels: Collection[str], has_battery: bool) -> bytes:
    """Lines of a topic, a space and a message, each a format in which the node fills in `%(id)s`.

    An empty message removes the entity of a part that is no longer there.
    """
    node, topic = f"firenose_{_ID}", f"firenose/{_ID}"
    device = {
        "identifiers": [node],
        "name": mqtt.name or f"Firenose {_ID}",
        "model": "Firenose",
        "sw_version": version("firenose"),
    }
    shared = {"device": device, "availability_topic": f"{topic}/availability"}
    # A broker that restarts forgets the last will, so states also expire.
    state = {"state_topic": f"{topic}/state", "expire_after": 3 * mqtt.period_s + 60}
    lines = []
    for component, key, own, is_wanted in _entities(topic, channels, has_battery, mqtt.remote_hush):
        config = {name: value for name, value in own.items() if value} | shared
        config |= {"unique_id": f"{node}_{key}"} | ({} if component == "button" else state)
        message = json.dumps(config, ensure_ascii=False, separators=(",", ":")) if is_wanted else ""
        lines.append(f"{mqtt.discovery_prefix}/{component}/{node}/{key}/config {message}\n")
    return "".join(lines).replace("%", "%%").replace(_ID, "%(id)s").encode()


def _entities(topic: str, channels: Collection[str], has_battery: bool, may_hush: bool) -> Iterator[_Entity]:
    def flag(key: str, name: str, device_class: str | None, test: str, attribute: str = "") -> _Entity:
        on_if = f"{{{{ 'ON' if value_json.{test} else 'OFF' }}}}"
        config = {"name": name, "device_class": device_class, "value_template": on_if}
        if attribute:
            config["json_attributes_topic"] = f"{topic}/state"
            config["json_attributes_template"] = (
                f"{{{{ {{'{attribute}': value_json.{attribute}}} | tojson }}}}"
            )
        return _Entity("binary_sensor", key, config)

    def button(key: str, name: str) -> _Entity:
        return _Entity("button", key, {"name": name, "command_topic": f"{topic}/{key}", "payload_press": key})

    yield flag("smoke", "Smoke", "smoke", "state == 'alarm'")
    yield flag("warning", "Warning", "safety", "state != 'normal'")
    yield flag("fault", "Fault", "problem", "faults", "faults")
    yield flag("hushed", "Hushed", None, "hushed")
    yield flag("peer_alarm", "Peer alarm", "safety", "peer_alarm", "peer_alarm")
    yield flag("low_battery", "Battery", "battery", "low_battery")._replace(is_wanted=has_battery)
    yield _sensor("cause", "Cause")
    yield _sensor("event_class", "Event class")
    yield _sensor("alarms", "Alarms since start")
    yield _sensor("score", "Score", "")
    yield _sensor("battery_v", "Battery voltage", "V", "voltage")._replace(is_wanted=has_battery)
    for _, name, *_, shown in DECLARED:
        if shown:
            yield _channel(name, *shown)._replace(is_wanted=name in channels)
    yield button("test", "Test")
    yield button("hush", "Hush")._replace(is_wanted=may_hush)


def _sensor(key: str, name: str, unit: str | None = None, device_class: str | None = None) -> _Entity:
    """Shows the key of that name in a report. One with a unit, even an empty one, is a measurement."""
    config = {"name": name, "device_class": device_class, "value_template": f"{{{{ value_json.{key} }}}}"}
    if unit is not None:
        config |= {"state_class": "measurement", "unit_of_measurement": unit}
    return _Entity("sensor", key, config)


def _channel(key: str, title: str, unit: str, device_class: str | None) -> _Entity:
    # Home Assistant makes a new entity's id from its name, and would spell µm as mm.
    entity = _sensor(key, title.replace("µm", "micrometres"), unit, device_class)
    if unit in _RAW_UNITS:
        entity.config["entity_category"] = "diagnostic"
    return entity
