"""A design as the labelled maps and tables that `moorage.plots` draws from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr
from markupsafe import Markup

from moorage.field.clock import DAYS_IN_YEAR, clock_of
from moorage.plots.frame import Frame, frame_of
from moorage.plots.look import SEA, tint, with_units
from moorage.plots.svg.maps import Scale, map_figure
from moorage.plots.svg.panel import tag

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from moorage.design.design import Design

SEASONS_DRAWN = 2  # half a year apart, so that their mean has no yearly cycle
BACKDROP = 0.65  # the strength of its colours, behind the sensors' names
SMALL_NETWORK = 25  # stations, which can all be named on a map
MOST_ROWS = 20  # of the sensors' table in a notebook


@dataclass(frozen=True)
class Atlas:
    """Draws maps on one design's grid. What they share is worked out once."""

    design: Design

    @cached_property
    def frame(self) -> Frame:
        grid = self.design.grid
        return frame_of(grid.site_map(np.zeros(len(grid.sites))))

    @cached_property
    def sensors(self) -> pd.DataFrame:
        """The design's, as plain marks: with a `kind` and a flat `site`."""
        design = self.design
        table = design.sensors.reindex(columns=["rank", "lat", "lon", "existing"])
        existing = table["existing"].eq(True)
        sites = design.channels.groupby("sensor")["site"].first()
        return table.assign(existing=existing, kind=np.where(existing, "existing", "new"), site=sites)

    @cached_property
    def ranked(self) -> pd.DataFrame:
        """The same, with the new ones numbered by rank."""
        return self.sensors.assign(number=self.sensors["rank"].mask(self.sensors["existing"]))

    @cached_property
    def named(self) -> pd.DataFrame:
        """The same again, with a name beside each that has one which says more than its position."""
        design = self.design
        all_named = design.siting.candidates is not None or design.grid.station_names is not None
        has_name = self.ranked["existing"] | all_named
        return self.ranked.assign(name=self.ranked.index.to_series().where(has_name))

    @cached_property
    def areas(self) -> dict[str, xr.DataArray]:
        """The target and the index, as maps that are above 0 inside them. One that covers all is left out."""
        grid, siting = self.design.grid, self.design.siting
        rows = {"target": siting.target, "index": siting.index}
        inside = {
            name: np.isin(grid.sites, grid.site[weights != 0])
            for name, weights in rows.items()
            if weights is not None
        }
        return {name: grid.site_map(sites * 1.0) for name, sites in inside.items() if not sites.all()}

    def layer(self, maps: xr.DataArray, layer: int = 0) -> xr.DataArray:
        """One layer of a `Grid.to_map`, with its name and units."""
        grid = self.design.grid
        variable, position = grid.layers[layer]
        one = maps.isel(position).sel({"variable": variable} if len(grid.variables) > 1 else {})
        depth = grid.layer_depths[layer] if len(grid.layers) > len(grid.variables) else np.nan
        name = f"{variable} at {depth:.4g} m" if np.isfinite(depth) else grid.layer_label(layer)
        return one.rename(name).assign_attrs(units=grid.variables[variable].get("units"))

    def typical(self) -> xr.DataArray:
        """The first layer over the record's middle year, as the design has it with no readings."""
        design, count = self.design, len(self.design.times)
        year = min(np.nan_to_num(DAYS_IN_YEAR / design.step_days, nan=count), count)
        picks = np.unique(((count - year) / 2 + np.arange(SEASONS_DRAWN) * year / SEASONS_DRAWN).astype(int))
        clock, nothing = clock_of(design.times)[picks], np.full((len(picks), len(design.channels)), np.nan)
        if design.has_error_model:  # whose error maps are costly, and not needed here
            usual = design.robust_model("the typical field").prior.usual_field(clock)
        else:
            usual, _ = design.model.estimate(nothing, clock).fields(slice(0, len(picks)))
        return self.layer(design.grid.to_map(usual.mean(axis=0), "typical"))

    def map(
        self, values: xr.DataArray, palette: str, label: str, sensors: pd.DataFrame | None = None
    ) -> Markup:
        """A map with the areas outlined, and by default with the design's sensors."""
        scale = Scale.to_suit(values, palette, with_units(label, values.attrs.get("units")))
        return map_figure(
            self.frame, values, scale, label, self.ranked if sensors is None else sensors, self.areas
        )

    def overview(self) -> Markup:
        """The sensors, by name, over the typical field."""
        typical = self.typical()
        label = with_units(f"typical {typical.name}", typical.attrs["units"])
        scale = Scale.to_suit(typical, "field", label)
        pale = replace(scale, colours=tuple(tint(colour, BACKDROP) for colour in scale.colours))
        return map_figure(
            self.frame, typical, pale, label, pd.concat([self.named, self._other_stations()]), self.areas
        )

    def _other_stations(self) -> pd.DataFrame | None:
        """A small network's stations that have no sensor, as named marks."""
        grid = self.design.grid
        if grid.station_names is None or not self.frame.located or len(grid.sites) > SMALL_NETWORK:
            return None
        sites = np.setdiff1d(grid.sites, self.sensors["site"])
        names, (lat, lon) = grid.site_ids(sites), grid.positions(sites)
        return pd.DataFrame({"lat": lat, "lon": lon, "kind": "dot", "name": names}, names)

    def chart(self, sensors: pd.DataFrame) -> Markup:
        """Sensors by name on a plain sea, so that their own colours stand out."""
        sea = self.design.grid.site_map(np.zeros(len(self.design.grid.sites)))
        named = sensors.assign(name=sensors.index)
        return map_figure(self.frame, sea, Scale((SEA, SEA), 0, 1), "the moorings", named, self.areas)


def plot_design(design: Design, ax: Axes | None = None) -> Figure:
    """The ranked sensors over the typical field, on `ax` or in a new figure. It returns the figure."""
    from moorage.plots.array import plot_array

    atlas = Atlas(design)
    return plot_array(atlas.typical(), atlas.sensors, atlas.areas, ax)


def design_html(design: Design) -> str:
    """What a notebook shows: the summary of `repr`, a map, and the first sensors."""
    phrases = [tag("li", f"{name}: {phrase}") for name, phrase in design.provenance["constraints"].items()]
    table = design.sensors.dropna(axis="columns", how="all")
    parts = [
        tag("p", tag("b", repr(design).splitlines()[0].strip("<>"))),
        tag("ul", *phrases) if phrases else "",
        tag("div", Atlas(design).overview(), style="background:white;max-width:840px"),
        Markup(table.to_html(max_rows=MOST_ROWS, float_format="{:.4g}".format, border=0)),
    ]
    return str(tag("div", *parts))
