"""What is judged: a recording, the profile that it is played to, and when an alarm is right."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from host.data import remix
from host.data.public import PublicRecording, available, collection, find, vorwerk
from host.data.recording import Recording
from host.data.sampling import sample_count
from host.data.stretches import pieces
from host.models.corpus import FIRE_LABELS, labelled
from host.replay.episodes import Flags, episode_spans

GAS_FIRES = "gas fires"
ON_CLEAN_AIR = "gas fires added to air under 300 ppb"
ON_POLLUTED_AIR = "gas fires added to air at 2,000 ppb"
GAS_BACKGROUND = "gas background"
WILD_LOG = "background with a faulty gas sensor"
SMOKE = "smoke"
ORDINARY_AIR = "ordinary air"
HOUSEHOLDS = "households with cooking"
HOMES = "homes with cooking"
GYM = "a gym"
HELD_BACK = ", held back"
HALL_FIRES, HALL_DEODORANT, HALL_OTHERS = "fires in a hall", "deodorant in a hall", "other events in a hall"
HALL_NIGHTS = "nights in a hall"
HEAT = "flaming fires, by heat alone"
OWN = "your recordings"

# Lead time on the first is drawn against false alarms in the second.
CURVES = ((GAS_FIRES, GAS_BACKGROUND), (SMOKE, ORDINARY_AIR), (SMOKE, HOUSEHOLDS), (OWN, OWN))
MONTHS_OF_AIR = {"awair": GYM, "hengh": HOMES, "quito": HOUSEHOLDS}
OTHER_GAS_SCALES = (100, 1000)

HIT_WINDOW_S = 1200
ONSET_DOUBT_S = 120  # an onset read from the data may be this late
CLEARING_S = 1800  # after a labelled fire, an alarm is neither a hit nor false


class Fire(NamedTuple):
    """An alarm that starts in [start_s, end_s) is a hit. The seconds in [onset_s, peak_s) count as fire."""

    onset_s: int
    peak_s: int
    start_s: int
    end_s: int
    clear_s: int  # from here on an alarm is false again
    detector_s: float | None = None


@dataclass(frozen=True, eq=False)
class Case:
    """A recording to be judged. With no `fires`, all of it is background."""

    recording: Recording
    group: str
    profile: str
    fires: tuple[Fire, ...] = ()
    source: str = ""  # the public event or place that must be left out to judge this one
    labels: Flags | None = None  # a user's own: fire or not, for every second
    is_routine: bool = False  # one of many alike, which only the models and the plain rules face

    @property
    def name(self) -> str:
        return self.recording.name

    def calm(self) -> Flags:
        """The seconds in which an alarm is false."""
        return ~self._within([(fire.start_s, fire.clear_s) for fire in self.fires])

    def burning(self) -> Flags:
        spans = [(fire.onset_s, fire.peak_s) for fire in self.fires]
        return self._within(spans) if self.labels is None else self.labels

    def _within(self, spans: list[tuple[int, int]]) -> Flags:
        flags = np.zeros(sample_count(self.recording), bool)
        for start, stop in spans:
            flags[start:stop] = True
        return flags


def public_cases(profile: str, full: bool) -> Iterator[Case]:
    """`full` adds the months of everyday air, and the hall's other gas scales."""
    yield from _gas_cases() if profile == "bushfire" else _smoke_cases(profile)
    if profile != "bushfire" and "vorwerk" in available():
        for scale in (vorwerk.PPB_PER_UNIT, *OTHER_GAS_SCALES * full):
            yield from hall_cases(profile, scale)
    # Only `home` is for places where people cook.
    for name in (MONTHS_OF_AIR if profile == "home" else ["awair"]) if full else ():
        for entry in sorted(collection(name), key=lambda entry: entry.held_back):
            group = MONTHS_OF_AIR[name] + HELD_BACK * entry.held_back
            yield from (
                Case(p, group, profile, (), entry.group, is_routine=True) for p in pieces(entry.recording)
            )


def at_scale(group: str, ppb_per_unit: int) -> str:
    """The group's name, with the gas scale added unless that is the usual one."""
    return group if ppb_per_unit == vorwerk.PPB_PER_UNIT else f"{group}, at {ppb_per_unit:,} ppb a unit"


