"""How commands print tables, and the console of those that redraw.

A `Table` is printed whole, and sized to its cells. A `RowLayout` has fixed widths, for rows that come one at
a time, or in their thousands.
"""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from host.errors import printable

if TYPE_CHECKING:
    from rich.console import Console

_PIPED_WIDTH = 200
_LEAST_WIDTH = 110  # narrower would fold the figures


class Table(NamedTuple):
    """Text for `print_table`, or for a report."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class Column(NamedTuple):
    """A cell that is wider than `width` pushes the rest of its row along, unless the column `crops`."""

    title: str = ""
    width: int = 0
    is_right: bool = False  # aligned
    crops: bool = False


class RowLayout:
    """Makes lines whose columns line up, with `gap` spaces between them."""

    def __init__(self, *columns: Column, gap: int = 2) -> None:
        self._columns, self._gap = columns, " " * gap

    @property
    def header(self) -> str:
        return self.row(*(column.title for column in self._columns))

    def row(self, *cells: object) -> str:
        """One line. What a terminal would obey is spelled as escapes."""
        padded = (_fitted(str(cell), column) for cell, column in zip(cells, self._columns, strict=True))
        return self._gap.join(padded).rstrip()


def _fitted(cell: str, column: Column) -> str:
    text = printable(cell)
    while column.crops and _width(text) > column.width:
        text = text[: min(column.width, len(text) - 1)]
    padding = " " * (column.width - _width(text))
    return padding + text if column.is_right else text + padding


def _width(text: str) -> int:
    """Rich is imported only when it is needed, as every command would otherwise start 5 ms later."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def live_console(stderr: bool = False) -> "Console":
    """For a live view or a progress bar, tied to the stream as it is now.

    Rich wraps the streams while it redraws, and sees through only one wrapper. A console that looked its
    stream up later would draw on the one that spells out escape characters.
    """
    from rich.console import Console

    return Console(file=sys.stderr if stderr else sys.stdout)


def print_table(table: Table) -> None:
    """Columns whose cells all start with a digit are aligned right. No cell is read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table as RichTable

    shown = RichTable(box=box.SIMPLE_HEAD, pad_edge=False)
    for column, name in enumerate(table.header):
        are_figures = all(row[column][:1] in "0123456789-–" for row in table.rows)
        heading = "\n".join(map(printable, name.split("\n")))
        shown.add_column(heading, justify="right" if are_figures else "left", overflow="fold")
    for row in table.rows:
        shown.add_row(*map(printable, row))
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = max(console.width, _LEAST_WIDTH) if console.is_terminal else _PIPED_WIDTH
    console.print(printable(table.title), style="bold")
    console.print(shown)
