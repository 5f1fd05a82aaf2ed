"""Maps of one design: its sensors over the field, its error, its constraints and its alternatives."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure

from moorage.field.clock import clock_of
from moorage.plots.maps import Map, draw_map, map_aspect
from moorage.plots.style import new_figure, styled, with_units

if TYPE_CHECKING:
    from moorage.design.design import Design
    from moorage.field.grid import Grid

WIDTH = 7.2
MOST_NUMBERED = 40  # more sensors than this are plain dots
MOST_NAMED = 60  # more stations than this have no names on a chart
INK = "#10263b"


def plot_design(design: Design) -> Figure:
    """The ranked sensors over the field's mean."""
    picks = np.random.default_rng(0).choice(len(design.times), min(24, len(design.times)), replace=False)
    estimate = design.model.estimate(
        np.full((len(picks), len(design.channels)), np.nan), clock_of(design.times)[picks]
    )
    mean = np.zeros(len(design.grid.cells))
    for at in range(len(picks)):
        mean += estimate.fields(slice(at, at + 1))[0][0] / len(picks)
    usual = layer_map(design.grid, design.grid.to_map(mean, "mean"), 0)
    return site_figure(design, [usual], f"typical {design.grid.layer_label(0)}", cmap="RdYlBu_r")


def layer_map(grid: Grid, maps: xr.DataArray, layer: int) -> xr.DataArray:
    """One layer of a `Grid.to_map`, with its name and units."""
    variable, position = grid.layers[layer]
    one = maps.isel(position).sel({"variable": variable} if len(grid.variables) > 1 else {})
    return one.rename(grid.layer_label(layer)).assign_attrs(units=grid.variables[variable].get("units"))


@styled()
def site_figure(
    design: Design,
    maps: Sequence[xr.DataArray],
    label: str,
    titles: Sequence[str] = (),
    bar: bool = True,
    **style: Any,
) -> Figure:
    """Maps that share a colour scale, with the design's sensors on each."""
    values = np.concatenate([part.values[np.isfinite(part.values)] for part in maps])
    limits = np.percentile(values, [0.5, 99.5]) if values.size else (0, 1)
    style = {"vmin": limits[0], "vmax": max(limits[1], style.get("vmin", limits[0]) + 1e-9), **style}
    figure, panels = _panels(design, maps[0], len(maps), bar)
    label = with_units(label, maps[0].attrs.get("units"))
    for axes, part, title in zip(panels, maps, titles or [""] * len(maps), strict=True):
        axes.set_title(title, loc="left")
        if _is_chart(design.grid):
            axes.sharey(panels[0])
            _draw_bars(axes, design, part, label)
            continue
        drawn = draw_map(axes, part, bar=False, **style)
        _mark_sensors(drawn, design, part, small=len(maps) > 1)
    if bar and not _is_chart(design.grid):
        figure.colorbar(
            drawn.image, ax=panels, label=label, location="bottom", shrink=0.6, aspect=40, pad=0.03
        )
    return figure


@styled()
def alternatives_figure(design: Design, close: xr.DataArray, moves: pd.DataFrame) -> Figure:
    """Each sensor's nearly-as-good sites in its own colour, and a dot wherever resampling took it.

    `close` has the position in `design.sensors` of the sensor that could move to each site, or NaN.
    """
    colours = colormaps["tab10"](np.arange(len(design.sensors)) % 10)
    tints = ListedColormap(np.vstack([[0.96, 0.98, 1, 1], 0.6 + 0.4 * colours]))
    sea = design.grid.site_map(np.full(len(design.grid.sites), -1.0))
    figure, (axes,) = _panels(design, sea, 1, bar=False)
    scale = Normalize(-1.5, len(colours) - 0.5)
    drawn = draw_map(axes, close.fillna(sea), bar=False, cmap=tints, norm=scale)
    owners = design.sensors.index.get_indexer(moves["sensor"])
    drawn.mark(moves["lat"], moves["lon"], s=11, color=colours[owners], linewidths=0.3)
    _mark_sensors(drawn, design, sea, colours=0.8 * colours[:, :3])
    return figure


def _is_chart(grid: Grid) -> bool:
    """Stations with no positions have no map, and get a bar each."""
    return not grid.located and len(grid.site_dims) != 2


def _panels(design: Design, like: xr.DataArray, count: int, bar: bool) -> tuple[Figure, list[Axes]]:
    aspect = 0.4 if _is_chart(design.grid) else map_aspect(like)
    columns = 2 if count > 1 and aspect > 0.45 and not _is_chart(design.grid) else 1
    rows, height = (
        ceil(count / columns),
        min((WIDTH / columns - 0.6) * aspect, 4.6) + 0.35 + 0.2 * (count > 1),
    )
    figure = new_figure(WIDTH, rows * height + 0.65 * bar)
    return figure, [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def _sensor_sites(design: Design) -> np.ndarray:
    return pd.unique(design.channels["site"].to_numpy())


def _mark_sensors(
    drawn: Map, design: Design, like: xr.DataArray, small: bool = False, colours: Any = None
) -> None:
    """A numbered disc for each new sensor, and a square for each existing one."""
    sensors = design.sensors
    if design.grid.located:
        x, y = drawn.x(sensors["lon"]), sensors["lat"].to_numpy()
    else:
        at = dict(
            zip(
                design.grid.site_dims,
                np.unravel_index(_sensor_sites(design), design.grid.site_shape),
                strict=True,
            )
        )
        y, x = (at[str(dim)] + 0.5 for dim in like.dims)
    numbered = len(sensors) <= MOST_NUMBERED and not small
    existing = sensors["existing"].to_numpy() if "existing" in sensors else np.zeros(len(sensors), bool)
    for marker, chosen in (("s", existing), ("o", ~existing)):
        face = (INK if marker == "o" else "#5b6770") if colours is None else colours[chosen]
        look: dict[str, Any] = {"marker": marker, "color": face, "edgecolors": "white", "clip_on": False}
        drawn.axes.scatter(x[chosen], y[chosen], 170 if numbered else 28, linewidths=0.9, zorder=4, **look)
    for rank, across, up in zip(sensors["rank"], x, y, strict=True) if numbered else ():
        drawn.axes.text(
            across,
            up,
            rank,
            color="white",
            size=7.5,
            weight="bold",
            ha="center",
            va="center_baseline",
            zorder=5,
        )


def _draw_bars(axes: Axes, design: Design, values: xr.DataArray, label: str) -> None:
    heights, chosen = values.values.ravel(), _sensor_sites(design)
    places = np.arange(len(heights))
    if len(heights) <= MOST_NAMED:
        axes.bar(places, heights, color=np.where(np.isin(places, chosen), "#0072b2", "#b9c6d2"))
        names = [name if len(name) <= 18 else f"{name[:17]}…" for name in design.grid.site_ids(places)]
        axes.set_xticks(places, names, rotation=60, ha="right", rotation_mode="anchor", size=8)
    else:
        axes.plot(places, heights, color="#8fa3b5", linewidth=0.8)
        axes.set_xlabel("position in the file")
    for rank, site in zip(design.sensors["rank"], chosen[:MOST_NUMBERED], strict=False):
        disc = {"boxstyle": "circle,pad=0.25", "facecolor": INK, "linewidth": 0}
        place = (site, np.nan_to_num(heights[site]))
        axes.annotate(
            rank, place, (0, 7), textcoords="offset points", color="white", size=7, ha="center", bbox=disc
        )
    axes.set_ylabel(label)
    axes.margins(x=0.01, y=0.15)
