"""Making a Dataset true to the CF conventions, whatever the field that it came from declared."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr

from moorage import __version__
from moorage.field.axes import LAT_ATTRS, LON_ATTRS, find_time_dim, is_depth, lat_lon_names
from moorage.field.clock import has_dates
from moorage.field.levels import depths_of
from moorage.field.times import are_years
from moorage.field.units import cf_spelling, quantity, stated_units

CONVENTIONS = "CF-1.8"
# These describe the source's values or its storage, and no longer hold.
_STALE = re.compile(
    r"_.*|(actual|valid)_(range|min|max)|missing_value|coordinates|formula_terms|climatology|mesh|location"
)
_REFERENCES = ("bounds", "ancillary_variables", "cell_measures", "grid_mapping")


def cf_true(dataset: xr.Dataset) -> xr.Dataset:
    """The same values, with the attributes that CF asks for and none that point at nothing."""
    dataset = _without_false_time(dataset.copy())
    for name, variable in dataset.variables.items():
        variable.attrs = _true_attrs(name, variable, dataset)
    _label_axes(dataset)
    dataset = _with_grid_mapping(dataset)
    about = {"title": ", ".join(map(str, dataset.data_vars)), "history": f"written by moorage {__version__}"}
    dataset.attrs = about | dataset.attrs | {"Conventions": CONVENTIONS}
    return dataset


def cf_encoding(dataset: xr.Dataset) -> dict[Hashable, dict[str, Any]]:
    """For `to_netcdf`: only the types that CF-1.8 allows, and no fill value on a coordinate."""
    encoding: dict[Hashable, dict[str, Any]] = {}
    for name, variable in dataset.variables.items():
        own, kind = encoding.setdefault(name, {}), variable.dtype.kind
        if kind in "Mm" or (kind == "O" and has_dates(variable.values)):
            own["dtype"] = "float64"
        elif kind in "OUT":
            own["dtype"] = "S1"  # characters, since a coordinate variable of one dimension must be numbers
        elif kind == "u" or (kind == "i" and variable.dtype.itemsize > 4):
            small = variable.size == 0 or int(abs(variable).max()) < 2**31
            own["dtype"] = "int32" if small else "float64"
        if name in dataset.coords and (kind != "f" or not variable.isnull().any()):
            own["_FillValue"] = None
    return encoding


def _without_false_time(dataset: xr.Dataset) -> xr.Dataset:
    """CF's time axis holds dates. Years and counters run along `year` or `step`, and `time` labels that."""
    if "time" not in dataset.dims or has_dates(times := dataset["time"].values):
        return dataset
    if " since " in str(dataset["time"].attrs.get("units")):
        return dataset
    name = "year" if are_years(times) else "step"
    if name in dataset.variables or name in dataset.dims:
        return dataset
    return dataset.rename(time=name).assign_coords({"time": (name, times), name: times})


def _true_attrs(name: Hashable, variable: xr.Variable, dataset: xr.Dataset) -> dict[str, Any]:
    attrs = {key: value for key, value in variable.attrs.items() if not _STALE.fullmatch(key)}
    for key in _REFERENCES:
        if any(word not in dataset.variables for word in str(attrs.get(key, "")).split() if ":" not in word):
            del attrs[key]
    if (units := stated_units(attrs.pop("units", None))) and units.lower() not in ("level", "layer"):
        attrs["units"] = cf_spelling(units)
    standard_name = str(attrs.get("standard_name", ""))
    # A level that follows the sea bed cannot keep its standard name without its formula's terms.
    if not re.fullmatch(r"(?!ocean_(s|sigma)_)[a-z][a-z\d_]+( standard_error)?", standard_name):
        attrs.pop("standard_name", None)
    elif "units" not in attrs and variable.dtype.kind == "f" and name in dataset.data_vars:
        attrs.setdefault("long_name", attrs.pop("standard_name").replace("_", " "))
    elif standard_name == "realization":
        attrs.setdefault("units", "1")
    if "standard_name" not in attrs:
        attrs.setdefault("long_name", standard_name or str(name))
    return attrs


def _label_axes(dataset: xr.Dataset) -> None:
    coords, time = dataset.coords.variables, find_time_dim(dataset)
    if time in coords:
        attrs = dataset.variables[time].attrs
        if has_dates(coords[time].values):
            for key in ("units", "calendar"):  # the writer chooses these
                attrs.pop(key, None)
        if has_dates(coords[time].values) or " since " in str(attrs.get("units")):
            attrs.update(standard_name="time", axis="T")
    for axis, true_attrs in zip(lat_lon_names(dataset) or (), (LAT_ATTRS, LON_ATTRS), strict=False):
        dataset.variables[axis].attrs.update(true_attrs)
    for name, coord in coords.items():
        if is_depth(name, coord) and coord.dtype.kind in "fiu" and coord.dims in ((), (name,)):
            attrs = dataset.variables[name].attrs
            if depths_of(dataset, name) is None:
                attrs.setdefault("units", "1")
            elif quantity(attrs.setdefault("units", "m")) == "length":
                attrs.setdefault("positive", "down" if (coord.values >= 0).all() else "up")
                if attrs["positive"] == "down":
                    attrs.setdefault("standard_name", "depth")


def _with_grid_mapping(dataset: xr.Dataset) -> xr.Dataset:
    """Point each map at its projection and its cells' areas, which xarray would list as coordinates."""
    coords = dataset.coords.variables
    axes = {
        c.dims[0]
        for c in coords.values()
        if str(c.attrs.get("standard_name")).startswith(("grid_", "projection_"))
    }
    space = axes or {dim for name in lat_lon_names(dataset) or () for dim in coords[name].dims}
    for name, coord in coords.items():
        if "grid_mapping_name" in coord.attrs:
            dataset = dataset.assign_coords({name: xr.Variable((), np.int32(0), coord.attrs)})
            dataset.variables[name].attrs.pop("units", None)
            reference = {"grid_mapping": str(name)}
        elif coord.attrs.get("standard_name") == "cell_area" and "units" in coord.attrs:
            reference = {"cell_measures": f"area: {name}"}
        else:
            continue
        dataset = dataset.reset_coords([name])
        for other, variable in dataset.data_vars.variables.items():
            if space and space <= set(variable.dims) and other != name:
                dataset.variables[other].attrs.update(reference)
    return dataset
