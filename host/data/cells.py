"""Text cells as numbers, however a logger or a spreadsheet spelled them."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from host.data.names import UNITS, split_unit, words
from host.data.table import LINE
from host.errors import FirenoseError

Floats = NDArray[np.float64]

_NO_VALUE = r"(?i)^(|-+|—|–|\?|#?n/?a|nan|null|none|nil|unavailable|unknown|missing|err(or)?)$"
_NO_VALUE_CODES = (-999, -6999, -9999)
_NUMBER_AND_UNIT = r"^['<>~]?\s*(?<number>[-+]?[\d.,]*\d\.?(?:[eE][-+]?\d+)?)\s*(?<unit>[^\d\s.,:/-].*)?$"
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234 and 1.234
_DECIMAL_COMMA = r"^[-+]?(\d*|\d{1,3}(\.\d{3})+),\d+([eE][-+]?\d+)?$|^[-+]?\d{1,3}(\.\d{3}){2,}$"
_DECIMAL_POINT = r"^[-+]?(\d*|\d{1,3}(,\d{3})+)\.\d+([eE][-+]?\d+)?$|^[-+]?\d{1,3}(,\d{3}){2,}$"


@dataclass
class NumberColumn:
    """One column, converted batch by batch."""

    path: Path
    name: str
    target: str
    unit: str | None
    unreadable: int = 0
    first_unreadable: str = ""
    _chunks: list[Floats] = field(default_factory=list)

    def add(self, batch: pl.DataFrame, has_commas: bool) -> None:
        text = batch[self.name]
        values = text.cast(pl.Float64, strict=False)
        if (
            has_commas
            or not text.filter(values.is_null()).drop_nulls().unique().str.contains(_NO_VALUE).all()
        ):
            values = self._parse_slowly(batch, has_commas)
        numbers = values.to_numpy(writable=True)
        numbers[np.isinf(numbers) | np.isin(numbers, _NO_VALUE_CODES)] = np.nan
        self._chunks.append(numbers)

    def take(self) -> Floats:
        values, self._chunks = np.concatenate([np.empty(0), *self._chunks]), []
        if self.unreadable > np.isfinite(values).sum():
            raise FirenoseError(
                f"{self.path}: {self.name!r} does not hold numbers ({self.first_unreadable}); "
                f"mend it, or leave it out with --column 'ignore={self.name}'"
            )
        return values

    def _parse_slowly(self, batch: pl.DataFrame, has_commas: bool) -> pl.Series:
        text = _tidy(batch[self.name])
        parts = text.str.extract_groups(_NUMBER_AND_UNIT).struct.unnest()
        digits = parts["number"].set(self._foreign_units(parts["unit"]), None)
        if has_commas:
            digits = self._with_decimal_points(digits, batch)
        values = digits.cast(pl.Float64, strict=False)
        self._count_unreadable(batch, values.is_null() & ~text.str.contains(_NO_VALUE))
        return values

    def _foreign_units(self, suffixes: pl.Series) -> pl.Series:
        """Take on a unit written in the cells, and mark the cells that end in anything else."""
        found = {text: _unit_alone(self.target, text) for text in suffixes.drop_nulls().unique()}
        units = {unit for unit in (self.unit, *found.values()) if unit in UNITS.get(self.target, ())}
        if len(units) > 1:
            raise FirenoseError(f"{self.path}: {self.name!r} mixes units; convert it to one")
        self.unit = units.pop() if units else self.unit
        foreign = pl.Series([text for text, unit in found.items() if not unit], dtype=pl.String)
        return suffixes.is_in(foreign.implode()).fill_null(False)

    def _with_decimal_points(self, digits: pl.Series, batch: pl.DataFrame) -> pl.Series:
        either = digits.str.contains(_EITHER)
        is_comma = digits.str.contains(_DECIMAL_COMMA) & ~either
        if either.any() and self._decimal_mark(digits, either, batch) == ",":
            is_comma |= either
        is_point = ~is_comma & (either | digits.str.contains(_DECIMAL_POINT))
        from_comma = digits.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
        from_point = digits.str.replace_all(",", "", literal=True)
        return from_comma.zip_with(is_comma, from_point.zip_with(is_point, digits))

    def _decimal_mark(self, digits: pl.Series, either: pl.Series, batch: pl.DataFrame) -> str:
        """What 1,234 means: as the column's other cells show, or else the other columns'."""
        marks = _evident_marks(digits) or set().union(
            *(_evident_marks(_tidy(column)) for column in batch.select(pl.col(pl.String)))
        )
        if len(marks) == 1:
            return marks.pop()
        if not digits.filter(either).str.contains(",", literal=True).any():
            return "."
        raise FirenoseError(
            f"{self.path}: {self._first(batch, either)} is ambiguous in {self.name!r}: "
            "save the file with decimal points and no thousands separators"
        )

    def _count_unreadable(self, batch: pl.DataFrame, unreadable: pl.Series) -> None:
        if unreadable.any():
            self.unreadable += int(unreadable.sum())
            self.first_unreadable = self.first_unreadable or self._first(batch, unreadable)

    def _first(self, batch: pl.DataFrame, where: pl.Series) -> str:
        row = batch.filter(where).row(0, named=True)
        return f"{row[self.name][:40]!r} on line {row[LINE]}"


def _unit_alone(target: str, text: str) -> str | None:
    unit, other_words = split_unit(target, words(text))
    return None if other_words else unit


def has_commas(batch: pl.DataFrame) -> bool:
    return any(text.str.contains(",", literal=True).any() for text in batch.select(pl.col(pl.String)))


def _tidy(text: pl.Series) -> pl.Series:
    plain = (
        text.str.normalize("NFKC").str.strip_chars().str.strip_chars('="').str.replace("−", "-", literal=True)
    )
    return plain.str.replace_all(r"(\d)[\s'’](\d{3})", "${1}${2}")


def _evident_marks(digits: pl.Series) -> set[str]:
    clear = digits.filter(~digits.str.contains(_EITHER))
    patterns = {",": _DECIMAL_COMMA, ".": _DECIMAL_POINT}
    return {mark for mark, pattern in patterns.items() if clear.str.contains(pattern).any()}
