"""Moorings and station tables as a field: (time, station), or (time, depth, station)."""

import warnings

import numpy as np
import pandas as pd
import xarray as xr

from moorage.data.moorings import list_names, read_moorings
from moorage.data.request import Request
from moorage.data.series import Series, by_station, side_by_side, with_gaps_for_fills
from moorage.data.series.joining import in_common_units, instrument_at
from moorage.data.sites import read_sites
from moorage.data.sources import PathLike, Paths
from moorage.data.tables.values import NO_NUMBERS
from moorage.errors import InputError
from moorage.field.axes import DEPTH_ATTRS, LAT_ATTRS, LON_ATTRS, site_dims
from moorage.field.levels import Depth, list_levels, parse_depth, stands_for
from moorage.field.names import index_of, measure
from moorage.field.units import cf_spelling, quantity


def open_stations(paths: Paths, var: str | None, depth: Depth, will_be_placed: bool) -> xr.DataArray:
    """One variable of some moorings, in memory, with the positions and depths that the files give."""
    series = read_moorings(paths, Request.of(var))
    if not series[0].station:
        raise InputError(NO_NUMBERS)
    variables = {measure(s.variable, s.attrs) or s.variable: s.variable for s in series if s.heading is None}
    if len(variables) > 1:
        raise InputError(f"choose one of the variables with var (--var): {', '.join(variables.values())}")
    stations = by_station(in_common_units(with_gaps_for_fills(series)))
    levels, chosen = _at_depths(stations, depth)
    times, values = side_by_side(list(chosen.values()))
    names = list(dict.fromkeys(name for _, name in chosen))
    first = next(iter(chosen.values()))
    attrs = dict(first.attrs)
    if quantity(first.units) == "temperature":
        attrs["units"] = cf_spelling(attrs["units"])
    coords: dict = {"time": pd.Index(times), "station": pd.Index(names, dtype=object)}
    if levels is None:
        field = xr.DataArray(values, coords, ("time", "station"), first.variable, attrs)
        depths = np.array([series.depth for series in chosen.values()])
        if not np.isnan(depths).all():
            along = ((), depths[0]) if (depths == depths[0]).all() else ("station", depths)
            field = field.assign_coords(depth=(*along, DEPTH_ATTRS))
    else:
        cube, column = (
            np.full((len(times), len(levels), len(names)), np.nan, values.dtype),
            dict(zip(names, range(len(names)), strict=True)),
        )
        cube[:, [level for level, _ in chosen], [column[name] for _, name in chosen]] = values
        coords["depth"] = ("depth", levels, DEPTH_ATTRS)
        field = xr.DataArray(cube, coords, ("time", "depth", "station"), first.variable, attrs)
    placed = [stations[name][0] for name in names]
    if unplaced := [series.station for series in placed if not series.placed]:
        if len(unplaced) < len(names) and not will_be_placed:
            warnings.warn(
                f"there is no position for {list_names(unplaced, 10)}, so none is used; "
                "give a list of sites (--stations)",
                stacklevel=3,
            )
        return field
    return _with_positions(field, "station", *np.array([(series.lat, series.lon) for series in placed]).T)


def merge_variables(fields: list[xr.DataArray]) -> xr.Dataset:
    """Several variables on all their times, levels and stations: not every mooring measures everything."""
    if len({field.dims for field in fields}) > 1:
        raise InputError("some of the variables have several depths, and some one; choose a depth (--depth)")
    if "depth" not in fields[0].dims and not all(
        "depth" in f.coords and f.depth.equals(fields[0].depth) for f in fields
    ):
        fields = [field.drop_vars("depth", errors="ignore") for field in fields]
    return xr.merge(fields, join="outer", compat="no_conflicts").drop_attrs(deep=False)


def _at_depths(
    stations: dict[str, list[Series]], depth: Depth
) -> tuple[np.ndarray | None, dict[tuple[int, str], Series]]:
    """The levels, if there are several, and the instrument at each (level, station) that has one."""
    held = np.unique([s.depth for own in stations.values() for s in own if not np.isnan(s.depth)])
    if depth is None or (isinstance(depth, str) and depth == "all"):
        only = {(0, name): _only_instrument(own) for name, own in stations.items()}
        if all(only.values()):
            return None, {key: series for key, series in only.items() if series}
        if depth is None:
            raise InputError(f"there are several depths; choose with depth (--depth): {list_levels(held)}")
        instruments = [(s, name) for name, own in stations.items() for s in own if not np.isnan(s.depth)]
        return held, {(int(np.searchsorted(held, s.depth)), name): s for s, name in instruments}
    wanted = parse_depth(depth)
    levels, chosen = wanted.ravel().copy(), dict[tuple[int, str], Series]()
    for index, level in enumerate(wanted.ravel()):
        found = {name: instrument_at(own, level) for name, own in stations.items()}
        if not any(found.values()):
            way_out = (
                f"choose among: {list_levels(held)}"
                if held.size
                else "there is no depth axis: leave depth out"
            )
            raise InputError(f"there is no level at depth {level:g}; {way_out}")
        chosen |= {(index, name): series for name, series in found.items() if series}
        if len(own := {series.depth for series in found.values() if series}) == 1 and held.size:
            levels[index] = own.pop()
    if lacking := sorted(stations.keys() - {name for _, name in chosen}):
        warnings.warn(
            f"{list_names(lacking)} have no instrument at depth {depth}, and are left out", stacklevel=4
        )
    return (levels if wanted.ndim else None), chosen


def _only_instrument(instruments: list[Series]) -> Series | None:
    """A station's one instrument, which may have hung a little deeper in one deployment than the next."""
    used = [series for series in instruments if not series.empty] or instruments[:1]
    if len(used) == 1:
        return used[0]
    longest = max(used, key=lambda series: len(series.times))
    if not stands_for(np.array([series.depth for series in used]), longest.depth).all():
        return None
    whole = instrument_at(used, longest.depth)
    return whole if whole and len(whole.times) > 0.9 * sum(len(series.times) for series in used) else None


def place_stations(field: xr.DataArray, path: PathLike) -> xr.DataArray:
    """The field with each station's position from a list of sites."""
    dims, sites = site_dims(field), read_sites(path)
    if len(dims) != 1 or dims[0] not in field.coords:
        raise InputError(f"it has no named stations to place with {path}; leave stations out")
    if isinstance(sites.index, pd.RangeIndex):
        raise InputError(f"{path} names no stations; add a name column")
    names = field[dims[0]].values.astype(str)
    rows = index_of(names, sites.index.to_numpy())
    if (rows < 0).any():
        raise InputError(
            f"{path} gives no position for {', '.join(names[rows < 0][:10])}; add a line for each"
        )
    return _with_positions(field, dims[0], sites["lat"].to_numpy()[rows], sites["lon"].to_numpy()[rows])


def _with_positions(field: xr.DataArray, dim: str, lat: np.ndarray, lon: np.ndarray) -> xr.DataArray:
    return field.assign_coords(lat=(dim, lat, LAT_ATTRS), lon=(dim, lon, LON_ATTRS))
