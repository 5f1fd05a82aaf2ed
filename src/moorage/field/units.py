"""Units as people write them, and conversions between them."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from moorage.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

# (quantity, scale, offset) -> CF's spelling, and others. A value times scale plus offset is in the quantity's
# first unit.
_SPELLINGS = {
    ("temperature", 1.0, 0.0): ("degC", "c celsius celcius centigrade oc"),
    ("temperature", 1.0, -273.15): ("K", "kelvin kelvins"),
    ("temperature", 5 / 9, -160 / 9): ("degF", "f fahrenheit"),
    ("salinity", 1.0, 0.0): ("1e-3", "psu practicalsalinityunits pss pss78 pss-78 ppt 1.e-3 0.001 .001 ‰"),
    # TEOS-10's reference salinity: practical salinity 35 is 35.16504 g/kg.
    ("salinity", 35 / 35.16504, 0.0): ("g kg-1", "gram/kilogram grams/kilogram"),
    ("pressure", 1.0, 0.0): ("Pa", "pascal pascals"),
    ("pressure", 1e2, 0.0): ("hPa", "hectopascal hectopascals mb mbar millibar millibars"),
    ("pressure", 1e3, 0.0): ("kPa", ""),
    ("pressure", 1e4, 0.0): ("dbar", "dbars decibar decibars"),
    ("pressure", 1e5, 0.0): ("bar", "bars"),
    ("length", 1.0, 0.0): ("m", ""),
    ("length", 1e-2, 0.0): ("cm", "centim"),
    ("length", 1e-3, 0.0): ("mm", "millim"),
    ("length", 1e3, 0.0): ("km", "kilom"),
    ("length", 0.3048, 0.0): ("ft", "feet foot"),
    ("speed", 1.0, 0.0): ("m s-1", ""),
    ("speed", 1e-2, 0.0): ("cm s-1", "centim/s"),
    ("speed", 1e-3, 0.0): ("mm s-1", "millim/s"),
    ("speed", 1852 / 3600, 0.0): ("knot", "kt kts knots"),
    ("concentration", 1.0, 0.0): ("mg m-3", "milligram/m3 milligrams/m3 ug/l µg/l μg/l microgram/l"),
    ("concentration", 1e3, 0.0): ("mg L-1", "g/m3 milligram/l"),
    ("concentration", 1e6, 0.0): ("kg m-3", ""),
    ("conductivity", 1.0, 0.0): ("S m-1", ""),
    ("conductivity", 0.1, 0.0): ("mS cm-1", ""),
    ("share", 1.0, 0.0): ("%", "percent"),
}
_SUFFIX = re.compile(r"(.*\S)\s*(?:\[([^\[\]]*)\]|\(([^()]*)\))")
KELVIN_ABOVE = 150.0  # no sea or air is this cold in kelvin, or this warm on another scale


@lru_cache(maxsize=256)
def _plain(units: str) -> str:
    """One spelling for m/s, m s-1, m.s^-1 and meters per second."""
    text = units.lower().strip().replace("℃", "c").replace("℉", "f").replace("³", "3").replace("⁻", "-")
    text = re.sub(r"\(?its-?90\)?,?", "", text)  # the scale that CTDs name beside their degrees
    text = re.sub(r"met(er|re)s?", "m", re.sub(r"sec(ond)?s?\b", "s", re.sub(r"[\^*]", "", text)))
    text = re.sub(r"(?<=[a-z])[\s._]*(s|kg|l|c?m)-(\d)$", r"/\1\2", text).replace("¹", "1")
    text = re.sub(r"(/[a-z]+)1$", r"\1", re.sub(r"[\s_]per[\s_]", "/", text))
    # U+FFFD is what is left of a degree sign that was not saved as UTF-8.
    return re.sub(r"[\s_°º\ufffd]|deg(rees?)?\.?(?=[\s_]*[ckf])", "", text)


_UNITS = {
    spelling: meaning
    for meaning, (usual, others) in _SPELLINGS.items()
    for spelling in (_plain(usual), *others.split())
}


def quantity(units: object) -> str | None:
    """What these units measure, such as "temperature"; None for units that are not known."""
    meaning = _UNITS.get(_plain(str(units)))
    return meaning[0] if meaning else None


def cf_spelling(units: str) -> str:
    """The units as CF writes them: "C" there is the coulomb, and "PSU" is nothing."""
    meaning = _UNITS.get(_plain(units))
    return _SPELLINGS[meaning][0] if meaning else units


def stated_units(units: object) -> str | None:
    return None if _plain(str(units or "")) in ("", "none", "unknown") else str(units)


def same_units(first: object, second: object) -> bool:
    """Whether values need no conversion. Units that are not stated agree with any."""
    return (
        first == second
        or not stated_units(first)
        or not stated_units(second)
        or _factors(first, second) == (1, 0)
    )


def convert(values: Any, source: object, target: object, usual: float = np.nan) -> Any:
    """`values`, given in `source` units, in `target` units.

    `usual` is a typical value in `target` units. It tells anomalies, which are alike in K and °C.
    """
    if same_units(source, target):
        return values
    if (factors := _factors(source, target)) is None:
        raise InputError(f"values in {source} cannot be converted to {target}; give them in {target}")
    scale, offset = factors
    if abs(offset) > KELVIN_ABOVE and not np.isnan(usual):
        in_kelvin = usual if same_units(target, "K") else typical_value(values)
        offset *= not in_kelvin < KELVIN_ABOVE
    return values * scale + offset


def in_scale_of(values: np.ndarray, units: object, target: object, usual: float) -> np.ndarray:
    """One file's or column's values in the `target` units of the rest, of which `usual` is typical.

    Temperatures that state no units are in kelvin or on the Celsius scale, as their size shows.
    """
    if not stated_units(units) and quantity(target) == "temperature":
        own = typical_value(values)
        if abs(own - usual) > KELVIN_ABOVE:
            units = "K" if own > KELVIN_ABOVE else "degC"
            if abs(convert(own, units, target) - usual) > 60:
                raise InputError(
                    f"its values (about {own:.4g}) state no units, and are far from the others (about "
                    f"{usual:.4g} {target}); state their units"
                )
    return convert(values, units, target, usual)


def typical_value(values: np.ndarray) -> float:
    """The median of some of the values; NaN if there are none."""
    known = np.asarray(values)[np.isfinite(values)]
    return float(np.median(known[:: known.size // 1000 + 1])) if known.size else np.nan


def _factors(source: object, target: object) -> tuple[float, float] | None:
    """The scale and offset from one unit to another, if there are any."""
    one, other = _plain(str(source)), _plain(str(target))
    if "1" in (one, other) and "salinity" in (quantity(one), quantity(other)):  # as CF has practical salinity
        one, other = ("psu" if units == "1" else units for units in (one, other))
    if one == other:
        return 1, 0
    if quantity(one) is None or quantity(one) != quantity(other):
        return None
    (_, scale, offset), (_, new_scale, new_offset) = _UNITS[one], _UNITS[other]
    return scale / new_scale, (offset - new_offset) / new_scale


def in_units(field: xr.DataArray, target: object) -> xr.DataArray:
    """The field in `target` units. A lazy field stays lazy."""
    if same_units(field.attrs.get("units"), target):
        return field
    source = field.attrs["units"]
    values = convert(field.data, source, target)
    if quantity(source) == "temperature" and not is_absolute_temperature(field):
        values = values - convert(0.0, source, target)
    converted = field.copy(deep=False, data=values)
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
    return bool((some > KELVIN_ABOVE).sum() >= (some < KELVIN_ABOVE).sum() / 4)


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
