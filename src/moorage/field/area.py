"""Distances and cell areas on the sphere."""

import numpy as np

EARTH_RADIUS_KM = 6371.0


def unit_vectors(lat: np.ndarray | float, lon: np.ndarray | float) -> np.ndarray:
    """Points on the unit sphere, (..., 3), from degrees."""
    lat, lon = np.radians(np.asarray(lat, float)), np.radians(np.asarray(lon, float))
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)


def distance_km(points: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Great-circle distance between unit vectors."""
    chord = np.sqrt(sum((points[..., axis] - point[..., axis]) ** 2 for axis in range(3)))
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(chord / 2, 1))


def cell_areas(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Relative areas, from the spacing of the cells' centres. A cell with no position gets the median."""
    known = np.isfinite(lat + lon)
    if known.sum() < 2:
        return np.ones(lat.shape)
    areas = np.cos(np.radians(lat)).clip(1e-6)
    if lat.ndim == 2 and min(lat.shape) > 1:
        (lat_down, lon_down), (lat_across, lon_across) = (_steps(lat, lon, axis) for axis in (0, 1))
        areas *= np.abs(lat_down * lon_across - lat_across * lon_down)
    elif len(np.unique(lat[known])) * len(np.unique(lon[known])) > 20 * known.sum() > 2000:
        areas[known] = _mesh_areas(unit_vectors(lat[known], lon[known]))
    measured = areas > 0
    return np.where(measured, areas, np.median(areas[measured]) if measured.any() else 1.0)


def _steps(lat: np.ndarray, lon: np.ndarray, axis: int) -> np.ndarray:
    """The step in degrees to the nearer neighbour along an axis; the other may lie across a gap or a seam."""
    steps = np.stack([np.diff(lat, axis=axis), (np.diff(lon, axis=axis) + 180) % 360 - 180])
    steps = np.moveaxis(steps, axis + 1, 1)
    before, after = np.hstack([steps[:, :1], steps]), np.hstack([steps, steps[:, -1:]])
    return np.moveaxis(np.where(np.hypot(*before) < np.hypot(*after), before, after), 1, axis + 1)


def _mesh_areas(points: np.ndarray) -> np.ndarray:
    """For points that lie on no grid: the squared distance to their nearest neighbours."""
    from scipy.spatial import cKDTree

    return np.square(cKDTree(points).query(points, k=7)[0]).mean(axis=1)
