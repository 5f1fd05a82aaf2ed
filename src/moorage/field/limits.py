"""The values that a variable cannot pass, from its name and units."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from moorage.field.grid import Grid
from moorage.field.units import convert, quantity

FREEZING_DEGC = -2.0  # of sea water at the surface, and a little to spare
_DEPARTURE = re.compile(r"anom|change|tendency|difference|error|bias|flux|log")
_SEA_TEMPERATURE = re.compile(r"(?<![a-z])(sst|tos|thetao)(?![a-z])|sea[ _](surface|water).*temperature")
_FRACTION = re.compile(r"fraction|ice.*conc|siconc|aice|icec")
_AMOUNT = re.compile(r"concentration|chl|salinity|rain|precip|speed|thickness|turbidity|wave.*height")


def physical_limits(grid: Grid) -> np.ndarray:
    """(layers, 2), infinite where there is none. A method keeps only those that the record obeys."""
    return np.array([_limits(name, grid.variables[name]) for name, _ in grid.layers])


def _limits(name: str, attrs: Mapping[str, Any]) -> tuple[float, float]:
    words = f"{name} {attrs.get('standard_name', '')} {attrs.get('long_name', '')}".lower()
    units = attrs.get("units")
    measures = quantity(units)
    if _DEPARTURE.search(words) and "precip" not in words:
        return -np.inf, np.inf
    if measures == "temperature":
        least = FREEZING_DEGC if _SEA_TEMPERATURE.search(words) else -273.15
        return float(convert(least, "degC", units)) or -np.inf, np.inf
    if _FRACTION.search(words):
        return 0.0, 100.0 if measures == "share" else 1.0
    return 0.0 if measures in ("share", "salinity") or _AMOUNT.search(words) else -np.inf, np.inf
