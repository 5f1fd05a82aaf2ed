"""The cell of a grid that holds a point: on an axis, on a curvilinear grid, or among scattered cells."""

import numpy as np

from moorage.field.area import EARTH_RADIUS_KM, unit_vectors

SAME_PLACE_KM = 1.0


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
