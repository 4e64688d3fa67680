"""An anomaly model's threshold, from a wanted rate of false episodes on background it did not train on."""

import numpy as np
from numpy.typing import NDArray

from host.data.recording import Recording
from host.data.sampling import readings
from host.errors import FirenoseError
from host.evaluate.episodes import DAY_S, accumulated, episode_starts, threshold_for
from host.graph.floating import predict
from host.graph.model import Model
from host.models.background import Background
from host.models.sources import note

# The worst moment of one week is no bound on the next. In the size of a rise, this is about 5 %.
MARGIN = 1.15
# Steps up from 100 ppb of TVOC that never alarm. The larger is about the most that the public backgrounds
# do in nine days, and stands in for the rare events that a short or simulated background has not met.
NOISE_STEP_PPB = 50
ORDINARY_STEP_PPB = 185


def choose_threshold(raw: Model, background: Background, rate: float) -> tuple[float, dict[str, float]]:
    """The threshold, and the figures for the model's card."""
    held_out = [predict(raw, source.readings)[:, 0] for source in background.held_out]
    days = sum(int(np.isfinite(scores).sum()) for scores in held_out) / DAY_S
    if not days:
        raise FirenoseError("too little data: no gas readings are left to set the threshold on")
    measured = threshold_for(held_out, rate)
    too_short = days * rate < 1 and not background.public_threshold
    if too_short:
        note(
            f"The background is too short to show {rate:g} false episodes a day: that takes"
            f" {1 / rate:.3g} days, and {days:.2f} were left to set the threshold."
            " It is kept at least as high as ordinary air needs."
        )
    threshold = max(MARGIN * measured, _step_score(raw, ORDINARY_STEP_PPB if too_short else NOISE_STEP_PPB))
    return threshold, {
        "threshold": round(threshold, 3),
        "days of background not trained on": round(days, 2),
        "false episodes in them": _episodes(held_out, threshold),
    }


def _episodes(scores: list[NDArray], threshold: float) -> int:
    return sum(len(episode_starts(accumulated(score >= threshold))) for score in scores)


def _step_score(raw: Model, step_ppb: float) -> float:
    seconds = np.arange(600.0)
    channels = {"tvoc_ppb": 100 + step_ppb * (seconds >= 300), "eco2_ppm": np.full_like(seconds, 400)}
    return float(np.nanmax(predict(raw, readings(Recording("step", seconds, channels)))))
