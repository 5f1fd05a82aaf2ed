"""Finding a design's sites in another map or field, whatever its names, order and longitude convention."""

from dataclasses import dataclass
from math import prod

import numpy as np
import xarray as xr

from moorage.data.tables.cells import index_of
from moorage.errors import InputError
from moorage.field.axes import lat_lon_names, site_dims, station_names
from moorage.field.grid import Grid
from moorage.field.nearest import nearest_cell, nearest_on_axis
from moorage.field.prepare import in_degrees


@dataclass(frozen=True)
class Match:
    """Where some sites lie in a source: an index along each of its dimensions, and whether they do at all."""

    index: dict[str, np.ndarray]
    found: np.ndarray


def map_on_sites(source: xr.DataArray, grid: Grid) -> np.ndarray:
    """The map's value at each site, in `grid.site_shape`: that of the nearest cell, NaN outside the map."""
    if not isinstance(source, xr.DataArray):
        raise InputError(f"a map must be an xarray DataArray, not {type(source).__name__}")
    if source.ndim and set(source.dims) < set(grid.site_dims):
        # A mask such as `field.lat > 40` holds along the dimensions that it lacks.
        for dim in set(grid.site_dims) - set(source.dims):
            labels = grid.coords[dim].values if dim in grid.coords else grid.sizes[dim]
            source = source.drop_vars(dim, errors="ignore").expand_dims({dim: labels})
    source = as_map(in_degrees(source))
    match = match_sites(source, grid, np.arange(prod(grid.site_shape)))
    values = np.asarray(source.values, float)[tuple(match.index[str(dim)] for dim in source.dims)]
    return np.where(match.found, values, np.nan).reshape(grid.site_shape)


def as_map(source: xr.DataArray) -> xr.DataArray:
    """Without the time or depth of length one that many masks carry."""
    dims = site_dims(source)
    if extra := [str(dim) for dim, size in source.sizes.items() if dim not in dims and size > 1]:
        raise InputError(f"a map has one value a place, but this varies along {', '.join(extra)}; pick one")
    return source.squeeze([dim for dim in source.dims if dim not in dims], drop=True)


def match_sites(source: xr.DataArray, grid: Grid, sites: np.ndarray) -> Match:
    """Match flat indices of `grid`'s sites: by station name, else by position, else by labels or shape."""
    dims, names = site_dims(source), lat_lon_names(source)
    at = dict(zip(grid.site_dims, np.unravel_index(sites, grid.site_shape), strict=True))
    own, theirs = station_names(grid.coords, grid.site_dims), station_names(source, dims)
    if own is not None and theirs is not None:
        index = index_of(own[sites], theirs)
        if (index >= 0).any() or not (names and grid.located):
            return Match({dims[0]: index.clip(0)}, index >= 0)
    if has_same_sites(source, grid):
        return Match(at, np.ones(len(sites), bool))
    if names and grid.located:
        lat, lon = grid.positions(sites)
        return _by_position(source, names, lat, lon, stations=theirs is not None)
    return _by_labels(source, grid, at)


def has_same_sites(source: xr.DataArray, grid: Grid) -> bool:
    if {dim: source.sizes[dim] for dim in site_dims(source)} != {d: grid.sizes[d] for d in grid.site_dims}:
        return False
    own, theirs = grid.coords.coords.variables, source.coords.variables
    pairs = list(zip(lat_lon_names(grid.coords) or (), lat_lon_names(source) or (), strict=False))
    pairs += [(dim, dim) for dim in grid.site_dims if dim in own and dim in theirs]
    return all(own[one].equals(theirs[other]) for one, other in pairs)


def _by_labels(source: xr.DataArray, grid: Grid, at: dict[str, np.ndarray]) -> Match:
    dims = site_dims(source)
    if len(dims) == len(at) and (len(dims) == 1 or set(dims) == set(at)):
        pairs = [(next(iter(at)), dims[0])] if len(dims) == 1 else [(dim, dim) for dim in dims]
        index = {}
        for own, theirs in pairs:
            if own in grid.coords.coords and theirs in source.coords:
                index[theirs] = index_of(grid.coords[own].values, source[theirs].values)[at[own]]
            elif grid.sizes[own] == source.sizes[theirs]:
                index[theirs] = at[own]
        if len(index) == len(dims):
            found = np.all([along >= 0 for along in index.values()], axis=0)
            return Match({dim: along.clip(0) for dim, along in index.items()}, found)
    theirs_sizes, own_sizes = {d: source.sizes[d] for d in dims}, {d: grid.sizes[d] for d in grid.site_dims}
    raise InputError(
        f"cannot match {source.name or 'the map'} {theirs_sizes} to the grid {own_sizes}; "
        "give both latitudes and longitudes, or the same dimensions"
    )


def _by_position(
    source: xr.DataArray, names: tuple[str, str], lat: np.ndarray, lon: np.ndarray, stations: bool
) -> Match:
    y, x = (source.coords.variables[name] for name in names)
    if y.ndim == x.ndim == 1 and y.dims != x.dims:
        rows, in_rows = nearest_on_axis(y.values.astype(float), lat, period=None)
        columns, in_columns = nearest_on_axis(x.values.astype(float), lon, period=360)
        return Match({str(y.dims[0]): rows, str(x.dims[0]): columns}, in_rows & in_columns)
    sizes = {dim: source.sizes[dim] for dim in site_dims(source)}
    cells, found = nearest_cell(y.set_dims(sizes).values, x.set_dims(sizes).values, lat, lon, stations)
    return Match(dict(zip(sizes, np.unravel_index(cells, tuple(sizes.values())), strict=True)), found)
