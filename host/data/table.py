"""Text as a table of cells, with its separator and its header found."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median_low
from typing import TextIO

import polars as pl

from host.data.names import meaning
from host.errors import FirenoseError, printable

TextOpener = Callable[[], TextIO]
Batches = Iterator[pl.DataFrame]

MAX_BYTES = 16 * 10**9  # a year at 1 Hz is 3 GB as CSV and 10 GB as a serial capture
LINE = "\0line"  # the column of line numbers in a batch
OVERFLOW = "\0overflow"  # the first cell past the header's width

CHUNK_CHARACTERS = 1 << 23
_SEPARATORS = ";\t|,"
_VALUE = re.compile(r"['<>~=\"]*[-+−]?[.,]?\d[^;\t|]*")
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")
_STATED_VALUE = re.compile(r"(?i)(?<!cf)[:=]\s*[-+]?\d")  # as in "VOC: 0.4 ppm"
_MARKUP = re.compile(r'\s*(\{\s*"|<[?!a-z]|\[\s*[{["])')  # JSON, XML or HTML
# The time that a serial terminal, such as the Arduino IDE's, puts before each line
_PREFIX = re.compile(r"(?m)^\[?((?:[\d-]{10} )?\d\d:\d\d:\d\d[.\d]*)(?:\] | -?> )")


@dataclass(frozen=True, eq=False)
class RawTable:
    """A file's cells as text, before any column has a meaning."""

    path: Path  # as the user named it
    sample: pl.DataFrame  # the first rows, as text
    batches: Callable[[Sequence[str]], Batches]  # all rows of these columns, and LINE
    has_header: bool = True
    notes: Sequence[str] = ()  # for the user, once the batches have been read

    @property
    def names(self) -> list[str]:
        return self.sample.columns

    def numbers(self, name: str) -> pl.Series:
        """The plain numbers among a column's first rows."""
        text = self.sample[name].str.strip_chars().str.replace(",", ".")
        return text.cast(pl.Float64, strict=False).drop_nulls()

    def __str__(self) -> str:
        return str(self.path)


def cell(name: str) -> pl.Expr:
    """A column by its exact name: pl.col would take `*` and `^...$` as patterns."""
    return pl.selectors.by_name(name).as_expr()


def known_names(cells: Sequence[str | None]) -> int:
    """How many different things the cells name."""
    meanings = (meaning(text[:200]) for text in cells[:500] if text and not _is_value(text))
    return len({meant.target for meant in meanings if meant})


def check_size(path: Path, size: int) -> None:
    """Refuse a file of more than MAX_BYTES."""
    if size > MAX_BYTES:
        raise FirenoseError(f"{path}: larger than the limit of {MAX_BYTES // 10**9} GB; split it")


def text_table(path: Path, open_text: TextOpener, head: str) -> RawTable:
    """`head` is the start of the text."""
    if not head.strip():
        raise FirenoseError(f"{path}: the file is empty")
    lines = head.split("\n")
    is_prefixed = 2 * sum(bool(_PREFIX.match(line)) for line in lines[:250]) > sum(map(bool, lines[:250]))
    lines = _PREFIX.sub("", head).split("\n") if is_prefixed else lines
    separator = max(_SEPARATORS, key=lambda separator: _evidence(lines[:250], separator))
    skipped, names, has_header = _layout(path, lines, separator)
    names = distinct(["received time"] * is_prefixed + names)

    def parsed(text: str, wanted: Sequence[str]) -> pl.DataFrame:
        text = _PREFIX.sub(rf"\1{separator}", text) if is_prefixed else text
        text = f"{separator * len(names)}\n{text}"  # the first line sets the width
        # Quotation marks that never enclose a cell are plain text, as in `5" pan`, or noise on a wire.
        is_quoted = '"' in text and re.search(f'(?m)[\n{separator}]"[^"]*"(["{separator}]|$)', text)
        cells = pl.scan_csv(
            text.encode(),
            separator=separator,
            quote_char='"' if is_quoted else None,
            has_header=False,
            schema=dict.fromkeys([*names, OVERFLOW], pl.String),
            truncate_ragged_lines=True,
        )
        return cells.select(map(cell, dict.fromkeys(wanted))).collect()[1:]

    def batches(wanted: Sequence[str], size: int = CHUNK_CHARACTERS) -> Batches:
        line = skipped + 1
        for text in _chunks(path, open_text, skipped, size):
            batch = parsed(text, [*wanted, OVERFLOW]).with_row_index(LINE, line)
            line += len(batch)
            yield batch

    first = next(batches(names, 1 << 19), None)
    if first is None:
        raise FirenoseError(f"{path}: has a header but no rows")
    return RawTable(path, first.head(2000).drop(LINE, OVERFLOW), batches, has_header)


