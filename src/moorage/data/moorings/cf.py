"""Moorings in NetCDF: CF's time series in all their layouts, and the archives that stand near them.

OceanSITES, IMOS, Copernicus in situ, ERDDAP and PMEL all lay a variable along a dimension of samples, and
label its values with a time, a position, a depth and a name. Each label is brought to the variable's shape.
"""

from __future__ import annotations

import re
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from moorage.data.flags import Limits, flags_of, numbers
from moorage.data.moorings.netcdf import Contents, open_contents
from moorage.data.request import Request
from moorage.data.series import Series, split_rows
from moorage.errors import InputError
from moorage.field.axes import is_depth, is_station_name, is_time_name, position_evidence
from moorage.field.levels import in_metres
from moorage.field.names import PMEL_COMPANION, position_id
from moorage.field.prepare import read_dates
from moorage.field.times import is_julian_day
from moorage.field.units import quantity, same_units

MOST_STATIONS = 2000  # a file of more stations than this on one time axis stays on disk, as a grid does
_NAME_ATTRS = ("platform_code", "site_code", "station_id", "station_name", "station", "wmo_platform_code")
_HELPER = re.compile(r".*(_qc|_quality_control|_count|_flags?|_code|_id|_index)|.*(_qc_|bnds|bounds).*", re.I)
_DEPTH = re.compile(r"(nominal|sensor|instr(ument)?)_?depth|altitude|height|alt|dep[a-z]*", re.IGNORECASE)
_KEPT_ATTRS = ("units", "standard_name", "long_name")


def holds_moorings(path: Path, several: bool, depth_asked: bool) -> bool:
    """Whether a NetCDF file is a mooring's, or holds series that no grid can, by its header alone."""
    with open_contents(path) as file:
        time, is_series = _time_name(file), "timeseries" in str(file.attrs.get("featureType")).lower()
        if time is None or file.parents:
            return time is not None
        dims, measured = file.dims(time), _measured(file, time)
        if len(dims) > 1 or not measured:
            return is_series
        spread = max(
            sum(file.sizes[dim] > 1 for dim in file.dims(name) if dim not in dims) for name in measured
        )
        lat, lon = (_position_name(file, axis, {}) for axis in ("latitude", "longitude"))
        if lat is None or lon is None:
            others = {dim for name in measured for dim in file.dims(name) if file.sizes[dim] > 1} - {*dims}
            one_place = all(is_depth(dim, None) for dim in others) and not (others and not depth_asked)
            return (one_place and all(len(file.dims(name)) <= 2 for name in measured)) or (
                is_series and not others
            )
        used = {dim for name in measured for dim in file.dims(name)}
        along = ({*file.dims(lat), *file.dims(lon)} & used) - {*dims}
        places = prod(file.sizes[dim] for dim in along)
        if places == 1:
            return spread <= 1 or is_series
        own_depths = any(set(file.dims(name)) == along for name in _depth_names(file))
        return is_series and places <= MOST_STATIONS and (several or own_depths)


def read_file(path: Path, request: Request) -> list[Series]:
    with open_contents(path) as file:
        return read_contents(file, request, path.name.rpartition(".")[0] or path.name, str(path))


def read_contents(file: Contents, request: Request, fallback_name: str, source: str) -> list[Series]:
    """A series for each wanted variable at each station and depth."""
    if re.match("trajectory|swath", str(file.attrs.get("featureType")), re.IGNORECASE):
        raise InputError("it holds a trajectory, and moorage needs places that stay fixed")
    if (time := _time_name(file)) is None:
        raise InputError("it has no time axis; name one 'time'")
    names = _measured(file, time) + [name for name in request.names.values() if name in file.variables]
    offered = {
        name: {k: str(v) for k, v in file.variables[name].items() if k in _KEPT_ATTRS} for name in names
    }
    declared = next(filter(None, (str(file.attrs.get(key, "")).strip() for key in _NAME_ATTRS)), None)
    blank = Series(declared or fallback_name, np.empty(0), np.empty(0), named=bool(declared), source=source)
    return [
        series
        for name, key in request.choose(offered, "the file's").items()
        for series in _series(file, name, time, replace(blank, variable=key, attrs=offered[name]))
    ]


