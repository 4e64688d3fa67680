"""A table as a track: with a column for each channel, or with a row for each value."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from host.data import stations, units
from host.data.cells import NumberColumn, has_commas
from host.data.channels import CHANNELS
from host.data.columns import ROW_NUMBER, Choices, Source, candidates, listed, value_sources
from host.data.names import words
from host.data.stamps import ELAPSED, Stamps, TimeColumn
from host.data.table import LINE, OVERFLOW, Table, cell
from host.data.track import Track, in_order, join
from host.data.writer import TEXT_GUARD
from host.errors import FirenoseError

MAX_ROWS = 64_000_000

_ENTITY_COLUMNS = (("entity_id", "state"), ("feed_id", "value"))  # Home Assistant, Adafruit IO
_SLOWEST_REPEAT_S = 60


def read_table(table: Table, choices: Choices) -> Track:
    by_words = {words(name): name for name in table.names}
    for entity, value in _ENTITY_COLUMNS:
        if entity in by_words and value in by_words:
            entities = table.cells.select(cell(by_words[entity]).drop_nulls().unique()).collect().to_series()
            if entity == "entity_id" or len(entities) > 1:
                return _read_entities(table, entities.sort(), by_words[value], choices)
    return _read_columns(table, choices)


def _read_columns(table: Table, choices: Choices) -> Track:
    chosen = choices.among(table.path, [*table.names, ROW_NUMBER]) + stations.default_sources(table)
    sources = candidates(table.path, table.names, chosen)
    values = _require_channels(table, table.names, sources)
    times = _time_sources(table, sources)
    track = _track(table, times, values, table.batches(_in_table(table, [*times, *values.values()])))
    track.notes.insert(0, _summary(table.names, times, values))
    return in_order(track)


def _read_entities(table: Table, entities: pl.Series, value: str, choices: Choices) -> Track:
    names = entities.to_list()
    values = _require_channels(table, names, candidates(table.path, names, choices.among(table.path, names)))
    times = _time_sources(table, candidates(table.path, table.names, choices.among(table.path, table.names)))
    rows = pl.concat(table.batches([entities.name, value, *_in_table(table, times)]))
    tracks = []
    for target, source in values.items():
        own = rows.filter(cell(entities.name) == source.column).rename({value: source.column})
        tracks.append(in_order(_track(table, times, {target: source}, [own])))
    notes = [_summary(names, times, values), *(note for track in tracks for note in track.notes)]
    if words(entities.name) == "entity_id":
        end_s = max(track.time_s[-1] for track in tracks)
        tracks = [_held_until_changed(track, end_s) for track in tracks]
    return replace(join(tracks), name=table.path.name, notes=notes)


def _held_until_changed(track: Track, end_s: float) -> Track:
    """Home Assistant stores only changes, so repeat each state at the sensor's own pace."""
    spans = np.diff(track.time_s, append=end_s)
    period_s = np.percentile(spans[:-1], 25) if len(spans) > 1 else _SLOWEST_REPEAT_S
    period_s = np.clip(np.round(period_s), 1, _SLOWEST_REPEAT_S)
    spans[-1] += period_s
    repeats = np.maximum(np.floor(spans / period_s + 0.25), 1).astype(np.intp)
    if repeats.sum() > MAX_ROWS:
        raise FirenoseError(f"{track.name}: spans more than {MAX_ROWS:,} readings; check its time stamps")
    held = track.rows(np.repeat(np.arange(len(spans)), repeats))
    nth = np.arange(repeats.sum()) - np.repeat(np.cumsum(repeats) - repeats, repeats)
    return replace(held, time_s=np.minimum(held.time_s + nth * period_s, end_s))


def _require_channels(table: Table, names: Sequence[str], sources: Sequence[Source]) -> dict[str, Source]:
    values = value_sources(table.path, sources)
    if not values.keys() - {"label"}:
        example = next((name for name in names if words(name) in ("field1", "value")), "NAME")
        raise FirenoseError(
            f"{table.path}: no sensor column recognised among {listed(names) or 'its rows'}; "
            f"say what they hold, as in --column pm2_5={table.path.name}:{example}"
        )
    return values


def _time_sources(table: Table, sources: Sequence[Source]) -> list[Source]:
    """The time column, or a date column and a time-of-day column."""
    times = [source for source in sources if source.meaning.target == "time"]
    if not times:
        raise FirenoseError(
            f"{table.path}: no time column among {listed(table.names)}; "
            f"name it with --column time=NAME, or use --column time={ROW_NUMBER} for a row a second"
        )
    if len(times) == 1 or times[0].column not in table.names:
        return times[:1]
    sample = table.sample()
    dates = [s for s in times if _mostly(sample[s.column], r"^\s*\w+[-/., ]+\w+[-/., ]+\d+( 00:00:00)?\s*$")]
    clocks = [s for s in times if _mostly(sample[s.column], r"^\s*(1899-12-3\d )?\d+:\d\d")]
    return [dates[0], clocks[0]] if dates and clocks and times[0] in (dates[0], clocks[0]) else times[:1]


def _mostly(text: pl.Series, pattern: str) -> bool:
    return 2 * text.str.contains(pattern).sum() > text.count()