def _chunks(path: Path, open_text: TextOpener, skipped: int, size: int) -> Iterator[str]:
    """Whole rows, a few megabytes at a time, so that a long file is never in memory."""
    with open_text() as file:
        total = sum(map(len, islice(file, skipped)))
        while text := file.read(size) + file.readline(size):
            for _ in range(100 if '"' in text and text.count('"') % 2 else 0):  # a line break in a cell
                text += (line := file.readline(size))
                if line.count('"') % 2:
                    break
            check_size(path, total := total + len(text))
            yield text


def _split(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
    return [text.strip() for text in cells]


def _is_value(text: str) -> bool:
    return bool(_VALUE.fullmatch(text) or _STATED_VALUE.search(text))


def _evidence(lines: list[str], separator: str) -> tuple[int, int]:
    """The right separator sets the most values free."""
    rows = [_split(line, separator) for line in lines]
    return sum(bool(_VALUE.fullmatch(text)) for row in rows for text in row), sum(len(r) > 1 for r in rows)


def _layout(path: Path, lines: list[str], separator: str) -> tuple[int, list[str], bool]:
    """The number of lines before the rows, the columns' names, and whether a header gave them."""

    def rows(start: int, stop: int) -> dict[int, list[str]]:
        split = ((index, _split(lines[index], separator)) for index in range(start, min(stop, len(lines))))
        return {index: row for index, row in split if any(map(_VALUE.fullmatch, row))}

    top, is_markup = rows(0, 250), _MARKUP.match("".join(lines[:5]))
    wordy = (index for index, line in enumerate(lines) if line and not line[0].isdigit())
    cells = {index: _split(lines[index], separator) for index in islice(wordy, 250)}
    headers = [index for index in cells if not is_markup and _names_columns(cells[index])]
    for index in sorted(headers, key=lambda index: (-known_names(cells[index]), lines[index][0] == "#")):
        names, below = cells[index], list(rows(index + 1, index + 100).values())
        if not (_fits(names, below) if below else known_names(names) > 1 and (top or len(lines) < 4)):
            continue
        # A board prints its header at each start, and a capture may begin long after one.
        earlier = [at for at, row in top.items() if at < index and len(row) == len(names)]
        if len(earlier) > 2 and all(_VALUE.fullmatch(top[at][0]) for at in earlier[-3:]):
            return earlier[0], names, True
        units = _split("".join(lines[index + 1 : index + 2]), separator)
        if len(units) != len(names) or any(re.search(r"^\W*\d|\d\d", unit) for unit in units):
            return index + 1, names, True
        return index + 2, [f"{name} {unit}".strip() for name, unit in zip(names, units, strict=True)], True
    numeric = {at: row for at, row in top.items() if any(map(_NUMBER.fullmatch, row))}
    if 4 * len(numeric) <= sum(map(bool, lines[:250])) or is_markup:
        forms = "CSV or TSV with a row for each sample, Excel, Parquet, and captures of its own nodes"
        what = "not UTF-8 text" if "\0" in lines[0] else "not a table"
        raise FirenoseError(f"{path}: this is {what}. Firenose reads {forms}")
    width = median_low(map(len, numeric.values()))
    return next(at for at, row in numeric.items() if len(row) == width), [""] * width, False


def _names_columns(cells: list[str]) -> bool:
    """A header is mostly names, where a status line states values and a title leaves cells empty."""
    values, names = sum(map(_is_value, cells)), sum(bool(text) and not _is_value(text) for text in cells)
    return known_names(cells) > 1 or (names > values and 2 * names >= len(cells))


def _fits(names: list[str], rows: list[list[str]]) -> bool:
    """Whether the header has a name for each cell of a row, and the rows a cell for each channel."""
    if len(names) == 1:
        return 2 * sum(bool(_NUMBER.fullmatch(row[0])) and len(row) == 1 for row in rows) > len(rows)
    unfilled = (meaning(name) for name in names[max(map(len, rows)) :])
    is_short = 2 * sum(any(row[len(names) :]) for row in rows) > len(rows)
    return not is_short and not any(meant and meant.target != "label" for meant in unfilled)


def distinct(names: list[str]) -> list[str]:
    """A name of its own for each column: its position tells apart those with the same name, or none."""
    taken: dict[str, None] = {}
    for position, name in enumerate(map(printable, names), 1):
        is_free = name and name not in taken
        taken[name if is_free else f"{name} (column {position})" if name else f"column{position}"] = None
    return list(taken)
