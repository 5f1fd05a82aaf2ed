"""Units as people write them, and conversions between them."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from moorage.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

# (quantity, scale, offset) -> spellings. A value times scale plus offset is in the quantity's first unit.
_SPELLINGS = {
    ("temperature", 1.0, 0.0): "c celsius celcius centigrade oc",
    ("temperature", 1.0, -273.15): "k kelvin kelvins",
    ("temperature", 5 / 9, -160 / 9): "f fahrenheit",
    ("salinity", 1.0, 0.0): "psu practicalsalinityunits pss pss78 pss-78 ppt g/kg gram/kilogram gkg-1 "
    "1e-3 1.e-3 0.001 ‰",
    ("pressure", 1.0, 0.0): "pa pascal pascals",
    ("pressure", 1e2, 0.0): "hpa mb mbar millibar millibars",
    ("pressure", 1e3, 0.0): "kpa",
    ("pressure", 1e4, 0.0): "dbar decibar",
    ("pressure", 1e5, 0.0): "bar",
    ("length", 1.0, 0.0): "m meter meters metre metres",
    ("length", 1e-2, 0.0): "cm centimeter centimeters centimetre centimetres",
    ("length", 1e-3, 0.0): "mm",
    ("length", 0.3048, 0.0): "ft feet",
    ("speed", 1.0, 0.0): "m/s ms-1",
    ("speed", 1e-2, 0.0): "cm/s cms-1",
    ("speed", 1852 / 3600, 0.0): "kt knot knots",
    ("share", 1.0, 0.0): "% percent",
}
_UNITS = {spelling: meaning for meaning, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_SUFFIX = re.compile(r"(.*\S)\s*(?:\[([^\[\]]*)\]|\(([^()]*)\))")


@lru_cache(maxsize=256)
def _plain(units: str) -> str:
    # U+FFFD is what is left of a degree sign that was not saved as UTF-8.
    text = units.lower().replace("℃", "c").replace("℉", "f")
    text = re.sub(r"\(?its-?90\)?,?", "", text)  # the scale that CTDs name beside their degrees
    return re.sub(r"[\s_^*°º\ufffd]|deg(rees?)?\.?(?=[\s_]*[ckf])", "", text)


def quantity(units: object) -> str | None:
    """What these units measure, such as "temperature"; None for units that are not known."""
    meaning = _UNITS.get(_plain(str(units)))
    return meaning[0] if meaning else None


def cf_spelling(units: str) -> str:
    """A temperature's units as CF writes them, since "C" there is the coulomb."""
    scales = ("degC", "K", "degF") if quantity(units) == "temperature" else ()
    return next((scale for scale in scales if same_units(scale, units)), units)


def same_units(first: object, second: object) -> bool:
    """Whether values need no conversion. Units that are not stated agree with any."""
    one, other = (_plain(str(units or "")) for units in (first, second))
    if {one, other} & {"", "none", "unknown"}:
        return True
    if "1" in (one, other) and "salinity" in (quantity(one), quantity(other)):  # as CF has practical salinity
        return True
    return _UNITS.get(one, one) == _UNITS.get(other, other)


def convert(values: Any, source: object, target: object) -> Any:
    """`values`, given in `source` units, in `target` units."""
    if same_units(source, target):
        return values
    if quantity(source) is None or quantity(source) != quantity(target):
        raise InputError(f"values in {source} cannot be converted to {target}; give them in {target}")
    (_, scale, offset), (_, new_scale, new_offset) = _UNITS[_plain(str(source))], _UNITS[_plain(str(target))]
    return values * (scale / new_scale) + (offset - new_offset) / new_scale


def in_units(field: xr.DataArray, target: object) -> xr.DataArray:
    """The field in `target` units. A lazy field stays lazy."""
    if same_units(field.attrs.get("units"), target):
        return field
    converted = field.copy(deep=False, data=convert(field.data, field.attrs["units"], target))
    stale = ("actual_range", "valid_range", "valid_min", "valid_max")
    converted.attrs = {key: value for key, value in field.attrs.items() if key not in stale} | {
        "units": target
    }
    converted.encoding = {
        key: field.encoding[key] for key in ("source", "selection") if key in field.encoding
    }
    return converted


def is_absolute_temperature(field: xr.DataArray) -> bool:
    """Whether the field is a temperature, and not a difference: products label anomalies in kelvin too."""
    if quantity(field.attrs.get("units")) != "temperature":
        return False
    if not same_units(field.attrs["units"], "K"):
        return True
    from moorage.field.axes import find_time_dim

    time = find_time_dim(field)
    some = field if time is None else field.isel({time: [0, field.sizes[time] // 2, -1]})
    return bool((some > 150).sum() >= (some < 150).sum() / 4)


def to_celsius(field: xr.DataArray) -> xr.DataArray:
    """A temperature in degrees Celsius; any other field as it is."""
    return in_units(field, "degC") if is_absolute_temperature(field) else field


def split_units(heading: str) -> tuple[str, str | None]:
    """A column's name and its units: "a [K]" and "a (K)" state units, but "Buoy (north)" does not."""
    match = _SUFFIX.fullmatch(heading)
    units = match and (match[2] or match[3] or "").strip()
    if match and units and (quantity(units) or (match[2] and not units.isdigit())):
        return match[1], units.replace("\ufffd", "°")
    return heading, None
