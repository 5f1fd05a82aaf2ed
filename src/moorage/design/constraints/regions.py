"""A user's mask, box or polygons, as one number at each site."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from moorage.data.open import open_map
from moorage.design.constraints.listing import NAMED_BOXES
from moorage.errors import InputError
from moorage.field.align import map_on_sites
from moorage.field.grid import Grid
from moorage.field.select import in_region

NEAR_SEAM = 270  # degrees; an edge that is longer has both ends within 90° of the seam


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
        polygons = [_rings(rings, name) for rings in _polygons(geojson)]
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


def _polygons(geojson: Mapping[str, Any] | None) -> Iterator[Any]:
    if geojson is None:  # a feature that has no geometry
        return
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


def _rings(polygon: Any, name: str) -> list[np.ndarray]:
    """The shell and its holes. Edges are straight in longitude, as RFC 7946 has it.

    The one exception is a polygon drawn across the seam, such as from 170 to -170: read straight, it would
    wrap most of the globe, and clockwise, which is against that standard.
    """
    straight = [_ring(points) for points in polygon]
    longest, shell = np.abs(np.diff(straight[0][:, 0])).max(), straight[0]
    if not 180 < longest < 360 or _is_anticlockwise(shell):
        return straight
    short = [_the_short_way(ring) for ring in straight]
    if longest > NEAR_SEAM and _is_anticlockwise(short[0]):
        return short
    warnings.warn(
        f"{name} has an edge of {longest:g}° of longitude, which is taken the long way, as GeoJSON has it; "
        "to cross the dateline, write longitudes from 0 to 360",
        stacklevel=2,
    )
    return straight


def _ring(points: Any) -> np.ndarray:
    ring = np.array([point[:2] for point in [*points, points[0]]], float)
    if len(ring) < 4 or not np.isfinite(ring).all() or np.abs(ring[:, 1]).max() > 90:
        raise ValueError("a ring needs three points, with latitudes from -90 to 90")
    return ring


def _the_short_way(ring: np.ndarray) -> np.ndarray:
    """With longitudes that run on across the seam. A ring about a pole stays as it is."""
    lon = np.unwrap(ring[:, 0], period=360)
    return np.column_stack([lon, ring[:, 1]]) if np.isclose(lon[0], lon[-1]) else ring


def _is_anticlockwise(ring: np.ndarray) -> bool:
    lon, lat = ring.T
    return bool(lon[:-1] @ lat[1:] > lon[1:] @ lat[:-1])
