"""Time stamps as seconds: epoch, elapsed, ISO, local dates and times of day."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from host.data.cells import Floats, NumberColumn, has_commas
from host.data.names import UNITS
from host.data.table import LINE
from host.errors import FirenoseError

DAY_S = 86_400
# Only files on the same clock can be joined.
UTC, LOCAL, TIME_OF_DAY, ELAPSED = "UTC", "local dates", "times of day", "elapsed time"
DOUBTFUL = "the ambiguous date"

_EPOCH_UNITS = ((1e17, 1e-9), (1e14, 1e-6), (1e11, 1e-3), (5e8, 1.0))  # above this value, this unit
_SPREADSHEET_EPOCH_DAYS = 25_569
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_CLOCK = r"(?<h>\d+):(?<m>\d\d?)(?::(?<s>\d\d?))?(?<fraction>[.,]\d+)?\s*(?:(?<half>[ap])\.?m\.?)?"
_ZONE = r"(?<zone>[a-z]{1,5})?\s*(?:(?<sign>[-+])(?<zone_h>\d\d?):?(?<zone_m>\d\d)?)?"
_DATE = r"(?<a>\d{1,4}|[a-z]{3,9})[-/., ]+(?<b>\d\d?|[a-z]{3,9})[-/., ]+(?<c>\d{1,4})\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
_STAMP = rf"^(?:{_WEEKDAY}{_DATE}(?:[t_, ]+|$)(?:at |- )?)?(?:{_CLOCK}\s*{_ZONE})?$"
_COMPACT_CLOCK = r"^([01]?\d|2[0-3])([0-5]\d)([0-5]\d(?:\.\d+)?)$"
# Other spellings, and how each becomes one that _STAMP reads.
_RESPELLINGS = (
    (r"^['\[]([^\]]*)\]?$", "$1"),
    (r"^((?:19|20)\d\d)(\d\d)(\d\d)[Tt_ -]?(\d\d):?(\d\d):?(\d\d)([Zz]?)$", "$1-$2-$3 $4:$5:$6$7"),
    (r"^(\S{8,10})[T_ ](\d\d?)[-.](\d\d)[-.](\d\d)$", "$1 $2:$3:$4"),
    (r"(\d:\d\d:\d\d):(\d{3})$", "$1.$2"),
    (r"^(\w{3} \w{3} +\d\d?) ([\d:]{8}(?: \S+)?) (\d{4})$", "$1 $3 $2"),  # ctime, and date(1)
    (r"(GMT[-+]\d{4}) \(.*\)$", "$1"),  # JavaScript
)
_DAYS_BEFORE_CLOCK = r"^(\d+) days?,? "  # a Python or pandas duration
_NUMBER = r"^[-+]?\d[\d\s']*([.,]\d{3})*([.,]\d*)?([eE][-+]?\d+)?\s*[a-z]*$"
_SUMMER_ZONE = r"^([a-z]{1,2}dt|[cew]est|bst)$"


class Stamps(NamedTuple):
    seconds: Floats  # NaN where a cell is no time
    clock: str


class TimeColumn(NamedTuple):
    path: Path
    name: str
    unit: str | None

    def parse(self, rows: pl.DataFrame) -> Stamps:
        text = _respelled(rows[self.name])
        if self.unit is None and _is_compact_clock(text):
            text = text.str.replace(_COMPACT_CLOCK, "$1:$2:$3")
        sample = _sample(text)
        if 2 * sample.str.contains(_NUMBER).sum() > sample.str.contains(r"\d").sum():
            return self._from_numbers(rows.select(LINE, text))
        return _from_iso(text) or self._from_text(text)

    def _ambiguous(self, what: str, *choices: str) -> FirenoseError:
        options = " or ".join(f"--column 'time_{choice}={self.name}'" for choice in choices)
        return FirenoseError(
            f"{self.path}: ambiguous time in {self.name!r}: {what}; say which with {options}"
        )

    def _from_numbers(self, rows: pl.DataFrame) -> Stamps:
        column = NumberColumn(self.path, self.name, "time", self.unit)
        column.add(rows, has_commas(rows))
        values = column.take()
        known = values[np.isfinite(values)][:10_000]
        typical = float(np.median(known)) if len(known) else 0.0
        if column.unit in UNITS["time"]:
            scale = UNITS["time"][column.unit].scale
            return Stamps(values * scale, UTC if typical * scale > _EPOCH_UNITS[-1][0] else ELAPSED)
        for least, scale in _EPOCH_UNITS:
            if typical > least:
                return Stamps(values * scale, UTC)
        steps = np.diff(np.unique(known))
        step = float(np.median(steps)) if len(steps) else 1.0
        if 30_000 < typical < 80_000 and step < 0.05:
            return Stamps(np.round((values - _SPREADSHEET_EPOCH_DAYS) * DAY_S, 2), LOCAL)
        if step >= 100:
            raise self._ambiguous(f"steps of {step:g} could be seconds or milliseconds", "s", "ms")
        if step < 0.05:
            raise self._ambiguous(f"steps of {step:g} could be in any unit", "s", "min", "h", "days")
        return Stamps(values, ELAPSED)

    def _from_text(self, text: pl.Series) -> Stamps:
        # A spreadsheet puts a time of day on its day zero.
        plain = text.str.strip_chars().str.to_lowercase().str.replace(r"^1899-12-3\d ", "")
        parts = plain.str.replace(_DAYS_BEFORE_CLOCK, "").str.extract_groups(_STAMP).struct.unnest()
        if (whole_days := plain.str.extract(_DAYS_BEFORE_CLOCK)).count():
            return Stamps(np.nan_to_num(_floats(whole_days)) * DAY_S + _clock_s(parts), ELAPSED)
        if parts["a"].count() <= parts["h"].count() // 2:
            return self._from_clock(parts)
        days, doubtful_date = self._days(parts, text)
        seconds = days * DAY_S + np.nan_to_num(_clock_s(parts)) - _zone_s(parts)
        if doubtful_date:
            return Stamps(seconds, f"{DOUBTFUL} {doubtful_date} (--column time_dmy or time_mdy settles it)")
        is_utc = parts["sign"].count() or parts["zone"].is_in(["z", "utc", "gmt"]).any()
        return Stamps(seconds, UTC if is_utc else LOCAL)

    def _from_clock(self, parts: pl.DataFrame) -> Stamps:
        seconds, day_s = _clock_s(parts), DAY_S
        if parts["h"].count() and not parts["s"].count() and self._is_minutes_and_seconds(parts):
            seconds, day_s = _floats(parts["h"]) * 60 + _floats(parts["m"]) + _fraction(parts), 3600
        elif _is_twelve_hour_dial(parts):
            seconds, day_s = seconds % (DAY_S // 2), DAY_S // 2
        known = np.isfinite(seconds)
        if known.any() and seconds[known].max() < day_s:
            steps = np.diff(seconds[known], prepend=seconds[known][0])
            seconds[known] += day_s * np.cumsum((steps < -day_s / 2) * 1 - (steps > day_s * 0.95))
        return Stamps(seconds, TIME_OF_DAY)

    def _is_minutes_and_seconds(self, parts: pl.DataFrame) -> bool:
        if self.unit in ("hhmm", "mmss") or parts["half"].count():
            return self.unit == "mmss"
        if parts["fraction"].count():
            return True
        example = "{h}:{m}".format(**parts.drop_nulls("h").row(0, named=True))
        raise self._ambiguous(f"{example} could be hours or minutes", "hhmm", "mmss")

    def _orders(self, text: pl.Series) -> list[str]:
        if self.unit in ("dmy", "mdy", "ymd"):
            return [self.unit]
        # Where dates are written with dots, the day comes first.
        return ["dmy"] if text.head(200).str.contains(r"^\s*\d\d?\.\d\d?\.\d{4}").any() else ["dmy", "mdy"]

    def _days(self, parts: pl.DataFrame, text: pl.Series) -> tuple[Floats, str | None]:
        """Days since 1970, in the order of day and month that fits every row.

        Within a single day the order changes no interval, so that date is only returned as doubtful.
        """
        orders = self._orders(text)
        readings = [_days_in_order(parts, order) for order in orders]
        most = max(np.isfinite(days).sum() for days in readings)
        fitting = [days for days in readings if np.isfinite(days).sum() == most]
        differs = np.nan_to_num(fitting[0] - fitting[-1]) != 0
        if most and _span(fitting[0]) > 0:
            if differs.any():
                what = f"the date {text.filter(differs)[0]!r} could be day first or month first"
                raise self._ambiguous(what, "dmy", "mdy")
            year_first = _days_in_order(parts, "ymd")[np.isfinite(fitting[0])]
            if len(orders) > 1 and 300 * np.ptp(year_first) < _span(fitting[0]):
                raise self._ambiguous(f"the date {text[0]!r} could start with its year", "ymd", "dmy", "mdy")
        date = "{a}/{b}/{c}".format(**parts.filter(differs).row(0, named=True)) if differs.any() else None
        return fitting[0], date


def holds_stamps(text: pl.Series) -> bool:
    """Whether a column is mostly dates or times of day, whatever its name."""
    sample = _sample(_respelled(text)).str.to_lowercase()
    return 2 * (sample.str.contains(_STAMP) & sample.str.contains(r"\d:\d\d")).sum() > len(sample)


def _sample(text: pl.Series) -> pl.Series:
    return text.drop_nulls().head(200).str.strip_chars()


def _respelled(text: pl.Series) -> pl.Series:
    for pattern, spelling in _RESPELLINGS:
        if _sample(text).str.contains(pattern).any():
            text = text.str.strip_chars().str.replace(pattern, spelling)
    return text


def _is_compact_clock(text: pl.Series) -> bool:
    """As a GPS writes it: 120059 is followed by 120100, as no count of seconds would be."""
    if not _sample(text).str.contains(_COMPACT_CLOCK).all():
        return False
    _, minutes, seconds = text.drop_nulls().str.extract_groups(_COMPACT_CLOCK).struct.unnest()
    return not minutes.has_nulls() and minutes.n_unique() > 1 and seconds.n_unique() > 1


def _is_twelve_hour_dial(parts: pl.DataFrame) -> bool:
    """1 o'clock follows 12, with no a.m. or p.m. to say so."""
    hours = parts["h"].cast(pl.Int64, strict=False).drop_nulls()
    return not parts["half"].count() and hours.is_between(1, 12).all() and (hours.diff() == -11).any()


