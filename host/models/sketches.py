"""Air drawn in straight lines, for what neither the recordings nor the scenarios hold enough of."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from host.data.recording import Recording

Course = dict[float, float]  # what is added to clean air, by the second
Size = Callable[[float, float], float]  # draws a number between two
_PERIOD_S = 4


class Sketch(NamedTuple):
    """A fire is to be caught between `from_s` and `by_s`. Other air ends at `by_s`."""

    from_s: float
    by_s: float
    pm2_5: Course | None = None
    tvoc_ppb: Course | None = None
    temperature_c: Course | None = None
    humidity_pct: Course | None = None


def _ramp(seconds: float, amount: float, start_s: float = 60) -> Course:
    return {start_s: 0, start_s + seconds: amount}


def _puff(size: Size, amount: float, clears_s: float) -> Course:
    peak_s = 60 + size(10, 60)
    return {60: 0, peak_s: amount, peak_s + clears_s / 4: amount / 3, peak_s + clears_s: amount / 20}


def _small_fire(size: Size) -> Sketch:
    seconds = size(200, 1500)
    smoke, gas = _ramp(seconds, size(350, 800)), _ramp(seconds, size(1000, 10_000))
    return Sketch(60, seconds + 300, smoke, gas, humidity_pct=_ramp(seconds, size(0.5, 7)))


def _slow_fire(size: Size) -> Sketch:
    seconds = size(3600, 30_000)
    return Sketch(seconds / 4, seconds * 0.42, _ramp(seconds, 900), _ramp(seconds, size(2000, 8000)))


def _in_polluted_air(size: Size, pm2_5: float, gas_ratio: float, held_s: float) -> Sketch:
    """Such a fire looks like a meal until its smoke has held, so only the last two minutes count."""
    seconds, usual = size(100, 900), size(1500, 5000)
    smoke, gas = _ramp(seconds, pm2_5), {60: usual, 60 + seconds: usual * gas_ratio}
    by_s = seconds + held_s
    return Sketch(by_s - 120, by_s, smoke, gas, humidity_pct=_ramp(seconds, size(0.5, 7)))


def _fire_in_polluted_air(size: Size) -> Sketch:
    return _in_polluted_air(size, size(400, 900), size(1.25, 2.5), held_s=900)


def _faint_fire_in_polluted_air(size: Size) -> Sketch:
    return _in_polluted_air(size, size(330, 600), size(1.15, 1.8), held_s=1500)


def fire_at_power_on(size: Size, least_ppb: float = 9000) -> Sketch:
    """Smoke and gas that are there from the first reading."""
    return Sketch(10, 60, {0: size(450, 950)}, {0: size(least_ppb, 50_000)})


def _sum(one: Course, other: Course) -> Course:
    times = np.array(sorted(one | other))
    return dict(zip(times, _at(times, one) + _at(times, other), strict=True))


def _fire_after_spray(size: Size) -> Sketch:
    start_s, seconds = 90 + size(10, 600), size(60, 600)
    smoke = _sum(_puff(size, size(20, 500), size(100, 400)), _ramp(seconds, size(400, 900), start_s))
    gas = _sum(_puff(size, size(3000, 50_000), size(300, 3000)), _ramp(seconds, size(1500, 20_000), start_s))
    return Sketch(start_s + seconds / 2, start_s + seconds + 60, smoke, gas)


def _clean_flame(size: Size) -> Sketch:
    seconds = size(150, 600)
    return Sketch(60, seconds + 90, None, _ramp(seconds, size(5000, 40_000)), _ramp(seconds, size(12, 25)))


def _hot_smoke(size: Size) -> Sketch:
    """A flame, to a node whose gas sensor is lost or blind."""
    seconds = size(150, 600)
    return Sketch(60, seconds + 90, _ramp(seconds, size(600, 1000)), None, _ramp(seconds, size(12, 25)))


def _dense_smoke(size: Size) -> Sketch:
    seconds = size(10, 600)
    return Sketch(60, seconds + 600, _ramp(seconds, size(880, 1000)))


def _thin_smoke(size: Size) -> Sketch:
    seconds = size(30, 3000)
    return Sketch(60, seconds + 480, _ramp(seconds, size(120, 250)))


def _faint_fire(size: Size) -> Sketch:
    seconds = size(200, 1500)
    return Sketch(60, seconds + 300, _ramp(seconds, size(70, 150)), _ramp(seconds, size(300, 1500)))


def _growing_gas(size: Size) -> Sketch:
    seconds = size(100, 1200)
    return Sketch(60, seconds + 120, None, _ramp(seconds, size(2500, 20_000)))


def _room_gas(size: Size) -> Sketch:
    seconds = size(10, 1800)
    return Sketch(0, seconds + 600, None, _ramp(seconds, size(50, 350)))


def _smoky_kitchen(size: Size) -> Sketch:
    seconds, amount = size(120, 600), size(200, 800)
    return Sketch(0, seconds + 900, _ramp(seconds, amount) | {seconds + 1200: amount / 3})


def _lasting_dust(size: Size) -> Sketch:
    seconds = size(120, 900)
    return Sketch(0, seconds + 900, _ramp(seconds, size(400, 900)))


def _aerosol(size: Size) -> Sketch:
    return Sketch(0, 900, _puff(size, size(50, 700), size(100, 900)), _puff(size, size(2000, 50_000), 2000))


def _dust_cloud(size: Size) -> Sketch:
    return Sketch(0, 400, _puff(size, size(50, 500), size(30, 120)))


def _sunshine(size: Size) -> Sketch:
    seconds = size(500, 1800)
    return Sketch(0, seconds + 600, None, _ramp(seconds, size(20, 500)), _ramp(seconds, size(5, 20)))


def _polluted_place(size: Size) -> Sketch:
    usual, seconds = size(40, 100), size(100, 3000)
    haze = {60: usual, 60 + seconds: usual * size(1, 2.5)}
    return Sketch(0, seconds + 600, haze, {0: size(100, 12_000)})


Sketcher = Callable[[Size], Sketch]
SKETCHES: dict[str, Sketcher] = {
    "small fire": _small_fire,
    "slow fire": _slow_fire,
    "fire at power-on": fire_at_power_on,
    "fire after spray": _fire_after_spray,
    "clean flame": _clean_flame,
    "dense smoke": _dense_smoke,
    "thin smoke": _thin_smoke,
    "faint fire": _faint_fire,
    "growing gas": _growing_gas,
    "room gas": _room_gas,
    "smoky kitchen": _smoky_kitchen,
    "aerosol": _aerosol,
    "dust cloud": _dust_cloud,
    "sunshine": _sunshine,
    "polluted place": _polluted_place,
    "fire in polluted air": _fire_in_polluted_air,
    "faint fire in polluted air": _faint_fire_in_polluted_air,
    "hot smoke": _hot_smoke,
    "lasting dust": _lasting_dust,
}


def draw(sketcher: Sketcher, random: Generator) -> tuple[Recording, float]:
    """One sketch of a kind, which ends when a fire should have been caught, and the second it counts from."""

    def size(low: float, high: float) -> float:
        return low * (high / low) ** random.random()

    sketch = sketcher(size)
    clean = {"pm2_5": size(1, 20), "tvoc_ppb": size(20, 200), "temperature_c": 20, "humidity_pct": 45}
    time_s = np.arange(0.0, sketch.by_s, _PERIOD_S)
    channels = {key: level + _at(time_s, getattr(sketch, key) or {0: 0}) for key, level in clean.items()}
    for key in "pm2_5", "tvoc_ppb":
        channels[key] *= random.lognormal(0, size(0.01, 0.08), len(time_s))
    return Recording("sketch", time_s, channels), sketch.from_s


def _at(time_s: np.ndarray, course: Course) -> np.ndarray:
    return np.interp(time_s, list(course), list(course.values()))
