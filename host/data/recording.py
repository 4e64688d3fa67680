"""A recording in memory, at its own sample times and in the units of the project's CSV."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Recording:
    name: str
    time_s: NDArray[np.float64]  # strictly increasing, from 0
    channels: dict[str, NDArray[np.float64]]  # keys from CHANNELS; NaN where there is no value
    labels: NDArray[np.object_] | None = None  # one string a row; "" where there is none

    @property
    def duration_s(self) -> float:
        return float(self.time_s[-1])
