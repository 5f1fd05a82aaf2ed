"""Maps and depth sections, with their sensors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from markupsafe import Markup

from moorage.plots.coast import land_rings
from moorage.plots.frame import MOST_PIXELS, Frame, degrees
from moorage.plots.look import AREAS, COAST, INK, LAND, PALETTES, SEA, blend
from moorage.plots.svg.marks import WIDTH, draw_sensors
from moorage.plots.svg.panel import TEXT, Axis, Panel, dot, legend, number_axis, round_ticks, stroke, tag

TALLEST, PHONE = 520, 340  # pixels
FLATTEST_NAMED = 0.36  # an equatorial strip is stretched this far, to make room for its stations or names
FEW_NAMES = 3  # more names than this do not fit across a phone, so the map scrolls sideways there
CLIPPED_PERCENT = 0.5  # at each end of a colour scale, so that a few odd cells do not set it
DEGREE_STEPS = (1, 1.5, 2, 3, 6, 10)
SECTION_BINS = 120


@dataclass(frozen=True)
class Scale:
    """Colours spread evenly from `low` to `high`. A scale with no label gets no colour bar."""

    colours: tuple[str, ...]
    low: float
    high: float
    label: str = ""

    @classmethod
    def to_suit(cls, values: np.ndarray | xr.DataArray, palette: str, label: str) -> Scale:
        """A "field" runs over its own range, a "change" is centred on 0, and the rest start at 0."""
        known = np.asarray(values)[np.isfinite(np.asarray(values))]
        low, high = np.percentile(known, [CLIPPED_PERCENT, 100 - CLIPPED_PERCENT]) if known.size else (0, 1)
        if palette == "change":
            high = max(-low, high) or 1
            low = -high
        elif palette != "field":
            low = 0
        return cls(PALETTES[palette], low, high if high > low else max(low + 1, known.max(initial=0)), label)

    def rgba(self, values: np.ndarray) -> np.ndarray:
        return blend(self.colours, (values - self.low) / (self.high - self.low))

    def html(self) -> Markup:
        if not self.label:
            return Markup()
        panel = Panel(number_axis(self.low, self.high, self.label), Axis(0, 1, {}), "white")
        panel.image(self.rgba(np.linspace(self.low, self.high, 256)[None]))
        return tag(
            "div", panel.html("height:10px", "colour scale"), style="max-width:420px;margin:-6px auto 4px"
        )


def map_figure(
    frame: Frame,
    values: np.ndarray | xr.DataArray,
    scale: Scale,
    description: str,
    sensors: pd.DataFrame | None = None,
    areas: Mapping[str, xr.DataArray] | None = None,
    bar: bool = True,
) -> Markup:
    """One value for each of the frame's sites. `sensors` are as for `draw_sensors`; `areas` are outlined."""
    values = np.asarray(values, float).ravel()
    if frame.names and sensors is not None:
        sensors = sensors.drop(columns="name", errors="ignore")  # the axis has them
    names = 0 if sensors is None or "name" not in sensors else int(sensors["name"].notna().sum())
    aspect = max(frame.aspect, FLATTEST_NAMED) if names > FEW_NAMES or frame.pixels is None else frame.aspect
    if not frame.located and frame.north == 1:
        aspect = 0.06
    width = min(WIDTH, TALLEST / aspect)
    panel = Panel(*_axes(frame, aspect), SEA if frame.pixels is None else LAND)
    if frame.pixels is None:
        panel.path(land_rings(*frame.extent), COAST, LAND, stroke_width=0.6, fill_rule="evenodd")
        radius, colours = _dot_radius(panel, frame, (width, width * aspect)), scale.rgba(values)
        for at in np.flatnonzero(np.isfinite(values)):
            look = dot("#" + bytes(colours[at, :3]).hex(), radius, "#6b7885")
            panel.mark(frame.x[at], frame.y[at], look, title=f"{values[at]:.3g}" if scale.label else None)
    else:
        panel.image(scale.rgba(frame.raster(values)))
    keys = {}
    for name, inside in (areas or {}).items():
        keys[f"{name} area"] = stroke(colour := AREAS.get(name, INK))
        outline = frame.outline(inside.values)
        panel.path(outline, "white", stroke_width=4)
        panel.path(outline, colour, stroke_width=2)
    if sensors is not None:
        keys = (
            draw_sensors(panel, *frame.place(sensors), sensors, (width, width * aspect), frame.pixels is None)
            | keys
        )
    picture = panel.html(f"aspect-ratio:1/{aspect:.3f};min-height:30px", description)
    least = width + 50 if names > FEW_NAMES else 13 * len(frame.names)
    picture = tag("div", picture, style=f"max-width:{width + 70:.0f}px;min-width:{least:.0f}px;margin:auto")
    return tag(
        "div",
        tag("div", picture, style="overflow-x:auto", class_="sideways" if least > PHONE else None),
        scale.html() if bar else "",
        legend(keys) if keys else "",
    )


