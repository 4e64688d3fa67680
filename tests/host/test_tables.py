from rich.cells import cell_len

from host.tables import Column, RowLayout

LAYOUT = RowLayout(Column("node", 6, crops=True), Column("ppb", 5, is_right=True), Column("note"))


def test_rows_line_up_under_the_header():
    assert LAYOUT.header == "node      ppb  note"
    assert LAYOUT.row("hall", 12, "") == "hall       12"
    assert LAYOUT.row("upper landing", 12, "hushed") == "upper      12  hushed"
    assert cell_len(LAYOUT.row("台所", 12, "note")) == len(LAYOUT.header)


def test_a_figure_is_never_cut_and_no_cell_steers_the_terminal():
    assert LAYOUT.row("hall", 1_234_567, "\x1b[2J") == r"hall    1234567  \x1b[2J"
