"""An array of sensors over a field, in matplotlib: what `Design.plot` draws."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from moorage.plots.look import AREAS, INK, MOST_NUMBERED, PALETTES, SOFT
from moorage.plots.maps import draw_map, map_aspect
from moorage.plots.style import new_figure, styled

WIDTH = 7.2  # inches


@styled()
def plot_array(
    field: xr.DataArray, sensors: pd.DataFrame, areas: Mapping[str, xr.DataArray], axes: Axes | None = None
) -> Figure:
    """A numbered disc for each new sensor and a square for each existing one, with `areas` outlined.

    `sensors` has the columns rank, existing, lat, lon and site.
    """
    if axes is None:
        axes = new_figure(WIDTH, min((WIDTH - 1.5) * map_aspect(field), 4.6) + 0.6).add_subplot()
    colours = LinearSegmentedColormap.from_list("field", PALETTES["field"])
    frame = draw_map(axes, field, cmap=colours).frame
    for name, inside in areas.items():
        axes.add_collection(
            LineCollection(list(frame.outline(inside.values)), colors=AREAS[name], label=name)
        )
    (x, y), numbered = frame.place(sensors), len(sensors) <= MOST_NUMBERED
    existing = sensors["existing"].to_numpy(bool)
    for marker, colour, chosen in (("s", SOFT, existing), ("o", INK, ~existing)):
        look: dict[str, Any] = {"marker": marker, "color": colour, "edgecolors": "white", "clip_on": False}
        axes.scatter(x[chosen], y[chosen], 170 if numbered else 28, linewidths=0.9, zorder=4, **look)
    look = {"color": "white", "size": 7.5, "weight": "bold", "ha": "center", "va": "center_baseline"}
    for at in np.flatnonzero(np.isfinite(x + y) & numbered):
        axes.text(x[at], y[at], sensors["rank"].iloc[at], zorder=5, **look)
    return axes.get_figure(root=True)  # type: ignore[return-value]
