"""A file's values in the units of the project's CSV."""

import numpy as np

from host.data.cells import Floats, NumberColumn
from host.data.names import COUNTS_ABOVE, UNITS
from host.errors import FirenoseError

# Air pressure falls in a different range in each of these units.
_PRESSURE_UNITS = ((2000, "Pa"), (200, "hPa"), (40, "kPa"), (20, "inHg"))
# A whole recording this warm is more likely a room in °F than a fire in °C.
_DOUBTFUL_C = 45


def converted(column: NumberColumn) -> Floats:
    values = column.take()
    unit = column.unit or _evident_unit(column, values)
    if unit is None:
        return values
    _, scale, offset = UNITS[column.target][unit]
    return values if (scale, offset) == (1, 0) else np.round(values * scale + offset, 6)


def _evident_unit(column: NumberColumn, values: Floats) -> str | None:
    if column.target not in ("pressure_hpa", "temperature_c") or np.isnan(values).all():
        return None
    if column.target == "pressure_hpa":
        typical = np.nanmedian(values)
        return next((unit for least, unit in _PRESSURE_UNITS if typical > least), None)
    if np.nanpercentile(values, 10) > _DOUBTFUL_C:
        raise FirenoseError(
            f"{column.path}: ambiguous unit: {column.name!r} is near {np.nanmedian(values):.0f}; "
            f"say which with --column 'temp_C={column.name}' or --column 'temp_F={column.name}'"
        )
    return None


def counts_from_plantower(channels: dict[str, Floats]) -> None:
    """Replace counts above a size in 0.1 L by counts up to a size in 1 cm³."""
    total, *larger = (channels.pop(name, None) for name in COUNTS_ABOVE)
    for name, above in zip(("nc0_5", "nc1_0", "nc2_5"), larger, strict=True):
        if total is not None and above is not None:
            channels.setdefault(name, np.maximum(total - above, 0) / 100)


def accumulate_bins(channels: dict[str, Floats]) -> bool:
    """Make counts cumulative if they shrink with size, as only counts of separate bins can."""
    if not channels.keys() >= {"nc0_5", "nc1_0", "nc2_5"}:
        return False
    if (channels["nc2_5"] < channels["nc1_0"]).sum() <= (channels["nc2_5"] > channels["nc1_0"]).sum():
        return False
    channels["nc1_0"] = np.round(channels["nc1_0"] + channels["nc0_5"], 6)
    channels["nc2_5"] = np.round(channels["nc2_5"] + channels["nc1_0"], 6)
    return True
