"""Fill values that a file does not declare.

A number such as 999 is a fill value among temperatures and a reading among pressures, so each is judged by
the values around it.
"""

import numpy as np

from moorage.field.units import quantity

_NINES = [99.9, 99.99, 999, 999.9, 999.99, 999.999, 9999, 9999.9, 9999.99, 99999, 99999.9, 99999.99, 999999]
_LARGE = [9999999, 9.99e8, 1e10, 1e15, 1e20, 9.999e20]  # as GrADS, MERRA, CMIP and GRIB write them
_INTEGER_LIMITS = [327.67, -327.67, -327.68, 32767, -32767, -32768, 65535]
_OTHERS = [-99, -888, -1000, -6999, -7999, -8888]
SENTINELS = np.sort([*_NINES, *_LARGE, *np.negative(_NINES + _LARGE), *_INTEGER_LIMITS, *_OTHERS])
HUGE = 1e30  # netCDF's own fill value, infinity and their like
_SAMPLE = 4096


def may_hold_fills(values: np.ndarray) -> bool:
    """A quick test, from the range of the values alone."""
    return _within_range(values).size > 0


def without_fills(values: np.ndarray, units: object = None, typical: float = np.nan) -> np.ndarray:
    """`values` with NaN for each fill value: a copy if there is any, else the same array.

    `typical` is a usual value, for when `values` may be too few to show one.
    """
    suspects = _within_range(values)
    if not suspects.size:
        return values
    ordinary = _ordinary_sample(values)
    centre = float(np.median(ordinary)) if ordinary.size else typical
    if np.isnan(centre):
        centre = 1000.0 if quantity(units) == "pressure" else 0.0
    suspects = suspects[np.abs(suspects) < HUGE]
    suspects = suspects[np.abs(suspects - centre) > 0.25 * np.abs(suspects)]
    # Only the tails can hold fill values, and they are a small part of the whole.
    below, above = suspects[suspects < centre], suspects[suspects > centre]
    floor = float(below.max() + 1e-5 * abs(below.max())) if below.size else -HUGE
    ceiling = float(above.min() - 1e-5 * abs(above.min())) if above.size else HUGE
    in_tails = (values <= floor) | (values >= ceiling)
    tails = values[in_tails].astype(np.result_type(values, np.float32), copy=False)
    filled = np.abs(tails) >= HUGE
    for sentinel in suspects.tolist():
        hits = np.abs(tails - sentinel) <= 1e-6 * abs(sentinel)
        # In a field that ranges over the sentinel, it is data unless it outnumbers its neighbours.
        neighbours = np.count_nonzero(np.abs(ordinary - sentinel) < 0.1 * abs(sentinel)) / max(
            ordinary.size, 1
        )
        if neighbours < max(np.count_nonzero(hits) / values.size, 0.002):
            filled |= hits
    if not filled.any():
        return values
    tails[filled] = np.nan
    repaired = values.astype(tails.dtype)
    repaired[in_tails] = tails
    return repaired


def _within_range(values: np.ndarray) -> np.ndarray:
    if not values.size:
        return SENTINELS[:0]
    low, high = (float(extreme.reduce(values, axis=None)) for extreme in (np.fmin, np.fmax))
    if max(-low, high) >= HUGE:
        return np.append(SENTINELS, HUGE)
    return SENTINELS[(low - 1e-6 * abs(low) <= SENTINELS) & (high + 1e-6 * abs(high) >= SENTINELS)]


def _ordinary_sample(values: np.ndarray) -> np.ndarray:
    """Some values that cannot be fill values."""
    if values.size > _SAMPLE:
        values = values.flat[np.random.default_rng(0).integers(values.size, size=_SAMPLE)]
    sample = values[np.abs(values.astype(float)) < HUGE].astype(float)
    return sample[~(np.abs(sample[:, None] - SENTINELS) <= 1e-6 * np.abs(SENTINELS)).any(axis=1)]
