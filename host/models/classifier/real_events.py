"""The real events that a node's classifier learns from: Vorwerk's hall, and smoke in two other rooms."""

from dataclasses import replace

import numpy as np

from host.data import public
from host.data.public.entry import between
from host.data.recording import Recording
from host.models.classifier.examples import LabelledEvent
from host.models.classifier.inputs import CLASSES, NODE_FEATURES, PERIOD_S
from host.models.classifier.other_nodes import on_another_node, scaled
from host.models.classifier.windows import trace

# The nearest class to each of the publisher's causes, model-labelled. To a gas sensor, any gas that is not
# the one sought is interference.
CLASS_OF = {
    **dict.fromkeys(("wood", "lunts", "cable"), "smouldering"),
    "candles": "flaming",
    "smoke": "steam",  # probably a fog machine
    **dict.fromkeys(("welding", "abrasive-cutting", "green-waste"), "dust"),
    **dict.fromkeys(("deodorant", "ethanol", "co", "exhaust"), "interference"),
}
SMOKE_COLLECTIONS = ("nazir", "robwiss")  # smouldering, seen by a gas or a particle sensor alone
COLLECTIONS = ("vorwerk", *SMOKE_COLLECTIONS)
PAIR_VARIANTS, SMOKE_VARIANTS = 2, 10  # the hall has nine pairs an event
HALL_WEIGHT = 3  # or its events would be lost among the scenarios of their class
GAS_GAINS = (0.25, 4)  # the hall's gas has no unit, and sensors differ
FAINT_SMOKE = 0.8  # a board can warn on less smoke than starts an event in a log
_WINDOWS_AN_EVENT = 60
_SMOKE_S = 1200  # after that, robwiss only clears


def hall_pairs() -> list[public.PublicRecording]:
    """Each event at each node."""
    return [entry for entry in public.collection("vorwerk") if entry.cause]


def smokes() -> list[public.PublicRecording]:
    """The recordings of the collections in SMOKE_COLLECTIONS."""
    return [entry for name in SMOKE_COLLECTIONS for entry in public.collection(name)]


def real_events(seed: int) -> list[LabelledEvent]:
    """Each recording in which a node notices something, a few times over, with other sensors."""
    random, events = np.random.default_rng(seed), []
    for entry in hall_pairs() * PAIR_VARIANTS + smokes() * SMOKE_VARIANTS:
        recording = with_pm1_0(entry.recording) if entry.cause else between(entry.recording, 0, _SMOKE_S)
        gas_gain = np.exp(random.uniform(*np.log(GAS_GAINS)))
        found = trace(NODE_FEATURES, on_another_node(scaled(recording, {"tvoc_ppb": gas_gain}), random))
        ticks = np.flatnonzero(found.notable | (found.values[:, 0] > FAINT_SMOKE))
        ticks = ticks[ticks * PERIOD_S >= (entry.onset_s or 0)]
        if len(ticks) and found.events():
            windows = found.windows(ticks[:: -(-len(ticks) // _WINDOWS_AN_EVENT)])
            label = CLASSES.index(CLASS_OF[entry.cause] if entry.cause else "smouldering")
            event = LabelledEvent(entry.name, entry.group, label, windows, entry.kind == "nuisance")
            events += [event] * (HALL_WEIGHT if entry.cause else 1)
    return events


def with_pm1_0(recording: Recording) -> Recording:
    """The hall has no PM1.0, so having one would mark an event as simulated. The shares are an SPS30's."""
    pm2_5 = recording.channels["pm2_5"]
    fine = np.minimum(recording.channels["nc0_5"] / 6.62, pm2_5)
    return replace(recording, channels=recording.channels | {"pm1_0": 0.963 * fine + 0.265 * (pm2_5 - fine)})
