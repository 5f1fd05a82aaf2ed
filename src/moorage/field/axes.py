"""Finding time, depth, latitude and longitude in a labelled field."""

import re

import numpy as np
import xarray as xr

from moorage.errors import InputError
from moorage.field.clock import has_dates

Labelled = xr.DataArray | xr.Dataset

_TIME = re.compile(r"t|times?(_\w+|\d+|stamp)?|\w+_time|date(time)?s?|(year|month|week|day|step|snapshot)s?")
_DEPTH = re.compile(r"depth\w*|[zp]?lev(el)?s?|olevel|z|z_[tlw]|st_ocean|nav_lev|pres(sure)?")
_LAT = re.compile(r"(nav_|geo|[tux]_?)?lat(itude)?s?(_t|_rho|cell)?|yt_ocean")
_LON = re.compile(r"(nav_|geo|[tux]_?)?lon(g|gitude)?s?(_t|_rho|cell)?|xt_ocean")
_STATION = re.compile(r"(station|sensor|site|buoy|mooring|platform)s?[ _]?(id|name|code|number|no)?")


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
    if attrs.get("axis") == "T" or " since " in str(attrs.get("units")).lower():
        return True
    return coord.dtype.kind in "MO" and has_dates(coord.values)


def is_depth(name: object, coord: xr.Variable | None) -> bool:
    attrs = {} if coord is None else coord.attrs
    labelled = attrs.get("axis") == "Z" or "positive" in attrs or attrs.get("standard_name") == "depth"
    return labelled or bool(_DEPTH.fullmatch(str(name).lower()))


def lat_lon_names(field: Labelled) -> tuple[str, str] | None:
    """The names of the latitude and longitude coordinates, if the field has both."""
    lat, lon = _best(field, "latitude", "n", _LAT), _best(field, "longitude", "e", _LON)
    return (lat, lon) if lat and lon else None


def position_names(dataset: xr.Dataset) -> list[str]:
    """The data variables that are really latitudes or longitudes."""
    return [
        str(name)
        for name, variable in dataset.data_vars.variables.items()
        if _evidence(name, variable, "latitude", "n", _LAT)
        or _evidence(name, variable, "longitude", "e", _LON)
    ]


def site_dims(field: Labelled) -> tuple[str, ...]:
    """The dimensions along which places differ, in the field's order."""
    coords, time = field.coords.variables, find_time_dim(field)
    located = {dim for name in lat_lon_names(field) or () for dim in coords[name].dims} - {time}
    if located:
        return tuple(str(dim) for dim in field.dims if dim in located)
    space = [str(dim) for dim in field.dims if dim != time]
    return tuple(dim for dim in space if not is_depth(dim, coords.get(dim))) or tuple(space)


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


def layer_dims(field: Labelled) -> tuple[str, ...]:
    """Depth, and any other dimension that is neither time nor place."""
    others = {find_time_dim(field), *site_dims(field)}
    return tuple(str(dim) for dim in field.dims if dim not in others)


def _best(field: Labelled, standard_name: str, compass: str, pattern: re.Pattern[str]) -> str | None:
    # Model grids carry several: true 2-D positions beat nominal 1-D ones, and tracer points velocity points.
    ranked = [
        (coord.ndim, not str(name).lower().startswith("u"), evidence, str(name))
        for name, coord in field.coords.variables.items()
        if (evidence := _evidence(name, coord, standard_name, compass, pattern))
    ]
    return max(ranked)[-1] if ranked else None


def _evidence(name: object, coord: xr.Variable, standard_name: str, compass: str, pattern: re.Pattern) -> int:
    """How many of the name, the standard name and the units say that this is the coordinate."""
    if coord.dtype.kind not in "fiu" or re.search("bnds|bounds|vertices", str(name)):
        return 0
    units = str(coord.attrs.get("units", "")).lower()
    return (
        bool(pattern.fullmatch(str(name).lower()))
        + (coord.attrs.get("standard_name") == standard_name)
        + bool(re.fullmatch(f"degrees?[_ ]?{compass}(orth|ast)?", units))
    )