def _in_table(table: Table, sources: Iterable[Source]) -> list[str]:
    return [source.column for source in sources if source.column in table.names]


def _summary(names: Sequence[str], times: Sequence[Source], values: dict[str, Source]) -> str:
    used = [*times, *values.values()]
    ignored = [name for name in names if name not in {source.column for source in used}]
    pairs = (
        column if column in (meant.target, "time_s") else f"{column} as {meant.target}"
        for column, meant in used
    )
    return f"used {', '.join(pairs)}; ignored {listed(ignored) or 'none'}"


def _track(
    table: Table, times: Sequence[Source], values: dict[str, Source], batches: Iterable[pl.DataFrame]
) -> Track:
    numbers = [
        NumberColumn(table.path, column, target, meant.unit)
        for target, (column, meant) in values.items()
        if target != "label"
    ]
    label = [values["label"]] if "label" in values else []
    text = _convert(table, batches, numbers, _in_table(table, [*times, *label]))
    stamps = _stamps(table, times, text)
    channels = {column.target: units.converted(column) for column in numbers}
    track = Track(table.path.name, stamps.clock, stamps.seconds, channels)
    if label:
        track = replace(track, labels=_labels(text[label[0].column]))
    track = _with_times(table, track, text, times[0].column)
    track.notes.extend(
        f"left out {column.unreadable} unreadable in {column.name}, first {column.first_unreadable}"
        for column in numbers
        if column.unreadable
    )
    units.counts_from_plantower(track.channels)
    is_renamed = "nc1_0" in values and values["nc1_0"].column not in CHANNELS
    if is_renamed and units.accumulate_bins(track.channels):
        track.notes.append("added up the particle counts, which were of separate size bins")
    return track


def _convert(
    table: Table, batches: Iterable[pl.DataFrame], numbers: Sequence[NumberColumn], kept: list[str]
) -> pl.DataFrame:
    """Feed the number columns, and return the `kept` columns as text."""
    texts, rows = [], 0
    for batch in batches:
        rows += len(batch)
        if rows > MAX_ROWS:
            raise FirenoseError(f"{table.path}: has more than the limit of {MAX_ROWS:,} rows; split it")
        batch = _without_overflow(table, batch)
        commas = has_commas(batch.select(map(cell, {column.name for column in numbers})))
        for column in numbers:
            column.add(batch, commas)
        texts.append(batch.select(LINE, *map(cell, dict.fromkeys(kept))))
    if not rows:
        raise FirenoseError(f"{table.path}: has a header but no rows")
    return pl.concat(texts)


def _without_overflow(table: Table, batch: pl.DataFrame) -> pl.DataFrame:
    """A row with too many cells has its values under the wrong names, so they cannot be used."""
    too_long = batch[OVERFLOW].str.strip_chars().fill_null("") != ""
    if too_long.sum() > max(2, len(batch) // 100) or (len(batch) and too_long.all()):
        raise FirenoseError(
            f"{table.path}: line {batch.filter(too_long)[LINE][0]} has more cells than the header has names; "
            "name every column, and quote any cell that holds the separator"
        )
    return batch.filter(~too_long) if too_long.any() else batch


def _stamps(table: Table, times: Sequence[Source], text: pl.DataFrame) -> Stamps:
    name = times[0].column
    if name not in table.names:
        return Stamps(np.arange(len(text), dtype=np.float64), ELAPSED)
    if len(times) == 2:
        date = text[name].str.replace(" 00:00:00", "")
        text = text.with_columns(
            (date + " " + text[times[1].column].str.replace(r"1899-\S+", "")).alias(name)
        )
    return TimeColumn(table.path, name, times[0].meaning.unit).parse(text)


def _labels(text: pl.Series) -> NDArray[np.object_]:
    plain = text.fill_null("").str.strip_chars().str.replace(f"^{TEXT_GUARD}([-=+@])", "$1")
    return plain.unique().sort().to_numpy()[plain.rank("dense").to_numpy() - 1]


def _with_times(table: Table, track: Track, text: pl.DataFrame, name: str) -> Track:
    """Leave out the rows that have no time: blank ones, remarks and repeated headers."""
    has_value = np.zeros(len(text), bool)
    for values in track.channels.values():
        has_value |= np.isfinite(values)
    timed = np.isfinite(track.time_s)
    # A line cut short inside its stamp.
    if len(text) > 1 and not has_value[-1] and track.time_s[-1] < track.time_s[-2]:
        timed[-1] = False
    if (lost := text.filter(has_value & ~timed)).height:
        first = f"{(lost[name][0] or '')[:40]!r} on line {lost[LINE][0]}"
        if not timed.any() or lost[name].str.contains(r"\d").sum() > max(2, len(text) // 100):
            raise FirenoseError(
                f"{table.path}: cannot read the time {first}; use seconds or a stamp like 2024-03-01 12:00:00"
            )
        track.notes.append(f"left out {lost.height} rows with no time, first {first}")
    if not timed.any():
        raise FirenoseError(f"{table.path}: has a header but no rows with a time")
    return track if timed.all() else track.rows(timed)
