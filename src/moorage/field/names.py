"""Matching names: of stations, of variables, and of what the variables measure."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from moorage.field.axes import find_time_dim

FORMULA = re.compile(r"'*[=+\-@\t\r]")  # how a cell starts that a spreadsheet would run
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")

# Beside a variable in PMEL's files: its quality, its source, its instrument, its depth, and the time of day.
PMEL_COMPANION = re.compile(r"[QSI][A-Z]*_[5-8]\d{3}|ZSS[TS]_\d+|time2")

# Standard names, and the names that PMEL, NDBC, OceanSITES, the models and people give the same thing.
_MEASURES = {
    "sea temperature": r"sea_(water|surface)(_\w+)?_temperature|(analysed_)?sst"
    r"|((sea|water|surface|sea_surface)_?)?temp(erature)?|wtmp|otmp|t_2[05]|tos|thetao|votemper",
    "air temperature": r"air_?t(emp(erature)?)?|atmp|dryt|at_21|t2m|tas",
    "dew point": r"dew_?(point_temperature|point|pt|p|t)",
    "salinity": r"(sea_(water|surface)_(\w+_)?)?salinity|p?sal|salt|sss|sos?|s_41|vosaline",
    "eastward current": r"(surface_)?eastward_sea_water_velocity|uo|ucur|u_(320|1205)",
    "northward current": r"(surface_)?northward_sea_water_velocity|vo|vcur|v_(321|1206)",
    "wave height": r"sea_surface_wave_significant_height|wvht|vhm0|vtdh|swh|hs",
    "wind speed": r"wind_speed|wspd|ws_401",
    "air pressure": r"air_pressure(_at_(mean_)?sea_level)?|atms|bp_915|slp|m?slp?|psl",
    "humidity": r"(relative_)?humidity|rh(_910)?",
    "battery": r"batt(ery)?(_voltage)?",
}


def measure(name: object, attrs: Mapping[str, Any] | None = None) -> str | None:
    """What a variable measures, such as "salinity", by its standard name or else its name."""
    label = str((attrs or {}).get("standard_name") or name).lower().replace(" ", "_")
    return next((what for what, pattern in _MEASURES.items() if re.fullmatch(pattern, label)), None)


def plain_text(cell: str) -> str:
    """A name on one line, with accents in their usual form, and without the quote that guards a formula."""
    cell = unicodedata.normalize("NFC", cell.strip().replace("\n", " "))
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def loose(name: str) -> str:
    """The name without what people vary: case, spacing, and the way to write a number."""
    if NUMBER.fullmatch(name):
        return repr(float(name))
    return unicodedata.normalize("NFKC", plain_text(name)).casefold().replace(" ", "_").removesuffix(".")


def index_of(wanted: Iterable[object], names: Iterable[object]) -> np.ndarray:
    """Where each of `wanted` stands among `names`, or -1. Case and spacing decide only where they must."""
    exact = {str(name): place for place, name in enumerate(names)}
    texts = [str(name) for name in wanted]
    if not exact.keys() >= set(texts):
        alike = {loose(name): place for name, place in exact.items()}
        exact = {text: alike.get(loose(text), -1) for text in texts} | exact
    return np.array([exact[text] for text in texts], int)


def position_id(lat: float, lon: float) -> str:
    """A name for a place that has none, such as 0.5N_140.5W."""
    lon = (lon + 180) % 360 - 180
    return f"{round(abs(lat), 4):.7g}{'NS'[int(lat < 0)]}_{round(abs(lon), 4):.7g}{'EW'[int(lon < 0)]}"


def field_names(dataset: xr.Dataset) -> list[str]:
    """The variables that could be the field: those over both time and space if any are.

    Bounds are left out, and so are the flags and errors that another variable names as its ancillaries.
    """
    held = dataset.data_vars.variables
    ancillary = {name for v in held.values() for name in str(v.attrs.get("ancillary_variables", "")).split()}
    variables = {
        str(name): variable
        for name, variable in held.items()
        if variable.dtype.kind in "fiub"
        and variable.ndim
        and name not in ancillary
        and not re.search("bnds|bounds|vertices|^palette$", str(name))
        and not PMEL_COMPANION.fullmatch(str(name))
    }
    time = find_time_dim(dataset)
    maps = [name for name, variable in variables.items() if variable.ndim > 1]
    return [name for name in maps if time in variables[name].dims] or maps or list(variables)


def find_variable(dataset: xr.Dataset, var: str) -> str | None:
    """The variable of that name; else the only one that has it in another case, or as its standard name."""
    if var in dataset.data_vars:
        return var
    alike = [
        str(name)
        for name, variable in dataset.data_vars.variables.items()
        if str(var).lower() in (str(name).lower(), variable.attrs.get("standard_name"))
    ]
    return alike[0] if len(alike) == 1 else None
