"""Users' readings, brought to a design's sensors and units."""

from __future__ import annotations

import os
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import xarray as xr

from moorage.data.sources import naming
from moorage.data.tables.cells import index_of
from moorage.design.plausible import check_units
from moorage.errors import InputError
from moorage.field.axes import find_time_dim, is_time_name
from moorage.field.clock import has_dates
from moorage.field.fills import may_hold_fills, without_fills
from moorage.field.prepare import read_dates, with_dates
from moorage.field.times import time_order
from moorage.field.units import convert, quantity, split_units

if TYPE_CHECKING:
    from moorage.design.design import Design


@dataclass(frozen=True)
class _Channels:
    """A design's channels as plain arrays, which are much quicker to consult than its table."""

    ids: list[str]
    units: list[str]
    typical: np.ndarray
    spread: np.ndarray
    by_variable: list[np.ndarray]


_CHANNELS: WeakKeyDictionary[Design, _Channels] = WeakKeyDictionary()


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


def read_readings(design: Design, readings: Any, var: Any = None, units: str | None = None) -> Readings:
    """`readings` is a DataArray, a DataFrame or the path of a CSV. `units` is for columns that state none."""
    channels = _channels_of(design)
    is_file = isinstance(readings, str | os.PathLike)
    with naming(readings) if is_file else nullcontext():
        given, times, headings, stated = _unpack(_read(design, Path(readings)) if is_file else readings)
        if not len(times):
            raise InputError("there are no readings: the table has no rows")
        values = _by_channel(given, headings, channels, units or stated)
        if (order := time_order(times, "the readings")) is not None:
            values, times = values[order], times[order]
        for columns in channels.by_variable:
            typical, spread, own = (
                channels.typical[columns],
                channels.spread[columns],
                channels.units[columns[0]],
            )
            check_units(
                values[:, columns], typical, spread, own, [channels.ids[c] for c in columns], bool(units)
            )
    unknown = np.full((4, len(channels.ids)), np.nan)
    return Readings(values, times, None, channels.ids, np.arange(len(channels.ids)), *unknown)


def _channels_of(design: Design) -> _Channels:
    if design not in _CHANNELS:
        table = design.channels
        typical, spread = table[["typical", "spread"]].to_numpy(float).T
        by_variable = list(table.groupby("variable").indices.values())
        _CHANNELS[design] = _Channels(
            list(table.index), [str(u) for u in table["units"]], typical, spread, by_variable
        )
    return _CHANNELS[design]


def _read(design: Design, path: Path) -> pd.DataFrame | xr.DataArray:
    if path.suffix.lower() in (".nc", ".nc4", ".zarr"):
        from moorage.data.open import open_field

        return open_field(path)
    from moorage.data.tables import read_table

    calendar = getattr(design.times[0], "calendar", None)
    return read_table(path, calendar, fills=False, times_alone=True)


def _unpack(readings: Any) -> tuple[np.ndarray, np.ndarray, list[str], str | None]:
    """Values (snapshots, columns), times, the columns' headings, and the units stated for them all."""
    if isinstance(readings, xr.Dataset) and len(readings.data_vars) == 1:
        (readings,) = readings.data_vars.values()
    if isinstance(readings, pd.Series):  # one sensor's column, or one time's row
        readings = readings.to_frame() if isinstance(readings.name, str) else readings.to_frame().T
    if isinstance(readings, xr.DataArray):
        readings = with_dates(readings)
        time = find_time_dim(readings)
        if readings.ndim == 1 and time is not None and "sensor" in readings.coords:
            readings = readings.expand_dims("sensor")
        others = [dim for dim in readings.dims if dim != time]
        if len(others) != 1 or others[0] not in readings.coords:
            raise InputError(
                f"readings need a time dimension and one of sensor ids, not {dict(readings.sizes)}; "
                "for a whole field, call design.sample first"
            )
        coords = readings.coords.variables
        values = np.atleast_2d(readings.values.T if readings.dims[-1] == time else readings.values)
        times = coords[time].values if time in coords else np.arange(len(values))
        return values, times, [str(label) for label in coords[others[0]].values], readings.attrs.get("units")
    if not isinstance(readings, pd.DataFrame):
        raise InputError(
            f"readings must be a DataArray, a DataFrame or a CSV's path, with a column for each sensor id, "
            f"not {type(readings).__name__}"
        )
    stated = readings.attrs.get("units")
    timed = [name for name, dtype in readings.dtypes.items() if is_time_name(name) or dtype.kind == "M"]
    if timed and not has_dates(readings.index.to_numpy()) and not is_time_name(readings.index.name):
        readings = readings.set_index(timed[0])
    index = readings.index
    if getattr(index, "tz", None) is not None:
        whole_days = len(index) > 1 and index.is_normalized
        index = index.tz_localize(None) if whole_days else index.tz_convert(None)
    times = read_dates((index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index).to_numpy(), {})
    try:
        values = readings.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        texts = [str(column) for column, dtype in readings.dtypes.items() if dtype.kind not in "fiu"]
        raise InputError(f"the readings of {', '.join(texts)} are not all numbers; correct them") from error
    return values, times, [str(column) for column in readings], stated


def _by_channel(given: np.ndarray, headings: list[str], channels: _Channels, units: str | None) -> np.ndarray:
    """The columns in the design's order and units, without fill values."""
    known = set(channels.ids)
    named = [(heading, None) if heading in known else split_units(heading.strip()) for heading in headings]
    places = index_of((name for name, _ in named), channels.ids).tolist()
    if unknown := [heading for heading, place in zip(headings, places, strict=True) if place < 0]:
        ids = ", ".join(channels.ids[:12]) + ", ..." * (len(channels.ids) > 12)
        raise InputError(
            f"unknown sensor column {', '.join(unknown[:10])}; rename or delete it: the design has {ids}"
        )
    if len(set(places)) < len(places):
        raise InputError(f"two columns hold sensor {channels.ids[max(places, key=places.count)]}; delete one")
    values, suspect = np.full((len(given), len(channels.ids)), np.nan), may_hold_fills(given)
    measured = {quantity(own) for own in set(channels.units)} - {None}
    for series, place, (_, stated) in zip(given.T.astype(float), places, named, strict=True):
        source, target, typical = stated or units, channels.units[place], channels.typical[place]
        if not stated and quantity(units) != quantity(target) and quantity(units) in measured:
            source = None  # the units are those of another of the design's variables
        if not target and quantity(source) == "temperature":
            target = _likely_scale(series, str(source), typical)
        if suspect:
            series = without_fills(series, source or target, convert(typical, target, source))
        values[:, place] = convert(series, source, target)
    return values


def _likely_scale(series: np.ndarray, source: str, typical: float) -> str:
    """For a design whose file stated no units: the scale that brings the readings nearest its own values."""
    usual = pd.Series(without_fills(series, source)).median()
    return min((source, "degC", "K"), key=lambda scale: abs(convert(usual, source, scale) - typical))
