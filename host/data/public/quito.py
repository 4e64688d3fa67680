"""PM2.5 from monitors worn in Quito's households, smoothed and floored at 10, with stove use marked."""

import io
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
import platformdirs
import polars as pl

from host.data.public.entry import PublicRecording
from host.data.public.sources import public_files
from host.data.recording import Recording

_FILE = "quito/ts_data.rds.zip"


def read(folder: Path) -> list[PublicRecording]:
    """One recording for each house and stove that has any PM2.5."""
    table = _cached_table(folder).unique(["house", "stove", "time_s"], keep="first", maintain_order=True)
    visits = table.sort("house", "stove", "time_s").partition_by("house", "stove")
    return [_visit(rows) for rows in visits if rows["pm2_5"].is_finite().any()]


def _visit(rows: pl.DataFrame) -> PublicRecording:
    group = f"quito/{rows['house'][0]}"
    time_s, pm2_5 = rows["time_s"].to_numpy(), rows["pm2_5"].to_numpy()
    labels = np.array(["", "cooking"], object)[rows["is_cooking"].to_numpy().astype(int)]
    channels = {"pm2_5": np.where(np.isfinite(pm2_5), pm2_5, np.nan)}
    recording = Recording(f"{group}-{rows['stove'][0]}", time_s - time_s[0], channels, labels)
    return PublicRecording(recording, "background", group)


def _cached_table(folder: Path) -> pl.DataFrame:
    """R's format takes 13 s to parse. The copy goes to the user's cache, as the folder may be read-only."""
    sha256 = next(file.sha256 for file in public_files("quito") if file.name == _FILE)
    cached = platformdirs.user_cache_path("firenose") / f"quito-1-{sha256[:12]}.parquet"
    with suppress(OSError, pl.exceptions.PolarsError):
        return pl.read_parquet(cached, glob=False)
    table = _parse(folder / _FILE)
    with suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=cached.parent, delete=False) as partial:
            table.write_parquet(partial.file)
        Path(partial.name).replace(cached)
    return table


def _parse(path: Path) -> pl.DataFrame:
    import rdata

    # It warns of each R class that it reads as a plain table or number.
    with zipfile.ZipFile(path) as archive, warnings.catch_warnings(action="ignore"):
        frame = rdata.read_rds(io.BytesIO(archive.read("ts_data.rds")))
    return pl.DataFrame(
        {
            "house": list(frame["hhid"]),
            "stove": list(frame["stove"]),
            "time_s": frame["date_time"].to_numpy(),
            "pm2_5": frame["pm_mean"].to_numpy(),
            "is_cooking": ((frame["cook_lpg"] == 1) | (frame["cook_induction"] == 1)).to_numpy(),
        }
    )
