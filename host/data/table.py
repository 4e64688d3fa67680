"""A file as a table of text cells: unpacked, with its separator and its header row found."""

import csv
import gzip
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO

import polars as pl

from host.data.names import meaning
from host.errors import FirenoseError

MAX_BYTES = 16 * 10**9  # a year at 1 Hz is 3 GB as CSV and 10 GB as a serial capture
LINE = "\0line"  # the column of line numbers in a batch
OVERFLOW = "\0overflow"  # the first cell past the header's width

_HEAD_CHARACTERS = 1 << 20
_HEAD_LINES = 200
_SEPARATORS = ",;\t|"
_BATCH_ROWS = 250_000
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}


@dataclass(frozen=True)
class Table:
    path: Path  # as the user named it
    names: list[str]
    cells: pl.LazyFrame

    def batches(self, names: Sequence[str]) -> Iterator[pl.DataFrame]:
        wanted = self.cells.select(LINE, OVERFLOW, *(cell(name) for name in dict.fromkeys(names)))
        yield from wanted.collect_batches(chunk_size=_BATCH_ROWS)

    def sample(self) -> pl.DataFrame:
        return self.cells.head(2000).collect()


def cell(name: str) -> pl.Expr:
    """A column by its exact name: pl.col would take `*` and `^...$` as patterns."""
    return pl.selectors.by_name(name).as_expr()


def as_text_file(path: Path, scratch: Path) -> Path:
    """The file itself, or a copy in `scratch` of what an archive or a workbook holds."""
    if not path.is_file():
        raise FirenoseError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
    _check_size(path, path.stat().st_size)
    try:
        if path.suffix.lower() == ".gz":
            with gzip.open(path) as packed:
                return _copy(path, packed, scratch)  # type: ignore[arg-type]
        if zipfile.is_zipfile(path):
            return _unzip(path, scratch)
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError) as error:
        raise FirenoseError(f"{path}: cannot unpack it: {error}") from error
    return _sheet_as_csv(path, scratch) if path.suffix.lower() in (".xls", ".xlsx") else path


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise FirenoseError(f"{path}: larger than the limit of {MAX_BYTES // 10**9} GB; split it")


def _unzip(path: Path, scratch: Path) -> Path:
    with zipfile.ZipFile(path) as archive:
        _check_size(path, sum(member.file_size for member in archive.infolist()))
        if _WORKBOOK_PARTS.intersection(archive.namelist()):
            return _sheet_as_csv(path, scratch)
        members = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/", name)]
        if len(members) != 1:
            raise FirenoseError(f"{path}: holds {len(members)} files; unpack it and name the ones to read")
        with archive.open(members[0]) as packed:
            return _copy(path, packed, scratch)


def _copy(path: Path, packed: IO[bytes], scratch: Path) -> Path:
    with scratch.open("wb") as copy:
        while chunk := packed.read(1 << 20):
            copy.write(chunk)
            _check_size(path, copy.tell())
    return scratch


def _sheet_as_csv(path: Path, scratch: Path) -> Path:
    """The sheet whose header names the most channels."""
    import fastexcel

    try:
        workbook = fastexcel.read_excel(path.read_bytes())
        sheets = [
            workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in workbook.sheet_names
        ]
    except fastexcel.FastExcelError as error:
        raise FirenoseError(f"{path}: not a readable workbook: {str(error).splitlines()[0]}") from error
    best = max(sheets, key=lambda sheet: max(map(_header_score, sheet.head(50).rows()), default=(0, 0)))
    best.write_csv(scratch, include_header=False)
    return scratch


def head(text_file: Path) -> str:
    with text_file.open(encoding="utf-8-sig", errors="replace", newline="") as text:
        return text.read(_HEAD_CHARACTERS)


def open_table(path: Path, text_file: Path) -> Table:
    start = head(text_file)
    if not start.strip():
        raise FirenoseError(f"{path}: the file is empty")
    line_end = "\n" if "\n" in start else "\r"
    lines = start.split(line_end)[:_HEAD_LINES]
    separator, skipped, names = _find_header(lines)
    if any("\0" in line for line in lines[:skipped]) and _header_score(names)[0] < 2:
        raise FirenoseError(f"{path}: not UTF-8 text; save it as CSV (UTF-8) or as an Excel workbook")
    cells = pl.scan_csv(
        text_file,
        has_header=False,
        separator=separator,
        eol_char=line_end,
        quote_char=_quote(start.split(line_end, skipped)[-1]),
        skip_lines=skipped,
        schema=dict.fromkeys([*names, OVERFLOW], pl.String),
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
        raise_if_empty=False,
        encoding="utf8-lossy",
        glob=False,
    )
    return Table(path, names, cells.with_row_index(LINE, skipped + 1))


def _quote(rows: str) -> str | None:
    """A quotation mark that never opens a cell is plain text, as in `5" pan`."""
    return None if '"' in rows and not re.search(f'(^|[\r\n{_SEPARATORS}])"', rows) else '"'


def _find_header(lines: list[str]) -> tuple[str, int, list[str]]:
    """The separator, the number of lines before the data, and the column names."""
    places = [(separator, index) for index in range(len(lines)) for separator in _SEPARATORS]
    separator, index = max(places, key=lambda place: _header_score(_split(lines[place[1]], place[0])))
    names = _split(lines[index], separator)
    below = _split(lines[index + 1], separator) if index + 1 < len(lines) else []
    if len(below) == len(names) and any(below) and not any(re.search(r"^\W*\d|\d\d", c) for c in below):
        names = [f"{name} {unit}".strip() for name, unit in zip(names, below, strict=True)]
        index += 1
    return separator, index + 1, _distinct(names)


def _split(line: str, separator: str) -> list[str]:
    plain = line[:100_000].replace("\r", "")
    return [
        text.strip() for text in next(csv.reader([plain], delimiter=separator, skipinitialspace=True), [])
    ]


def _header_score(cells: Sequence[str | None]) -> tuple[int, int]:
    """How many cells name something known, and how many could be names at all."""
    names = [text for text in cells if text and re.match(r"[^\d+-]", text)]
    if len(names) < 2:
        return 0, len(names)
    return sum(_is_known(name[:200]) for name in names[:500]), len(names)


@cache
def _is_known(name: str) -> bool:
    return name in ("entity_id", "state") or meaning(name) is not None


def _distinct(names: list[str]) -> list[str]:
    distinct: list[str] = []
    for position, name in enumerate(names, 1):
        is_free = name and name not in distinct
        distinct.append(name if is_free else f"{name} (column {position})".strip())
    return distinct
