"""A public recording, with what is known of the event in it."""

from dataclasses import dataclass, field, replace

from host.data.recording import Recording


@dataclass(frozen=True)
class PublicRecording:
    """Times are in the recording's own seconds, and None where unknown."""

    recording: Recording
    kind: str  # background, smoke, gas-fire, fire or nuisance; for NIST smouldering, flaming or cooking
    group: str  # recordings of one group share their air, so a split keeps them together
    onset_s: float | None = None  # the first sign of the event, in this project's reading
    ignition_s: float | None = None
    flame_s: float | None = None
    detector_s: float | None = None  # the first commercial smoke alarm
    alarms_s: dict[str, float] = field(default_factory=dict)  # by type: photo, ion, heat
    station: str | None = None
    cause: str | None = None  # the publisher's word for the event, such as wood or deodorant
    held_back: bool = False  # kept from all training and design, for the final figures

    @property
    def name(self) -> str:
        return self.recording.name

    @property
    def collection(self) -> str:
        return self.name.partition("/")[0]


def alone(name: str, recording: Recording, kind: str, onset_s: float | None = None) -> PublicRecording:
    """A recording that is its own group."""
    return PublicRecording(replace(recording, name=name), kind, name, onset_s)


def between(recording: Recording, first_s: float, last_s: float) -> Recording:
    """The rows from `first_s` to `last_s`, both included, with time starting at 0 and no labels."""
    kept = (recording.time_s >= first_s) & (recording.time_s <= last_s)
    channels = {name: values[kept] for name, values in recording.channels.items()}
    return Recording(recording.name, recording.time_s[kept] - recording.time_s[kept][0], channels)
