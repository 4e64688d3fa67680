"""The public collections of real recordings."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from host.data.public import blattmann, buildings, loggers, nist, quito, vorwerk
from host.data.public.entry import PublicRecording
from host.data.public.sources import data_folder, public_files
from host.errors import FirenoseError

__all__ = [
    "COLLECTIONS",
    "PublicRecording",
    "available",
    "collection",
    "data_folder",
    "find",
    "require_known",
]


class Collection(NamedTuple):
    """One publisher's recordings: how to read them from the data folder, and whom to credit."""

    read: Callable[[Path], list[PublicRecording]]
    content: str
    credit: str
    licence: str


COLLECTIONS = {
    "blattmann": Collection(
        blattmann.read,
        "a quiet room and two smoke events: gas, particles and climate at 1 Hz",
        "Stefan Blattmann; Kaggle edition by Deep Contractor",
        "MIT in the author's repository; Kaggle's terms not verified",
    ),
    "nazir": Collection(
        loggers.nazir,
        "5 laboratory fires: gas, climate and a commercial detector",
        "Nazir, Mosleh, Takruri, Jallad and Alhebsi, Fire 5(1), 2022",
        "CC BY 4.0, known second-hand",
    ),
    "robwiss": Collection(
        loggers.robwiss,
        "a room filled with smoke from incense or wood: SPS30 or PMS5003",
        "robwiss/analyze_cadr",
        "MIT",
    ),
    "nist": Collection(
        nist.read,
        "17 house fires: photoelectric and ionisation detectors, ceiling temperatures",
        "Bukowski et al., NIST Technical Note 1455",
        "US government work",
    ),
    "tugraz": Collection(
        loggers.tugraz,
        "an SGP30 in ordinary air for 6.7 days",
        "Gherman, Cheng, Gomez and Saukh, 2021",
        "MIT",
    ),
    "iiith": Collection(
        loggers.iiith,
        "one polluted home for 11 days: particles, gas and climate",
        "Singh, Kirsur and Dewangan, 2019",
        "MIT",
    ),
    "quito": Collection(
        quito.read,
        "PM2.5 and stove use in 38 households, 145 days in all",
        "Gould et al., Environmental Health Perspectives, 2023",
        "MIT",
    ),
    "hengh": Collection(
        buildings.hengh,
        "PM2.5 and climate in 34 California homes, 211 days in all",
        "Chan et al., Lawrence Berkeley National Laboratory, 2020, doi:10.7941/D1ZS7X",
        "a Dryad data set; this copy states none",
    ),
    "awair": Collection(
        buildings.awair,
        "a gym for 177 days: particles, gas and climate",
        "runsascoded/awair",
        "MIT",
    ),
    "vorwerk": Collection(
        vorwerk.read,
        "17 small fires and 15 other events in a hall, seen by 9 nodes: particles, gas and climate",
        "Pascal Vorwerk, Otto von Guericke University Magdeburg, doi:10.17632/yghykzm4km.1",
        "CC BY 4.0, known second-hand",
    ),
}


def available(folder: Path | None = None) -> list[str]:
    """The collections whose data files are all there."""
    where = folder or data_folder()
    return [
        name
        for name in COLLECTIONS
        if all(file.is_in(where) or "LICENSE" in file.name for file in public_files(name))
    ]


def require_known(name: str) -> None:
    """Refuse a name that is no collection's, with the choices."""
    if name not in COLLECTIONS:
        raise FirenoseError(f"unknown collection {name!r}: choose from {', '.join(COLLECTIONS)}")


def collection(name: str, folder: Path | None = None) -> list[PublicRecording]:
    """A fetched collection's recordings, from `folder` or else the data folder."""
    require_known(name)
    where = folder or data_folder()
    if name not in available(where):
        raise FirenoseError(f"the {name} recordings are not in {where}: run `firenose data fetch {name}`")
    return list(_read(name, where))


@cache
def _read(name: str, folder: Path) -> list[PublicRecording]:
    return COLLECTIONS[name].read(folder)


def find(name: str, folder: Path | None = None) -> PublicRecording:
    """One recording by its full name, as in "nazir/clothing_1"."""
    source = name.partition("/")[0]
    for entry in collection(source, folder):
        if entry.name == name:
            return entry
    raise FirenoseError(f"no recording {name!r}: `firenose data list {source}` shows their names")
