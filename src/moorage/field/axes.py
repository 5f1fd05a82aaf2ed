"""Finding time, depth, latitude and longitude in a labelled field."""

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import xarray as xr

from moorage.errors import InputError
from moorage.field.clock import has_dates

Labelled = xr.DataArray | xr.Dataset

LAT_ATTRS = {"standard_name": "latitude", "units": "degrees_north"}
LON_ATTRS = {"standard_name": "longitude", "units": "degrees_east"}
DEPTH_ATTRS = {"standard_name": "depth", "units": "m", "positive": "down"}

_TIME = re.compile(
    r"t|times?(_\w+|\d+|stamp)?|\w+_time|date(time)?s?|(year|month|week|day|(time)?step|snapshot)s?"
)
_DEPTH = re.compile(
    r"depth\w*|deph|[zp]?lev(el)?s?|olevel|z|z_[tlw]|st_ocean|nav_lev|pres(sure)?|s_rho|s_w|sig(lay|lev|ma)"
)
_LAT = re.compile(r"(nav_|geo|[tux]_?)?lat(itude)?s?(_t|_rho|cell)?|yt_ocean")
_LON = re.compile(r"(nav_|geo|[tux]_?)?lon(g|gitude)?s?(_t|_rho|cell)?|xt_ocean")
_STATION = re.compile(r"(station|sensor|site|buoy|mooring|platform)s?[ _]?(id|name|code|number|no)?")


@dataclass(frozen=True)
class Axes:
    """Which of a field's dimensions and coordinates are time, place and depth."""

    time: str | None
    lat_lon: tuple[str, str] | None
    sites: tuple[str, ...]  # the dimensions along which places differ, in the field's order
    layers: tuple[str, ...]  # depth, and any other dimension that is neither time nor place

    @classmethod
    def of(cls, field: Labelled) -> "Axes":
        return cls.among(field.dims, find_time_dim(field), field)

    @classmethod
    def among(cls, dims: Iterable[Hashable], time: str | None, field: Labelled) -> "Axes":
        """From dimensions whose time is known, and the coordinates of `field`."""
        coords, lat_lon = field.coords.variables, lat_lon_names(field)
        space = [str(dim) for dim in dims if dim != time]
        located = {dim for name in lat_lon or () for dim in coords[name].dims}
        sites = [dim for dim in space if dim in located]
        sites = sites or [dim for dim in space if not is_depth(dim, coords.get(dim))] or space
        return cls(time, lat_lon, tuple(sites), tuple(dim for dim in space if dim not in sites))


def find_time_dim(field: Labelled) -> str | None:
    """The dimension that holds dates; failing that, one that is labelled or named as time."""
    coords = field.coords.variables
    found = [dim for dim in field.dims if str(dim).lower() == "time"]
    found = found or [dim for dim in field.dims if dim in coords and is_time(coords[dim])]
    found = found or [dim for dim in field.dims if is_time_name(dim)]
    found = found or [c.dims[0] for c in coords.values() if c.ndim == 1 and is_time(c)]
    return str(found[0]) if found else None


def time_dim(field: Labelled) -> str:
    dim = find_time_dim(field)
    if dim is None:
        raise InputError(f"no time dimension among {', '.join(map(str, field.dims))}; name one 'time'")
    return dim


def is_time_name(name: object) -> bool:
    return bool(_TIME.fullmatch(str(name).lower()))


def is_time(coord: xr.Variable) -> bool:
    attrs = coord.attrs
    if attrs.get("axis") == "T" or re.search(
        " since (?!0:00)|^true julian day", str(attrs.get("units")).lower()
    ):
        return True
    return coord.dtype.kind in "MO" and has_dates(coord.values)


def is_depth(name: object, coord: xr.Variable | None) -> bool:
    attrs = {} if coord is None else coord.attrs
    labelled = attrs.get("axis") == "Z" or "positive" in attrs or attrs.get("standard_name") == "depth"
    return labelled or bool(_DEPTH.fullmatch(str(name).lower()))


def lat_lon_names(field: Labelled) -> tuple[str, str] | None:
    """The names of the latitude and longitude coordinates, if the field has both."""
    lat, lon = _best(field, "latitude"), _best(field, "longitude")
    return (lat, lon) if lat and lon else None


def position_names(dataset: xr.Dataset) -> list[str]:
    """The data variables that are really latitudes or longitudes."""
    return [
        str(name)
        for name, variable in dataset.data_vars.variables.items()
        if variable.dtype.kind in "fiu"
        and any(position_evidence(name, variable.attrs, axis) for axis in ("latitude", "longitude"))
    ]


def site_dims(field: Labelled) -> tuple[str, ...]:
    """The dimensions along which places differ, in the field's order."""
    return Axes.of(field).sites


def is_station_name(name: object) -> bool:
    return bool(_STATION.fullmatch(str(name).lower()))


def station_names(field: Labelled, dims: tuple[str, ...]) -> np.ndarray | None:
    """What the sites along `dims` are called, if they are stations with names or numbers of their own."""
    coords = field.coords.variables
    for name in [*dims, *filter(is_station_name, coords)] if len(dims) == 1 else ():
        if name not in coords or coords[name].dims != dims:
            continue
        labels = coords[name].values
        # Numbers that only count the rows would name other stations in a file that lacks one.
        counts = any(np.array_equal(labels, np.arange(len(labels)) + first) for first in (0, 1))
        numbered = labels.dtype.kind in "iu" and is_station_name(name) and not counts
        if (numbered or labels.dtype.kind in "OUST") and len(set(labels.tolist())) == len(labels):
            return np.array([(v.decode() if isinstance(v, bytes) else str(v)).strip() for v in labels])
    return None


def position_evidence(name: object, attrs: Mapping[str, Any], axis: str) -> int:
    """How many of the name, the standard name and the units say that this is "latitude" or "longitude"."""
    return _evidence(
        str(name), *(str(attrs.get(key, "")) for key in ("standard_name", "units", "long_name")), axis
    )


def _best(field: Labelled, axis: str) -> str | None:
    # Model grids carry several. A variable's own `coordinates` decide; then true 2-D positions beat nominal
    # 1-D ones, and tracer points velocity points.
    own = str(field.encoding.get("coordinates", "")).split()
    ranked = [
        (coord.ndim, name in own, not str(name).lower().startswith("u"), evidence, str(name))
        for name, coord in field.coords.variables.items()
        if coord.dtype.kind in "fiu" and (evidence := position_evidence(name, coord.attrs, axis))
    ]
    return max(ranked)[-1] if ranked else None


@lru_cache(maxsize=1024)
def _evidence(name: str, standard_name: str, units: str, long_name: str, axis: str) -> int:
    rotated = standard_name.startswith(("grid_", "projection_")) or "rotated" in long_name.lower()
    if rotated or units.lower() in ("m", "km") or re.search("bnds|bounds|vertices|^rl(at|on)$", name):
        return 0
    pattern, compass = (_LAT, "n") if axis == "latitude" else (_LON, "e")
    return (
        bool(pattern.fullmatch(name.lower()))
        + (standard_name == axis)
        + bool(re.fullmatch(f"degrees?[_ ]?{compass}(orth|ast)?", units.lower()))
    )
