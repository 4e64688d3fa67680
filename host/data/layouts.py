"""A table as a track: with a column for each channel, or with a row for each value."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from host.data import stations
from host.data.columns import ROW_NUMBER, Ask, Choices, ColumnUse, candidates, listed, value_sources
from host.data.names import TEXTS, Meaning, is_switch, words
from host.data.rows import MAX_ROWS, Rows
from host.data.spool import has_values
from host.data.stamps import stamp_kind
from host.data.table import Batches, RawTable, cell
from host.data.track import Track, join
from host.errors import FirenoseError

# What names a row's quantity, and its value: Home Assistant, Adafruit IO, then any other long table.
_ENTITY_COLUMNS = {"entity_id": "state"} | dict.fromkeys(
    ("feed_id", "field", "channel", "parameter", "variable", "topic", "sensor"), "value"
)
_UNIT_COLUMN = r"units?(_of_measure(ment)?)?"
_NODE_COLUMN = r"(node|device|sensor|location|station|site|room|host)s?(_?(id|index|name))?|mac(_address)?"
_LIKELY_SMOKE = r"(?i)pm|^p2$|2.?5|dust|smoke|particul|field|value"
_SLOWEST_REPEAT_S = 60
_TIME = Meaning("time", None, 0, "")


def read_table(table: RawTable, choices: Choices) -> Track:
    """Read all rows. What the names and values leave in doubt is put to `choices`."""
    ask = partial(choices.ask, table.path)
    times = _time_sources(table, _sources(table, choices), ask)
    table, entity = _widened(table, times)
    sources = _sources(table, choices)
    others = [name for name in table.names if name not in dict([*sources, *times])]
    nodes = [name for name in others if _names_nodes(table, name)]
    unknown = [name for name in others if name not in nodes and table.sample[name].str.contains(r"\d").any()]
    unknown.sort(key=lambda name: (not table.numbers(name).count(), not re.search(_LIKELY_SMOKE, name)))
    values = _with_a_channel(table, value_sources(sources, ask), unknown, ask)
    batches = table.batches(
        [name for name in table.names if name in dict([*times, *values.values()])] + nodes
    )
    if nodes:
        node = max(nodes, key=lambda name: (table.sample[name].n_unique(), words(name).endswith("id")))
        batches = _of_one_node(table, batches, node, [*dict(values.values())], choices)
    track = _track(table, batches, times, values, ask, entity)
    empty = [name for name in track.sensed if not has_values(track.channels[name])]
    track.notes.insert(0, _summary(table.names, times, {t: s for t, s in values.items() if t not in empty}))
    if "CNT" in table.names and "Fire Alarm" in dict(values.values()):
        track.notes.append("Blattmann's Fire Alarm was a manual switch, and barely follows the smoke")
    return replace(track, unknown=unknown)


def _sources(table: RawTable, choices: Choices) -> list[ColumnUse]:
    chosen = choices.among(table.path, [*table.names, ROW_NUMBER]) + stations.default_sources(table)
    # Of columns that rival each other, one that holds values is the likelier answer.
    return candidates(
        table.path, sorted(table.names, key=lambda name: not table.sample[name].count()), chosen
    )


def _widened(table: RawTable, times: list[ColumnUse]) -> tuple[RawTable, str]:
    """A table with a row for each value as one with a column for each quantity, and what had named them."""
    by_words = {words(name): name for name in table.names}
    for entity, value in ((by_words.get(e), by_words.get(v)) for e, v in _ENTITY_COLUMNS.items()):
        if entity and value:
            found = {str(name) for b in table.batches([entity]) for name in b[entity].drop_nulls().unique()}
            if len(found) > 1 or words(entity) == "entity_id":
                break
    else:
        return table, ""
    kept = [
        name for name in table.names if name in dict(times) or (name != entity and _names_nodes(table, name))
    ]
    layout = [entity, value, *(name for word, name in by_words.items() if re.fullmatch(_UNIT_COLUMN, word))]
    quantity, text, *unit = (cell(name).cast(pl.String).fill_null("") for name in layout[:3])
    if unit:  # it is read as if it stood in the cell
        text = pl.when(text.str.contains(r"\d$")).then(pl.format("{} {}", text, *unit)).otherwise(text)

    def batches(names: Sequence[str]) -> Batches:
        columns = [pl.when(quantity == name).then(text).alias(name) for name in names if name not in kept]
        return (batch.with_columns(columns) for batch in table.batches([*kept, *layout]))

    # The first rows may all be of one quantity, so the sample only says which quantities are numbers.
    numbers = (pl.lit("" if is_switch(name) else "0").alias(name) for name in sorted(found - set(kept)))
    return replace(table, sample=table.sample.select(*map(cell, kept), *numbers), batches=batches), words(
        entity
    )


def _names_nodes(table: RawTable, name: str) -> bool:
    is_reading = words(name) == "sensor" and table.numbers(name).count()
    return bool(re.fullmatch(_NODE_COLUMN, words(name))) and not is_reading


def _of_one_node(
    table: RawTable, batches: Batches, column: str, values: list[str], choices: Choices
) -> Batches:
    """Nodes that give the same channel would overwrite one another. Others are the parts of one node."""
    wanted, given, alarmed, is_shared = choices.node(table.path), dict[str, set[str]](), set[str](), False
    for batch in batches:
        nodes = batch[column].cast(pl.String).replace(column, None)  # a repeated header names no node
        for name in values:
            for node in nodes.filter(batch[name].is_not_null()).drop_nulls().unique(maintain_order=True):
                given.setdefault(node, set()).add(name)
        if "node_state" in batch:
            alarmed.update(nodes.filter(batch["node_state"] == "alarm").drop_nulls())
        is_shared = sum(map(len, given.values())) > len(set().union(*given.values()))
        kept = wanted or (next(iter(given)) if is_shared else None)
        yield batch if kept is None else batch.filter((nodes == kept).fill_null(True))
    if wanted and wanted not in given:
        raise FirenoseError(f"{table.path}: has no node {wanted!r}, only {listed(list(given))}")
    if is_shared and not wanted:
        alarms = f", and {listed(sorted(alarmed))} reported an ALARM" if alarmed else ""
        doubt = f"{column!r} names the nodes {listed(list(given))}{alarms}; read one at a time"
        choices.ask(table.path, doubt, min(alarmed or given), "node")


def _track(
    table: RawTable,
    batches: Batches,
    times: list[ColumnUse],
    values: dict[str, ColumnUse],
    ask: Ask,
    entity: str,
) -> Track:
    """In a table with an `entity` column, each quantity has stamps of its own, and so is read apart."""
    groups = [{target: source} for target, source in values.items()] if entity else [values]
    readers = [Rows(table, times, group, ask) for group in groups]
    for batch in batches:
        for rows, (name, _) in zip(readers, values.values(), strict=False):
            rows.add(batch.filter(batch[name].is_not_null()) if entity else batch)
    tracks = [rows.track() for rows in readers if rows.has_any] or [readers[0].track()]
    notes, end_s = [note for track in tracks for note in track.notes], max(t.time_s[-1] for t in tracks)
    tracks = [_held_until_changed(track, end_s) for track in tracks] if entity == "entity_id" else tracks
    return replace(join(tracks), path=table.path, notes=notes)


def _held_until_changed(track: Track, end_s: float) -> Track:
    """Home Assistant stores only changes, so repeat each state at the sensor's own pace."""
    spans = np.diff(track.time_s, append=end_s)
    period_s = np.percentile(spans[:-1], 25) if len(spans) > 1 else _SLOWEST_REPEAT_S
    period_s = np.clip(np.round(period_s), 1, _SLOWEST_REPEAT_S)
    spans[-1] += period_s
    repeats = np.maximum(np.floor(spans / period_s + 0.25), 1).astype(np.intp)
    if repeats.sum() > MAX_ROWS:
        raise FirenoseError(f"{track.path}: spans more than {MAX_ROWS:,} readings; check its time stamps")
    nth = np.arange(repeats.sum()) - np.repeat(np.cumsum(repeats) - repeats, repeats)
    time_s = np.minimum(np.repeat(track.time_s, repeats) + nth * period_s, end_s)
    channels = {name: np.repeat(values, repeats) for name, values in track.channels.items()}
    return replace(track, time_s=time_s, channels=channels)


