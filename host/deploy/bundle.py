"""Everything that goes onto one board, built without touching it."""

import json
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from pprint import pformat
from typing import Any

from device.source_map import real_calls, real_message
from host.catalog.parts import measured_channels
from host.config.board_file import Board, Runtime
from host.config.settings import Settings
from host.deploy.declarations import board_source
from host.deploy.discovery import DISCOVERY_FILE, discovery_file
from host.deploy.firmware import SOURCE_MAP_FILE, linked_firmware
from host.deploy.identity import identity_files
from host.deploy.layout import BANKS, BOARD_FILE, PARTS_FILE, SETTINGS, start_files
from host.deploy.lineup import Lineup, choose_models
from host.deploy.linker import module_name
from host.deploy.manifest import firmware_sources
from host.deploy.part_set import PartSet, choose_parts
from host.deploy.probe import Target
from host.errors import FirenoseError
from host.freeze.compiler import compile_mpy
from host.freeze.frozen import freeze
from host.graph.gas_signal import adapted
from host.graph.model import Model

_compile = lru_cache(maxsize=256)(compile_mpy)


@dataclass(frozen=True)
class Bundle:
    """One bank's files, and the settings, which lie outside the banks."""

    files: dict[str, bytes]  # by their paths in a bank
    settings: bytes
    runtime: Runtime
    backend: str

    def real_traceback(self, traceback: str) -> str:
        """A traceback that this firmware gave at the prompt, with the source's own files, lines and names."""
        rows = self.files.get(SOURCE_MAP_FILE, b"").decode().splitlines()
        *calls, message = traceback.splitlines() or [""]
        return "\n".join([*real_calls(calls, rows), real_message(message, rows)])

    def image(self) -> dict[str, bytes]:
        """What a first flash leaves on a board, by path from its root."""
        files = {f"{BANKS[0]}/{name}": content for name, content in self.files.items()}
        files |= start_files(self.runtime, BANKS[0]) | {SETTINGS: self.settings}
        return {path.lstrip("/"): content for path, content in files.items()}


def build_bundle(
    board: Board,
    settings: Settings | None = None,
    lineup: Lineup | None = None,
    backend: str | None = None,
    target: Target | None = None,
    parts: PartSet | None = None,
    linked: bool = True,
) -> Bundle:
    """The defaults are the shipped models and the parts of `home`, for the board's official firmware.

    Firmware that is not `linked` keeps its modules and names for other code to use, and takes more heap.
    """
    settings, lineup, target = (
        settings or Settings(),
        lineup or choose_models(),
        target or Target.stock(board),
    )
    backend = target.choose(backend)
    parts = parts or choose_parts(settings.wiring, lineup.profile.sensors)
    sensors = tuple(parts.slots)
    lineup = lineup.for_channels(measured_channels(sensors))
    settings.check_against(board, sensors)
    files = _firmware(board.runtime, sensors, settings.extra_modules(), target.mpy, linked)
    models = [
        _frozen(role, model, backend, target) if model else None
        for role, model in _fed_models(lineup, parts).items()
    ]
    config = {
        "PROFILE": lineup.profile_name,
        "WIRING": _wiring(board, settings, parts),
        "MODELS": tuple(model and (model[0], zlib.crc32(model[1])) for model in models),
    }
    files |= [*filter(None, models), _module("node_config.py", _config_source(config), target.mpy)]
    if mqtt := settings.links.mqtt:
        has_battery = bool(settings.wiring.battery_divider)
        files[DISCOVERY_FILE] = discovery_file(mqtt, measured_channels(sensors), has_battery)
    files[BOARD_FILE] = board.model_dump_json().encode()
    files[PARTS_FILE] = json.dumps(parts.remembered).encode()
    return Bundle(files | identity_files(lineup), settings.to_board(), board.runtime, backend)


def _firmware(
    runtime: Runtime, sensors: Collection[str], extras: Collection[str], precompiled: bool, linked: bool
) -> dict[str, bytes]:
    paths = firmware_sources(runtime, sensors, extras)
    if not linked:
        return dict(_module(name, board_source(name, path), precompiled) for name, path in paths.items())
    sources, source_map = linked_firmware(runtime, precompiled)
    files = {SOURCE_MAP_FILE: source_map.encode()}
    for path in filter(sources.__contains__, paths):
        if precompiled:
            files[path.removesuffix(".py") + ".mpy"] = _compile(sources[path], module_name(path), None, True)
        else:
            files[path] = sources[path].encode()
    return files


def _fed_models(lineup: Lineup, parts: PartSet) -> dict[str, Model | None]:
    """Each on the node's own gas signal. A model that no fitted sensor feeds would never score."""
    roles = {"alarm": lineup.alarm, "warning": lineup.warning, "classifier": lineup.classifier}
    fed: dict[str, Model | None] = {}
    for role, model in roles.items():
        model = model and adapted(model, parts.channels)
        fed[role] = model if model and model.slot_mask & sum(parts.slots.values()) else None
    if not fed["alarm"]:
        raise FirenoseError(
            f"{lineup.alarm.name} reads {', '.join(lineup.alarm.channels)}, which no fitted sensor measures: "
            "choose another model or profile, or check wiring.without"
        )
    return fed


def _frozen(role: str, model: Model, backend: str, target: Target) -> tuple[str, bytes]:
    """A classifier is always integer bytecode. An ESP32 cannot free native code, and ulab's is larger."""
    backend = "fixed" if model.labels else backend
    viper = backend == "fixed" and target.viper and not model.labels
    compact = True  # a node has far more time to spare than heap
    source = freeze(model, backend, viper, compact).source.encode()
    # A board that cannot load our native code compiles the viper source itself.
    precompiled = bool(target.arch) if viper else target.mpy
    return _module(f"{role}_model.py", source, precompiled, target.arch if viper else None)


def _module(name: str, source: bytes, precompiled: bool, arch: str | None = None) -> tuple[str, bytes]:
    if not precompiled:
        return name, source
    with_lines = not name.endswith("_model.py")  # nobody has a model's source to look them up in
    return name.removesuffix(".py") + ".mpy", _compile(source.decode(), name, arch, with_lines)


def _wiring(board: Board, settings: Settings, parts: PartSet) -> dict[str, Any]:
    pins, fitted = board.pins, settings.wiring
    wiring: dict[str, Any] = {
        "sensors": tuple(parts.slots),
        "slots": tuple(parts.slots.values()),
        "i2c_hz": parts.i2c_hz,
        "i2c": pins.i2c.as_tuple(),
        "uart": pins.particles.as_tuple(),
        "alarm": pins.alarm,
        "alarm_active_low": fitted.alarm_active_low,
        "led": pins.led,
        "button": pins.button,
    }
    if pins.modem:
        wiring["modem"] = pins.modem.as_tuple()
    if pins.sounder is not None and fitted.sounder != "none":
        wiring |= {"sounder": pins.sounder, "sounder_hz": fitted.sounder_hz if fitted.sounder == "pwm" else 0}
    if fitted.battery_divider:
        wiring |= {"battery": pins.battery, "battery_divider": fitted.battery_divider}
    if fitted.interconnect:
        wiring["interconnect"] = pins.interconnect
    return wiring


def _config_source(config: dict[str, Any]) -> bytes:
    lines = [f"{name} = {pformat(value, sort_dicts=False)}" for name, value in config.items()]
    return "\n".join(
        ["# Written by `firenose flash` from the board file, settings and models.", *lines, ""]
    ).encode()
