"""An anomaly model's thresholds, from a wanted rate of false episodes on background it did not train on."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from host.data.recording import Recording
from host.data.sampling import readings
from host.errors import FirenoseError
from host.graph.floating import predict
from host.graph.model import Model
from host.models.background import Background
from host.models.corpus import TrainingRecording, note
from host.replay.episodes import DAY_S, accumulated, episode_starts, threshold_for

# False alarms a day. Few users record for long enough to show the rate that the public air can.
PUBLIC_RATE, OWN_RATE = 0.02, 0.1
WARNINGS_AN_ALARM = 10
# The worst moment of one week is no bound on the next. In the size of a rise, this is about 5 %.
MARGIN = 1.15
# For alarm and warning. The first is as high as still catches gas that builds to 2,000 ppb over half an
# hour. A warning needs only room for fixed point's rounding.
PUBLIC_MARGINS = (1.2, 1.01)
# Steps up from 100 ppb of TVOC. The ordinary ones are about the worst of the public air, for
# alarm and for warning, and stand in for the rare events that a short or simulated background has not met.
NOISE_STEP_PPB = 50
ORDINARY_STEPS_PPB = (900, 185)
FIRE_STEP_PPB = 1500  # a step that should alarm


def choose_thresholds(
    raw: Model, background: Background, rate: float | None
) -> tuple[list[float], dict[str, float]]:
    """A threshold for each output, and the figures for the model's card."""
    days, is_public = background.held_out_days, background.public_threshold
    if not days:
        raise FirenoseError("too little data: no gas readings are left to set the threshold on")
    rate = rate or (PUBLIC_RATE if is_public else OWN_RATE)
    is_short = days * rate < 1
    if is_short:
        note(_too_short(days, rate))
    held_out = _scores(raw, background.held_out)
    # The part that trained may only raise a threshold: the rate must hold on the whole recording too.
    parts = [held_out] if is_public else [held_out, held_out + _scores(raw, background.training)]
    scored_share = sum(int(np.isfinite(scores[:, 0]).sum()) for scores in held_out) / (days * DAY_S)
    thresholds = []
    for output in range(raw.output.index.size):
        wanted = rate * WARNINGS_AN_ALARM**output / scored_share
        measured = max(threshold_for([scores[:, output] for scores in part], wanted) for part in parts)
        least = _step_scores(raw, ORDINARY_STEPS_PPB[output] if is_short else NOISE_STEP_PPB)[output]
        thresholds.append(max(measured * (PUBLIC_MARGINS[output] if is_public else MARGIN), float(least)))
    if thresholds[0] > _step_scores(raw, FIRE_STEP_PPB)[0]:
        note("This threshold is high enough to miss fires. `firenose calibrate` checks a model on some.")
    episodes = sum(len(episode_starts(accumulated(scores[:, 0] >= thresholds[0]))) for scores in held_out)
    return thresholds, {
        "threshold": round(thresholds[0], 3),
        "days of background not trained on": round(days, 2),
        "false episodes in them": episodes,
    }


def _too_short(days: float, rate: float) -> str:
    return (
        f"The background is too short to show {rate:g} false episodes a day. That takes {1 / rate:.3g} days"
        f" beyond the part that trains, and it has {days:.2g}."
        " The threshold is kept at least as high as ordinary indoor air needs."
    )


def _scores(raw: Model, sources: Iterable[TrainingRecording]) -> list[NDArray]:
    return [predict(raw, source.readings) for source in sources]


def _step_scores(raw: Model, step_ppb: float) -> NDArray:
    seconds = np.arange(900.0)
    channels = {"tvoc_ppb": 100 + step_ppb * (seconds >= 300), "eco2_ppm": np.full_like(seconds, 400)}
    return np.nanmax(predict(raw, readings(Recording("step", seconds, channels))), axis=0)
