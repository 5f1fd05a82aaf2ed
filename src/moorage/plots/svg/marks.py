"""Sensors on a map, and their names placed so that they do not collide."""

from __future__ import annotations

import numpy as np
import pandas as pd
from markupsafe import Markup

from moorage.plots.frame import shortened
from moorage.plots.look import FAINT, GREEN, INK, MOST_NUMBERED, SOFT
from moorage.plots.svg.panel import Panel, caption, tag

WIDTH = 770  # pixels across a map on a desktop
CUT = "#c62828"
COLOURS = {"new": INK, "existing": SOFT, "kept": INK, "cut": CUT, "added": GREEN, "silent": FAINT}
MOST_NAMED = 100
NAME_SIZE, LETTER_WIDTH = 10, 6.1  # pixels


def draw_sensors(
    panel: Panel,
    x: np.ndarray,
    y: np.ndarray,
    sensors: pd.DataFrame,
    size: tuple[float, float],
    on_dots: bool,
) -> dict[str, Markup]:
    """Draw a row of `sensors` at each point, and return the entries for a legend.

    The index is a tooltip. `kind` is one of `COLOURS`, or "dot" for a speck. Optional columns are a `number`
    to put inside, a `name` to put beside, a `colour`, and a `key` for the legend. `size` is the panel's, in
    pixels. Over stations (`on_dots`), a sensor with no number is a ring, and the station's colour shows.
    """
    table = sensors.reindex(columns=["kind", "number", "name", "colour"])
    numbered = table["number"].notna().to_numpy() & (table["number"].count() <= MOST_NUMBERED)
    radii = np.where(numbered | on_dots, 9.0, 4.5 if len(table) <= MOST_NAMED else 3.0)
    points = np.c_[panel.x.share(x), 1 - panel.y.share(y)] * size
    taken = [np.r_[point - radius, point + radius] for point, radius in zip(points, radii, strict=True)]
    for at, (title, kind, number, name, colour) in enumerate(table.itertuples()):
        colour = colour if isinstance(colour, str) else COLOURS.get(kind, INK)
        parts = [_symbol(kind, colour, radii[at], hollow=on_dots and not numbered[at])]
        if numbered[at]:
            look = {"text_anchor": "middle", "fill": "white", "font_size": 11, "font_weight": 700}
            parts.append(tag("text", int(number), y=4, **look))
        if isinstance(name, str) and table["name"].count() <= MOST_NAMED:
            name = shortened(name)
            across, down = _free_place(points[at], radii[at], len(name) * LETTER_WIDTH, taken, size)
            parts.append(caption(name, across, down + 4, "middle", CUT if kind == "cut" else INK, NAME_SIZE))
        panel.mark(x[at], y[at], *parts, title=str(title))
    keys = dict(zip(sensors.get("key", table["kind"]), table["kind"], strict=True))
    entries = {key: _symbol(kind, COLOURS[kind], 5, False) for key, kind in keys.items() if kind in COLOURS}
    return entries if len(entries) > 1 else {}


def _symbol(kind: str, colour: str, radius: float, hollow: bool) -> Markup:
    """A square for a mooring that is in the water and stays, and a disc for any other."""
    if kind == "dot":
        return tag("circle", r=2.2, fill=colour, stroke="white", stroke_width=0.4)
    look = (
        {"fill": "none", "stroke": colour, "stroke_width": 2}
        if hollow
        else {"fill": colour, "stroke": "white"}
    )
    if kind in ("existing", "kept"):
        half = 0.95 * radius
        return tag("rect", x=-half, y=-half, width=2 * half, height=2 * half, **look)
    return tag("circle", r=radius, **look)


def _free_place(
    point: np.ndarray, radius: float, length: float, taken: list[np.ndarray], size: tuple[float, float]
) -> np.ndarray:
    """The offset of a name's middle that covers least of the boxes in `taken`, to which its own is added."""
    half = np.array([length / 2 + 1, NAME_SIZE / 2])
    sides = np.array([(1, 0), (-1, 0), (0, -1), (0, 1), (0.8, -0.8), (0.8, 0.8), (-0.8, -0.8), (-0.8, 0.8)])
    offsets = np.round(sides * (half + radius + 1), 1)
    lows, highs, boxes = point + offsets - half, point + offsets + half, np.nan_to_num(taken)
    overlap = np.minimum(highs[:, None], boxes[:, 2:]) - np.maximum(lows[:, None], boxes[:, :2])
    outside = 4 * half.prod() - (np.minimum(highs, size) - np.maximum(lows, 0)).clip(0).prod(axis=1)
    best = np.round(overlap.clip(0).prod(axis=2).sum(axis=1) + 3 * outside).argmin()
    taken.append(np.r_[lows[best], highs[best]])
    return offsets[best]
