"""The ranked sensors as a table and as GeoJSON, and rebuilt fields in the format that a name asks for."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from moorage import __version__
from moorage.data.sources import is_table
from moorage.data.tables import write_table
from moorage.data.zarr_store import write_field
from moorage.design.design import Design
from moorage.errors import InputError

FORMAT_VERSION = 1
MOST_COLUMNS = 8000


def sensor_table(design: Design, curve: pd.DataFrame) -> pd.DataFrame:
    """A row a sensor: rank, id, lat, lon, the error left after it, and whatever else the method knows."""
    table = design.sensors.reset_index()
    table["expected_error"] = curve["error"].to_numpy()[1 : len(table) + 1]
    for column in {"expected_error", "cost", "loss"} & set(table):
        table[column] = table[column].map("{:.7g}".format).astype(float)
    first = ["rank", "id", "lat", "lon", "expected_error"]
    return table[first + [column for column in table if column not in first]]


def write_geojson(table: pd.DataFrame, path: Path) -> None:
    """Points as RFC 7946 has them, with longitudes from -180 to 180. A station with no position has none."""
    features = []
    for row in json.loads(table.to_json(orient="records", double_precision=15)):
        lat, lon = row["lat"], row["lon"]
        placed = lat is not None and lon is not None
        point = [float(np.round(value, 6)) for value in ((lon + 180) % 360 - 180, lat)] if placed else None
        geometry = point and {"type": "Point", "coordinates": point}
        features.append({"type": "Feature", "id": row["id"], "geometry": geometry, "properties": row})
    about = {"format_version": FORMAT_VERSION, "version": __version__}
    collection = {"type": "FeatureCollection", "moorage": about, "features": features}
    path.write_text(json.dumps(collection, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def write_rebuilt(design: Design, field: xr.Dataset, path: Path) -> None:
    """NetCDF or Zarr; or, for stations, a table of their values, then `_std` and any interval."""
    if not is_table(path):
        return write_field(field, path)
    grid = design.grid
    if len(grid.space_dims) > 1 or len(grid.variables) > 1 or grid.site_shape[0] > MOST_COLUMNS:
        raise InputError(
            f"only one variable at stations fits a table, so end --out in .nc, not {path.suffix}"
        )
    (name,) = grid.variables
    stations = pd.Index(grid.site_ids(np.arange(grid.site_shape[0])))
    parts = [
        pd.DataFrame(
            field[name + suffix].transpose(grid.time_dim, ...),
            field.get_index(grid.time_dim),
            stations + suffix,
        )
        for suffix in ("", "_std", "_lower", "_upper")
        if name + suffix in field
    ]
    write_table(pd.concat(parts, axis=1), path)
