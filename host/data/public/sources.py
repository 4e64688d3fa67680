"""Where the public files are published, and where they are kept."""

import csv
import os
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import platformdirs


class PublicFile(NamedTuple):
    """A row of sources.csv."""

    name: str  # within the data folder
    size: int
    sha256: str
    source: str  # a GitHub repository, a commit and a path

    @property
    def collection(self) -> str:
        return self.name.partition("/")[0]

    def is_in(self, folder: Path) -> bool:
        path = folder / self.name
        return path.is_file() and path.stat().st_size == self.size


def data_folder() -> Path:
    """`FIRENOSE_DATA` if it is set, or else a folder in the user's data directory."""
    chosen = os.environ.get("FIRENOSE_DATA")
    return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("firenose") / "recordings"


@cache
def public_files(collection: str) -> tuple[PublicFile, ...]:
    """The files that make up a collection, whether or not they have been fetched."""
    rows = csv.reader(files(__package__).joinpath("sources.csv").read_text("utf-8").splitlines()[1:])
    listed = (PublicFile(name, int(size), sha256, source) for name, size, sha256, source in rows)
    return tuple(file for file in listed if file.collection == collection)


def paths(folder: Path, collection: str, pattern: str) -> list[Path]:
    """Only pinned files count, so that results do not depend on what else lies in the folder."""
    return [folder / file.name for file in public_files(collection) if Path(file.name).match(pattern)]
