"""Maps of gridded, curvilinear, unstructured and station fields, with land from the field's own mask."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from moorage.errors import InputError
from moorage.field.axes import lat_lon_names
from moorage.plots.style import LAND, SENSOR, with_units

MOST_DRAWN_CELLS = 400_000  # a finer grid has more cells than the picture has pixels
MOST_STATIONS = 2000  # more points than this are a mesh, whose gaps are land


@dataclass(frozen=True)
class Map:
    """A drawn field. `image` suits a colour bar."""

    axes: Axes
    image: Any
    west: float  # the longitude at which the picture is cut

    def x(self, lon: Any) -> np.ndarray:
        """Longitudes, in either convention, as positions on this map."""
        return (np.asarray(lon, float) - self.west) % 360 + self.west

    def mark(self, lat: Any, lon: Any, labels: Any = None, **style: Any) -> Any:
        """Draw sensors, with a label beside each if given. `style` goes to `Axes.scatter`."""
        look: dict[str, Any] = {"s": 28, "color": SENSOR, "edgecolors": "white", "linewidths": 0.8}
        x, y = self.x(lon), np.asarray(lat, float)
        dots = self.axes.scatter(x, y, **{**look, "zorder": 3, "clip_on": False, **style})
        box = {"boxstyle": "round,pad=0.1", "facecolor": "white", "alpha": 0.75, "linewidth": 0}
        for label, *at in zip([] if labels is None else labels, x, y, strict=False):
            self.axes.annotate(
                str(label), (at[0], at[1]), (4, 4), textcoords="offset points", size=7, bbox=box
            )
        return dots


def draw_map(
    axes: Axes, field: xr.DataArray, label: str | None = None, bar: bool = True, **style: Any
) -> Map:
    """Draw one snapshot or map. `style` (cmap, vmin, vmax, norm) goes to matplotlib.

    The colour bar carries `label`, or the field's name, and its units. A field without latitude and
    longitude is drawn by position.
    """
    names = lat_lon_names(field)
    kept = {dim for name in names or () for dim in field[name].dims}
    field = field.squeeze([dim for dim, size in field.sizes.items() if size == 1 and dim not in kept])
    if field.ndim > 2 or (names and set(field.dims) != kept):
        raise InputError(f"a map shows one layer at one time, but this field has {dict(field.sizes)}")
    if field.ndim == 2:
        step = int(np.ceil(np.sqrt(field.size / MOST_DRAWN_CELLS)))
        field = field[::step, ::step]
    if names is None:
        drawn = Map(axes, axes.pcolormesh(np.atleast_2d(field.values), rasterized=True, **style), 0.0)
    else:
        drawn = _draw_located(axes, field, names, style)
    if bar and axes.figure is not None:
        text = with_units(label or short_name(field), field.attrs.get("units"))
        axes.figure.colorbar(drawn.image, ax=axes, label=text, shrink=0.85, pad=0.02)
    return drawn


def short_name(field: xr.DataArray) -> str:
    """The field's long name if it fits beside a panel, else its name."""
    long_name = str(field.attrs.get("long_name", ""))
    return long_name if 0 < len(long_name) <= 30 else str(field.name or "").replace("_", " ")


def map_aspect(field: xr.DataArray) -> float:
    """A height over width that suits a panel for this field."""
    names = lat_lon_names(field)
    if names is None:
        return 0.5
    lat, lon = (field[name].values.astype(float) for name in names)
    width = np.nanmax((lon - _cut(lon)) % 360) - np.nanmin((lon - _cut(lon)) % 360)
    width *= np.cos(np.radians(np.nanmean(lat)))
    return float(np.clip((np.nanmax(lat) - np.nanmin(lat)) / max(width, 1e-9), 0.16, 1.2))


def _draw_located(axes: Axes, field: xr.DataArray, names: tuple[str, str], style: dict[str, Any]) -> Map:
    lat, lon = (field[name].variable.set_dims(dict(field.sizes)).values.astype(float) for name in names)
    west = _cut(lon)
    x, values = (lon - west) % 360 + west, np.asarray(field.values, float)
    if values.ndim == 2 and min(values.shape) > 1 and all(field[name].ndim == 1 for name in names):
        if field.dims[0] != field[names[0]].dims[0]:
            x, lat, values = x.T, lat.T, values.T
        rows, columns = np.argsort(lat[:, 0]), np.argsort(x[0])
        image = axes.pcolormesh(
            x[0, columns], lat[rows, 0], values[rows][:, columns], rasterized=True, **style
        )
        axes.set_facecolor(LAND)
    elif values.ndim == 2 and min(values.shape) > 1 and _is_unbroken(x) and np.isfinite(lat).all():
        image = axes.pcolormesh(_corners(x), _corners(lat), values, rasterized=True, **style)
        axes.set_facecolor(LAND)
    else:
        image = _draw_points(axes, x.ravel(), lat.ravel(), values.ravel(), style)
    axes.set_box_aspect(map_aspect(field))
    axes.spines[:].set_visible(True)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 3, 6, 9, 10]))
    axes.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 3, 5, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda at, _: _degrees((at + 180) % 360 - 180, "EW")))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda at, _: _degrees(at, "NS")))
    return Map(axes, image, west)


def _draw_points(axes: Axes, x: np.ndarray, y: np.ndarray, values: np.ndarray, style: dict[str, Any]) -> Any:
    known = np.isfinite(values)
    if len(values) <= MOST_STATIONS:
        size = float(np.clip(6000 / len(values), 10, 70))
        axes.scatter(x[~known], y[~known], s=size, color=LAND)
        return axes.scatter(
            x[known], y[known], size, values[known], edgecolors="0.3", linewidths=0.3, **style
        )
    axes.set_facecolor(LAND)
    axes.margins(0)
    size = max(1.0, 150_000 / len(values))
    return axes.scatter(x[known], y[known], size, values[known], marker="s", lw=0, rasterized=True, **style)


def _cut(lon: np.ndarray) -> float:
    """The middle of the widest gap between longitudes; for a field that circles the globe, its own edge."""
    known = lon[np.isfinite(lon)]
    around = np.unique(known % 360)
    gaps = np.diff(around, append=around[0] + 360)
    if gaps.max() < max(1.5 * np.median(gaps), 3) and len(around) > 3:
        return float(known.min() - gaps.min() / 2)
    return float((around + gaps / 2)[gaps.argmax()] - 360)


def _is_unbroken(x: np.ndarray) -> bool:
    """Whether no two neighbours lie on opposite edges of the map."""
    return all((np.abs(np.diff(x, axis=axis)) < 180).all() for axis in (0, 1))


def _corners(centres: np.ndarray) -> np.ndarray:
    padded = np.pad(centres, 1, mode="reflect", reflect_type="odd")
    return (padded[1:, 1:] + padded[1:, :-1] + padded[:-1, 1:] + padded[:-1, :-1]) / 4


def _degrees(value: float, hemispheres: str) -> str:
    size = round(abs(value), 4)
    return f"{size:.7g}°{'' if size in (0, 180) else hemispheres[int(value < 0)]}"
