"""A study's maps: each method's rebuilt snapshot, and its scores cell by cell."""

from math import ceil
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import AsinhNorm, Normalize, TwoSlopeNorm
from matplotlib.figure import Figure

from moorage.field.axes import lat_lon_names
from moorage.plots.maps import draw_map, map_aspect
from moorage.plots.style import method_colours, new_figure, save_figure, styled, with_units

PANEL_INCHES = 3.6


@styled()
def plot_maps(*files: str, methods: list[str], title: str, rebuilt: str, cells: str) -> None:
    """`files` are the outputs of `reconstruct`, one for each of `methods`."""
    maps = {method: _first_layer(xr.load_dataset(file)) for method, file in zip(methods, files, strict=True)}
    save_figure(_draw_rebuilt(maps, title), rebuilt, dpi=100)
    save_figure(_draw_scores(maps, title), cells, dpi=100)


def _draw_rebuilt(maps: dict[str, xr.Dataset], title: str) -> Figure:
    first, colours = next(iter(maps.values())), method_colours(list(maps))
    truth = first["truth"]
    columns = min(len(maps) + 1, 2 if map_aspect(truth) < 0.3 else 3)
    figure, panels = _panels(ceil((len(maps) + 1) / columns), columns, truth, 3 * PANEL_INCHES / columns)
    source = "the sensors in red" if lat_lon_names(truth) else "some of these stations"
    figure.suptitle(f"{title}: {first.attrs['date']}, rebuilt from {source}")
    # Every panel has the truth's range, so a wild estimate shows as flat colour.
    norm = Normalize(float(truth.min()), float(truth.max()))
    image = _draw(panels.flat[0], truth, "truth", norm=norm)
    for axes, (method, own) in zip(panels.flat[1:], maps.items(), strict=False):
        _draw(axes, own["estimate"], method, own, colours[method], norm=norm)
    for axes in panels.flat[len(maps) + 1 :]:
        axes.set_visible(False)
    label = with_units(first.attrs["variable"].replace("_", " "), truth.attrs.get("units"))
    figure.colorbar(image, ax=panels, label=label, extend="both", shrink=0.8, pad=0.015)
    return figure


def _draw_scores(maps: dict[str, xr.Dataset], title: str) -> Figure:
    first, colours = next(iter(maps.values())), method_colours(list(maps))
    # Linear over the best method's range and logarithmic beyond it, so that the worst does not hide the rest.
    reaches = [float(abs(own["bias"]).quantile(0.98)) or 1e-6 for own in maps.values()]
    bias_norm = AsinhNorm(min(reaches), vmin=-max(reaches), vmax=max(reaches))
    scores = {
        "bias": (
            with_units("bias", first["bias"].attrs.get("units")),
            "RdBu_r",
            bias_norm,
            "both",
        ),
        "anomaly_correlation": ("anomaly correlation", "cividis", Normalize(0, 1), "min"),
    }
    if any("coverage" in own for own in maps.values()):
        scores["coverage"] = ("share within ±1.96 sd", "PuOr", TwoSlopeNorm(0.95, 0.7, 1), "min")
    figure, panels = _panels(len(maps), len(scores), first["truth"], PANEL_INCHES)
    figure.suptitle(f"{title}: each cell, over the test snapshots")
    for column, (score, (label, cmap, norm, extend)) in zip(panels.T, scores.items(), strict=True):
        for axes, (method, own) in zip(column, maps.items(), strict=True):
            if score in own:
                image = _draw(axes, own[score], method, own, colours[method], cmap=cmap, norm=norm)
            else:
                axes.set_axis_off()
                axes.text(0.5, 0.5, "no error bars", ha="center", color="0.5", transform=axes.transAxes)
        bar = figure.colorbar(
            image, ax=column, label=label, extend=extend, location="bottom", shrink=0.8, pad=0.01
        )
        even = norm.inverse(np.linspace(0.04, 0.96, 5) if score == "bias" else np.linspace(0, 1, 3))
        ticks = [float(f"{round(tick, 9) + 0:.2g}") for tick in even]
        bar.set_ticks(ticks, labels=[f"{tick:g}" for tick in ticks])
        bar.minorticks_off()
    return figure


def _panels(lines: int, columns: int, field: xr.DataArray, width: float) -> tuple[Figure, np.ndarray]:
    figure = new_figure(columns * width + 0.8, lines * (0.9 * width * map_aspect(field) + 0.35) + 1.0)
    return figure, figure.subplots(lines, columns, squeeze=False)


def _draw(
    axes: Axes,
    field: xr.DataArray,
    name: str,
    sensors: xr.Dataset | None = None,
    colour: str = "k",
    **style: Any,
) -> Any:
    drawn = draw_map(axes, field, bar=False, **style)
    if sensors is not None and lat_lon_names(field):
        drawn.mark(sensors["sensor_lat"].values, sensors["sensor_lon"].values, s=18)
    axes.set_title(name, color=colour, fontweight="bold", pad=3)
    axes.tick_params(labelsize=7)
    axes.label_outer()
    return drawn.image


def _first_layer(maps: xr.Dataset) -> xr.Dataset:
    truth = maps["truth"]
    places = {dim for name in lat_lon_names(truth) or () for dim in truth[name].dims} or set(truth.dims[-2:])
    return maps.isel({dim: 0 for dim in truth.dims if dim not in places})
