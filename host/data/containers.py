"""Opens a file or a frame as a table, whatever holds it: text, an archive, a workbook or Parquet."""

import gzip
import io
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any

import polars as pl

from host.data.serial_log import capture_table, is_capture
from host.data.table import LINE, RawTable, TextOpener, cell, check_size, distinct, known_names, text_table
from host.errors import FirenoseError, printable

SUFFIXES = {"csv", "tsv", "txt", "log", "edf", "jsonl", "xlsx", "xls", "ods", "parquet", "zip", "gz"}
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_MOST_EMPTY_CELLS = 10_000_000  # a sheet is loaded as one rectangle, at 32 bytes a cell


def open_table(path: Path) -> RawTable:
    """Tell the format by the file's suffix and first bytes. Its rows are read only when asked for."""
    if not path.is_file():
        raise FirenoseError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
    check_size(path, path.stat().st_size)
    if path.suffix.lower() == ".parquet":
        return frame_table(path, pl.scan_parquet(path, glob=False))
    with (open_text := _unpacked(path, path.suffix.lower()))() as file:
        head = file.read(1 << 20)
    return capture_table(path, open_text) if is_capture(head) else text_table(path, open_text, head)


def _unpacked(path: Path, suffix: str) -> TextOpener:
    if suffix == ".gz":
        return _as_text(partial(gzip.open, path))
    if not zipfile.is_zipfile(path):
        return _best_sheet(path) if suffix in (".xls", ".xlsx") else _as_text(partial(path.open, "rb"))
    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(member.file_size for member in archive.infolist()))
        members = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/", name)]
        if _WORKBOOK_PARTS.intersection(members):
            for sheet in filter(re.compile(r"xl/worksheets/[^/]*\.xml").fullmatch, members):
                _refuse_stray_cells(path, archive.open(sheet))
            return _best_sheet(path)
    if len(members) != 1:
        raise FirenoseError(f"{path}: holds {len(members)} files; unpack it and name the ones to read")
    return _as_text(lambda: zipfile.ZipFile(path).open(members[0]))


def _as_text(open_bytes: Callable[[], Any]) -> TextOpener:
    return lambda: io.TextIOWrapper(open_bytes(), encoding="utf-8-sig", errors="replace")


def _refuse_stray_cells(path: Path, sheet: IO[bytes]) -> None:
    """The workbook library aborts the program when a sheet's rectangle does not fit in memory."""
    column, row, filled = b"", 0, 0
    while xml := sheet.read(1 << 22):
        if re.search(rb'<dimension ref="\w+:[A-Z]\d{1,5}"', xml[:4096]):  # it says that it is small
            return
        letters = re.findall(rb' r="([A-Z]+)\d+"[^/>]*>', xml)  # an empty cell's tag closes itself
        column = max({column, *letters}, key=lambda name: (len(name), name))
        filled += len(letters)
        if last := re.match(rb'(?s).* r="[A-Z]+(\d+)"[^/>]*>', xml):
            row = max(row, int(last[1]))
    width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(column)))
    if width * row - 2 * filled > _MOST_EMPTY_CELLS:
        corner = f"column {column.decode()} and row {row}"
        raise FirenoseError(f"{path}: a nearly empty sheet reaches {corner}; delete the stray cells")


def _best_sheet(path: Path) -> TextOpener:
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
    best = max(sheets, key=lambda sheet: max(map(known_names, sheet.head(50).rows()), default=0))
    best.write_csv(text := io.BytesIO(), include_header=False)
    return _as_text(partial(io.BytesIO, text.getvalue()))


def frame_table(path: Path, frame: Any) -> RawTable:
    """A Polars or pandas frame as a table. Numbers stay numbers, and the rest becomes text."""
    if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
        has_index = any(frame.index.names) or frame.index.dtype.kind not in "iu"
        frame = frame.reset_index(drop=not has_index, allow_duplicates=True)
        frame = pl.DataFrame(
            pl.Series(name, column.to_numpy(float, na_value=float("nan")), nan_to_null=True)
            if column.dtype.kind == "f"
            else pl.Series(name, [*column.astype("string").to_numpy(object, na_value=None)], pl.String)
            for name, (_, column) in zip(distinct([*map(str, frame.columns)]), frame.items(), strict=True)
        )
    cells = frame.lazy().select(~(pl.selectors.nested() | pl.selectors.binary() | pl.selectors.object()))
    cells = cells.with_columns(pl.selectors.duration().dt.total_microseconds().cast(pl.String) + " us")
    cells = cells.with_columns((~pl.selectors.numeric()).cast(pl.String)).rename(printable)

    def batches(names: Sequence[str]) -> Iterator[pl.DataFrame]:
        wanted = cells.select(map(cell, dict.fromkeys(names))).with_row_index(LINE, 1)
        yield from wanted.collect_batches(chunk_size=250_000)

    return RawTable(path, cells.head(2000).collect().cast(pl.String), batches)
