"""The check that a frozen model still computes what it did when it was frozen."""

from device.channels import FRESH, HUMIDITY, NC2_5, PM2_5, PRESSURE, TEMPERATURE
from device.detect.frozen import restart
from device.reading import new_reading

if False:  # for the type checker; the compiler drops it
    from array import array

    from device.detect.frozen import FrozenModel


def fill_known_input(reading: "array[int]", second: int) -> None:
    """Five seconds of clean air, then gas, particles and heat that grow far enough to move any scorer."""
    growth = max(0, second - 4)
    for slot in range(NC2_5 + 1):
        reading[slot] = 400 + (20 << growth)
    reading[PM2_5] = 400 + (400 << growth)
    reading[TEMPERATURE] = 2000 + 200 * growth
    reading[HUMIDITY] = 5000
    reading[PRESSURE] = 940_000
    reading[FRESH] = (2 << NC2_5) - 1


def passes_known_input(model: "FrozenModel") -> bool:
    """Compare with the scores at freezing. The model keeps its baselines and refills its windows."""
    learned = model.memory[: model.BASELINES]
    reading = new_reading()
    passed = True
    try:
        for index in range(len(model.memory)):
            model.memory[index] = 0
        for second, expected in enumerate(model.KNOWN_SCORES):
            fill_known_input(reading, second)
            passed &= abs(max(0, model.step(reading, 0)) // 4 - expected) <= 3
    finally:
        model.memory[: model.BASELINES] = learned
        restart(model)
    return passed
