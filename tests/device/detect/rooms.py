"""Generated rooms, played through the board's screen and detector with small stand-in models."""

import random
from array import array

import numpy as np

from device.channels import FRESH, GAS_LEVEL, PM2_5, TEMPERATURE, TVOC
from device.detect.detector import Detector
from device.detect.screen import Screen
from device.reading import ABSENT, new_reading

SLOTS = {"smoke": PM2_5, "gas": TVOC, "heat": TEMPERATURE, "gas_level": GAS_LEVEL}
SCALES = {"smoke": 100, "gas": 1, "heat": 100, "gas_level": 1000}
CLEAN = {"smoke": 5, "gas": 60, "heat": 21}


class Level:
    """Scores high while one channel is at or above a level."""

    ID, LABELS, BASELINES, OUTPUT = 7, (), 1, 1

    def __init__(self, name, channel, level, warning_level=None):
        self.NAME, self.slot, self.scale = name, SLOTS[channel], SCALES[channel]
        self.CHANNELS, self.WARNS = 1 << self.slot, warning_level is not None
        self.levels = level, warning_level or level
        self.memory = array("i", [0, 0, 0])
        self.hold = 0

    def step(self, reading, hold):
        self.hold = hold
        if reading[self.slot] == ABSENT:
            return -1
        for output, level in enumerate(self.levels):
            self.memory[1 + output] = 500 if reading[self.slot] >= level * self.scale else 499
        return self.memory[1]


class Script:
    """Plays a list of scores in a loop; None raises."""

    NAME, ID, CHANNELS, BASELINES, OUTPUT, CLOCK = "script", 8, 0x1FFF, 0, 0, 0
    LABELS = ("smouldering", "steam")

    def __init__(self, scores):
        self.scores, self.calls, self.memory = scores, 0, [0, 0]

    def step(self, reading, hold):
        score = self.scores[self.calls % len(self.scores)]
        self.calls += 1
        self.memory[:] = score, 1000 - score
        return score


def smoke_model(level=200):
    return Level("smoky", "smoke", level)


def gas_model(level=1000):
    return Level("gassy", "gas", level)


def ramp(start, stop, seconds):
    return np.linspace(start, stop, seconds + 1)[1:]


def decay(start, stop, tau_s, seconds):
    return stop + (start - stop) * np.exp(-np.arange(seconds) / tau_s)


class Room:
    """Channels are in their columns' units: a number, one for each second, or None for absent."""

    def __init__(self, *models, air=CLEAN, noise=0.0, seed=0, **options):
        self.screen, self.detector = Screen(), Detector(*(models or (None,)), **options)
        self.air, self.noise, self.random = dict(air), noise, random.Random(seed)
        self.reading = new_reading()

    def play(self, seconds=None, fresh=True, **air):
        """Return each second's state. Channels that are not named stay as they last were."""
        air = self.air | air
        seconds = seconds or max(len(values) for values in air.values() if np.ndim(values))
        given = {name: np.broadcast_to(values, seconds) for name, values in air.items() if values is not None}
        self.air = air | {name: values[-1] for name, values in given.items()}
        measured, columns = new_reading(), []
        for name, values in given.items():
            if self.noise:
                spread = np.random.default_rng(self.random.getrandbits(32)).normal(0, self.noise, seconds)
                values = values + spread * (1 if name in ("heat", "gas_level") else values)
            columns.append((SLOTS[name], np.rint(values * SCALES[name]).astype(int).tolist()))
            measured[FRESH] |= fresh << SLOTS[name]
        states = []
        for second in range(seconds):
            for slot, values in columns:
                measured[slot] = values[second]
            states.append(self.step(measured))
        return states

    def step(self, measured):
        self.screen.step(measured, self.reading)
        return self.detector.step(self.reading, "wild" if self.screen.wild_slot() >= 0 else "")

    @property
    def cause(self):
        return self.detector.cause


def settled(*models, **options):
    room = Room(*models, **options)
    assert not any(room.play(120))
    return room


def changes(states):
    """The states in turn, without their lengths."""
    return [state for second, state in enumerate(states) if not second or state != states[second - 1]]
