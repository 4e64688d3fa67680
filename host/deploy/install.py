"""Installing a bundle so that a cut at any step leaves the old firmware or the new one whole.

The spare bank is filled and read back while the launcher still names the live one. One rename then
replaces the launcher. The old bank stays, as the way back.
"""

from collections.abc import Callable
from itertools import count
from typing import NamedTuple

from host.config.board_file import Runtime
from host.deploy.bundle import Bundle
from host.deploy.layout import BANKS, HOME, LAUNCHERS, SETTINGS, start_files
from host.deploy.stores import Store, sha256, with_progress
from host.errors import FirenoseError


class Installed(NamedTuple):
    """What an installation changed on the board."""

    sent: list[str]
    saved: dict[str, str]  # where each start file that was not ours went
    way_back: dict[str, bytes]  # `commit` these to undo an update


def install(store: Store, bundle: Bundle, check: Callable[[str], None] | None = None) -> Installed:
    """`check` is given the filled bank before the switch, and raises to prevent it."""
    live = live_bank(store, bundle.runtime)
    bank, sent = place(store, bundle, live)
    if check:
        check(bank)
    after = start_files(bundle.runtime, bank) | {SETTINGS: bundle.settings}
    before = {path: content for path in after if (content := store.read(path))}
    ours = [content for name in BANKS for content in start_files(bundle.runtime, name).values()]
    foreign = {path: content for path, content in before.items() if path != SETTINGS and content not in ours}
    saved = {path: _save(store, path, content) for path, content in foreign.items()}
    changed = {path: content for path, content in after.items() if content != before.get(path)}
    commit(store, changed)
    return Installed(sent, saved, {path: before[path] for path in changed if live and path in before})


def live_bank(store: Store, runtime: Runtime) -> str | None:
    """The bank that the launcher names, or None if Firenose is not installed."""
    launcher = store.read(LAUNCHERS[runtime]) or b""
    return next((bank for bank in BANKS if f'"{bank}"'.encode() in launcher), None)


def commit(store: Store, files: dict[str, bytes]) -> None:
    """Write and check each file under another name, and only then rename them all into place."""
    staged = {path: f"{HOME}/{path.rpartition('/')[2]}.new" for path in files}
    for path, content in files.items():
        _write_checked(store, staged[path], content)
    store.rename([(source, path) for path, source in staged.items()])


def clear_spare(store: Store, runtime: Runtime) -> None:
    """Give the node back the room that a failed copy took."""
    spare = spare_bank(live_bank(store, runtime))
    for name in store.hashes(spare):
        store.remove(f"{spare}/{name}")


def spare_bank(live: str | None) -> str:
    """The bank that may be filled while `live` runs."""
    return next(bank for bank in BANKS if bank != live)


def place(store: Store, bundle: Bundle, live: str | None) -> tuple[str, list[str]]:
    """The bank that now holds the bundle, and the files that had to be sent."""
    running = store.hashes(live) if live else {}
    if live and running == _hashes(bundle):
        return live, []
    reusable = {digest: f"{live}/{name}" for name, digest in running.items()}
    return spare_bank(live), _fill(store, spare_bank(live), bundle, reusable)


def _fill(store: Store, bank: str, bundle: Bundle, reusable: dict[str, str]) -> list[str]:
    """Make `bank` hold the bundle and nothing else, sending only what the board has nowhere."""
    wanted, present = _hashes(bundle), store.hashes(bank)
    for name in present.keys() - wanted.keys():
        store.remove(f"{bank}/{name}")
    stale = [name for name in wanted if present.get(name) != wanted[name]]
    for name in with_progress(stale):
        if wanted[name] in reusable:
            store.copy(reusable[wanted[name]], f"{bank}/{name}")
        else:
            store.write(f"{bank}/{name}", bundle.files[name])
    if store.hashes(bank) != wanted:
        raise _garbled(bank)
    return [name for name in stale if wanted[name] not in reusable]


def _save(store: Store, path: str, content: bytes) -> str:
    names = (path.replace(".py", f"_saved{number or ''}.py") for number in count())
    name = next(name for name in names if store.read(name) in (None, content))
    commit(store, {name: content})
    return name


def _write_checked(store: Store, path: str, content: bytes) -> None:
    store.write(path, content)
    if store.read(path) != content:
        raise _garbled(path)


def _hashes(bundle: Bundle) -> dict[str, str]:
    return {name: sha256(content) for name, content in bundle.files.items()}


def _garbled(path: str) -> FirenoseError:
    return FirenoseError(
        f"{path} did not read back as it was written, so the board keeps its old firmware: try another cable"
    )
