"""The measuring stations in a file of NIST's house fires."""

from host.data.columns import Choices, ColumnUse
from host.data.table import RawTable

STATIONS = "ABCDE"

# In clean air a fitted detector reads within these raw values. Unfitted inputs float far outside them.
_CLEAN_PHOTO = (150, 600)
_CLEAN_ION = (5, 6.5)
_MOST_ION_RISE = 0.6


def columns(station: str, names: list[str]) -> dict[str, str]:
    """The file's column for each of a station's channels. `names` are the file's columns."""
    # In the first tests one ionisation input served station B or E, whichever was fitted.
    ion = f"Ion1{station}" if f"Ion1{station}" in names else "Ion1BE"
    return {"photo": f"Pho1{station}", "ion": ion, "temperature_c": f"TC{station}_1"}


def live_stations(table: RawTable) -> list[str]:
    """The stations whose detectors were working in this test."""
    return [station for station in STATIONS if _is_live(table, columns(station, table.names))]


def _is_live(table: RawTable, wanted: dict[str, str]) -> bool:
    if not set(wanted.values()) <= set(table.names):
        return False
    photo, ion = table.numbers(wanted["photo"]), table.numbers(wanted["ion"])
    starts_clean = photo.head(1).is_between(*_CLEAN_PHOTO).any() and ion.head(1).is_between(*_CLEAN_ION).any()
    # Smoke only ever lowers an ionisation chamber's current.
    return starts_clean and not (ion > ion[0] + _MOST_ION_RISE).any()


def default_sources(table: RawTable) -> list[ColumnUse]:
    """For a NIST file, the live station whose ceiling gets hottest. For any other file, nothing."""
    if "TCA_1" not in table.names:
        return []
    live = [columns(station, table.names) for station in live_stations(table)]
    hottest = max(live, key=lambda wanted: max(table.numbers(wanted["temperature_c"])), default={})
    # The CO2x columns are the raw output of a CO detector.
    options = [f"{channel}={name}" for channel, name in hottest.items()] + ["ignore=CO2E"]
    sources = Choices(options).among(table.path, table.names)
    return [ColumnUse(column, meant._replace(rank=0)) for column, meant in sources]
