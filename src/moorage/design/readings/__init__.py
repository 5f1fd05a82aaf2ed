"""Users' readings, brought to a design's sensors and units."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from moorage.data.readings import are_paths, read_series
from moorage.data.request import Request, Var
from moorage.data.series import Series, side_by_side
from moorage.data.sources import naming
from moorage.design.plausible import check_units
from moorage.design.readings.matching import Channels, match_series
from moorage.field.fills import may_hold_fills, without_fills
from moorage.field.times import time_order
from moorage.field.units import convert, quantity, typical_value

if TYPE_CHECKING:
    from moorage.design.design import Design


@dataclass(frozen=True)
class Readings:
    """Readings in a design's units, at their own times.

    The first columns are the design's channels, in order. Any further ones are instruments of its
    sensors at depths between its levels.
    """

    values: np.ndarray  # (times, columns), NaN where absent
    times: np.ndarray  # ascending, as they were stamped
    bounds: np.ndarray | None  # (times, 2) the span that each row stands for, where the file says
    names: list[str]  # of the columns
    channel: np.ndarray  # (columns,) the design's channel of that sensor and variable nearest in depth
    # By column, and NaN where the readings do not say:
    lat: np.ndarray
    lon: np.ndarray
    depth: np.ndarray  # metres below the surface
    stated_error: np.ndarray  # a standard deviation that the table adds, such as a codec's


def read_readings(
    design: Design, readings: Any, var: Var = None, units: str | None = None, ignore_unknown: bool = False
) -> Readings:
    """Readings matched to the design's sensors, by name or else by position.

    readings: a file, folder, glob or list of mooring files; a DataFrame; or a DataArray or Dataset.
    var: the files' name for the design's variable, or a list or mapping for several. By default, the one that
        measures the same thing.
    units: for columns that state none.
    ignore_unknown: pass over columns and moorings that the design lacks, in silence.
    """
    if isinstance(readings, Readings):
        return readings
    channels = Channels.of(design)
    calendar = getattr(design.times[0], "calendar", None)
    series = read_series(
        readings, Request.of(var, design.grid.variables, columns=channels.index, calendar=calendar)
    )
    with (
        naming(readings) if are_paths(readings) and not isinstance(readings, list | tuple) else nullcontext()
    ):
        own, extra = match_series(series, channels, ignore_unknown)
        channel = np.array([*range(len(channels.ids)), *(channel for channel, _ in extra)], int)
        names = channels.ids + [f"{channels.owners[c]}:{s.variable}_{s.depth:.7g}" for c, s in extra]
        columns = own | {len(channels.ids) + place: s for place, (_, s) in enumerate(extra)}
        times, given = side_by_side(list(columns.values()) or series[:1])
        values, about = np.full((len(times), len(channel)), np.nan), np.full((4, len(channel)), np.nan)
        for (column, s), raw, suspect in zip(columns.items(), given.T, may_hold_fills(given), strict=False):
            values[:, column], error = _in_design_units(s, raw, suspect, channels, channel[column], units)
            about[:, column] = s.lat, s.lon, s.depth, error
        bounds = _bounds(list(columns.values()), times)
        if (order := time_order(times, "the readings")) is not None:
            values, times, bounds = values[order], times[order], None if bounds is None else bounds[order]
        for among in channels.by_variable:
            ids, target = [channels.ids[c] for c in among], channels.units[among[0]]
            check_units(
                values[:, among], channels.typical[among], channels.spread[among], target, ids, bool(units)
            )
    return Readings(values, times, bounds, names, channel, *about)


def _in_design_units(
    series: Series, values: np.ndarray, suspect: bool, channels: Channels, channel: int, units: str | None
) -> tuple[np.ndarray, float]:
    """The values without fill values, and their stated error."""
    target, typical = channels.units[channel], channels.typical[channel]
    # Units that are stated for a whole table are those of one of the design's variables only.
    own_units = series.heading is None or series.heading != series.station
    source = series.units if own_units and series.units else units or series.units
    if (
        not (own_units and series.units)
        and quantity(source) != quantity(target)
        and quantity(source) in channels.quantities
    ):
        source = None
    if not target and quantity(source) == "temperature":
        target = _likely_scale(values, str(source), typical)
    if suspect:
        values = without_fills(values, source or target, convert(typical, target, source))
    error = convert(series.error, source, target) - convert(0.0, source, target)
    return convert(values.astype(float, copy=False), source, target, typical), error


def _likely_scale(values: np.ndarray, source: str, typical: float) -> str:
    """For a design whose file stated no units: the scale that brings the readings nearest its own values."""
    usual = typical_value(without_fills(values, source))
    return min((source, "degC", "K"), key=lambda scale: abs(convert(usual, source, scale) - typical))


def _bounds(series: list[Series], times: np.ndarray) -> np.ndarray | None:
    """The span that each row stands for, if all the files declare theirs."""
    declared = [(s.times, s.bounds) for s in series if s.bounds is not None]
    if not declared or len(declared) < len(series):
        return None
    bounds = np.empty((len(times), 2), declared[0][1].dtype)
    for own, spans in declared:
        bounds[slice(None) if own is times else np.searchsorted(times, own)] = spans
    return bounds
