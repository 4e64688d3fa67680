"""A table as a track: with a column for each channel, or with a row for each value."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from host.data import stations
from host.data.columns import ROW_NUMBER, Choices, Source, candidates, listed, value_sources
from host.data.names import Meaning, words
from host.data.rows import MAX_ROWS, in_table, read_rows
from host.data.stamps import holds_stamps
from host.data.table import Table, cell
from host.data.track import Track, in_order, join
from host.errors import FirenoseError

# What names a row's quantity, and its value: Home Assistant, Adafruit IO, then any other long table.
_ENTITY_COLUMNS = (
    ("entity_id", "state"),
    *(
        (name, "value")
        for name in ("feed_id", "field", "channel", "parameter", "variable", "topic", "sensor")
    ),
)
_NOT_A_SENSOR = r"(binary_sensor|switch|light|fan|automation|number|input_\w+|button|update)\."
_SLOWEST_REPEAT_S = 60
_CLOCK_PARTS = ("hours?|hh", "minutes?|min", "seconds?|sec|ss")
_DATE_PARTS = ("year", "month", "day")
_DATE_ALONE = r"^\s*\w+[-/., ]+\w+[-/., ]+\d+( 00:00:00)?\s*$"
_CLOCK_ALONE = r"^\s*(1899-12-3\d )?\d+:\d\d"
_TIME = Meaning("time", None, 0, "")


def read_table(table: Table, choices: Choices) -> Track:
    by_words = {words(name): name for name in table.names}
    for entity, value in _ENTITY_COLUMNS:
        if entity in by_words and value in by_words:
            entities = table.cells.select(cell(by_words[entity]).drop_nulls().unique()).collect().to_series()
            if len(entities) > (entity != "entity_id"):
                return _read_entities(table, entities.sort(), by_words[value], choices)
    return _read_columns(table, choices)


def _read_columns(table: Table, choices: Choices) -> Track:
    chosen = choices.among(table.path, [*table.names, ROW_NUMBER]) + stations.default_sources(table)
    sources = candidates(table.path, table.names, chosen)
    values = _require_channels(table, table.names, sources)
    times = _time_sources(table, sources)
    track = read_rows(table, times, values, table.batches(in_table(table, [*times, *values.values()])))
    track.notes.insert(0, _summary(table.names, times, values))
    if "CNT" in table.names and "Fire Alarm" in in_table(table, values.values()):
        track.notes.append("Blattmann's Fire Alarm was a manual switch, and barely follows the smoke")
    return in_order(track)


def _read_entities(table: Table, entities: pl.Series, value: str, choices: Choices) -> Track:
    names = entities.to_list()
    measuring = [name for name in names if not re.match(_NOT_A_SENSOR, name)]
    sources = candidates(table.path, measuring, choices.among(table.path, names))
    values = _require_channels(table, names, sources)
    times = _time_sources(table, candidates(table.path, table.names, choices.among(table.path, table.names)))
    rows = pl.concat(table.batches([entities.name, value, *in_table(table, times)]))
    tracks = []
    for target, source in values.items():
        own = rows.filter(cell(entities.name) == source.column).rename({value: source.column})
        tracks.append(in_order(read_rows(table, times, {target: source}, [own])))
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
    """The time column, a date column and a time-of-day column, or a column for each part of a stamp."""
    times = [source for source in sources if source.meaning.target == "time"]
    parts = _stamp_parts(table)
    if parts and all(source.column in parts and source.meaning.rank > 0 for source in times):
        return [Source(name, _TIME) for name in parts]
    times = times or _unnamed_time(table)
    if not times:
        raise FirenoseError(
            f"{table.path}: no time column among {listed(table.names)}; "
            f"name it with --column time=NAME, or use --column time={ROW_NUMBER} for a row a second"
        )
    if times[0].column not in table.names:
        return times[:1]
    sample = table.sample()
    dates = [source for source in times if _mostly(sample[source.column], _DATE_ALONE)]
    clocks = [source for source in times if _mostly(sample[source.column], _CLOCK_ALONE)]
    if times[0] in dates:  # a date needs a time of day, whatever its name, or else a finer stamp
        clocks += [Source(name, _TIME) for name in table.names if _mostly(sample[name], _CLOCK_ALONE)]
        return [times[0], clocks[0]] if clocks else [s for s in times if s not in dates][:1] or times[:1]
    return [dates[0], times[0]] if dates and times[0] in clocks else times[:1]


def _stamp_parts(table: Table) -> list[str]:
    """The columns of hour, minute and second, after those of year, month and day if it has them."""
    date, clock = (
        [name for part in parts for name in table.names if re.fullmatch(part, words(name))]
        for parts in (_DATE_PARTS, _CLOCK_PARTS)
    )
    if len(clock) != 3 or not _mostly(table.sample()[clock[0]], r"^\s*\d+\s*$"):
        return []
    return date + clock if len(date) == 3 else clock


def _unnamed_time(table: Table) -> list[Source]:
    """The one column that can only be time. A `t` may be a temperature, unless it rises in every row."""
    sample = table.sample()
    found = [name for name in table.names if holds_stamps(sample[name])]
    if "t" in table.names and (sample["t"].cast(pl.Float64, strict=False).diff() > 0).all():
        found = found or ["t"]
    return [Source(found[0], _TIME)] if len(found) == 1 else []


def _mostly(text: pl.Series, pattern: str) -> bool:
    return 2 * text.str.contains(pattern).sum() > text.count()


def _summary(names: Sequence[str], times: Sequence[Source], values: dict[str, Source]) -> str:
    used = [*times, *values.values()]
    ignored = [name for name in names if name not in {source.column for source in used}]
    pairs = (
        column if column in (meant.target, "time_s") else f"{column} as {meant.target}"
        for column, meant in used
    )
    return f"used {', '.join(pairs)}; ignored {listed(ignored) or 'none'}"
