"""A mooring's true position and depth, as weights on the cells about it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from moorage.errors import InputError
from moorage.field.align import SAME_PLACE_KM
from moorage.field.area import distance_km, unit_vectors
from moorage.field.grid import Grid
from moorage.gaussian.operator import Operator
from moorage.methods.base import GaussianModel

if TYPE_CHECKING:
    from moorage.design.design import Design
    from moorage.design.readings import Readings

FURTHEST_KM = 500.0  # that a file may place a mooring from the field
STENCIL = 4  # sites that a position is interpolated from
WIDEST_STEP = 1.8  # times the step on the other side; a longer one crosses a gap or a seam


def operator_of(design: Design, readings: Readings | None = None) -> Operator:
    """What each channel reads; or each column of `readings`, at any position and depth that they state."""
    model, grid = design.model, design.grid
    if not isinstance(model, GaussianModel):
        return Operator.at_cells(model.sensors)
    planned = model.array.operator
    if readings is None:
        return planned
    operator = planned[readings.channel]
    if grid.located and grid.station_names is None and np.isfinite(readings.lat + readings.lon).any():
        operator = _moved(design, model, operator, readings)
    if grid.layer_dims and np.isfinite(readings.depth).any():
        operator = _at_depths(grid, model, operator, readings.depth)
    return operator


def _moved(design: Design, model: GaussianModel, operator: Operator, readings: Readings) -> Operator:
    """A mooring seldom lies just where it was planned."""
    grid, site, layer = design.grid, model.siting.site, design.grid.layer
    lat, lon = (design.sensors[axis].to_numpy()[design.owners[readings.channel]] for axis in ("lat", "lon"))
    points = unit_vectors(readings.lat, readings.lon)
    moved = np.flatnonzero(distance_km(points, unit_vectors(lat, lon)) > SAME_PLACE_KM)
    if not len(moved):
        return operator
    nearest = np.zeros(len(moved), int)
    for at, column in enumerate(moved):
        rows = np.flatnonzero(layer == layer[operator.rows[column, 0]])
        nearest[at] = rows[np.nan_to_num(model.prior.points[rows] @ points[column], nan=-2).argmax()]
    sites, shares = stencils(grid, site[nearest], readings.lat[moved], readings.lon[moved])
    distance = distance_km(model.prior.points[nearest], points[moved])
    if (far := distance > FURTHEST_KM).any():
        raise InputError(
            f"the readings of {readings.names[moved[far][0]]} were taken {distance[far][0]:,.0f} km from the "
            "nearest cell of the design's field; check that file's position"
        )
    there = Operator.between_sites(nearest, sites, shares, site, layer)
    padding = [(0, 0), (0, STENCIL - operator.rows.shape[1])]
    rows, weights = np.pad(operator.rows, padding, "edge"), np.pad(operator.weights, padding)
    rows[moved], weights[moved] = there.rows, there.weights
    return Operator(rows, weights)


def _at_depths(grid: Grid, model: GaussianModel, operator: Operator, depth: np.ndarray) -> Operator:
    """Linearly between the levels above and below; beyond the outermost, at that level."""
    site, layer, levels = model.siting.site, grid.layer, grid.layer_depths
    variable = np.arange(len(levels)) // (len(levels) // len(grid.variables))
    beside, share = operator.rows[:, 0].copy(), np.zeros(len(operator))
    for column in np.flatnonzero(np.abs(depth - levels[layer[beside]]) > 0):
        own, wanted = layer[beside[column]], depth[column]
        rows = model.siting.rows_of(site[beside[[column]]])
        beyond = (levels[layer[rows]] - wanted) * np.sign(wanted - levels[own])
        if len(rows := rows[(variable[layer[rows]] == variable[own]) & (beyond >= 0)]):
            beside[column] = rows[np.abs(levels[layer[rows]] - wanted).argmin()]
            share[column] = (wanted - levels[own]) / (levels[layer[beside[column]]] - levels[own])
    if not share.any():
        return operator
    other = Operator.between_sites(beside, site[operator.rows], operator.weights, site, layer)
    weights = np.hstack([(1 - share[:, None]) * operator.weights, share[:, None] * other.weights])
    return Operator(np.hstack([operator.rows, other.rows]), weights)


def stencils(
    grid: Grid, nearest: np.ndarray, lat: np.ndarray, lon: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The sites about each position, its `nearest` first, and their weights: (positions, `STENCIL`) each.

    Sites are numbered as in `grid.sites`. A grid is interpolated bilinearly and a mesh by inverse distance;
    land takes no part, and a station stands for itself.
    """
    sites, weights = np.repeat(nearest[:, None], STENCIL, axis=1), np.zeros((len(nearest), STENCIL))
    weights[:, 0] = 1
    known = np.isfinite(lat + lon)
    if grid.station_names is None and grid.located and known.any():
        interpolate = _bilinear if len(grid.site_shape) == 2 else _inverse_distance
        sites[known], weights[known] = interpolate(grid, nearest[known], lat[known], lon[known])
    return sites, weights / weights.sum(axis=1, keepdims=True)


