"""Line charts: against a count or a cost, against time, and against depth."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from markupsafe import Markup

from moorage.field.clock import DAYS_IN_YEAR, clock_of, has_dates
from moorage.field.times import show_time
from moorage.plots.look import INK
from moorage.plots.svg.panel import Axis, Panel, caption, dot, legend, number_axis, stroke, tag

MOST_POINTS = 400  # a longer series is drawn as the means of equal runs
MOST_DOTS = 40


@dataclass(frozen=True)
class Line:
    name: str
    values: np.ndarray
    colour: str
    dashed: bool = False
    band: Sequence[np.ndarray] | None = None  # its lower and upper edge


def curve_figure(
    x: np.ndarray, lines: Sequence[Line], at: int, x_label: str, y_label: str, from_zero: bool = True
) -> Markup:
    """Errors against a count or a cost. The first line's point `at` is marked with its value."""
    across = number_axis(x[0], x[-1], x_label, most=8, whole=bool((x % 1 == 0).all()))
    panel = Panel(across, _value_axis(lines, y_label, from_zero))
    _draw(panel, x, lines)
    value, late = lines[0].values[at], across.share(x[at]) > 0.85
    panel.mark(
        x[at],
        value,
        dot(INK, 6),
        caption(f"{value:#.3g}", -6 if late else 6, -10, "end" if late else "start"),
    )
    return tag("div", panel.html("height:210px", f"{y_label} against {x_label}"), legend_of(lines))


def series_figure(
    times: np.ndarray, lines: Sequence[Line], label: str, from_zero: bool = True, small: bool = False
) -> Markup:
    """A `small` one suits a page of many panels, and has no legend."""
    run = -(-len(times) // MOST_POINTS)

    def means(values: np.ndarray) -> np.ndarray:
        return (
            values if run == 1 else pd.Series(values).groupby(np.arange(len(values)) // run).mean().to_numpy()
        )

    lines = [
        replace(
            line, values=means(line.values), band=line.band and (means(line.band[0]), means(line.band[1]))
        )
        for line in lines
    ]
    x, across = _time_axis(times, 3 if small else 6)
    panel = Panel(across, _value_axis(lines, label, from_zero, most=3 if small else 5))
    _draw(panel, means(x), lines, dots=not small)
    picture = panel.html(f"height:{90 if small else 190}px", f"{label} over time")
    return tag("div", picture, "" if small else legend_of(lines))


def profile_figure(levels: np.ndarray, lines: Sequence[Line], label: str, level_label: str) -> Markup:
    """Values against depth, with the first level at the top."""
    panel = Panel(_value_axis(lines, label, True), number_axis(levels[-1], levels[0], level_label, most=7))
    for line in lines:
        _draw_line(panel, line.values, levels, line)
    picture = panel.html("height:280px", f"{label} against {level_label}")
    return tag("div", tag("div", picture, style="max-width:520px;margin:auto"), legend_of(lines))


def legend_of(lines: Sequence[Line]) -> Markup:
    return (
        legend({line.name: stroke(line.colour, line.dashed) for line in lines})
        if len(lines) > 1
        else Markup()
    )


def _draw(panel: Panel, x: np.ndarray, lines: Sequence[Line], dots: bool = True) -> None:
    """The first line lies on top."""
    for line in lines:
        if line.band is not None:
            low, high = (np.c_[x, edge] for edge in line.band)
            known = np.flatnonzero(np.isfinite(low + high).all(axis=1))
            runs = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
            panel.path(
                [np.r_[low[run], high[run][::-1]] for run in runs], fill=line.colour, fill_opacity=0.22
            )
    for line in reversed(lines):
        _draw_line(panel, x, line.values, line, dots)


def _draw_line(panel: Panel, x: np.ndarray, y: np.ndarray, line: Line, dots: bool = True) -> None:
    panel.path([np.c_[x, y]], line.colour, stroke_dasharray="5 5" if line.dashed else None)
    for point in zip(x, y, strict=True) if dots and len(x) <= MOST_DOTS else ():
        panel.mark(*point, dot("white", 2.5, line.colour) if line.dashed else dot(line.colour))


def _value_axis(lines: Sequence[Line], label: str, from_zero: bool, most: int = 5) -> Axis:
    values = np.concatenate([part for line in lines for part in (line.values, *(line.band or ()))])
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if values.size else (0, 1)
    low = 0 if from_zero else low
    margin = 0.06 * (high - low) or 1
    return number_axis(0 if from_zero else low - margin, high + margin, label, most)


def _time_axis(times: np.ndarray, most: int) -> tuple[np.ndarray, Axis]:
    """Any calendar is drawn in decimal years. A short span is labelled at a few of its own snapshots."""
    if not has_dates(times):
        x = times.astype(float) if times.dtype.kind in "fiu" else np.arange(len(times), dtype=float)
        return x, number_axis(x[0], x[-1], most=most, whole=bool((x % 1 == 0).all()))
    x = clock_of(times).years
    if x[-1] - x[0] > 3:
        return x, number_axis(x[0], x[-1], most=most, whole=True)
    days = (x[-1] - x[0]) * DAYS_IN_YEAR
    part = slice(7) if days > 200 else slice(10) if days > min(5, 0.9 * len(x) - 1) else slice(5, 16)
    picks = (
        np.searchsorted(x, x[0] + (x[-1] - x[0]) * np.linspace(0.2, 0.85, 2 if most < 4 else 3), "right") - 1
    )
    return x, Axis(x[0], x[-1], {x[at]: show_time(times[at])[part] for at in picks})
