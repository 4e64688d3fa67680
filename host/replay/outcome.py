"""A user's recording replayed with a profile's models, for `firenose replay` and `firenose.replay` alike."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from device.detect.detector import STATES
from device.detect.floor import HEAT, RISE, SMOKE
from device.detect.frozen import NO_SCORE
from host.catalog.channels import gas_source
from host.catalog.profiles import Profile, get_profile
from host.data.recording import Recording
from host.graph.model import Model
from host.outputs import write_whole
from host.replay import playback, saved_event
from host.replay.screening import is_replayed
from host.tables import Column, RowLayout

_RULES = {"smoke": SMOKE, "heat": HEAT, "rise": RISE}
_TIMELINE = RowLayout(Column(width=11, is_right=True), Column())
_HEADER = "time_s,state,score,warning_score,floor_smoke,floor_heat,floor_rise,class,confidence"
SCORES_MARK = rf"\A{_HEADER}\n|Scored by Firenose".encode()


@dataclass(frozen=True, repr=False)
class Outcome:
    """What a node would have done in a recording's air. Times are in seconds from its first row."""

    recording: Recording
    profile: Profile
    model: Model | None  # the one that drove the alarm; a saved event's node may have been without
    classifier: Model | None
    run: playback.Replay

    @property
    def events(self) -> list[dict[str, Any]]:
        """Each change of state: its `time_s`, `state` and `cause`, and a `class` if it was named."""
        return self.run.events

    @property
    def faults(self) -> list[dict[str, Any]]:
        """Each fault of a sensor: its `time_s`, `sensor` and `kind`."""
        return self.run.faults

    @property
    def gaps(self) -> list[dict[str, float]]:
        """Each long stretch with no readings: its `time_s` and `length_s`."""
        return self.run.gaps

    @property
    def alarmed(self) -> bool:
        """Whether the replay alarmed, or the node that made the recording did."""
        return bool(self.recording.alarms_s) or any(event["state"] == "alarm" for event in self.events)

    @cached_property
    def scores(self) -> pl.DataFrame:
        """A row for each second, with its state and scores. Gaps have no rows, as nothing was known then."""
        return pl.concat(self._score_pieces())

    def save_scores(self, path: Path | str) -> None:
        """Write `scores` as CSV, or as Parquet if the name ends so. Only earlier scores are replaced."""

        def write_csv(file: BinaryIO) -> None:
            for index, piece in enumerate(self._score_pieces()):
                file.write(piece.write_csv(include_header=index == 0).encode())

        def write_parquet(file: BinaryIO) -> None:
            schema = next(self._score_pieces()).schema
            pieces = register_io_source(lambda *_: self._score_pieces(), schema=schema)
            pieces.sink_parquet(packed := io.BytesIO(), metadata={"origin": "Scored by Firenose"})
            file.write(packed.getbuffer())  # Polars would report a full disk as a fault of the format

        is_parquet = Path(path).suffix.lower() == ".parquet"
        write_whole({Path(path): write_parquet if is_parquet else write_csv}, SCORES_MARK)

    def beside_no_model(self) -> dict[str, playback.Replay]:
        """This replay and that of a node with no model, by the names that a plot gives them."""
        alone = saved_event.replay_any(self.recording, self.profile, None, None, None)
        return ({self.model.name: self.run} if self.model else {}) | {"no model": alone}

    def as_json(self) -> dict[str, Any]:
        """What `firenose replay --json` prints."""
        reported = {"reported_alarms_s": list(self.recording.alarms_s)} if self.recording.alarms_s else {}
        return self.run.as_json() | reported

    def __repr__(self) -> str:
        """What `firenose replay` prints."""
        lines = [(fault["time_s"], f"fault    {fault['sensor']} {fault['kind']}") for fault in self.faults]
        lines += [(gap["time_s"], f"gap      no readings for {gap['length_s']:,.0f} s") for gap in self.gaps]
        lines += [(event["time_s"], _described(event)) for event in self.events]
        lines += [(time_s, "reported the node itself went into alarm") for time_s in self.recording.alarms_s]
        alarms = sum(event["state"] == "alarm" for event in self.events)
        total = f"{self.run.samples:,} samples, {alarms or 'no'} alarm{'s' * (alarms > 1)}"
        if self.alarmed and not alarms:
            total = (
                f"{self.run.samples:,} samples; the node alarmed, but these readings alone do not show why"
            )
        return "\n".join([*(_TIMELINE.row(f"{time_s:.0f} s", text) for time_s, text in sorted(lines)), total])

    def _score_pieces(self) -> Iterator[pl.DataFrame]:
        """The table a few hours at a time, so that a year of it can be written in little memory."""
        traces, stop_s = self.run.traces, 0
        gap_edges_s = [s for gap in self.gaps for s in (gap["time_s"], gap["time_s"] + gap["length_s"])]
        states, labels = pl.Enum(STATES), pl.Enum(self.classifier.labels if self.classifier else [])
        traced = pl.col("score", "warning_score", "class", "confidence").replace(NO_SCORE, None)
        for stretches in zip(*(trace.stretches() for trace in traces.values()), strict=True):
            start_s, stop_s = stop_s, stop_s + len(stretches[0])
            if any(
                gap["time_s"] <= start_s and stop_s <= gap["time_s"] + gap["length_s"] for gap in self.gaps
            ):
                continue
            time_s = np.arange(start_s, stop_s)
            piece = pl.DataFrame({"time_s": time_s} | dict(zip(traces, stretches, strict=True)))
            outside_gaps = np.searchsorted(gap_edges_s, time_s, side="right") % 2 == 0
            yield (
                piece.filter(outside_gaps)
                .with_columns(traced)
                .select(
                    "time_s",
                    _named("state", states),
                    (pl.col("score", "warning_score") / 1000).round(3),
                    *((pl.col("rules") & bit > 0).alias(f"floor_{rule}") for rule, bit in _RULES.items()),
                    _named("class", labels),
                    (pl.col("confidence") / 1000).round(3),
                )
            )


def _named(column: str, names: pl.Enum) -> pl.Expr:
    return pl.lit(names.categories.cast(names)).gather(pl.col(column).cast(pl.UInt32)).alias(column)


def _described(event: dict[str, Any]) -> str:
    text = f"{event['state']:<8} {event['cause']}"
    if "class" in event:
        text += f", like {event['class']} ({event['confidence']:.0%})"
    if event.get("rests_on_one_row"):
        text += "; it rests on one row, held until the next, and a node would ignore a brief spike"
    return text


def outcome_of(
    recording: Recording, profile_name: str | None, model: Model | None, report: Callable[[str], None]
) -> Outcome:
    """Replay with the profile's models, or with `model` for the alarm. `report` is told what was left out."""
    profile_name = saved_event.profile_name_of(recording, profile_name)
    profile = get_profile(profile_name)
    playback.require_channels(recording, profile_name)
    measured = recording.measured
    if dropped := [name for name in measured if not (is_replayed(name, profile) or recording.node_record)]:
        report(f"Not replayed, as the {profile_name} profile has no sensor for them: {', '.join(dropped)}")
    if "pm2_5" not in measured and not gas_source(measured):
        report("With neither PM2.5 nor a gas sensor's signal, this replay cannot see smoke")
    alarm, warning, classifier = saved_event.models_of(recording, profile_name, model)
    run = saved_event.replay_any(recording, profile, alarm, warning, classifier)
    return Outcome(recording, profile, alarm, classifier, run)
