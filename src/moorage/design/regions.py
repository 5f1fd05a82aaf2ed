"""A user's mask, box or polygons, as one number at each site."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from moorage.data.open import open_map
from moorage.errors import InputError
from moorage.field.align import map_on_sites
from moorage.field.grid import Grid
from moorage.field.select import in_region

NAMED_BOXES = {
    "nino12": (-10, 0, 270, 280),
    "nino3": (-5, 5, 210, 270),
    "nino34": (-5, 5, 190, 240),
    "nino4": (-5, 5, 160, 210),
}


def values_at_sites(given: Any, grid: Grid, name: str) -> np.ndarray:
    """Flat over the grid's sites: a map's values (NaN outside it), or 1 inside an area and 0 outside."""
    if isinstance(given, str) and given in NAMED_BOXES:
        given = NAMED_BOXES[given]
    if isinstance(given, str | os.PathLike):
        given = (
            _read_geojson(Path(given))
            if Path(given).suffix.lower() in (".geojson", ".json")
            else open_map(given)
        )
    if isinstance(given, xr.DataArray):
        values = map_on_sites(given, grid).ravel()
        if np.isnan(values[grid.site]).all():
            raise InputError(f"the {name} map has no value at any cell of the field; check its coordinates")
        return values
    if isinstance(given, np.ndarray) and given.shape == grid.site_shape:
        return given.astype(float).ravel()
    given = getattr(given, "__geo_interface__", given)
    if not grid.located:
        raise InputError(f"{name} is an area, but the field has no latitudes and longitudes; give a mask")
    lat, lon = grid.positions()
    return (_in_polygons if isinstance(given, Mapping) else _in_box)(given, lat, lon, name).astype(float)


def _read_geojson(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not GeoJSON: {error}") from error


def _in_box(box: Any, lat: np.ndarray, lon: np.ndarray, name: str) -> np.ndarray:
    try:
        south, north, west, east = map(float, box)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must be a DataArray, GeoJSON, a path, or (south, north, west, east)"
        ) from error
    if not -90 <= south <= north <= 90:
        raise InputError(f"{name} must be (south, north, west, east) with south ≤ north, not {tuple(box)}")
    return in_region(lat, lon, (south, north, west, east))


def _in_polygons(geojson: Mapping[str, Any], lat: np.ndarray, lon: np.ndarray, name: str) -> np.ndarray:
    import shapely

    try:
        polygons = [[_ring(ring) for ring in rings] for rings in _polygons(geojson)]
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise InputError(
            f"{name} must be GeoJSON polygons of [longitude, latitude] points ({error})"
        ) from error
    if not polygons:
        raise InputError(f"{name} holds no polygon")
    inside = np.zeros(len(lat), bool)
    for shell, *holes in polygons:
        # Longitudes are counted east from each ring's own western edge, so either convention works.
        within = shapely.intersects_xy(shapely.Polygon(shell), _east_of(shell, lon), lat)
        for hole in holes:
            within &= ~shapely.contains_xy(shapely.Polygon(hole), _east_of(hole, lon), lat)
        inside |= within
    return inside


def _east_of(ring: np.ndarray, lon: np.ndarray) -> np.ndarray:
    west = ring[:, 0].min()
    return lon - 360 * np.floor((lon - west) / 360)


def _polygons(geojson: Mapping[str, Any]) -> Iterator[Any]:
    match geojson["type"]:
        case "Polygon":
            yield geojson["coordinates"]
        case "MultiPolygon":
            yield from geojson["coordinates"]
        case "Feature":
            yield from _polygons(geojson["geometry"])
        case "FeatureCollection" | "GeometryCollection":
            for part in geojson.get("features", geojson.get("geometries")):
                yield from _polygons(part)
        case other:
            raise ValueError(f"a {other} has no area")


def _ring(points: Any) -> np.ndarray:
    """A ring whose longitudes run on across the dateline. An edge takes the short way round."""
    ring = np.array([point[:2] for point in [*points, points[0]]], float)
    if len(ring) < 4 or not np.isfinite(ring).all() or np.abs(ring[:, 1]).max() > 90:
        raise ValueError("a ring needs three points, with latitudes from -90 to 90")
    steps = np.diff(ring[:, 0])
    limit = 180 if np.abs(ring[:, 0]).max() <= 180 else 270  # 100 to 290 is meant as it stands
    turns = np.where((np.abs(steps) > limit) & (np.abs(steps) < 360), -np.sign(steps), 0)
    if turns.sum() == 0:
        ring[1:, 0] += 360 * np.cumsum(turns)
    return ring
