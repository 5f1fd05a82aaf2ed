"""The one list of constraints, for Python, the command line and a study's config.

A study reads this at every start, so it imports neither NumPy nor xarray.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from glob import glob
from math import inf
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
)

from moorage.design.constraints.values import NAMED_BOXES, check_names, number
from moorage.errors import InputError


def _amount(value: Any, info: ValidationInfo) -> float | None:
    name = str(info.field_name)
    if isinstance(value, str):  # YAML takes 1e3 for text
        with suppress(ValueError):
            value = float(value)
    if value is None or (name == "budget" and isinstance(value, float) and value == inf):
        return value
    return number(value, name, below=1 if name == "outage" else inf)


def _by_variable(value: Any, info: ValidationInfo) -> Any:
    if isinstance(value, Mapping):
        return {variable: _amount(own, info) for variable, own in value.items()}
    return _amount(value, info)


def _no_number(value: Any, info: ValidationInfo) -> Any:
    if isinstance(value, int | float):
        raise InputError(f"{info.field_name} must give places, or name a file of them, not {value!r}")
    return value


def _area(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, list | tuple):
        return value
    try:
        south, north, west, east = map(float, value)
    except (TypeError, ValueError):
        raise InputError(
            f"{info.field_name} must be a DataArray, GeoJSON, a path, or (south, north, west, east)"
        ) from None
    return south, north, west, east


def _in_yaml(*types: str) -> WithJsonSchema:
    return WithJsonSchema({"type": [*types, "null"]})


# Maps and tables are checked against the field, by `brief`. The word after each type is its form.
Places = Annotated[Any, "places", BeforeValidator(_no_number), _in_yaml("array", "object", "string")]
Area = Annotated[
    Any, "area", BeforeValidator(_no_number), AfterValidator(_area), _in_yaml("array", "object", "string")
]
Map = Annotated[Any, "map", BeforeValidator(_no_number), _in_yaml("string")]
Amount = Annotated[float | None, "number", BeforeValidator(_amount)]
ByVariable = Annotated[float | dict[str, float] | None, "by variable", BeforeValidator(_by_variable)]


class Constraints(BaseModel):
    """Limits on an array, as `moorage.fit`, `Design.replan`, the command line and a study take them.

    *Places* are (lat, lon) pairs, a table or CSV of name, lat and lon, moorings' own files, or the names of a
    field's stations. An *area* is (south, north, west, east), GeoJSON or its file, a mask or its NetCDF file,
    or one of nino12, nino3, nino34 and nino4.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    existing: Places = None
    """The places of sensors that are already in the water."""
    candidates: Places = None
    """The only places where a new sensor may go."""
    snap_km: Amount = None
    """How far one of those places may be from the nearest sea cell; by default two cell widths."""
    exclude: Area = None
    """An area where no new sensor may go."""
    min_spacing_km: Amount = None
    """The least distance from a new sensor to any other."""
    cost: Map = None
    """A map of what a new sensor costs."""
    budget: Amount = None
    """The most to spend on new sensors, whose count is then the most to place."""
    target: Area = None
    """The area whose error matters, or a map of weights."""
    index: Area = None
    """An area whose mean is the goal."""
    outage: Amount = None
    """The chance that a sensor is down, such as 0.1."""
    instrument_noise: ByVariable = None
    """A reading's standard deviation in the field's units, or one for each variable."""

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """As the constructor, but a mistake raises an `InputError` of one line."""
        check_names(given, list(cls.model_fields))
        try:
            return cls(**given)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(
                first.get("ctx", {}).get("error", f"{first['loc'][0]}: {first['msg']}")
            ) from None

    def arguments(self) -> dict[str, Any]:
        """Those that are set, as keywords of `moorage.fit`."""
        return {name: value for name, value in self if value is not None}

    def files(self) -> dict[str, list[str]]:
        """The paths, folders and globs that the constraints name."""
        return {name: paths for name, value in self if (paths := paths_in(value))}


def paths_in(value: Any) -> list[str]:
    """None for a named area. A list of text is of stations, unless every item finds a file."""
    if isinstance(value, str | os.PathLike):
        return [] if value in NAMED_BOXES else [os.fspath(value)]
    if isinstance(value, list | tuple) and all(map(_finds_a_file, value)):
        return list(map(os.fspath, value))
    return []


def _finds_a_file(item: Any) -> bool:
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    path = os.path.expanduser(os.path.expandvars(item))
    # A station may well share its name with a folder.
    return ("." in item or os.sep in item) and (os.path.exists(path) or bool(glob(path)))