class _Layout:
    """Brings other variables to the shape (samples or 1, columns) of one measured variable."""

    def __init__(self, file: Contents, name: str, time: str) -> None:
        self.file, dims = file, file.dims(name)
        placed = {dim for other in _label_names(file) for dim in file.dims(other)}
        timed = [dim for dim in dims if dim in file.parents] or [d for d in file.dims(time) if d in dims]
        if not timed:
            raise InputError(f"{name} does not vary in time; choose another variable")
        self.sample = max(reversed(timed), key=lambda dim: dim not in placed)
        self.dims = (self.sample, *(dim for dim in dims if dim != self.sample))
        self.instances = file.instances(self.sample)

    def reaches(self, name: str) -> bool:
        return all(
            dim in (*self.dims, *self.instances) or self.file.sizes[dim] == 1 for dim in self.file.dims(name)
        )

    def spread(self, values: np.ndarray, dims: tuple[str, ...]) -> np.ndarray:
        own: list[str] = []
        for dim in dims:
            if dim in self.instances:
                values = values.take(self.instances[dim], axis=len(own))
            elif dim not in self.dims and self.file.sizes[dim] == 1:
                values = values.take(0, axis=len(own))
                continue
            # Copernicus gives a position for each time, on dimensions of their own.
            own.append(dim if dim in self.dims else self.sample)
        values = np.asarray(values).transpose([own.index(dim) for dim in self.dims if dim in own])
        shape = [self.file.sizes[dim] for dim in self.dims]
        values = values.reshape(
            [size if dim in own else 1 for dim, size in zip(self.dims, shape, strict=True)]
        )
        return np.broadcast_to(values, (len(values), *shape[1:])).reshape(len(values), prod(shape[1:]))

    def read(self, name: str) -> np.ndarray:
        return self.spread(self.file.read(name), self.file.dims(name))

    def condemned(self, name: str) -> np.ndarray:
        """Where a variable's quality flags say that it is bad."""
        bad = np.zeros((1, 1), bool)
        for flag, scheme in flags_of(name, self.file.variables).items():
            if self.reaches(flag) and self.file.is_numeric(flag):
                bad = bad | scheme.condemns(self.read(flag))
        return bad


def _series(file: Contents, name: str, time: str, blank: Series) -> list[Series]:
    layout = _Layout(file, name, time)
    values, condemned = layout.read(name), layout.condemned(name) | layout.condemned(time)
    values = values.astype(np.result_type(values, np.float32), copy=False)
    if limits := Limits.of(file.variables[name], file.dtype(name)):
        values = np.where(
            condemned, values, limits.apply(np.where(condemned, np.float32(np.nan), values), name)
        )
    stamps, labels = layout.read(time), _labels(layout, name)
    if is_julian_day(file.variables[time]) and "time2" in file.variables:
        stamps = stamps + layout.read("time2") / 86_400_000
    if "station" not in labels and "lat" in labels and _count_places(labels) > 1 and not blank.named:
        labels["station"] = _position_ids(labels)
    if (
        values.shape[1] > 1
        and not labels.keys() & {"station", "depth"}
        and not ("lat" in labels and _count_places(labels) > 1)
    ):
        raise InputError(
            f"{name} varies along {', '.join(layout.dims[1:])}, which gives neither depths nor names; "
            "label it, or pick along it with xarray"
        )
    several = "station" in labels and len(set(labels["station"][0])) > 1
    blank = replace(blank, typed=several and "lat" not in labels)
    condemned, found = np.broadcast_to(condemned, values.shape), []
    for column in range(values.shape[1]):
        if column == 0 or len(file.dims(time)) > 1:
            rows, times, bounds = _times(layout, time, stamps[:, column])
        own = {key: label[rows if len(label) > 1 else slice(None), column] for key, label in labels.items()}
        series = replace(blank, times=times, values=values[rows, column], bounds=bounds)
        if len(times):
            found += split_rows(series.without(condemned[rows, column]), **own)
    return found


def _times(layout: _Layout, time: str, stamps: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray | None]:
    """The rows that have a time, and their dates and bounds. Incomplete layouts pad with missing times."""
    file, attrs = layout.file, layout.file.variables[time]
    known = np.abs(stamps) < 1e30 if stamps.dtype.kind == "f" else ~pd.isna(stamps)
    for index in layout.instances.values():
        known &= index >= 0
    rows = slice(None) if known.all() else known
    bounds = None
    if (edges := attrs.get("bounds", "")) in file.variables and file.dims(edges)[:-1] == (layout.sample,):
        bounds = _dates(file.read(edges)[rows].ravel(), attrs).reshape(-1, 2)
    return rows, _dates(stamps[rows], attrs), bounds