def _span(days: Floats) -> float:
    return float(np.nanmax(days) - np.nanmin(days))


def _from_iso(text: pl.Series) -> Stamps | None:
    """The quick way, for a column that is ISO 8601 throughout."""
    for zone, clock in ("%#z", UTC), (" UTC", UTC), ("", LOCAL):
        for separator in "T ":
            layout = f"%Y-%m-%d{separator}%H:%M:%S%.f{zone}"
            if not text.head(20).str.to_datetime(layout, strict=False).count():
                continue
            parsed = text.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
            left_over = text.filter(parsed.is_null())
            if not left_over.str.contains(r"\d").any() and (parsed.dt.year() > 1900).all():
                return Stamps(_floats(parsed.dt.epoch("us")) / 1e6, clock)
    return None


def _floats(values: pl.Series) -> Floats:
    return values.cast(pl.Float64, strict=False).to_numpy(writable=True)


def _fraction(parts: pl.DataFrame) -> Floats:
    return np.nan_to_num(_floats(parts["fraction"].str.replace("[.,]", "0.")))


def _clock_s(parts: pl.DataFrame) -> Floats:
    hours = _floats(parts["h"])
    half = parts["half"].fill_null("").to_numpy() if parts["half"].count() else np.array("")
    hours = np.where(half == "", hours, hours % 12 + 12 * (half == "p"))
    return hours * 3600 + _floats(parts["m"]) * 60 + np.nan_to_num(_floats(parts["s"])) + _fraction(parts)


