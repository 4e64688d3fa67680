"""Real recordings made harder: a fire's gas added onto other air, and heat seen through a slow sensor."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from host.data.public.entry import between
from host.data.recording import Recording

SETTLING_S = 3600
CLEAN_PPB = 300
BEFORE_IGNITION_S = 120
LAG_S = 60
_RESTING = {"tvoc_ppb": 0, "eco2_ppm": 400}
_GRID_S = 60


def dirtiest_clean_stretch(background: Recording, fire: Recording) -> Recording:
    """Of the long enough stretches that stay under 300 ppb, the one with most gas."""
    windows = _windows(background, fire)
    return _stretch(
        background, fire, np.where(windows.max(axis=1) < CLEAN_PPB, windows.mean(axis=1), -1).argmax()
    )


def steady_air(ppb: float) -> Recording:
    """A background of two equal rows, at this TVOC."""
    channels = {name: np.full(2, float(value)) for name, value in (_RESTING | {"tvoc_ppb": ppb}).items()}
    return Recording("steady air", np.arange(2.0), channels)


def stretch_near(background: Recording, fire: Recording, ppb: float) -> Recording:
    """The stretch of `background`, long enough for `fire`, whose TVOC keeps closest to `ppb`."""
    return _stretch(background, fire, np.abs(_windows(background, fire) - ppb).mean(axis=1).argmin())


def add_gas(fire: Recording, background: Recording) -> Recording:
    """An hour of the background, and then the fire's rise on top of it."""
    time_s: NDArray[np.float64] = np.concatenate(
        [np.arange(SETTLING_S, dtype=float), SETTLING_S + fire.time_s]
    )
    channels = {
        name: _at(background, name, time_s) + np.pad(fire.channels[name] - resting, (SETTLING_S, 0))
        for name, resting in _RESTING.items()
    }
    level = _at(background, "tvoc_ppb", time_s).mean()
    return Recording(f"{fire.name} on {background.name} at {level:.0f} ppb", time_s, channels)


def through_lag(fire: Recording) -> Recording:
    """The temperature at 1 Hz behind a first-order lag, on a node that was running before ignition."""
    time_s = np.arange(BEFORE_IGNITION_S + fire.duration_s + 1)
    ceiling = _at(fire, "temperature_c", time_s - BEFORE_IGNITION_S)
    return Recording(fire.name, time_s, {"temperature_c": exponential_average(ceiling, LAG_S)})


def exponential_average(values: NDArray[np.float64], time_constant: float) -> NDArray[np.float64]:
    """It starts at the first value."""
    from scipy.signal import lfilter

    share = 1 / time_constant
    return values[:1] + lfilter([share], [1, share - 1], values - values[:1])


def _at(recording: Recording, name: str, time_s: NDArray[np.float64]) -> NDArray[np.float64]:
    known = np.isfinite(recording.channels[name])
    return np.interp(time_s, recording.time_s[known], recording.channels[name][known])


def _windows(background: Recording, fire: Recording) -> NDArray[np.float64]:
    """The highest TVOC of each minute, in windows as long as the fire needs. A gap is infinitely high."""
    minutes = (background.time_s // _GRID_S).astype(int)
    tvoc = np.full(minutes[-1] + 1, np.nan)
    np.fmax.at(tvoc, minutes, background.channels["tvoc_ppb"])
    tvoc[np.isnan(tvoc)] = np.inf
    return sliding_window_view(tvoc, int(SETTLING_S + fire.duration_s) // _GRID_S + 2)


def _stretch(background: Recording, fire: Recording, window: np.integer) -> Recording:
    start_s = float(window * _GRID_S)
    return between(background, start_s, start_s + SETTLING_S + fire.duration_s + _GRID_S)
