"""One instrument's readings, which every format of moorings is read into, and several side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from moorage.errors import InputError
from moorage.field.area import distance_km, unit_vectors
from moorage.field.fills import without_fills
from moorage.field.times import time_order
from moorage.field.units import stated_units

SAME_SPOT_KM = 0.1  # positions as close as this differ only by rounding
WATCH_CIRCLE_KM = 25.0  # how far a named mooring may swing, or be laid from its last anchor


@dataclass(frozen=True)
class Series:
    """One variable at one place and depth. What the source does not say is NaN."""

    station: str  # empty for a table that holds only times
    times: np.ndarray
    values: np.ndarray
    variable: str = "value"
    attrs: Mapping[str, Any] = field(default_factory=dict)  # units, standard_name and long_name
    lat: float = np.nan
    lon: float = np.nan
    depth: float = np.nan  # metres below the surface
    error: float = np.nan  # a standard deviation that the source states
    bounds: np.ndarray | None = None  # (times, 2) the span that each value stands for
    named: bool = True  # False if the station is only called after its file
    typed: bool = False  # by a person: the name may be misspelt, and a repeated time is a slip
    heading: str | None = None  # as written, if it is a column of a table with a column a station
    time_name: str | None = "time"
    source: str = ""
    flagged: int = 0  # how many values the source's quality flags turned into gaps

    @property
    def units(self) -> str | None:
        return stated_units(self.attrs.get("units"))

    @property
    def placed(self) -> bool:
        return not np.isnan(self.lat + self.lon)

    @property
    def empty(self) -> bool:
        return bool(np.isnan(self.values).all())

    def without(self, condemned: np.ndarray) -> "Series":
        count = int(np.count_nonzero(condemned & ~np.isnan(self.values)))
        values = np.where(condemned, np.float32(np.nan), self.values) if count else self.values
        return replace(self, values=values, flagged=self.flagged + count)

    def rows(self, index: Any) -> "Series":
        bounds = None if self.bounds is None else self.bounds[index]
        return replace(self, times=self.times[index], values=self.values[index], bounds=bounds)


def km_between(one: Series, other: Series) -> float:
    return float(distance_km(unit_vectors(one.lat, one.lon), unit_vectors(other.lat, other.lon)))


def by_station(series: Sequence[Series]) -> dict[str, list[Series]]:
    stations: dict[str, list[Series]] = {}
    for one in series:
        stations.setdefault(one.station, []).append(one)
    return stations


def with_gaps_for_fills(series: Sequence[Series]) -> list[Series]:
    """Each is judged alone, since one may hold pressures and the next temperatures."""
    return [replace(s, values=without_fills(s.values, s.units)) for s in series]


def side_by_side(series: Sequence[Series]) -> tuple[np.ndarray, np.ndarray]:
    """All the series' times, and their values (times, series). Times that all share keep their order."""
    times = series[0].times
    if all(s.times is times for s in series):
        return times, np.stack([s.values for s in series], axis=1)
    distinct = list({id(s.times): s.times for s in series}.values())
    times = pd.unique(concatenated_times(distinct))
    times = times if (order := time_order(times, "the files")) is None else times[order]
    _check_room(len(times), len(series))
    values = np.full((len(series), len(times)), np.nan, np.result_type(*{s.values.dtype for s in series}))
    for row, s in zip(values, series, strict=True):
        row[np.searchsorted(times, s.times)] = s.values
    return times, values.T


def as_frame(series: Sequence[Series]) -> pd.DataFrame:
    """A column for each series, headed `station`, or `station:variable_depth` where a station has several."""
    times, values = side_by_side(series)
    counts = pd.Series([s.station for s in series]).value_counts().to_dict()
    headings = [s.heading or _heading(s, counts[s.station] > 1) for s in series]
    if times.dtype.kind == "O" and len(times) and hasattr(times[0], "calendar"):
        import xarray as xr

        index: pd.Index = xr.CFTimeIndex(times, name=series[0].time_name)
    elif (
        series[0].time_name is None
        and times.dtype.kind == "i"
        and np.array_equal(times, np.arange(len(times)))
    ):
        index = pd.RangeIndex(len(times))
    else:
        index = pd.Index(times, name=series[0].time_name)
    table = pd.DataFrame(values.astype(float, copy=False), index, headings, copy=False)
    table = table if series[0].station else table[[]]
    if errors := {h: s.error for h, s in zip(headings, series, strict=True) if not np.isnan(s.error)}:
        alike = len(errors) == len(series) and len(set(errors.values())) == 1
        table.attrs["error"] = series[0].error if alike else errors
    return table


def _heading(series: Series, several: bool) -> str:
    depth = "" if np.isnan(series.depth) else f"_{series.depth:.7g}"
    name = f"{series.station}:{series.variable}{depth}" if several else series.station
    return f"{name} [{series.units}]" if series.units else name


def concatenated_times(times: list[np.ndarray]) -> np.ndarray:
    if len({"i" if own.dtype.kind in "fiu" else own.dtype.kind for own in times}) > 1:
        raise InputError("the files mix calendars, or dates with plain numbers; give them one kind of time")
    return np.concatenate(times)


def _check_room(times: int, columns: int) -> None:
    if (needed := 16 * times * columns) > 2**30:
        import psutil

        if needed > psutil.virtual_memory().available:
            raise InputError(
                f"{columns:,} instruments at {times:,} distinct times need {needed / 1e9:,.0f} GB, too "
                "much for this memory; give fewer files at once"
            )