def section_figure(
    frame: Frame,
    values: np.ndarray,
    levels: Sequence[str],
    label: str,
    level_label: str,
    sensors: pd.DataFrame,
) -> Markup:
    """Errors (levels, sites) against depth along the frame's longer side, as their RMS across the shorter."""
    zonal, (x_axis, y_axis) = frame.aspect <= 1, _axes(frame, 1.0)
    axis, places = (x_axis, frame.x) if zonal else (y_axis, frame.y)
    known = np.isfinite(places) & np.isfinite(values).any(axis=0)
    shares = axis.share(places[known])
    _, bins = np.unique((shares * SECTION_BINS).astype(int), return_inverse=True)
    centres = np.bincount(bins, shares) / np.bincount(bins)
    with np.errstate(invalid="ignore"):
        section = np.sqrt(
            [
                np.bincount(bins, np.nan_to_num(row) ** 2) / np.bincount(bins, row == row)
                for row in values[:, known]
            ]
        )
    # Each pixel shows the nearest column, unless that lies across a gap such as a continent.
    distance = np.abs((np.arange(MOST_PIXELS)[:, None] + 0.5) / MOST_PIXELS - centres)
    reach = max(np.median(np.diff(centres)) if len(centres) > 1 else 1, 0.04 if frame.pixels is None else 0)
    image = np.where(distance.min(axis=1) <= reach, section[:, distance.argmin(axis=1)], np.nan)

    every = -(-len(levels) // 12)
    depth = Axis(len(levels), 0, {at + 0.5: levels[at] for at in range(0, len(levels), every)}, level_label)
    panel, scale = Panel(axis, depth, LAND), Scale.to_suit(section, "error", label)
    panel.image(scale.rgba(image))
    pointer = tag("path", d="M-4 -8h8l-4 8z", fill=INK)
    for place in np.unique(frame.place(sensors)[0 if zonal else 1]):
        panel.mark(place, 0, pointer)
    return tag("div", panel.html("height:240px", label), scale.html())


def titled(title: str, figure: Markup) -> Markup:
    return tag("div", tag("div", title, style=f"{TEXT};font-weight:600;font-size:13px;color:{INK}"), figure)


def _dot_radius(panel: Panel, frame: Frame, size: tuple[float, float]) -> float:
    """In pixels, so that most stations just clear their nearest neighbour."""
    points = np.unique(panel.x.share(frame.x) * size[0] + 1j * panel.y.share(frame.y) * size[1])
    points = points[np.isfinite(points)]
    apart = np.abs(points[:: 1 + len(points) // 100, None] - points)
    return round(float(np.clip(np.median(np.where(apart > 0, apart, np.inf).min(axis=1)) / 2, 3.5, 8)), 1)


def _axes(frame: Frame, aspect: float) -> tuple[Axis, Axis]:
    if frame.names:
        return Axis(0, frame.east, dict(zip(frame.x, frame.names, strict=True)), upright=True), Axis(0, 1, {})
    if not frame.located:
        rows = Axis(0, 1, {}) if frame.north == 1 else number_axis(0, frame.north, most=4, whole=True)
        return number_axis(0, frame.east, "position in the file", whole=True), rows
    across = round_ticks(frame.west, frame.east, 5, DEGREE_STEPS)
    up = round_ticks(frame.south, frame.north, int(np.clip(12 * aspect, 3, 5)), DEGREE_STEPS)
    return (
        Axis(frame.west, frame.east, {at: degrees(at, "EW") for at in across}),
        Axis(frame.south, frame.north, {at: degrees(at, "NS") for at in up}),
    )
