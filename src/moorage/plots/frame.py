"""Where a field's sites fall on a picture. Matplotlib's maps and the report's are both drawn from this."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from moorage.errors import InputError
from moorage.field.align import nearest_cell, nearest_on_axis
from moorage.field.axes import lat_lon_names

MOST_PIXELS = 900  # along either side; a finer grid has more cells than a page can show
MOST_STATIONS = 2000  # more points than this are a mesh, whose gaps are land
MOST_LISTED = 60  # stations that are named along an axis
LONGEST_NAME = 18  # letters
STATION_MARGIN = 0.15  # of the network's extent
FLATTEST, TALLEST = 0.2, 1.2  # height over width


@dataclass(frozen=True)
class Frame:
    """A box in degrees; or in cells, for a field that has no latitudes and longitudes."""

    west: float
    east: float
    south: float
    north: float
    x: np.ndarray  # of each site, flat
    y: np.ndarray
    pixels: np.ndarray | None  # the site that each shows, north row first, or -1; None for stations
    located: bool = True
    names: tuple[str, ...] = ()  # of a few stations that have no positions, and so stand in a row

    @property
    def extent(self) -> tuple[float, float, float, float]:
        return self.west, self.east, self.south, self.north

    @property
    def aspect(self) -> float:
        """Height over width: true to shape in the middle, unless that would be too flat or tall to read."""
        shrink = np.cos(np.radians((self.south + self.north) / 2)) if self.located else 1.0
        return float(
            np.clip((self.north - self.south) / ((self.east - self.west) * shrink), FLATTEST, TALLEST)
        )

    def across(self, lon: np.ndarray | pd.Series) -> np.ndarray:
        """Longitudes, in either convention, as positions on this map."""
        cut = (self.west + self.east) / 2 - 180
        return (np.asarray(lon, float) - cut) % 360 + cut

    def place(self, sensors: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Where sensors stand: by their `lat` and `lon`, or else by their flat `site`."""
        if self.located:
            return self.across(sensors["lon"]), sensors["lat"].to_numpy(float)
        return self.x[sensors["site"].to_numpy(int)], self.y[sensors["site"].to_numpy(int)]

    def raster(self, values: np.ndarray) -> np.ndarray:
        """One value a site, as an image."""
        return np.append(np.ravel(values), np.nan)[self.pixels]

    def outline(self, inside: np.ndarray) -> np.ndarray:
        """Segments (count, 2 ends, x and y) around the sites where `inside` is above 0. Coasts get none."""
        if self.pixels is None:
            x, y = (values[np.ravel(inside) > 0] for values in (self.x, self.y))
            dx, dy = 0.025 * (self.east - self.west), 0.025 * (self.north - self.south) / self.aspect
            left, right, low, high = (
                np.nanmin(x) - dx,
                np.nanmax(x) + dx,
                np.nanmin(y) - dy,
                np.nanmax(y) + dy,
            )
            corners = np.array([(left, low), (right, low), (right, high), (left, high)])
            return np.stack([corners, np.roll(corners, 1, axis=0)], axis=1)
        image = np.pad(np.sign(self.raster(inside)), 1)
        rows, columns = np.nonzero(np.abs(np.diff(image[1:-1], axis=1)) == 1)
        upright = np.array([[columns, rows], [columns, rows + 1]])
        rows, columns = np.nonzero(np.abs(np.diff(image[:, 1:-1], axis=0)) == 1)
        level = np.array([[columns, rows], [columns + 1, rows]])
        steps = np.array([self.east - self.west, self.south - self.north]) / self.pixels.shape[::-1]
        return np.concatenate([upright, level], axis=2).transpose(2, 0, 1) * steps + (self.west, self.north)


def one_map(field: xr.DataArray) -> xr.DataArray:
    """Without any time or depth of length one."""
    names = lat_lon_names(field)
    kept = {dim for name in names or () for dim in field[name].dims}
    field = field.squeeze([dim for dim, size in field.sizes.items() if size == 1 and dim not in kept])
    if field.ndim > 2 or (names and set(field.dims) != kept):
        raise InputError(f"a map shows one layer at one time, but this field has {dict(field.sizes)}")
    return field


