"""A table's rows as a track, once its columns are chosen."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from host.catalog.channels import CHANNELS
from host.data.cells import NumberColumn, numbers
from host.data.columns import ROW_NUMBER, Ask, ColumnUse
from host.data.names import COUNTS_ABOVE, TEXTS, meaning
from host.data.spool import Floats, Spool, blocks, spooled
from host.data.stamps import ELAPSED, TimeColumn
from host.data.table import LINE, OVERFLOW, RawTable, cell
from host.data.track import Track, in_order, text_code
from host.data.writer import TEXT_GUARD
from host.errors import FirenoseError, printable

MAX_ROWS = 64_000_000
_MOST_LOST = 0.1  # of a file's rows; with more, what is left says too little of the file
_COUNTS = ("nc0_5", "nc1_0", "nc2_5")


class Rows:
    """Takes a table's batches, and gives a track."""

    def __init__(
        self, table: RawTable, times: Sequence[ColumnUse], values: dict[str, ColumnUse], ask: Ask
    ) -> None:
        self._table, self._times, self._ask = table, times, ask
        self._texts = {target: values[target].column for target in TEXTS & values.keys()}
        self._columns = [
            NumberColumn(table.path, column, target, meant.unit)
            for target, (column, meant) in values.items()
            if target not in TEXTS
        ]
        self._spools = {target: Spool() for target in ("time", *values)}
        self._stamps: TimeColumn | None = None
        self._labels: dict[float, str] = {}
        self._count = self._damaged = 0
        self.has_any = False
        self._left_out: dict[str, tuple[int, str]] = {}  # by reason: how many, and the first

    def add(self, batch: pl.DataFrame) -> None:
        self.has_any |= not batch.is_empty()
        if OVERFLOW in batch and batch[OVERFLOW].count():
            # Such a row has its values under the wrong names.
            too_long = batch[OVERFLOW].str.strip_chars().fill_null("") != ""
            self._damaged += self._leave_out(batch.filter(too_long), "more cells than the header", OVERFLOW)
            batch = batch.filter(~too_long)
        if batch.is_empty():
            return
        if self._times[0].column in self._table.names:
            batch, times = self._timed(batch)
        else:
            times = np.arange(self._count, self._count + len(batch), dtype=float)
        self._count += len(batch)
        if self._count > MAX_ROWS:
            raise FirenoseError(f"{self._table.path}: has more than the limit of {MAX_ROWS:,} rows; split it")
        self._spools["time"].add(times)
        for column, values in zip(self._columns, numbers(batch, self._columns), strict=True):
            self._spools[column.target].add(values)
        for target, name in self._texts.items():
            self._spools[target].add(self._codes(batch[name].cast(pl.String)))

    def _timed(self, batch: pl.DataFrame) -> tuple[pl.DataFrame, Floats]:
        """Leave out the rows that have no time: blank ones, remarks, repeated headers and bad stamps."""
        name, meant = self._times[0]
        if len(self._times) > 1:
            parts = [cell(column).cast(pl.String).str.strip_chars() for column, _ in self._times]
            layout = {2: "{} {}", 3: "{}:{}:{}", 6: "{}-{}-{} {}:{}:{}"}[len(parts)]
            parts[0] = parts[0].str.strip_suffix(" 00:00:00")
            batch = batch.with_columns(pl.format(layout, *parts).alias(name))
        self._stamps = self._stamps or TimeColumn(self._table.path, batch[name], meant.unit, self._ask)
        times = self._stamps.parse(batch)
        values = [cell(column.name).cast(pl.String) for column in self._columns]
        has_value = pl.any_horizontal(text.str.contains(r"^\W*\d") for text in values).fill_null(False)
        if len(times) > 1 and times[-1] < times[-2] and batch[-1].filter(has_value).is_empty():
            times[-1] = np.nan  # a line cut short inside its stamp
        if (timed := np.isfinite(times)).all():
            return batch, times
        untimed = batch.filter(~timed)
        self._leave_out(lost := untimed.filter(has_value), "no readable time", name)
        for row in untimed.filter(~has_value).head(99).to_dicts():
            if meaning(str(row[name])) and any(_is_renamed(c.name, str(row[c.name])) for c in self._columns):
                raise FirenoseError(f"{self._table.path}: line {row[LINE]} is another header; split it there")
        self._damaged += int(lost[name].cast(pl.String).str.contains(r"\d").fill_null(True).sum())
        return batch.filter(timed), times[timed]

    def _leave_out(self, rows: pl.DataFrame, reason: str, shown: str) -> int:
        if len(rows):
            first = f"{str(rows[shown][0] or '')[:40]!r} on line {rows[LINE][0]}"
            count, first = self._left_out.get(reason, (0, first))
            self._left_out[reason] = count + len(rows), first
        return len(rows)

    def _codes(self, text: pl.Series) -> Floats:
        cells = text.drop_nulls().unique()
        labels = cells.str.strip_chars().str.replace(f"^{TEXT_GUARD}([-=+@])", "$1")
        codes = [text_code(label) for label in labels]
        self._labels |= {c: printable(label, "\n\t") for c, label in zip(codes, labels, strict=True) if label}
        return text.replace_strict(cells, codes, default=None, return_dtype=pl.Float64).to_numpy()

    def track(self) -> Track:
        path, ask = self._table.path, self._ask
        notes = [f"left out {n} rows with {why}, first {first}" for why, (n, first) in self._left_out.items()]
        if not self._count or self._damaged > max(2, _MOST_LOST * (self._count + self._damaged)):
            advice = f"mend them, or use --column time={ROW_NUMBER} if it has a row a second"
            cause = f"too few rows can be read: {'; '.join(notes)}; {advice}"
            raise FirenoseError(f"{path}: {cause if notes else 'has a header but no rows with a time'}")
        notes[:0] = self._table.notes
        channels = {target: spool.finish() for target, spool in self._spools.items()}
        time_s = channels.pop("time")
        clock = self._stamps.finish(time_s) if self._stamps else ELAPSED
        for column in self._columns:
            column.convert(channels[column.target], ask)
            if count := column.unreadable:
                notes.append(f"left out {count} unreadable in {column.name}, first {column.first_unreadable}")
        _counts_from_plantower(channels)
        if any(c.target == "nc1_0" and c.name not in CHANNELS for c in self._columns) and _add_bins(channels):
            notes.append("added up the particle counts, which were of separate size bins")
        return in_order(Track(path, clock, time_s, channels, self._labels, notes), ask)


def _is_renamed(name: str, new_name: str) -> bool:
    old, new = meaning(name), meaning(new_name)
    return bool(old and new and old.target != new.target)


def _counts_from_plantower(channels: dict[str, Floats]) -> None:
    """Replace counts above a size in 0.1 L by counts up to a size in 1 cm³."""
    total, *larger = (channels.pop(name, None) for name in COUNTS_ABOVE)
    for name, above in zip(_COUNTS, larger, strict=True):
        if total is not None and above is not None and name not in channels:
            pairs = zip(blocks(total), blocks(above), strict=True)
            channels[name] = spooled(np.maximum(every - large, 0) / 100 for every, large in pairs)


def _add_bins(channels: dict[str, Floats]) -> bool:
    """Make counts cumulative if they shrink with size, as only counts of separate bins can."""
    if not channels.keys() >= set(_COUNTS):
        return False
    if np.nansum(np.sign(next(blocks(channels["nc2_5"])) - next(blocks(channels["nc1_0"])))) >= 0:
        return False
    for small, middle, large in zip(*(blocks(channels[name]) for name in _COUNTS), strict=True):
        np.round(middle + small, 6, out=middle)
        np.round(large + middle, 6, out=large)
    return True
