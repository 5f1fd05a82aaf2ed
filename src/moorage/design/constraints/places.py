"""A user's places, of existing sensors or of candidates, matched to the field's sites."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from moorage.data.moorings import list_names
from moorage.data.sites import read_sites
from moorage.data.tables.heading import position_axis
from moorage.design.constraints.model import paths_in
from moorage.errors import InputError
from moorage.field.area import distance_km, unit_vectors
from moorage.field.axes import lat_lon_names, station_names
from moorage.field.grid import Grid
from moorage.field.names import position_id

SNAP_CELLS = 2  # by default a place may be this many cell widths from the nearest cell
NEARBY_CELLS = 25  # that give the width; a lone lake or island cell says little of it
_NOUNS = {"existing": "existing sensor", "candidates": "candidate"}


def locate(given: Any, grid: Grid, argument: str, snap_km: float | None) -> pd.DataFrame:
    """A row a place: its `name`, its own `lat` and `lon`, and the nearest `site` among `grid.sites`.

    An existing sensor with no name has None, and is called after its cell, unless it shares that cell.
    """
    noun = _NOUNS[argument]
    given = _as_table_or_list(given, argument)
    if isinstance(given, list) and all(isinstance(item, str) for item in given):
        return _by_name(given, grid, noun)
    table = _points(given, argument)
    if not grid.located:
        raise InputError(
            f"the field has no latitudes and longitudes, so give {argument} as a list of station names"
        )
    is_archive = isinstance(given, pd.DataFrame) and given.attrs.get("archive", False)
    table = _with_nearest_sites(table, grid, noun, snap_km, is_archive)
    if grid.station_names is None:
        by_position = table["name"].isna() & (table["site"].duplicated(keep=False) | (noun == "candidate"))
        table.loc[by_position, "name"] = [
            position_id(*at) for at in table.loc[by_position, ["lat", "lon"]].values
        ]
    _refuse_repeats(table["name"].dropna(), noun)
    return table


def _as_table_or_list(given: Any, argument: str) -> pd.DataFrame | list[Any]:
    if paths := paths_in(given):
        return read_sites(paths)
    if isinstance(given, xr.DataArray | xr.Dataset) and (axes := lat_lon_names(given)):
        lat, lon = (given[axis] for axis in axes)
        if lat.ndim == 1 and lat.dims == lon.dims:
            names = station_names(given, (str(lat.dims[0]),))
            return pd.DataFrame({"lat": lat.values, "lon": lon.values}, names)
    try:
        if isinstance(given, Mapping):
            by_column = "lat" in map(position_axis, map(str, given))
            given = (
                pd.DataFrame(given)
                if by_column
                else pd.DataFrame(given, ["lat", "lon"]).T.rename_axis("name")
            )
        if not isinstance(given, pd.DataFrame):
            return list(given)
    except (TypeError, ValueError) as error:
        raise _not_places(argument) from error
    if not {"lat", "lon"} <= set(given):
        given = given.rename(columns=lambda title: position_axis(str(title)) or title)
    return given.set_index("name") if "name" in given else given


def _points(given: pd.DataFrame | list[Any], argument: str) -> pd.DataFrame:
    try:
        table = given if isinstance(given, pd.DataFrame) else pd.DataFrame(given, columns=["lat", "lon"])
        lat, lon = table[["lat", "lon"]].to_numpy(float).T
    except (KeyError, ValueError, TypeError) as error:
        raise _not_places(argument) from error
    if (bad := ~((np.abs(lat) <= 90) & (np.abs(lon) <= 360))).any():
        raise InputError(
            f"the {_NOUNS[argument]} at ({lat[bad][0]:g}, {lon[bad][0]:g}) is not a (lat, lon) position"
        )
    only_counts = table.index.name is None and table.index.dtype.kind == "i"
    names = [None if only_counts else str(name) for name in table.index]
    return pd.DataFrame({"name": pd.Series(names, dtype=object), "lat": lat, "lon": lon})


def _not_places(argument: str) -> InputError:
    return InputError(
        f"{argument} must be a list of (lat, lon) pairs, a table with lat and lon, files, or station names"
    )


def _with_nearest_sites(
    table: pd.DataFrame, grid: Grid, noun: str, snap_km: float | None, is_archive: bool
) -> pd.DataFrame:
    """An archive may reach beyond the field, and loses the moorings that do. A list may not."""
    cells = grid.points()
    sites: list[int] = []
    problems = []
    labels = [f"{name or 'at'} ({lat:g}, {lon:g})" for name, lat, lon in table.itertuples(index=False)]
    default_km = cache(lambda site: SNAP_CELLS * _cell_width_km(cells, site))
    for label, point in zip(labels, unit_vectors(table["lat"], table["lon"]), strict=True):
        site = int(np.nan_to_num(cells @ point, nan=-2).argmax())
        moved, limit = (
            float(distance_km(cells[site], point)),
            default_km(site) if snap_km is None else snap_km,
        )
        if moved > limit + 1e-3:
            site = -1
            problems.append(
                f"the {noun} {label} is on land or outside the field: the nearest cell is "
                f"{moved:,.0f} km away and snap_km is {limit:,.0f}; correct the position or raise snap_km"
            )
        elif grid.station_names is not None and site in sites:
            raise InputError(f"the {noun}s {labels[sites.index(site)]} and {label} are one station; list one")
        sites.append(site)
    if problems and (not is_archive or len(problems) == len(table)):
        raise InputError(problems[0])
    table = table.assign(site=np.array(sites, int))
    if problems:
        outside = list_names(list(table["name"][table["site"] < 0]))
        warnings.warn(f"skipped the moorings that are over snap_km from the field: {outside}", stacklevel=2)
    return table[table["site"] >= 0].reset_index(drop=True)


def _cell_width_km(cells: np.ndarray, site: int) -> float:
    near = cells[np.argpartition(-(cells @ cells[site]), min(NEARBY_CELLS, len(cells)) - 1)[:NEARBY_CELLS]]
    return float(np.nanmedian(np.sort(distance_km(near[:, None], near), axis=1)[:, min(3, len(near) - 1)]))


def _by_name(names: list[str], grid: Grid, noun: str) -> pd.DataFrame:
    _refuse_repeats(names, noun)
    known = {name: site for site, name in enumerate(grid.site_ids(grid.sites))} if names else {}
    if unknown := [name for name in names if name not in known]:
        raise InputError(
            f"the {noun} {unknown[0]!r} is not a station of the field, such as {next(iter(known))!r}, "
            "nor a file"
        )
    sites = np.array([known[name] for name in names], int)
    lat, lon = grid.positions(grid.sites[sites])
    return pd.DataFrame({"name": names, "lat": lat, "lon": lon, "site": sites})


def _refuse_repeats(names: Iterable[str], noun: str) -> None:
    if repeated := [name for name, uses in Counter(names).items() if uses > 1]:
        raise InputError(f"two {noun}s are named {repeated[0]!r}; list each once, under its own name")
