"""The messages from which Home Assistant makes a device and its entities."""

import json

if False:  # for the type checker; the compiler drops it
    from collections.abc import Iterator
    from typing import Any

_ON_IF = "{{ 'ON' if value_json.%s else 'OFF' }}"
_CLIMATE = "sht31 bme680"

# The entity, its name, the parts of which it needs one, its device class, and when it is on.
_FLAGS = (
    ("smoke", "Smoke", "", "smoke", "state == 'alarm'"),
    ("warning", "Warning", "", "safety", "state != 'normal'"),
    ("fault", "Fault", "", "problem", "faults"),
    ("hushed", "Hushed", "", None, "hushed"),
    ("low_battery", "Battery", "battery", "battery", "low_battery"),
)
# The same, but with a unit. Each is the key of that name in a report.
_MEASURES = (
    ("event_class", "Event class", "", None, None),
    ("alarms", "Alarms since start", "", None, None),
    ("score", "Score", "", None, ""),
    ("battery_v", "Battery voltage", "battery", "voltage", "V"),
    ("temperature_c", "Temperature", _CLIMATE, "temperature", "°C"),
    ("humidity_pct", "Humidity", _CLIMATE, "humidity", "%"),
    ("pressure_hpa", "Pressure", "bme680", "atmospheric_pressure", "hPa"),
    ("tvoc_ppb", "TVOC", "sgp30", "volatile_organic_compounds_parts", "ppb"),
    ("eco2_ppm", "eCO2", "sgp30", None, "ppm"),  # worked out from other gases: no measure of CO2
    ("raw_h2", "Raw H2", "sgp30", None, ""),
    ("raw_ethanol", "Raw ethanol", "sgp30", None, ""),
    ("gas_ohm", "Gas resistance", "bme680", None, "Ω"),
    ("pm1_0", "PM1.0", "particles", "pm1", "µg/m³"),
    ("pm2_5", "PM2.5", "particles", "pm25", "µg/m³"),
    ("nc0_5", "Particles to 0.5 µm", "particles", None, "/cm³"),
    ("nc1_0", "Particles to 1.0 µm", "particles", None, "/cm³"),
    ("nc2_5", "Particles to 2.5 µm", "particles", None, "/cm³"),
)


def _entities(topic: str, expiry_s: int) -> "Iterator[tuple[str, str, str, dict[str, Any]]]":
    # A broker that restarts forgets the last will, so states also expire.
    state: dict[str, Any] = {"state_topic": topic + "/state", "expire_after": expiry_s}
    for key, name, parts, kind, test in _FLAGS:
        config = dict(state, name=name, device_class=kind, value_template=_ON_IF % test)
        if key == "fault":
            config["json_attributes_topic"] = state["state_topic"]
            config["json_attributes_template"] = "{{ {'faults': value_json.faults} | tojson }}"
        yield "binary_sensor", key, parts, config
    for key, name, parts, kind, unit in _MEASURES:
        config = dict(state, name=name, device_class=kind, value_template="{{ value_json.%s }}" % key)
        if unit is not None:
            config.update(state_class="measurement", unit_of_measurement=unit)
        yield "sensor", key, parts, config
    yield (
        "button",
        "hush",
        "hush",
        {"name": "Hush", "command_topic": topic + "/hush", "payload_press": "hush"},
    )


def announcements(node: "dict[str, Any]", topic: str, fitted: "list[str]") -> "Iterator[tuple[str, str]]":
    """Topics and messages. An empty message removes the entity of a part that is no longer there."""
    device = {"identifiers": ["firenose_" + node["id"]], "name": node["name"], "model": "Firenose"}
    for component, key, parts, config in _entities(topic, 3 * node["period_s"] + 60):
        config = {name: value for name, value in config.items() if value}
        config.update(device=device, availability_topic=topic + "/availability")
        config["unique_id"] = "firenose_%s_%s" % (node["id"], key)
        is_wanted = not parts or any(part in fitted for part in parts.split())
        config_topic = "%s/%s/firenose_%s/%s/config" % (node["discovery_prefix"], component, node["id"], key)
        yield config_topic, json.dumps(config) if is_wanted else ""
