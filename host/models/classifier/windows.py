"""Finding the events in a recording, and cutting out the windows that end inside them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from host.catalog.channels import CHANNELS
from host.data.recording import Recording
from host.errors import FirenoseError
from host.graph.features import Feature, channels_of
from host.graph.frontend import FEATURE_BITS, Frontend, FrontendState
from host.models.classifier.inputs import PERIOD_S, TICKS, event_signs, event_threshold
from host.replay.playback import screened_blocks

Windows = NDArray[np.float32]  # (windows, TICKS, features)
Ticks = NDArray[np.int64]

GAP_S = 120  # of ordinary air, that ends an event
MIN_EVENT_S = 15  # longer than one wild row of a 10 s log
_MOST_CLIPPED_SHARE = 0.1


class FeatureRows(NamedTuple):
    """A recording's features, one row a tick."""

    values: NDArray[np.float32]
    present: NDArray[np.bool_]  # any channel
    notable: NDArray[np.bool_]

    def events(self) -> list[Ticks]:
        """The ticks of each event, from its first notable one to its last."""
        ticks = np.flatnonzero(self.notable)
        bursts = np.split(ticks, np.flatnonzero(np.diff(ticks) > GAP_S // PERIOD_S) + 1)
        spans = [np.arange(burst[0], burst[-1] + 1) for burst in bursts if len(burst)]
        return [span[self.present[span]] for span in spans if (len(span) - 1) * PERIOD_S >= MIN_EVENT_S]

    def windows(self, ends: Ticks) -> Windows:
        """As on the board, the first tick after a silence stands in for the time before it."""
        ticks = np.maximum(ends[:, None] + np.arange(1 - TICKS, 1), 0)
        first = np.where(self.present[ticks], ticks[:, :1], ticks + 1).max(axis=1, keepdims=True)
        return self.values[np.maximum(ticks, first)]


def trace(features: Sequence[Feature], recording: Recording) -> FeatureRows:
    """Baselines stand still in an event, as a board's do. Free-running ones decide what is an event."""
    _require_range(recording, channels_of(features))
    signs = event_signs(features)
    frontend, held = Frontend(features), FrontendState()
    watch, free = Frontend(signs), FrontendState()
    thresholds = np.array(list(map(event_threshold, signs))) * (1 << FEATURE_BITS)
    parts, start, last_notable = [], 0, -GAP_S
    for block in screened_blocks(recording):
        seconds = start + np.arange(len(block.readings))
        notable = (np.abs(watch.run(block.readings, state=free)[0]) >= thresholds).any(axis=1)
        latest = np.maximum.accumulate(np.where(notable, seconds, last_notable))
        values, present = frontend.run(block.readings, seconds - latest < GAP_S, held)
        lately = (seconds - latest < PERIOD_S) & present
        ticks = seconds % PERIOD_S == 0
        scaled = values[ticks].astype(np.float32) / (1 << FEATURE_BITS)
        parts.append((scaled, present[ticks], lately[ticks]))
        start, last_notable = seconds[-1] + 1, latest[-1]
    return FeatureRows(*map(np.concatenate, zip(*parts, strict=True)))


def _require_range(recording: Recording, names: Sequence[str]) -> None:
    """Panels have units of their own, and a reading that is clipped all the time would pass for still air."""
    for name in names:
        if name.startswith(("photo", "ion")) and name in recording.channels:
            values, (*_, low, high) = recording.channels[name], CHANNELS[name]
            if ((values < low) | (values > high)).sum() > _MOST_CLIPPED_SHARE * np.isfinite(values).sum():
                raise FirenoseError(
                    f"{recording.name}: {name} reaches {np.nanmax(np.abs(values)):g}, and a model reads"
                    f" {low:g} to {high:g}: divide that column by the same number in all your logs"
                )
