"""The work of each slot: from the sensors to the pin, then everything that can wait.

Slow work takes turns, one piece a second: naming an event, then the journal, a capture, and the garbage.
"""

import gc

import node_config

from device import restarts
from device.controls import Controls
from device.detect import memory
from device.detect.detector import ALARM, NORMAL, STATES, Detector
from device.detect.screen import Screen
from device.faults import Faults
from device.links.serial import telemetry
from device.models import classifier_loader, load_model
from device.platform import CAN_WRITE_FILES, WATCHDOG_MS, const, hal, unload
from device.reading import new_reading
from device.sensors import Sensors
from device.signals import Signals
from device.status import Status
from device.storage.journal import Journal

if False:  # for the type checker; the compiler drops it
    from typing import Any

_RELOAD_S = const(30)
_AWAKE_S = const(60)
_GARBAGE_WORDS = const(270)  # each second, and twice as many with extras
_DECIDE_MS = const(1000)  # two slots


class Node:
    detector: Detector

    def __init__(self) -> None:
        wiring = node_config.WIRING
        self.journal = journal = Journal()
        self.status = status = Status()
        self.measured = new_reading()
        self.settings: dict[str, Any] = {}
        self._feed_watchdog: Any = None
        self.extras: Any = None
        self.namer: Any = None
        self.history: Any = None
        self.screen = Screen()
        self._send = hal.console()
        self._models: list[Any] = []
        self._is_busy = False  # this second has done its one piece of slow work
        self._collect_at_s = 0
        self.sensors = Sensors(wiring)
        self.faults = Faults(self)

        stored = journal.open()
        status.boot = journal.boot
        reset_cause = hal.reset_cause()
        journal.log(0, "boot " + reset_cause)
        self._load(stored.get("detector", ()), with_models=False)
        status.undelivered = stored.get("untold", {})  # the key that 0.1.0 wrote
        self._saved_undelivered = len(status.undelivered)
        status.state = self._saved_state = self.detector.state
        if self.detector.air.smoke.awaited:
            self.screen.smoke.expect_smoke()
        self.signals = Signals(wiring, status)
        self.controls = Controls(self, wiring.get("button"))
        # A restored alarm's pin is set by now: a model could crash, and a radio takes a second to start.
        self._start_extras()  # an ESP32's radio needs its memory before the heap has grown into it
        self._load(stored.get("detector", ()))
        self._start_history()
        self.sensors.start(stored, reset_cause == "power")

    def _load(self, remembered: "Any", with_models: bool = True) -> None:
        """Read settings and models. This is tried again for as long as one of them is damaged."""
        from device.detect.restoring import restore
        from device.settings import read_settings

        unload("device.detect.restoring")
        unload("device.settings")
        settings, sound = read_settings()
        if settings["watchdog"] and not self._feed_watchdog:
            self._feed_watchdog = hal.watchdog(WATCHDOG_MS)
        self.faults.damage = [] if sound else [("settings", "corrupt")]
        if not restarts.allows_models():
            with_models = False
            self.faults.damage.append(("node", "restarting"))
        models = []
        for entry in node_config.MODELS[:2]:
            self.feed()
            entry = entry if with_models else None
            models.append(entry and load_model(entry[0], entry[1], self.report))
            if entry and not models[-1]:
                self.faults.damage.append((entry[0].split(".")[0], "corrupt"))
        if with_models and node_config.MODELS[2] and not self.namer:
            self._start_namer(*node_config.MODELS[2])
        floor = None
        if settings == self.settings:
            if models == self._models:
                return
            settings, floor = self.settings, self.detector.floor  # the extras hold those settings too
        self.settings, self._models = settings, models
        self.detector = Detector(
            models[0], models[1], settings["floor_pm2_5"], settings["floor_temperature_c"]
        )
        self.detector.floor = floor or self.detector.floor  # a model's return must not cost its last minute
        restore(self.detector, remembered)
        scorers = self.detector.alarm, self.detector.warning
        self._scorers = [scorer for scorer in scorers if scorer.model]
        self.status.scores = [[scorer.model.NAME, scorer.score] for scorer in scorers if scorer.model]

    def _start_namer(self, name: str, crc: int) -> None:
        self.feed()
        load = classifier_loader(name, crc, self.report)
        if load:
            from device.detect.naming import Namer

            self.namer = Namer(load)
        else:
            self.faults.damage.append(("classifier_model", "corrupt"))

    def _start_extras(self) -> None:
        settings = self.settings
        if not restarts.allows_extras():
            return
        is_wired = "battery" in node_config.WIRING or "interconnect" in node_config.WIRING
        if settings["links"] or settings["log_readings_s"] or is_wired:
            from device.extras import Extras

            self.extras = self.extras or Extras(node_config.WIRING, self.report)
            self.extras.configure(settings)

    def _start_history(self) -> None:
        if CAN_WRITE_FILES and self.settings["keep_events"] and restarts.allows_extras():
            try:
                from device.storage.history import History

                self.history = History(self, sum(node_config.WIRING["slots"]))
            except MemoryError as error:  # detection matters more than its record
                self.report(error)

    def decide(self) -> None:
        """From the reading to the pin. Nothing here allocates."""
        status = self.status
        self.screen.step(self.measured, status.reading)
        wild_slot = self.screen.wild_slot()
        wild_part = "" if wild_slot < 0 else self.sensors.name_of(wild_slot)
        status.state = self.detector.step(status.reading, wild_part)
        self.signals.set_alarm_pin()

    def measure(self) -> None:
        """Take a sample, decide, and bring `status` up to date."""
        self.sensors.sample(self.measured)
        restarts.enter_model(_DECIDE_MS)
        try:
            self.decide()
        finally:
            restarts.leave_model()
        self._describe()
        self.faults.gather()

    def sample(self) -> None:
        """The first slot of each second."""
        status = self.status
        before = status.state
        self.measure()
        self.controls.review(before)
        has_changed = status.state != (before if status.time_s else NORMAL)  # a restored state is logged too
        if has_changed:
            self.log("%s %s" % (STATES[status.state], status.cause))
        self.faults.log_changes()
        line = telemetry(status, self.measured)
        self._send(line, len(line))
        self._is_busy = has_changed or (self.namer and self.namer.has_worked)
        if self.has_unsaved_state() or (not self._is_busy and self._is_save_due()):
            self.save()
            self._is_busy = True
        if status.testing:
            from device.self_test import step

            step(self, self._models, self.controls.test_until_s - status.time_s)

    def service(self) -> None:
        """The second slot."""
        status = self.status
        calm = status.state == NORMAL
        self.signals.sound_briefly(self.faults.weaken_detection)
        self.sensors.service(calm)
        if self.history and self.history.step(self._is_busy):
            self._is_busy = True
        if self.faults.damage and calm and not status.rising and status.time_s % _RELOAD_S == _RELOAD_S - 1:
            self._load(memory.save(self.detector))
            self._start_extras()
        # Now, rather than on the way to the pin. With no room for garbage, it would push what lasts apart.
        room_s = hal.GARBAGE_ROOM_WORDS // (2 * _GARBAGE_WORDS if self.extras else _GARBAGE_WORDS)
        if not room_s or (status.time_s >= self._collect_at_s and not self._is_busy):
            gc.collect()
            self._collect_at_s = status.time_s + room_s

    def may_sleep(self) -> bool:
        # Light sleep stops PWM, UARTs and USB. The first minute is left for a computer to take over in.
        status = self.status
        quiet = self.settings["light_sleep"] and status.state == NORMAL and not status.testing
        quiet = quiet and status.time_s >= _AWAKE_S
        return quiet and self.sensors.may_sleep() and (not self.extras or self.extras.may_sleep())

    def _describe(self) -> None:
        status, detector, namer = self.status, self.detector, self.namer
        status.cause = detector.cause or None
        status.rising = status.state != ALARM and detector.is_counting()
        index = 0
        for scorer in self._scorers:
            status.scores[index][1] = scorer.score
            index += 1  # noqa: SIM113 - `enumerate` would allocate
        if namer:
            namer.step(status.reading, status.state, status.time_s)
            status.event_class = namer.label or None
            status.confidence = namer.confidence
            status.verifying = namer.verifying

    def feed(self) -> None:
        """Feed the watchdog, if the settings have one."""
        if self._feed_watchdog:
            self._feed_watchdog()

    def report(self, error: Exception) -> None:
        """Print and keep the traceback of an error that the node survives."""
        try:
            from device.errors import report

            report(self, error)
            unload("device.errors")
        except Exception:  # noqa: BLE001  detection matters more than the report
            pass

    def log(self, text: str) -> None:
        self.journal.log(self.status.time_s, text)

    def say(self, text: str) -> None:
        line = text.encode() + b"\r\n"
        self._send(line, len(line))

    def has_unsaved_state(self) -> bool:
        """Whether an alarm has started or ended since the last save."""
        return (self.detector.state == ALARM) != (self._saved_state == ALARM)

    def _is_save_due(self) -> bool:
        has_delivered = len(self.status.undelivered) < self._saved_undelivered
        return self.journal.is_due() or self.sensors.memory_changed or has_delivered

    def save(self) -> None:
        self._saved_state = self.detector.state
        self.sensors.memory_changed = False
        self._saved_undelivered = len(self.status.undelivered)
        record = dict(self.sensors.memory, detector=memory.save(self.detector))
        self.journal.write(dict(record, untold=self.status.undelivered))