def _gas_cases() -> Iterator[Case]:
    fires = [_gas_fire(entry) for entry in collection("nazir")]
    log, house = find("tugraz/log_2"), find("iiith/house")
    yield from fires
    for case in fires:
        stretches = [remix.dirtiest_clean_stretch(each.recording, case.recording) for each in (log, house)]
        for air in *stretches, remix.steady_air(remix.CLEAN_PPB - 1):
            yield _added(case, air, ON_CLEAN_AIR)
    for case in fires:
        yield _added(case, remix.stretch_near(log.recording, case.recording, 2000), ON_POLLUTED_AIR)
    for entry in log, house:
        yield _background(entry, GAS_BACKGROUND, "bushfire")
    yield _background(find("tugraz/log_1"), WILD_LOG, "bushfire")


def _smoke_cases(profile: str) -> Iterator[Case]:
    entries = [entry for name in ("blattmann", "robwiss", "iiith") for entry in collection(name)]
    yield from (_smoke(entry, profile) for entry in entries if entry.kind == "smoke")
    yield from (_background(entry, ORDINARY_AIR, profile) for entry in entries if entry.kind == "background")
    if profile == "home":
        yield from (_heat(e) for e in collection("nist") if e.kind == "flaming" and e.station == "room")


def hall_cases(profile: str, scale: int) -> Iterator[Case]:
    """Every pair is timed as a fire is, so a hit on any other event is a false alarm."""
    for entry in sorted(collection("vorwerk"), key=lambda entry: (entry.kind, entry.cause != "deodorant")):
        if entry.kind == "background":
            if scale == vorwerk.PPB_PER_UNIT:
                yield Case(entry.recording, HALL_NIGHTS, profile, (), entry.group, is_routine=True)
            continue
        recording = vorwerk.at_gas_scale(entry, scale).recording
        group = HALL_DEODORANT if entry.cause == "deodorant" else HALL_OTHERS
        group = at_scale(HALL_FIRES if entry.kind == "fire" else group, scale)
        onset, end = int(entry.onset_s or 0), sample_count(recording)
        yield Case(
            recording, group, profile, (Fire(onset, end, onset, end, end),), entry.group, is_routine=True
        )


def own_cases(recordings: Sequence[Recording], profile: str) -> Iterator[Case]:
    """Rows labelled fire make a fire, which ignites at the first of them. All else is background."""
    for recording in recordings:
        for piece in pieces(recording, FIRE_LABELS):
            spans = episode_spans(labels := labelled(piece).fire)
            fires = tuple(
                Fire(a, b, a, a + HIT_WINDOW_S, max(b + CLEARING_S, a + HIT_WINDOW_S)) for a, b in spans
            )
            yield Case(piece, OWN, profile, fires, recording.name, labels)


def _background(entry: PublicRecording, group: str, profile: str) -> Case:
    return Case(entry.recording, group, profile, (), entry.name)


def _gas_fire(entry: PublicRecording) -> Case:
    detector_s, end = int(entry.detector_s or 0), sample_count(entry.recording)
    start = max(0, detector_s - HIT_WINDOW_S)
    fire = Fire(max(start, int(entry.onset_s or 0)), detector_s, start, detector_s, end, detector_s)
    return Case(entry.recording, GAS_FIRES, "bushfire", (fire,), entry.name)


def _added(case: Case, background: Recording, group: str) -> Case:
    fire = Fire(*(int(time_s or 0) + remix.SETTLING_S for time_s in case.fires[0]))
    return replace(case, recording=remix.add_gas(case.recording, background), group=group, fires=(fire,))


def _smoke(entry: PublicRecording, profile: str) -> Case:
    recording, onset = entry.recording, int(entry.onset_s or 0)
    peak, end = int(recording.time_s[np.nanargmax(recording.channels["pm2_5"])]), sample_count(recording)
    return Case(
        recording, SMOKE, profile, (Fire(onset, peak, max(0, onset - ONSET_DOUBT_S), end, end),), entry.name
    )


def _heat(entry: PublicRecording) -> Case:
    recording = remix.through_lag(entry.recording)
    ignition, end = remix.BEFORE_IGNITION_S + round(entry.ignition_s or 0), sample_count(recording)
    peak = int(np.argmax(recording.channels["temperature_c"]))
    detector_s = entry.detector_s and entry.detector_s + remix.BEFORE_IGNITION_S
    fire = Fire(ignition, peak, ignition, ignition + HIT_WINDOW_S, end, detector_s)
    return Case(recording, HEAT, "home", (fire,), entry.name)