def _zone_s(parts: pl.DataFrame) -> Floats:
    """A zone's name is not unique, so it only tells summer time from winter time."""
    offset = _floats(parts["zone_h"]) * 3600 + np.nan_to_num(_floats(parts["zone_m"])) * 60
    summer = np.nan_to_num(_floats(parts["zone"].str.contains(_SUMMER_ZONE))) * 3600
    return np.where(np.isnan(offset), summer, offset * (1 - 2 * _floats(parts["sign"] == "-")))


def _days_in_order(parts: pl.DataFrame, order: str) -> Floats:
    """`order` decides only where neither a four-digit year in front nor a month's name does."""
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    year_first = a.str.contains(r"^\d{4}$") | (order == "ymd")
    month_first = a.str.contains("^[a-z]") | (b.str.contains(r"^\d") & (order == "mdy"))
    year = pl.when(year_first).then(a).otherwise(c)
    month = pl.when(month_first & ~year_first).then(a).otherwise(b)
    day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)
    month_number = month.str.head(3).replace(_MONTHS, [str(number) for number in range(1, 13)])
    iso = pl.concat_str(year.str.replace(r"^(\d\d)$", "20$1"), month_number, day, separator="-")
    return _floats(parts.select(iso.str.to_date("%Y-%m-%d", strict=False).dt.epoch("d")).to_series())