def _dates(stamps: np.ndarray, attrs: Any) -> np.ndarray:
    """Days that are stored as floats miss their seconds by a hair, and instruments would share no times."""
    dates = read_dates(stamps, attrs)
    if dates.dtype.kind != "M" or stamps.dtype.kind != "f":
        return dates
    ticks = dates.astype("datetime64[ns]").view(np.int64)
    seconds = (ticks + 500_000_000) // 1_000_000_000 * 1_000_000_000
    return np.where(np.abs(ticks - seconds) < 5_000_000, seconds, ticks).view("datetime64[ns]")


def _labels(layout: _Layout, name: str) -> dict[str, np.ndarray]:
    file, labels = layout.file, {}
    attrs = file.variables[name]
    lat, lon = (_position_name(file, axis, attrs) for axis in ("latitude", "longitude"))
    if lat and lon and all(_fits(layout, axis) for axis in (lat, lon)):
        spread = {dim for axis in (lat, lon) for dim in file.dims(axis) if file.sizes[dim] > 1} & {
            *layout.dims[1:]
        }
        if len(spread) > 1:
            raise InputError(
                "it is a gridded field, and not moorings; open it apart, or sample it with a design"
            )
        labels["lat"], labels["lon"] = np.broadcast_arrays(
            _decimal(layout.read(lat)), _decimal(layout.read(lon))
        )
    elif place := _place_in_attributes(file):
        labels["lat"], labels["lon"] = (layout.spread(np.array(degrees), ()) for degrees in place)
    own = str(attrs.get("coordinates", "")).split()
    if depths := [other for other in _depth_names(file) if other != name and layout.reaches(other)]:
        best = max(depths, key=lambda other: _depth_rank(layout, other, own))
        depth = in_metres(_decimal(layout.read(best)), best, file.variables[best])
        labels["depth"] = np.where(layout.condemned(best), np.nan, depth)
    elif (stated := numbers(attrs.get("sensor_depth", file.attrs.get("instrument_nominal_depth")))).size == 1:
        labels["depth"] = layout.spread(stated[0], ())
    for other in _label_names(file, layout.dims[1:]):
        if layout.reaches(other) and (names := _names(file, other)) is not None:
            labels["station"] = layout.spread(names, file.dims(other))
            break
    if layout.instances:
        labels["instrument"] = layout.spread(list(layout.instances.values())[-1], (layout.sample,))
    return labels


def _fits(layout: _Layout, name: str) -> bool:
    sizes = [layout.file.sizes[dim] for dim in layout.file.dims(name)]
    return layout.reaches(name) or sizes == [layout.file.sizes[layout.sample]]


def _decimal(values: np.ndarray) -> np.ndarray:
    """A position stored as float32, as the number that was meant: 57.2, and not 57.200001."""
    return values.astype(float).round(5) if values.dtype == np.float32 else values.astype(float)


def _count_places(labels: dict[str, np.ndarray]) -> int:
    """How many places the columns or the instruments stand at."""
    rows = np.unique(labels["instrument"][:, 0], return_index=True)[1] if "instrument" in labels else [0]
    lat, lon = (
        labels[axis][rows if len(labels[axis]) > 1 else [0]].round(3).ravel() for axis in ("lat", "lon")
    )
    return len(set(zip(np.nan_to_num(lat).tolist(), np.nan_to_num(lon).tolist(), strict=True)))


def _position_ids(labels: dict[str, np.ndarray]) -> np.ndarray:
    places, index = np.unique(labels["lat"] + 1j * labels["lon"], return_inverse=True)
    ids = np.array([position_id(place.real, place.imag) for place in places], object)
    return ids[index].reshape(labels["lat"].shape)


def _time_name(file: Contents) -> str | None:
    def rank(name: str) -> tuple[bool, ...]:
        attrs = file.variables[name]
        dated = (
            file.holds_dates(name)
            or is_julian_day(attrs)
            or bool(re.search(r" since \d+-", str(attrs.get("units"))))
        )
        labelled = attrs.get("axis") == "T" or attrs.get("standard_name") == "time"
        return dated, name.lower() == "time", labelled, is_time_name(name) and file.dims(name) == (name,)

    ranks = {name: rank(name) for name in file.variables if file.dims(name) and not _HELPER.fullmatch(name)}
    return max((name for name in ranks if any(ranks[name])), key=ranks.__getitem__, default=None)


