"""Matplotlib maps of gridded, curvilinear, unstructured and station fields."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import FuncFormatter, MaxNLocator

from moorage.plots.coast import land_rings
from moorage.plots.frame import Frame, degrees, frame_of
from moorage.plots.look import COAST, LAND, SEA, with_units
from moorage.plots.style import SENSOR


@dataclass(frozen=True)
class Map:
    """A drawn field. `image` suits a colour bar."""

    axes: Axes
    image: Any
    frame: Frame

    def mark(self, lat: Any, lon: Any, **style: Any) -> Any:
        """Draw sensors. `style` goes to `Axes.scatter`."""
        look: dict[str, Any] = {"s": 28, "color": SENSOR, "edgecolors": "white", "linewidths": 0.8}
        return self.axes.scatter(
            self.frame.across(lon), lat, **{**look, "zorder": 3, "clip_on": False, **style}
        )


def draw_map(
    axes: Axes, field: xr.DataArray, label: str | None = None, bar: bool = True, **style: Any
) -> Map:
    """Draw one snapshot or map. `style` (cmap, vmin, vmax, norm) goes to matplotlib.

    The colour bar carries `label`, or the field's name, and its units. A field without latitude and
    longitude is drawn by position.
    """
    frame, values = frame_of(field), np.asarray(field.values, float).ravel()
    if frame.pixels is None:
        image = _draw_stations(axes, frame, values, style)
    else:
        image = axes.imshow(
            frame.raster(values), extent=frame.extent, aspect="auto", interpolation="nearest", **style
        )
        axes.set_facecolor(LAND)
    axes.set(xlim=frame.extent[:2], ylim=frame.extent[2:], box_aspect=frame.aspect)
    axes.spines[:].set_visible(True)
    if frame.names:
        axes.set_xticks(frame.x, frame.names, rotation=90)
        axes.set_yticks([])
    elif frame.located:
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 3, 6, 9, 10]))
        axes.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 3, 5, 10]))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda at, _: degrees(at, "EW")))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda at, _: degrees(at, "NS")))
    if bar and axes.figure is not None:
        text = with_units(label or short_name(field), field.attrs.get("units"))
        axes.figure.colorbar(image, ax=axes, label=text, shrink=0.85, pad=0.02)
    return Map(axes, image, frame)


def short_name(field: xr.DataArray) -> str:
    """The field's long name if it fits beside a panel, else its name."""
    long_name = str(field.attrs.get("long_name", ""))
    return long_name if 0 < len(long_name) <= 30 else str(field.name or "").replace("_", " ")


def map_aspect(field: xr.DataArray) -> float:
    """A height over width that suits a panel for this field."""
    return frame_of(field).aspect


def _draw_stations(axes: Axes, frame: Frame, values: np.ndarray, style: dict[str, Any]) -> Any:
    axes.set_facecolor(SEA)
    axes.add_collection(
        PolyCollection(land_rings(*frame.extent), facecolors=LAND, edgecolors=COAST, linewidths=0.4)
    )
    known, size = np.isfinite(values), float(np.clip(6000 / len(values), 10, 70))
    axes.scatter(frame.x[~known], frame.y[~known], s=size, color=LAND)
    return axes.scatter(
        frame.x[known], frame.y[known], size, values[known], edgecolors="0.3", linewidths=0.3, **style
    )
