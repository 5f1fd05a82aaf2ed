"""Sensors that are already in the water, matched to the field's sites."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from moorage.data.sites import read_sites
from moorage.errors import InputError
from moorage.field.area import distance_km, unit_vectors
from moorage.field.grid import Grid

SNAP_CELLS = 2  # by default a point may move this many cell widths


def locate_existing(given: Any, grid: Grid, snap_km: float | None) -> pd.DataFrame:
    """A row a sensor: its `name` (or None), its `site` among `grid.sites`, and its own `lat` and `lon`."""
    if isinstance(given, str | os.PathLike):
        given = read_sites(given)
    if isinstance(given, Mapping):
        given = pd.DataFrame(list(given.values()), pd.Index(list(given), name="name"), ["lat", "lon"])
    if isinstance(given, pd.DataFrame):
        given = given.set_index("name") if "name" in given else given
    else:
        given = list(given)
        if all(isinstance(item, str) for item in given):
            return _by_name(given, grid)
    table = _points(given)
    if not grid.located:
        raise InputError(
            "the field has no latitudes and longitudes, so give existing as a list of station names"
        )
    cells = grid.points()
    sites: list[int] = []
    labels = [f"{name or 'at'} ({lat:g}, {lon:g})" for name, lat, lon in table.itertuples(index=False)]
    for label, point in zip(labels, unit_vectors(table["lat"], table["lon"]), strict=True):
        site = int(np.nan_to_num(cells @ point, nan=-2).argmax())
        moved = float(distance_km(cells[site], point))
        limit = _default_snap_km(cells, site) if snap_km is None else snap_km
        if moved > limit + 1e-3:
            raise InputError(
                f"the existing sensor {label} is on land or outside the field: the nearest cell is "
                f"{moved:,.0f} km away and snap_km is {limit:,.0f}; correct the position or raise snap_km"
            )
        if site in sites and grid.station_names is not None:
            raise InputError(
                f"the existing sensors {labels[sites.index(site)]} and {label} are one station; list one"
            )
        sites.append(site)
    return table.assign(site=np.array(sites, int))


def _default_snap_km(cells: np.ndarray, site: int) -> float:
    """From the width of the cells near this one; a lone lake or island cell says little of that."""
    near = cells[np.argpartition(-(cells @ cells[site]), min(24, len(cells) - 1))[:25]]
    widths = np.sort(distance_km(near[:, None], near), axis=1)[:, min(3, len(near) - 1)]
    return SNAP_CELLS * float(np.nanmedian(widths))


def _points(given: Any) -> pd.DataFrame:
    try:
        table = (
            given[["lat", "lon"]]
            if isinstance(given, pd.DataFrame)
            else pd.DataFrame(given, columns=["lat", "lon"])
        )
        lat, lon = table.to_numpy(float).T
    except (KeyError, ValueError, TypeError) as error:
        raise InputError(
            "existing must be a list of (lat, lon) pairs, a table with lat and lon, or station names"
        ) from error
    if (bad := ~((np.abs(lat) <= 90) & (np.abs(lon) <= 360))).any():
        raise InputError(
            f"the existing sensor at ({lat[bad][0]:g}, {lon[bad][0]:g}) is not a (lat, lon) position"
        )
    if isinstance(table.index, pd.RangeIndex) or (table.index.name is None and table.index.dtype.kind == "i"):
        names: list[Any] = [None] * len(table)
    else:
        names = [str(name) for name in table.index]
        _refuse_repeats(names)
    return pd.DataFrame({"name": pd.Series(names, dtype=object), "lat": lat, "lon": lon})


def _by_name(names: list[str], grid: Grid) -> pd.DataFrame:
    _refuse_repeats(names)
    known = {name: site for site, name in enumerate(grid.site_ids(grid.sites))} if names else {}
    if unknown := [name for name in names if name not in known]:
        raise InputError(
            f"the existing sensor {unknown[0]!r} is not a station of the field, such as {next(iter(known))!r}"
        )
    sites = np.array([known[name] for name in names], int)
    lat, lon = grid.positions(grid.sites[sites])
    return pd.DataFrame({"name": names, "lat": lat, "lon": lon, "site": sites})


def _refuse_repeats(names: list[str]) -> None:
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two existing sensors are named {repeated[0]!r}; give each its own name")
