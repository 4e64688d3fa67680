"""Download public files from their pinned sources, checked by sha256."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pooch

from host.data.public.sources import PublicFile
from host.errors import FirenoseError

GITHUB = "https://raw.githubusercontent.com"

_TIMEOUT_S = 30


class _Meter:
    """Pooch's progress bar protocol, reporting the bytes of one file so far."""

    total = 0

    def __init__(self, size: int, advance: Callable[[int], None]) -> None:
        self._left = size
        self._advance = advance

    def update(self, count: int) -> None:
        count = min(count, self._left)
        self._left -= count
        self._advance(count)

    def reset(self) -> None:
        """Pooch resets a bar only to fill it."""

    def close(self) -> None:
        self.update(self._left)


def missing(files: Sequence[PublicFile], folder: Path) -> list[PublicFile]:
    """The files that are not in `folder`, or whose hash is wrong."""
    return [f for f in files if not f.is_in(folder) or pooch.file_hash(str(folder / f.name)) != f.sha256]


def download(file: PublicFile, folder: Path, server: str, advance: Callable[[int], None]) -> None:
    """Nothing reaches the folder unless it is whole and has the pinned hash."""
    pooch.get_logger().setLevel("ERROR")
    url, target = f"{server.rstrip('/')}/{file.source}", folder / file.name
    downloader = pooch.HTTPDownloader(_Meter(file.size, advance), chunk_size=1 << 16, timeout=_TIMEOUT_S)
    try:
        pooch.retrieve(url, f"sha256:{file.sha256}", target.name, target.parent, downloader=downloader)
    except OSError as error:
        if error.filename or isinstance(error, PermissionError):
            raise FirenoseError(
                f"cannot write to {folder}: set FIRENOSE_DATA to a writable folder"
            ) from error
        response = getattr(error, "response", None)
        cause = type(error).__name__ if response is None else f"HTTP {response.status_code}"
        raise FirenoseError(
            f"cannot download {url} ({cause}): check the connection and run it again"
        ) from error
    except ValueError as error:
        raise FirenoseError(
            f"{file.name} from {server} does not have the pinned sha256, so it was not kept"
        ) from error
