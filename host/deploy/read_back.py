"""`firenose log`: fetch what a node has stored."""

from datetime import timedelta
from pathlib import Path

from host.data.recording import Recording
from host.data.writer import write_recording
from host.deploy.layout import HOME
from host.deploy.ports import find_port
from host.deploy.probe import probe
from host.deploy.session import ReplSession, hold
from host.deploy.stores import ReplStore, with_progress
from host.errors import FirenoseError
from host.formats.stored_logs import decode_events, decode_readings, decode_traceback
from host.tables import Column, RowLayout

_COPY_BYTES = 2048  # each half of the nvm that the node uses
_LOG = RowLayout(Column("start", 5, is_right=True), Column("running for", 16, is_right=True), Column("event"))


def show_logs(device: str | None, readings_path: Path | None) -> None:
    """Print the event log and the last error, and save the readings log if a path is given."""
    if readings_path and readings_path.exists():
        raise FirenoseError(f"{readings_path} already exists: choose another name")
    with hold(find_port(device)) as session:
        state = _state_copies(session)
        readings = _files(session, "readings.") if readings_path else []
    events = decode_events(state)
    print(_LOG.header if events else "The board has logged no events.")
    for event in events:
        print(_LOG.row(event.boot, timedelta(seconds=event.time_s), event.text))
    if error := decode_traceback(state):
        print(f"\nThe last error, {timedelta(seconds=error.time_s)} into start {error.boot}:\n{error.text}")
    if readings_path:
        recording = Recording("readings", *decode_readings(readings))
        write_recording(recording, readings_path)
        print(f"Wrote {len(recording.time_s):,} readings to {readings_path}.")


def _state_copies(session: ReplSession) -> list[bytes]:
    if probe(session).runtime == "circuitpython":
        return [session.call("nvm", "nvm", copy * _COPY_BYTES, _COPY_BYTES) for copy in (0, 1)]
    return _files(session, "state.")


def _files(session: ReplSession, prefix: str) -> list[bytes]:
    store = ReplStore(session)
    names = [name for name in store.names(HOME) if name.startswith(prefix)]
    return [store.read(f"{HOME}/{name}") or b"" for name in with_progress(names)]
