"""Which of a mooring file's variables are its time, position, depth and names, and which are measured."""

from __future__ import annotations

import re
from math import prod
from typing import Any

import numpy as np

from moorage.data.moorings.netcdf import Contents
from moorage.field.axes import is_station_name, is_time_name, position_evidence
from moorage.field.names import PMEL_COMPANION
from moorage.field.times import is_julian_day
from moorage.field.units import quantity, same_units

_HELPER = re.compile(r".*(_qc|_quality_control|_count|_flags?|_code|_id|_index)|.*(_qc_|bnds|bounds).*", re.I)
_DEPTH = re.compile(r"(nominal|sensor|instr(ument)?)_?depth|altitude|height|alt|dep[a-z]*", re.IGNORECASE)


def time_name(file: Contents) -> str | None:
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


def measured_names(file: Contents, time: str) -> list[str]:
    """The variables that vary in time, but for those that only label or qualify another."""
    along = {*file.dims(time)[-1:], *file.parents}
    labels = {time, *depth_names(file, pressure=False), *label_names(file)}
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


def position_name(file: Contents, axis: str, attrs: Any) -> str | None:
    """A nominal position beats the one measured at each time."""
    own = str(attrs.get("coordinates", "")).split()
    ranked = [
        (name in own, evidence, -prod(file.sizes[dim] for dim in file.dims(name)), name)
        for name, about in file.variables.items()
        if file.is_numeric(name) and (evidence := position_evidence(name, about, axis))
    ]
    return max(ranked)[-1] if ranked else None


def place_in_attributes(file: Contents) -> tuple[float, float] | None:
    ends = []
    for short, whole in (("lat", "latitude"), ("lon", "longitude")):
        keys = [whole] if whole in file.attrs else [f"geospatial_{short}_min", f"geospatial_{short}_max"]
        try:
            ends.append([float(file.attrs[key]) for key in keys])
        except (KeyError, ValueError, TypeError):
            return None
    return (float(np.mean(ends[0])), float(np.mean(ends[1]))) if max(map(np.ptp, ends)) < 0.2 else None


def depth_names(file: Contents, pressure: bool = True) -> list[str]:
    def is_vertical(name: str, attrs: Any) -> bool:
        units, standard_name = attrs.get("units"), str(attrs.get("standard_name", ""))
        if _HELPER.fullmatch(name) or re.search(
            "floor|bottom|water_depth|bathy|above_sensor", f"{name} {standard_name}".lower()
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


def label_names(file: Contents, column_dims: tuple[str, ...] = ()) -> list[str]:
    """The variables that may name stations, best first."""
    declared = [name for name, attrs in file.variables.items() if attrs.get("cf_role") == "timeseries_id"]
    texts = [dim for dim in column_dims if dim in file.variables and not file.is_numeric(dim)]
    return declared + texts + [name for name in file.variables if is_station_name(name)]


def station_names(file: Contents, name: str) -> np.ndarray | None:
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
