"""Finding a design's sites in another map or field, whatever its names, order and longitude convention."""

from dataclasses import dataclass
from math import prod

import numpy as np
import xarray as xr

from moorage.errors import InputError
from moorage.field.area import EARTH_RADIUS_KM, unit_vectors
from moorage.field.axes import lat_lon_names, site_dims, station_names
from moorage.field.grid import Grid
from moorage.field.names import index_of
from moorage.field.prepare import with_true_positions

SAME_PLACE_KM = 1.0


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
    source = as_map(with_true_positions(source))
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


def nearest_on_axis(
    axis: np.ndarray, wanted: np.ndarray, period: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """The nearest index, and whether each wanted value lies within that cell."""
    reach = _half_widths(np.unwrap(axis, period=period) if period else axis) + 1e-4
    index = np.arange(len(axis))
    if period:
        axis = np.add.outer([-period, 0, period], axis % period).ravel()
        wanted, index = wanted % period, np.tile(index, 3)
    order = np.argsort(axis, kind="stable")
    nearest = order[np.searchsorted((axis[order][1:] + axis[order][:-1]) / 2, wanted)]
    return index[nearest], np.abs(axis[nearest] - wanted) <= reach[index[nearest]]


def nearest_cell(
    cell_lat: np.ndarray, cell_lon: np.ndarray, lat: np.ndarray, lon: np.ndarray, stations: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The nearest flat index, and whether each point lies within that cell, or right at that station."""
    from scipy.spatial import cKDTree

    centres = unit_vectors(cell_lat, cell_lon)
    known = np.flatnonzero(np.isfinite(centres).all(axis=-1))
    if not known.size:
        return np.zeros(len(lat), int), np.zeros(len(lat), bool)
    tree = cKDTree(centres.reshape(-1, 3)[known], balanced_tree=False)
    points = np.nan_to_num(unit_vectors(lat, lon), nan=9.0)  # a point with no position is far from all
    distance, nearest = tree.query(points)
    found = distance <= SAME_PLACE_KM / EARTH_RADIUS_KM
    if cell_lat.ndim == 2 and min(cell_lat.shape) > 1:
        found |= _within_cell(centres, known[nearest], points)
    elif not stations and known.size > 1:
        spacing, _ = tree.query(tree.data[nearest], k=[min(4, known.size)])
        found |= distance <= 0.71 * spacing[:, 0]  # as far as a square cell's corner
    return known[nearest], found


def _half_widths(axis: np.ndarray) -> np.ndarray:
    """A cell reaches halfway to its neighbours, but not across a gap in the axis."""
    if len(axis) < 2:
        return np.zeros(len(axis))
    steps = np.pad(np.abs(np.diff(axis)), 1, mode="reflect")
    beside = np.maximum(steps[:-2], steps[2:])
    steps = np.pad(np.where(steps[1:-1] > 1.8 * beside, beside, steps[1:-1]), 1, mode="edge")
    return np.maximum(steps[:-1], steps[1:]) / 2


def _within_cell(centres: np.ndarray, cells: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Whether each point is under three quarters of a step from its cell, along both of the grid's axes."""
    at = np.stack(np.unravel_index(cells, centres.shape[:2]), axis=1)
    own = centres[tuple(at.T)]
    within = np.linalg.norm(points - own, axis=1) < 1
    for move in np.eye(2, dtype=int):
        ends = [(at + sign * move).clip(0, np.subtract(centres.shape[:2], 1)) for sign in (1, -1)]
        steps = np.stack([centres[tuple(end.T)] - own for end in ends])
        lengths = np.linalg.norm(steps, axis=-1)
        # The shorter side, since the longer may cross a seam or reach a cell with a dummy position.
        side = np.where(lengths > 0, lengths, np.inf).argmin(axis=0)
        step = steps[side, np.arange(len(side))]
        within &= np.abs(((points - own) * step).sum(axis=1)) <= 0.75 * (step**2).sum(axis=1)
    return within
