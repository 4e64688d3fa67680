"""The `events` service. An empty request gives JSON: the node's start, its time in it, and its events' files.

`NAME` gives one of those files. `NAME DATE` adds the node's starting date to a file that has none.
"""

import json

from device.platform import const, unload
from device.storage import event_files as files

if False:  # for the type checker; the compiler drops it
    from device.links.mqtt import Job, Mqtt

unload("device.storage.capture_start")  # with which a board holds `event_files`

_PIECE_BYTES = const(768)


def serve(link: "Mqtt", body: bytes) -> "Job":
    names = files.names()
    name, _, date = body.decode().partition(" ")
    yield None
    if not name:
        yield json.dumps({"boot": link.status.boot, "time_s": link.status.time_s, "names": names}).encode()
    elif name not in names:
        raise ValueError("it keeps no such event")
    elif not date:
        yield from _pieces(files.FOLDER + name)
    elif len(date) <= 10 and date.isdigit() and files.DATE not in files.kinds(name):
        yield None
        with open(files.FOLDER + name, "ab") as file:
            files.write_part(file, files.DATE, date.encode())


def _pieces(path: str) -> "Job":
    """The file is opened for each piece, since a capture may add to it, or a lost link end this."""
    offset = 0
    while True:
        with open(path, "rb") as file:
            file.seek(offset)
            piece = file.read(_PIECE_BYTES)
        if not piece:
            return
        offset += len(piece)
        yield piece
