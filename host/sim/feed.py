"""Writes the readings that the simulated parts measure, one a second."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from device.channels import FRESH, GAS_OHM, HUMIDITY, NC0_5, NC1_0, NC2_5, PM1_0, PM2_5, TVOC, VOC_TICKS
from device.reading import ABSENT
from device.sensors.resistance import GAS_EXPONENT
from host.catalog.channels import NODE_CHANNELS, TYPICAL, gas_source
from host.catalog.parts import measured_channels
from host.data.sampling import Readings, period_s, reading_blocks
from host.sim.bench import Bench

# A fitted part reports all its channels. One that the recording lacks rests as in clean air, and ripples by
# this share of its range, or by one step, since the part would otherwise look stuck.
_RIPPLE = 2e-6
# Missing particle channels keep to PM2.5, in the proportions of a real SPS30's sample.
_PER_PM2_5 = {PM1_0: 0.767, NC0_5: 4.856, NC1_0: 5.881, NC2_5: 6.109}
TICKS_PER_DOUBLING = 870  # SGP40 datasheet, table 1: from 710 to 1,030 between parts
_BACKGROUND_PPB = 100  # what an SGP30 leaves out, as it reads 0 in the cleanest air that it has known


def write_feed(bench: Bench, path: Path) -> None:
    """Write rows of 32-bit readings. The last is the air from the recording's end onwards."""
    is_slow = period_s(bench.recording.time_s) > 1.5
    with path.open("wb") as file:
        for block in reading_blocks(bench.recording):
            _rest_missing_channels(block, bench.channels)
            _complete_particles(block)
            _convert_gas(block, bench)
            _add_noise(block, is_slow)
            block.tofile(file)
        held = block[-1]  # the air stays like this, and the parts go on measuring it
        held[FRESH] = -1
        held.tofile(file)


def gas_ratio(tvoc_ppb: NDArray) -> NDArray[np.float64]:
    """How many times the gas of clean air there is, where an SGP30 reads this."""
    return (np.maximum(tvoc_ppb, 0) + _BACKGROUND_PPB) / _BACKGROUND_PPB


def _ripple(block: Readings) -> NDArray[np.int64]:
    return np.arange(len(block)) * 2 % 5 - 2


def _rest_missing_channels(block: Readings, recorded: set[str]) -> None:
    for name, (slot, scale, low, high) in NODE_CHANNELS.items():
        if name not in recorded and slot not in _PER_PM2_5:
            clean, ripple = TYPICAL[name][0] * scale, max(1, _RIPPLE * (high - low) * scale)
            block[:, slot] = np.rint(clean + ripple * _ripple(block))
            block[:, FRESH] |= 1 << slot


def _complete_particles(block: Readings) -> None:
    for slot, ratio in _PER_PM2_5.items():
        missing = (block[:, slot] == ABSENT) & (block[:, PM2_5] != ABSENT)
        block[missing, slot] = block[missing, PM2_5] * ratio


def _convert_gas(block: Readings, bench: Bench) -> None:
    """A node whose gas sensor is not the recording's gets the recording's TVOC, by that sensor's slope."""
    source, ratio = gas_source(measured_channels(bench.parts)), gas_ratio(block[:, TVOC])
    if source == "voc_ticks" and source not in bench.channels:
        block[:, VOC_TICKS] -= np.rint(TICKS_PER_DOUBLING * np.log2(ratio)).astype(np.int32)
        block[block[:, TVOC] == ABSENT, VOC_TICKS] = ABSENT
    elif source == "gas_ohm" and source not in bench.channels:
        block[:, GAS_OHM] = block[:, GAS_OHM] * ratio**-GAS_EXPONENT


def _add_noise(block: Readings, is_slow: bool) -> None:
    """The rows of a logger that is slow, or rounds, stand still for minutes. A working part never does."""
    for slot, logged_step, noisy_slot in (HUMIDITY, 10, HUMIDITY), (PM2_5, 100, NC0_5):
        values = np.unique(block[block[:, slot] != ABSENT, slot])
        if is_slow or (len(values) > 1 and not (values % logged_step).any()):
            block[:, noisy_slot] += (_ripple(block) > 0) & (block[:, noisy_slot] > 0)