def degrees_near(points: np.ndarray, near_lon: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The latitudes and longitudes of unit vectors, in the convention of some longitudes near them."""
    lat, lon = np.degrees([np.arcsin(points[:, 2].clip(-1, 1)), np.arctan2(points[:, 1], points[:, 0])])
    return lat.round(8) + 0.0, (near_lon + (lon - near_lon + 180) % 360 - 180).round(8)


def _bilinear(
    grid: Grid, nearest: np.ndarray, lat: np.ndarray, lon: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    at = np.stack(np.unravel_index(grid.sites[nearest], grid.site_shape))
    own_lat, own_lon = grid.positions(grid.sites[nearest])

    def flat(moves: np.ndarray) -> np.ndarray:
        return np.ravel_multi_index(tuple(at + moves), grid.site_shape, mode="wrap")

    def toward(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        east = ((lon - own_lon + 180) % 360 - 180) * np.cos(np.radians(own_lat))
        return np.nan_to_num(np.stack([lat - own_lat, east]))

    moves, shares = [], []
    for unit in np.eye(2, dtype=int)[:, :, None]:
        steps = np.stack([toward(*grid.positions(flat(sign * unit))) for sign in (1, -1)])
        lengths = np.linalg.norm(steps, axis=1).clip(1e-12)
        along = (steps * toward(lat, lon)).sum(axis=1) / lengths**2 * (lengths < WIDEST_STEP * lengths[::-1])
        moves.append(unit * np.where(along[0] >= along[1], 1, -1))
        shares.append(along.max(axis=0).clip(0, 0.75))
    corners = [(0, 0), (1, 0), (0, 1), (1, 1)]
    site_of = np.full(np.prod(grid.site_shape), -1)
    site_of[grid.sites] = np.arange(len(grid.sites))
    sites = site_of[np.stack([flat(down * moves[0] + across * moves[1]) for down, across in corners], axis=1)]
    weights = np.stack(
        [abs(1 - down - shares[0]) * abs(1 - across - shares[1]) for down, across in corners], axis=1
    )
    return np.where(sites < 0, nearest[:, None], sites), weights * (sites >= 0)


def _inverse_distance(
    grid: Grid, nearest: np.ndarray, lat: np.ndarray, lon: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    cells, sites, weights = grid.points(), [], []
    for own, point in zip(nearest, unit_vectors(lat, lon), strict=True):
        distance = np.nan_to_num(distance_km(cells, point), nan=np.inf)
        others = [site for site in np.argsort(distance)[:STENCIL] if site != own]
        sites.append([own, *others, *[own] * STENCIL][:STENCIL])
        weights.append(1 / distance[sites[-1]].clip(1e-3) ** 2)
    return np.array(sites), np.array(weights)
