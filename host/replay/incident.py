"""A saved event or any other recording, with the node that it is to be judged by."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from device.channels import FRESH
from device.detect.detector import ALARM, STATES, WARNING
from device.settings import LIMITS
from host.catalog.channels import CHANNELS
from host.catalog.profiles import Profile, get_profile
from host.data.recording import Recording
from host.data.sampling import Readings
from host.graph.frontend import FEATURE_BITS, Frontend, FrontendState
from host.graph.gas_signal import adapted
from host.graph.model import Model
from host.graph.ops import Floats
from host.replay import playback, saved_event

_SAME_WITHIN_S = 5
_RETURN_WITHIN_S = 60  # an alarm that returns rests on the air's course, of which the node keeps too little


class Change(NamedTuple):
    """The second at which the node went into `state`."""

    second: int
    state: int
    cause: str
    rules: int  # the floor's that had tripped


@dataclass(frozen=True)
class Incident:
    """A recording and a node's models. It is replayed when a result is first asked for."""

    recording: Recording
    profile: Profile
    alarm: Model | None
    warning: Model | None
    classifier: Model | None
    start_s: int = 0  # where `recording` begins, if it was cut out of a longer one

    def with_model(self, alarm: Model | None) -> "Incident":
        return replace(self, alarm=alarm)

    @cached_property
    def run(self) -> playback.Replay:
        return saved_event.replay_any(self.recording, self.profile, self.alarm, self.warning, self.classifier)

    @cached_property
    def readings(self) -> Readings:
        if self.recording.node_record:
            return saved_event.event_readings(self.recording)
        return playback.screened(self.recording, self.profile)

    @cached_property
    def channels(self) -> list[str]:
        """Those that the detector saw."""
        fresh = int(np.bitwise_or.reduce(self.readings[:, FRESH]))
        return [name for name, channel in CHANNELS.items() if fresh >> channel.slot & 1]

    @property
    def floor(self) -> tuple[float, float]:
        record = self.recording.node_record
        return record.floor if record else (LIMITS["floor_pm2_5"][0], LIMITS["floor_temperature_c"][0])

    @cached_property
    def replayed(self) -> list[Change]:
        seconds = [int(event["time_s"]) for event in self.run.events]
        return [
            Change(second, STATES.index(event["state"]), event["cause"], int(self.run.rules[second]))
            for second, event in zip(seconds, self.run.events, strict=True)
        ]

    @cached_property
    def changes(self) -> list[Change]:
        """The node's own word where there is one, and otherwise the replay's."""
        record = self.recording.node_record
        if not record:
            return self.replayed
        notes = [note for note in record.changes if note.second < len(self.readings)]
        return [Change(note.second, note.state, note.cause, note.rules) for note in notes]

    @property
    def main(self) -> Change | None:
        """The first alarm or, without one, the first warning."""
        return next((one for state in (ALARM, WARNING) for one in self.changes if one.state == state), None)

    @property
    def is_reproduced(self) -> bool:
        main = self.main
        within_s = _RETURN_WITHIN_S if main and main.cause in ("smoke", "gas", "heat") else _SAME_WITHIN_S
        return not main or any(
            one.state == main.state and abs(one.second - main.second) <= within_s for one in self.replayed
        )

    def floor_after(self, second: int) -> Change | None:
        """When the floor first trips, from this second to the end of the event."""
        states, rules = self.run.states[second:], self.run.rules[second:]
        rules = rules[: _SAME_WITHIN_S + int(np.append(states[_SAME_WITHIN_S:] == 0, True).argmax())]
        at = int((rules > 0).argmax())
        return Change(second + at, ALARM, "floor", int(rules[at])) if rules[at] else None

    def model_named(self, name: str) -> Model | None:
        """As the node runs it, on its own gas signal."""
        models = (model for model in (self.alarm, self.warning) if model and model.name == name)
        return next((adapted(model, self.recording.channels) for model in models), None)

    def first_baselines(self, model: Model) -> list[int]:
        """What the node had learned before the recording, if that is known."""
        on_node = adapted(model, self.recording.channels)
        return (
            saved_event.wound_back(on_node, self.recording).get(0, []) if self.recording.node_record else []
        )

    def features(self, model: Model) -> Floats:
        """(seconds, features), for a model from `model_named`."""
        state = FrontendState(
            baselines={key: (value, 0) for key, value in enumerate(self.first_baselines(model))}
        )
        return Frontend(model.features).run(self.readings, False, state)[0] / (1 << FEATURE_BITS)


def incident_of(recording: Recording, profile_name: str | None, model: Model | None) -> Incident:
    """What is not given is the node's own, for a saved event, and otherwise the default."""
    profile_name = saved_event.profile_name_of(recording, profile_name)
    playback.require_channels(recording, profile_name)
    return Incident(
        recording, get_profile(profile_name), *saved_event.models_of(recording, profile_name, model)
    )