def frame_of(field: xr.DataArray) -> Frame:
    """The frame for maps that are laid out as `field` is: gridded, curvilinear, a mesh or stations."""
    field = one_map(field)
    sites, names = np.arange(field.size).reshape(field.shape), lat_lon_names(field)
    if names is None or not np.isfinite(field[names[0]].values).any():
        labels = field[field.dims[0]].values if field.ndim == 1 and field.dims[0] in field.coords else ()
        listed = tuple(map(shortened, labels)) if len(labels) <= MOST_LISTED else ()
        sites = np.atleast_2d(sites)
        y, x = np.indices(sites.shape).reshape(2, -1) + 0.5
        step = -(-max(sites.shape) // MOST_PIXELS)
        return Frame(0, sites.shape[1], 0, sites.shape[0], x, y, sites[::-step, ::step], False, listed)
    lat, lon = (field[name].variable.set_dims(dict(field.sizes)).values.astype(float) for name in names)
    cut = _cut(lon if field[names[1]].ndim > 1 else field[names[1]].values.astype(float))
    x = (lon - cut) % 360 + cut
    if field.ndim == 2 and min(field.shape) > 1 and all(field[name].ndim == 1 for name in names):
        turn = np.asarray if field.dims[0] == field[names[0]].dims[0] else np.transpose
        (south, north, rows), (west, east, columns) = _along(turn(lat)[:, 0]), _along(turn(x)[0])
        pixels = np.pad(turn(sites), (0, 1), constant_values=-1)[np.ix_(rows[::-1], columns)]
        return Frame(west, east, south, north, x.ravel(), lat.ravel(), pixels)
    if field.size <= MOST_STATIONS and (field.ndim == 1 or min(field.shape) == 1):
        return Frame(*_around_stations(x, lat), x.ravel(), lat.ravel(), None)
    return _frame_of_mesh(x, lat)


def degrees(value: float, hemispheres: str) -> str:
    """`degrees(190, "EW")` is 170°W."""
    if not np.isfinite(value):
        return "–"
    value = round((value + 180) % 360 - 180, 3)
    return f"{abs(value):g}°{'' if abs(value) in (0, 180) else hemispheres[int(value < 0)]}"


def shortened(name: object) -> str:
    text = str(name)
    return text if len(text) <= LONGEST_NAME else f"{text[: LONGEST_NAME - 1]}…"


def _along(centres: np.ndarray) -> tuple[float, float, np.ndarray]:
    """An axis's two ends, and the cell under each pixel. Even cells get a pixel each."""
    ordered = np.unique(centres)
    steps = np.diff(ordered)
    low, high = ordered[0] - steps[0] / 2, ordered[-1] + steps[-1] / 2
    count = min(len(ordered), MOST_PIXELS) if np.ptp(steps) < 0.01 * steps.max() else MOST_PIXELS
    order = np.argsort(centres)
    cells, found = nearest_on_axis(centres[order], _centres(low, high, count), period=None)
    return low, high, np.where(found, order[cells], -1)


def _centres(low: float, high: float, count: int) -> np.ndarray:
    return low + (np.arange(count) + 0.5) * (high - low) / count


def _around_stations(x: np.ndarray, y: np.ndarray) -> tuple[float, float, float, float]:
    """A box with a margin, widened if it would be too tall for a page."""
    (west, east), (south, north) = ((np.nanmin(values), np.nanmax(values)) for values in (x, y))
    shrink = max(np.cos(np.radians((south + north) / 2)), 0.1)
    width, height = (east - west) * shrink, north - south
    least = max(width, height, 1e-3) / 10
    width, height = (max(side, least) + STATION_MARGIN * max(side, 4 * least) for side in (width, height))
    width = min(max(width, 1.4 * height) / shrink, 360)
    middle, level = (west + east) / 2, (south + north) / 2
    return middle - width / 2, middle + width / 2, max(level - height / 2, -90), min(level + height / 2, 90)


def _frame_of_mesh(x: np.ndarray, y: np.ndarray) -> Frame:
    (west, east), (south, north) = ((np.nanmin(values), np.nanmax(values)) for values in (x, y))
    half = max(np.sqrt((east - west) * (north - south) / x.size), (east - west + north - south) / x.size) / 2
    west, east, south, north = west - half, east + half, max(south - half, -90), min(north + half, 90)
    # Four pixels across a typical cell; the nearest cell is looked up for each, so they are not free.
    pixel = max(half / 2, max(east - west, north - south) / (MOST_PIXELS / 2))
    lon, lat = np.meshgrid(
        _centres(west, east, int((east - west) / pixel) + 1),
        _centres(north, south, int((north - south) / pixel) + 1),
    )
    cells, found = nearest_cell(y, x, lat.ravel(), lon.ravel(), stations=False)
    return Frame(
        west, east, south, north, x.ravel(), y.ravel(), np.where(found, cells, -1).reshape(lon.shape)
    )


def _cut(lon: np.ndarray) -> float:
    """The middle of the widest gap between longitudes; for a field that circles the globe, its own edge."""
    known = lon[np.isfinite(lon)]
    around = np.unique(known % 360)
    gaps = np.diff(around, append=around[0] + 360)
    if gaps.max() < max(1.5 * np.median(gaps), 3) and len(around) > 3:
        return float(known.min() - gaps.min() / 2)
    return float((around + gaps / 2)[gaps.argmax()] - 360)
