"""Puts the real files, lines and names back into a traceback. The bundler has joined and renamed them.

It leaves a map beside this file, whose rows are:

    @FILE                           the rows that follow are for this file on the board
    =FILE                           and came from this one
    FIRST FUNCTION LINE...          the real number of each line, from the board's line FIRST on
    ^FIRST LAST FILE LINE FUNCTION  a call whose function was merged into these lines, outermost first
    :SHORT NAME                     a class
    .SHORT NAME                     an attribute
    & SHORT...                      the attributes that follow are those of these classes alone
"""

if False:  # for the type checker; the compiler drops it
    from collections.abc import Iterable, Iterator
    from typing import Any

_BLOCK_BYTES = 256
_CALL = '  File "%s", line %s, in %s'


def real_calls(calls: "list[str]", rows: "Iterable[str]") -> "list[str]":
    """`calls` are a traceback's lines. Those that the map does not know stay as they are."""
    real = [[call] for call in calls]
    frames: list[tuple[int, list[str]]] = []
    file = ""
    for row in rows:
        if row[0] == "@":
            path = row[1:].strip() + '"'
            frames = [
                (index, call.replace(",", "").split()) for index, call in enumerate(calls) if path in call
            ]
        elif row[0] == "=":
            file = row[1:].strip()
        elif frames and row[0].isdigit():
            first, function, lines = row.split(" ", 2)
            for index, words in frames:  # File "FILE" line NUMBER in FUNCTION
                at = int(words[3]) - int(first)
                if 0 <= at <= lines.count(" "):
                    name = words[-1] if words[-1][0] == "<" else function  # a module or a comprehension
                    real[index][-1] = _CALL % (file, lines.split()[at], name)
        elif frames and row[0] == "^":
            first, last, *place = row[1:].split()
            for index, words in frames:
                if int(first) <= int(words[3]) <= int(last) and words[-1][0] != "<":
                    real[index].insert(-1, _CALL % tuple(place))
    return [call for merged in real for call in merged]


def real_message(message: str, rows: "Iterable[str]") -> str:
    """The runtime quotes a class before the word `object`, and an attribute after the word `attribute`."""
    pieces = message.split("'")
    quoted = {}
    for index in range(1, len(pieces) - 1):
        if pieces[index - 1].endswith("attribute "):
            quoted["." + pieces[index]] = index
        elif pieces[index + 1].startswith(" object"):
            quoted[":" + pieces[index]] = index
    applies = True
    for row in rows if quoted else ():
        short = row[: row.rfind(" ")]
        if row[0] == "&":
            applies = any(":" + name in quoted for name in row.split())
        elif applies and short in quoted:
            pieces[quoted[short]] = row.split()[-1]
    return "'".join(pieces)


def _rows(file: "Any") -> "Iterator[str]":
    """MicroPython's own `readline` asks the file system for one byte at a time."""
    file.seek(0)
    rest = b""
    while block := file.read(_BLOCK_BYTES):
        rows = (rest + block).split(b"\n")
        rest = rows.pop()
        for row in rows:
            yield row.decode()


def restore(calls: "list[str]", message: str) -> "tuple[list[str], str]":
    """Both, by this board's own map. Without it, or without the memory to read it, they stay as they are."""
    try:
        with open(__file__[: __file__.rfind("/")] + "/source.map", "rb") as file:
            calls = real_calls(calls, _rows(file))
            message = real_message(message, _rows(file))
    except (OSError, MemoryError, ValueError, IndexError):
        pass
    return calls, message