def _measured(file: Contents, time: str) -> list[str]:
    """The variables that vary in time, but for those that only label or qualify another."""
    along = {*file.dims(time)[-1:], *file.parents}
    labels = {time, *_depth_names(file, pressure=False), *_label_names(file)}
    for attrs in file.variables.values():
        labels.update(
            str(attrs.get("ancillary_variables", "")).replace(",", " ").split(), [str(attrs.get("bounds"))]
        )
    return [
        name
        for name, attrs in file.variables.items()
        if name not in labels
        and file.is_numeric(name)
        and (along & set(file.dims(name)) or set(file.dims(time)) <= set(file.dims(name)))
        and not (_HELPER.fullmatch(name) or PMEL_COMPANION.fullmatch(name) or is_time_name(name))
        and not attrs.keys() & {"instance_dimension", "sample_dimension"}
        and ("flag_meanings" not in attrs or quantity(attrs.get("units")))
        and not any(position_evidence(name, attrs, axis) for axis in ("latitude", "longitude"))
    ]


def _position_name(file: Contents, axis: str, attrs: Any) -> str | None:
    """A nominal position beats the one measured at each time."""
    own = str(attrs.get("coordinates", "")).split()
    ranked = [
        (name in own, evidence, -prod(file.sizes[dim] for dim in file.dims(name)), name)
        for name, about in file.variables.items()
        if file.is_numeric(name) and (evidence := position_evidence(name, about, axis))
    ]
    return max(ranked)[-1] if ranked else None


def _place_in_attributes(file: Contents) -> tuple[float, float] | None:
    ends = []
    for short, whole in (("lat", "latitude"), ("lon", "longitude")):
        keys = [whole] if whole in file.attrs else [f"geospatial_{short}_min", f"geospatial_{short}_max"]
        try:
            ends.append([float(file.attrs[key]) for key in keys])
        except (KeyError, ValueError, TypeError):
            return None
    return (float(np.mean(ends[0])), float(np.mean(ends[1]))) if max(map(np.ptp, ends)) < 0.2 else None


def _depth_names(file: Contents, pressure: bool = True) -> list[str]:
    def is_vertical(name: str, attrs: Any) -> bool:
        units, standard_name = attrs.get("units"), str(attrs.get("standard_name", ""))
        if _HELPER.fullmatch(name) or re.search(
            "floor|bottom|water_depth|bathy", f"{name} {standard_name}".lower()
        ):
            return False
        if quantity(units) == "pressure":
            is_sea_pressure = same_units(units, "dbar") and name.lower().startswith("pre")
            return is_sea_pressure and (pressure or file.dims(name) == (name,))
        labelled = attrs.get("axis") == "Z" or standard_name in ("depth", "altitude", "height")
        named = name.lower() == "z" or _DEPTH.fullmatch(name)
        return bool(labelled or (named and (units is None or quantity(units) == "length")))

    return [
        name for name, attrs in file.variables.items() if file.is_numeric(name) and is_vertical(name, attrs)
    ]


def _depth_rank(layout: _Layout, name: str, own: list[str]) -> tuple:
    """The variable's own levels first; then a nominal depth, a measured one, and a pressure."""
    dims, attrs = layout.file.dims(name), layout.file.variables[name]
    levels = sum(dim in layout.dims[1:] and layout.file.sizes[dim] > 1 for dim in dims)
    is_length = quantity(attrs.get("units")) != "pressure"
    return levels, is_length, layout.sample not in dims, name in own, dims == (name,) and name in layout.dims


def _label_names(file: Contents, column_dims: tuple[str, ...] = ()) -> list[str]:
    """The variables that may name stations, best first."""
    declared = [name for name, attrs in file.variables.items() if attrs.get("cf_role") == "timeseries_id"]
    texts = [dim for dim in column_dims if dim in file.variables and not file.is_numeric(dim)]
    return declared + texts + [name for name in file.variables if is_station_name(name)]


def _names(file: Contents, name: str) -> np.ndarray | None:
    """As text; None if they only count the stations, as IMOS's TIMESERIES = 1 does."""
    labels = file.read(name)
    if labels.dtype.kind in "fiu":
        if np.isnan(labels).any() or set(labels.ravel().tolist()) <= set(range(len(np.unique(labels)) + 1)):
            return (
                labels.astype(int).astype(str).astype(object)
                if labels.size > len(np.unique(labels))
                else None
            )
        return labels.astype(np.int64).astype(str).astype(object)
    return labels if any(str(label).strip() for label in labels.flat) else None
