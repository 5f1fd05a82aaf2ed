"""Refusing readings that are in other units than the design's, while letting faulty ones through."""

import numpy as np

from moorage.errors import InputError
from moorage.field.units import convert, quantity, same_units

# Distances from a sensor's typical value, in standard deviations of its training record.
NEAR, FAR = 1.5, 4.0
_SCALES = {"K": "kelvin", "degC": "degrees Celsius", "degF": "degrees Fahrenheit"}
_WAY_OUT = "convert them, or state their units (--units, a header such as 'id [K]', or attrs['units'])"


def check_units(
    values: np.ndarray, typical: np.ndarray, spread: np.ndarray, units: str, ids: list[str], vouched: bool
) -> None:
    """`values` is (snapshots, sensors) of one variable, supposedly in `units`.

    If the user has `vouched` for the units, only kelvin is doubted: no weather is 273 degrees off.
    """
    scale = np.fmax(spread, max(0.25 * float(np.median(spread)), 1e-3))
    distance = np.abs(values - typical) / scale
    if not (distance > FAR).any():
        return
    known, usual = ~np.isnan(values), np.nanmedian(distance)
    owns = [name for name in _SCALES if same_units(name, units)][:2]  # with no units: kelvin or Celsius
    for own, other in ((own, other) for own in owns for other in _SCALES if other != own):
        converted = np.abs(convert(values, other, own) - typical) / scale
        kelvin = "K" in (own, other)
        mostly = usual > FAR and np.nanmedian(converted) < np.clip(usual / 5, NEAR, 2 * FAR)
        if mostly and (kelvin or (known.sum() > 1 and not vouched)):
            raise InputError(_message("the readings", values, other, typical, units))
        if kelvin and (part := _part_that_fits((distance > 2 * FAR) & (converted < FAR), values, ids)):
            raise InputError(_message(*part, other, typical, units))


def _part_that_fits(fits: np.ndarray, values: np.ndarray, ids: list[str]) -> tuple[str, np.ndarray] | None:
    """One logger, or one stretch of rows, may be in kelvin while the rest is not."""
    known = ~np.isnan(values)
    varies = np.fmax.reduce(values) > np.fmin.reduce(values)  # else it is a stuck sensor
    columns = np.flatnonzero(varies & (fits.sum(axis=0) > np.maximum(2, known.sum(axis=0) / 2)))
    if columns.size:
        return f"the readings of {ids[columns[0]]}", values[:, columns[0]]
    rows = np.flatnonzero(fits.sum(axis=1) > np.maximum(2, 0.75 * known.sum(axis=1)))
    return (f"the readings in row {rows[0] + 1}", values[rows[0]]) if rows.size else None


def _message(what: str, values: np.ndarray, scale: str, typical: np.ndarray, units: str) -> str:
    own = units if quantity(units) else "other units"
    return (
        f"{what} (about {np.nanmedian(values):.4g}) look like {_SCALES[scale]}, but the design is in "
        f"{own} (about {np.median(typical):.4g}); {_WAY_OUT}"
    )