def _with_a_channel(
    table: RawTable, values: dict[str, ColumnUse], guesses: list[str], ask: Ask
) -> dict[str, ColumnUse]:
    if values.keys() - TEXTS:
        return values
    doubt = f"no sensor column is recognised among {listed(table.names)}"
    if not table.has_header:
        doubt = f"it has no header that matches its rows, so name its {len(table.names)} columns by position"
    if not guesses:
        raise FirenoseError(f"{table.path}: {doubt}")
    ask(f"{doubt}; say what each holds, for example", guesses[0], "pm2_5", "tvoc_ppb", "temp_C")
    return {"pm2_5": ColumnUse(guesses[0], Meaning("pm2_5", None, 0, ""))}


def _time_sources(table: RawTable, sources: Sequence[ColumnUse], ask: Ask) -> list[ColumnUse]:
    """The time column, a date column and a time-of-day column, or a column for each part of a stamp."""
    times = [source for source in sources if source.meaning.target == "time"]
    if by_row := [source for source in times if source.column not in table.names]:
        return by_row
    date, clock = (
        [name for part in parts for name in table.names if re.fullmatch(part, words(name))]
        for parts in (("year", "month", "day"), ("hours?|hh", "minutes?|min", "seconds?|sec|ss"))
    )
    is_only_time = all(name in date + clock and meant.rank > 0 for name, meant in times)
    if len(clock) == 3 and is_only_time and table.numbers(clock[0]).count():
        return [ColumnUse(name, _TIME) for name in (date + clock if len(date) == 3 else clock)]
    if times and stamp_kind(table.sample[times[0].column]) not in ("date", "clock"):
        return times[:1]
    others = [ColumnUse(name, _TIME) for name in table.names if name not in dict(sources)]
    kinds = {source: stamp_kind(table.sample[source.column]) for source in times + others}
    dates, clocks, both = ([s for s in kinds if kinds[s] == kind] for kind in ("date", "clock", "both"))
    if dates and clocks and (dates[0] in times or not times):
        return [dates[0], clocks[0]]
    if found := [source for source in times if source not in dates] or times or both or clocks:
        return found[:1]
    rising = (name for name, _ in others if (table.numbers(name).diff() > 0).mean() == 1)
    if (guess := next(rising, ROW_NUMBER)) != "t":  # a `t` that rises in every row is no temperature
        ask(f"no time column is recognised; {ROW_NUMBER} would mean a row a second", guess, "time")
    return [ColumnUse(guess, _TIME)]


def _summary(names: Sequence[str], times: Sequence[ColumnUse], values: dict[str, ColumnUse]) -> str:
    used = [*times, *values.values()]
    pairs = (name if name in (to.target, "time_s") else f"{name} as {to.target}" for name, to in used)
    return f"used {', '.join(pairs)}; ignored {listed([n for n in names if n not in dict(used)]) or 'none'}"
