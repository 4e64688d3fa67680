"""Bosch's floating-point compensation (BME68x SensorAPI) run backwards: from the air to ADC counts."""

import struct
from binascii import unhexlify

from .part import clip

# A real part's calibration, by the register at which each stretch starts.
CALIBRATION = {
    0x8A: unhexlify("65670300418FEDD658008E1C7FFF2E1E000097F3B5F61E"),
    0xE1: unhexlify("40542A002D14789CB9654E9FE212"),
    0x00: unhexlify("3000100000"),
}
_T2, _T3, _, _P1, _P2, _P3, _, _P4, _P5, _P7, _P6, _, _P8, _P9, _P10 = struct.unpack(
    "<hbBHhbBhhbbHhhB", CALIBRATION[0x8A]
)
_H2_HIGH, _NIBBLES, _H1_HIGH, _H3, _H4, _H5, _H6, _H7, _T1 = struct.unpack_from(
    "<BBBbbbBbH", CALIBRATION[0xE1]
)
_H1 = _H1_HIGH << 4 | _NIBBLES & 0x0F
_H2 = _H2_HIGH << 4 | _NIBBLES >> 4

# Corrections to each gas range, in per cent.
_K1 = (0, 0, 0, 0, 0, -1, 0, -0.8, 0, 0, -0.2, -0.5, 0, -1, 0, 0)
_K2 = (0, 0, 0, 0, 0.1, 0.7, 0, -0.8, -0.1, 0, 0, 0, 0, 0, 0, 0)


def _root(square: float, linear: float, value: float) -> float:
    """The x near value / linear for which square x² + linear x = value."""
    return 2 * value / (linear + (linear * linear + 4 * square * value) ** 0.5)


def temperature_counts(celsius: float) -> int:
    return clip(_root(_T3 / 4, _T2, celsius * 5120) * 16384 + _T1 * 16, 0, 0xFFFFF)


def pressure_counts(pascals: float, celsius: float) -> int:
    fine = celsius * 2560 - 64000
    offset = (fine * fine * _P6 / 131072 + fine * _P5 * 2) / 4 + _P4 * 65536
    gain = (1 + (_P3 * fine * fine / 16384 + _P2 * fine) / 524288 / 32768) * _P1
    linear = pascals
    for _ in range(4):  # the correction changes by a few per cent of the pressure, so this converges quickly
        correction = ((_P10 / 2199023255552 * linear + _P9 / 2147483648) * linear + _P8 / 32768) * linear
        linear = pascals - (correction + _P7 * 128) / 16
    return clip(1048576 - linear * gain / 6250 - offset / 4096, 0, 0xFFFFF)


def humidity_counts(percent: float, celsius: float) -> int:
    linear = _root(_H6 / 16384 + _H7 / 2097152 * celsius, 1, percent)
    gain = _H2 / 262144 * (1 + (_H4 / 16384 + _H5 / 1048576 * celsius) * celsius)
    return clip(linear / gain + _H1 * 16 + _H3 / 2 * celsius, 0, 0xFFFF)


def gas_counts(ohms: int) -> "tuple[int, int]":
    """The 10-bit count and the range that holds it."""
    ratio = 8_000_000 / max(ohms, 1)
    gas_range = 0
    while ratio > 1.32 and gas_range < 15:
        ratio /= 2
        gas_range += 1
    counts = (ratio / (1 + _K2[gas_range] / 100) - 1) * 1340 * (1 + _K1[gas_range] / 100) + 512
    return clip(counts, 0, 1023), gas_range
