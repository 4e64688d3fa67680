"""Labelled events, and a training set drawn from them in which absence says nothing of the class."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from host.errors import FirenoseError
from host.graph.features import Feature, channels_of
from host.models.classifier.inputs import PARTICLE_CHANNELS, TICKS, inputs_for
from host.models.classifier.windows import Windows

KEEP_CHANCE = 0.8  # of each channel in each example, but for these:
KEEP_CHANCES = {"pm1_0": 0.6, "nc0_5": 0.65, "tvoc_ppb": 0.7, "temperature_c": 0.65, "humidity_pct": 0.9}
STRAY_CHANCE = 0.01  # that a channel is there without the one that it comes with
_COMES_WITH = {"pm1_0": "pm2_5", "nc0_5": "pm2_5", "humidity_pct": "temperature_c"}
DROPOUT_CHANCE = 0.05  # that a kept channel is absent for a part of the window
LATE_START_CHANCE = 0.3
GAIN_SPREAD = 0.15
MAX_WINDOWS_AN_EVENT = 400


class LabelledEvent(NamedTuple):
    """One event's windows, and its true class."""

    recording: str
    group: str  # what a split keeps together: a recording, a test or a building
    label: int  # index into CLASSES
    windows: Windows
    needs_particles: bool = False  # without them it looks like a fire, and is better called one


class Examples(NamedTuple):
    """Windows to train on, each with its index into CLASSES."""

    windows: Windows
    labels: NDArray[np.int32]


def draw_examples(
    events: Sequence[LabelledEvent], features: Sequence[Feature], count: int, random: Generator
) -> Examples:
    """Choose which channels an example keeps, and then equally many of each class that have them.

    Dropping channels at random would not be enough: a class recorded without a channel would still be
    the likeliest whenever that channel is absent. Within a class, each event has the same weight.
    """
    thinned = [event.windows[:: -(-len(event.windows) // MAX_WINDOWS_AN_EVENT)] for event in events]
    windows, sizes = np.concatenate(thinned), np.array([len(rows) for rows in thinned])
    labels = np.repeat([event.label for event in events], sizes)
    weights = np.concatenate([_early_first(size) for size in sizes])
    needs_particles = np.repeat([event.needs_particles for event in events], sizes)
    is_particles = np.isin(channels_of(features), PARTICLE_CHANNELS)
    choices = _choices(whole_channels(windows, features), labels, needs_particles, is_particles)
    names = channels_of(features)
    chances = np.array([_chance(dict(zip(names, kept, strict=True))) for kept, _ in choices])
    rows, absent = [], []
    for (kept, by_class), chance in zip(choices, chances / chances.sum(), strict=True):
        each = int(np.ceil(count * chance / len(by_class)))
        for pool in by_class:
            rows.append(random.choice(pool, each, p=weights[pool] / weights[pool].sum()))
            absent.append(np.tile(~kept, (each, 1)))
    order = random.permutation(sum(map(len, rows)))[:count]
    chosen, gone = np.concatenate(rows)[order], np.concatenate(absent)[order]
    varied = _with_gain_errors(windows[chosen], features, random)
    masked = mask(varied, features, gone[:, None] | _dropouts(gone.shape, random))
    if inputs_for(channels_of(features)) == "node":
        masked = _started_late(masked, random)
    return Examples(masked, labels[chosen].astype(np.int32))


def mask(windows: Windows, features: Sequence[Feature], absent: NDArray[np.bool_]) -> Windows:
    """The windows as they would be without some channels. `absent` is (..., channels)."""
    fills = np.array([feature.absent for feature in features], np.float32)
    return np.where(absent[..., _channel_numbers(features)], fills, windows)


def whole_channels(windows: Windows, features: Sequence[Feature]) -> NDArray[np.bool_]:
    """(windows, channels): the channel is there from the window's start to its end."""
    masks = {feature.level.channel: n for n, feature in enumerate(features) if feature.absent}
    return windows[..., [masks[name] for name in channels_of(features)]].max(axis=1) == 0


def _chance(kept: dict[str, bool]) -> float:
    """Of keeping just these channels, so that the sets that real nodes and logs have are the common ones."""
    chance = 1.0
    for name, is_kept in kept.items():
        keep = (
            KEEP_CHANCES.get(name, KEEP_CHANCE) if kept.get(_COMES_WITH.get(name, ""), True) else STRAY_CHANCE
        )
        chance *= keep if is_kept else 1 - keep
    return chance


def _early_first(windows: int) -> NDArray[np.float64]:
    """An event's first windows are the hardest to name, and the ones that a board is asked about."""
    weights = 1 / (TICKS + np.arange(windows))
    return weights / weights.sum()


def _choices(
    whole: NDArray[np.bool_], labels: NDArray, needs_particles: NDArray, is_particles: NDArray
) -> list[tuple[NDArray[np.bool_], list[NDArray]]]:
    """Each set of channels that every class has, with each class's windows that have it."""
    choices = []
    for kept in map(np.array, product((True, False), repeat=whole.shape[1])):
        has_them = whole[:, kept].all(axis=1) & (is_particles[kept].any() | ~needs_particles)
        by_class = [np.flatnonzero(has_them & (labels == label)) for label in np.unique(labels)]
        if kept.any() and all(map(len, by_class)):
            choices.append((kept, by_class))
    if not choices:
        raise FirenoseError(
            "no channel runs for 120 s on end in every class: record all with the same sensors"
        )
    return choices


def _with_gain_errors(windows: Windows, features: Sequence[Feature], random: Generator) -> Windows:
    """The particle channels share one error, as their ratios tell the particles' size."""
    numbers = _channel_numbers(features)
    particles = [n for n, name in enumerate(channels_of(features)) if name in PARTICLE_CHANNELS]
    numbers = [particles[0] if number in particles else number for number in numbers]
    gains = random.lognormal(0, GAIN_SPREAD, (len(windows), 1, max(numbers) + 1)).astype(np.float32)
    low, high = np.array([(feature.low, feature.high) for feature in features], np.float32).T
    return np.clip(windows * gains[..., numbers], low, high)


def _started_late(windows: Windows, random: Generator) -> Windows:
    """A board loads the model once an event has begun, and its first tick stands in for the time before."""
    first = random.integers(0, TICKS, len(windows)) * (random.random(len(windows)) < LATE_START_CHANCE)
    return np.take_along_axis(windows, np.maximum(np.arange(TICKS), first[:, None])[..., None], axis=1)


def _dropouts(shape: tuple[int, ...], random: Generator) -> NDArray[np.bool_]:
    """(examples, channels) -> (examples, TICKS, channels)"""
    start, stop = np.sort(random.integers(-TICKS // 2, TICKS * 3 // 2, (2, *shape)), axis=0)[:, :, None]
    ticks = np.arange(TICKS)[:, None]
    return (random.random(shape) < DROPOUT_CHANCE)[:, None] & (start <= ticks) & (ticks < stop)


def _channel_numbers(features: Sequence[Feature]) -> list[int]:
    names = channels_of(features)
    return [names.index(feature.level.channel) for feature in features]
