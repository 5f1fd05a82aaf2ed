"""The check on the constraints, whether they come from Python, the command line or a study's config.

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
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
    create_model,
)

from moorage.design.constraints.listing import CONSTRAINTS, NAMED_BOXES
from moorage.design.constraints.values import check_names, number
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


# Maps and tables are checked against the field, by `brief`.
Area = Annotated[
    Any, BeforeValidator(_no_number), AfterValidator(_area), _in_yaml("array", "object", "string")
]
_TYPES = {
    "places": Annotated[Any, BeforeValidator(_no_number), _in_yaml("array", "object", "string")],
    "area": Area,
    "map": Annotated[Any, BeforeValidator(_no_number), _in_yaml("string")],
    "number": Annotated[float | None, BeforeValidator(_amount)],
    "by variable": Annotated[float | dict[str, float] | None, BeforeValidator(_by_variable)],
}
_FIELDS: dict[str, Any] = {
    name: (_TYPES[form], Field(None, description=meaning)) for name, (form, meaning) in CONSTRAINTS.items()
}
_Listed: Any = create_model("Listed", __config__=ConfigDict(extra="forbid", frozen=True), **_FIELDS)


class Constraints(_Listed):
    """Limits on an array, as `moorage.fit`, `Design.replan`, the command line and a study take them.

    *Places* are (lat, lon) pairs, a table or CSV of name, lat and lon, moorings' own files, or the names of a
    field's stations. An *area* is (south, north, west, east), GeoJSON or its file, a mask or its NetCDF file,
    or one of nino12, nino3, nino34 and nino4.
    """

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """As the constructor, but a mistake raises an `InputError` of one line."""
        check_names(given, CONSTRAINTS)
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
