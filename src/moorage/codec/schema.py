"""What a model knows of its table (stations, units, the kind of time), so that packets need not say it."""

from __future__ import annotations

import re
import warnings
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from moorage.data.readings import are_paths, as_table
from moorage.data.request import Var
from moorage.errors import InputError
from moorage.field.times import time_order
from moorage.field.units import convert, split_units

MOST_STATIONS = 2000
CALENDAR_UNITS = "microseconds since 1970-01-01"
DATES, INTEGERS, FLOATS = "dates", "whole numbers", "numbers"  # any other kind of time is a calendar's name
# What follows a mooring's name in the id of one of its instruments: papa:10m, papa_10 or papa T10.
_INSTRUMENT = re.compile(r":.*|[-_@ ]+[a-z]*\d+(\.\d+)? ?(m|dbar)?$", re.IGNORECASE)


def is_array(readings: Any) -> bool:
    """Whether these are bare numbers, and not a table or a list of files."""
    return isinstance(readings, np.ndarray | list) and not are_paths(readings)


def table_of(readings: Any, var: Var = None, calendar: str | None = None) -> pd.DataFrame:
    """The readings as `reconstruct` would read them. The codec also takes bare numbers."""
    return as_table(pd.DataFrame(readings) if is_array(readings) else readings, var, calendar)


def is_unlabelled(index: pd.Index) -> bool:
    """Whether the rows have no times, only their places."""
    return index.name is None and isinstance(index, pd.RangeIndex) and (index.start, index.step) == (0, 1)


@dataclass(frozen=True)
class Schema:
    headings: list[str]  # a station's id, and its units if the table's header states them
    units: str | None  # of the other stations, if known
    time_name: str
    time_kind: str

    @classmethod
    def of(cls, table: pd.DataFrame) -> Schema:
        if table.shape[1] > MOST_STATIONS:
            raise InputError(f"{table.shape[1]} stations are more than the {MOST_STATIONS} a model can hold")
        name = str(table.index.name or "time")
        return cls(list(table.columns), table.attrs.get("units"), name, _time_kind(table.index))

    @property
    def calendar(self) -> str | None:
        return None if self.time_kind in (DATES, INTEGERS, FLOATS) else self.time_kind

    @property
    def moorings(self) -> np.ndarray:
        """The number of each station's mooring, as far as the ids show. A wrong guess only costs bytes."""
        names = [_INSTRUMENT.sub("", split_units(heading)[0]) for heading in self.headings]
        return pd.factorize(np.array(names))[0].astype(np.int64)

    def name(self, tick: int, station: int) -> str:
        """One reading, for a message."""
        time = self.table(np.array([tick]), np.empty((1, len(self.headings)))).index[0]
        return f"{self.headings[station]} at {time}"

    def label(self, values: Any) -> pd.DataFrame:
        """An array in the model's order as a table. A flat one is a snapshot, unless there is one station."""
        rows: np.ndarray = np.ma.filled(np.ma.asarray(values, float), np.nan)
        if rows.ndim < 2:
            rows = rows.reshape((-1, 1) if len(self.headings) == 1 else (1, -1))
        if rows.shape[1:] != (len(self.headings),):
            raise InputError(
                f"an array needs a column for each of the model's {len(self.headings)} stations, "
                f"not the shape {np.shape(values)}; give NaN for gaps, or a table with the stations' ids"
            )
        return pd.DataFrame(rows, columns=self.headings)

    def places(self, headings: list[str]) -> list[int]:
        """Each heading's station. One that the model lacks is an error, since it could not be sent."""

        def bare(heading: str) -> str:
            return split_units(heading.strip())[0].casefold()

        exact = {heading: place for place, heading in enumerate(self.headings)}
        loose = {bare(heading): place for heading, place in exact.items()}
        places = [exact.get(heading, loose.get(bare(heading), -1)) for heading in headings]
        if unknown := [heading for heading, place in zip(headings, places, strict=True) if place < 0]:
            raise InputError(
                f"the model has no station {', '.join(unknown[:10])}; drop or rename it, or train again: "
                f"the model has {', '.join(self.headings[:12])}{', ...' * (len(self.headings) > 12)}"
            )
        if twice := [place for place, count in Counter(places).items() if count > 1]:
            raise InputError(f"two columns hold station {self.headings[twice[0]]}; delete one")
        return places

    def values(self, table: pd.DataFrame) -> np.ndarray:
        """The readings in the model's order and units, with NaN for stations that have no column."""
        headings, given = list(table.columns), table.to_numpy()
        values = np.full((len(table), len(self.headings)), np.nan)
        for column, (heading, place) in enumerate(zip(headings, self.places(headings), strict=True)):
            stated, wanted = split_units(heading)[1], split_units(self.headings[place])[1] or self.units
            if stated and not wanted:
                raise InputError(
                    f"column {heading} states units, which this model does not know and its packets would "
                    "lose; train it on a table that states them"
                )
            values[:, place] = convert(given[:, column], stated or table.attrs.get("units"), wanted)
        if table.attrs.get("units") and not self.units and not split_units(self.headings[0])[1]:
            warnings.warn("the model was trained without units, so decoded readings have none", stacklevel=3)
        return values

    def ticks(self, index: pd.Index) -> np.ndarray:
        """Times as integers: microseconds for dates, and its own bits for a float."""
        kind = _time_kind(index)
        if kind != self.time_kind and (kind, self.time_kind) != (INTEGERS, FLOATS):
            raise InputError(
                f"the readings are timed by {_describe(kind)}, the model by {_describe(self.time_kind)}; "
                "give them the same kind of time column, or train again"
            )
        time_order(index.to_numpy(), "the readings")
        if kind == DATES:
            return index.as_unit("us").asi8
        if self.calendar:
            import cftime

            return cftime.date2num(index.to_numpy(), CALENDAR_UNITS, self.calendar).astype(np.int64)
        return index.to_numpy(float).view(np.int64) if self.time_kind == FLOATS else index.to_numpy(np.int64)

    def table(self, ticks: np.ndarray, values: np.ndarray) -> pd.DataFrame:
        """Decoded readings in time order."""
        times = ticks.view({DATES: "datetime64[us]", FLOATS: "float64"}.get(self.time_kind, "int64"))
        order = np.argsort(times, kind="stable")
        index = pd.Index(times[order], name=self.time_name)
        if self.calendar:
            import cftime
            import xarray as xr

            index = xr.CFTimeIndex(
                cftime.num2date(times[order], CALENDAR_UNITS, self.calendar), name=index.name
            )
        table = pd.DataFrame(values[order], index, self.headings, copy=False)
        table.attrs = {"units": self.units} if self.units else {}
        return table


def _time_kind(index: pd.Index) -> str:
    if index.dtype.kind == "M":
        return DATES
    if index.dtype.kind in "fiu":
        return FLOATS if index.dtype.kind == "f" and (index % 1 != 0).any() else INTEGERS
    if hasattr(index[0], "calendar"):
        return index[0].calendar
    raise InputError(f"{index[0]!r} is not a time; index the readings by dates or by numbers")


def _describe(kind: str) -> str:
    return kind if kind in (DATES, INTEGERS, FLOATS) else f"the {kind} calendar"


def with_units_in_headings(table: pd.DataFrame) -> pd.DataFrame:
    """For a CSV, which has no other place for them."""
    units, error = table.attrs.get("units"), table.attrs.get("error")
    names = {name: f"{name} [{units}]" if units and not split_units(name)[1] else name for name in table}
    table = table.rename(columns=names)
    if isinstance(error, dict):
        table.attrs["error"] = {names[name]: each for name, each in error.items()}
    return table
