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
# Common fill values that are also common readings, of air temperature or humidity say.
_DOUBTFUL = np.array([-9.999, -9.99, -9.9, 99.0])
_FREEZING = (-2.0, -1.7)  # °C: analyses repeat one such value under ice
_DIRECTIONS = ("degree", "degrees", "degrees_true", "degT", "deg")
_FEWEST_REPEATS = 3
HUGE = 1e30  # netCDF's own fill value, infinity and their like
_SAMPLE = 4096


def may_hold_fills(table: np.ndarray) -> np.ndarray:
    """A quick test for each column, from its least and greatest values alone."""
    if not len(table):
        return np.zeros(table.shape[1], bool)
    low, high = np.fmin.reduce(table), np.fmax.reduce(table)
    suspects = np.concatenate([SENTINELS, _DOUBTFUL])[:, None]
    margin = 1e-6 * np.abs(suspects)
    spans_one = ((low <= suspects + margin) & (high >= suspects - margin)).any(axis=0)
    repeats = np.maximum((table == low).sum(axis=0), (table == high).sum(axis=0))
    return spans_one | (np.fmax(-low, high) >= HUGE) | (repeats >= _FEWEST_REPEATS)


def without_fills(
    values: np.ndarray, units: object = None, typical: float = np.nan, time_axis: int = 0
) -> np.ndarray:
    """`values` with NaN for each fill value: a copy if there is any, else the same array.

    `typical` is a usual value, for when `values` may be too few to show one.
    """
    if not values.size:
        return values
    low, high = _extremes(values)
    cleaned = _without_sentinels(values, _within_range(low, high), units, typical)
    if cleaned is not values:
        low, high = _extremes(cleaned)
    doubtful = _DOUBTFUL[(low - 1e-5 <= _DOUBTFUL) & (high + 1e-5 >= _DOUBTFUL)].tolist()
    for suspect in [*doubtful, low, high] if low < high else ():
        if (hits := _stray(cleaned, suspect, units, time_axis)) is not None:
            cleaned = np.where(hits, np.float32(np.nan), cleaned)
    return cleaned


def _stray(values: np.ndarray, suspect: float, units: object, time_axis: int) -> np.ndarray | None:
    """Where `values` holds `suspect`, if that one exact value lies far from all the rest."""
    known = bool((np.abs(_DOUBTFUL - suspect) < 1e-5).any())
    is_floor = suspect == 0 and quantity(units) not in ("temperature", "salinity", "pressure")  # as of rain
    is_in_range = suspect == 99 and (quantity(units) == "share" or str(units) in _DIRECTIONS)
    if is_floor or is_in_range or _FREEZING[0] <= suspect <= _FREEZING[1]:
        return None
    hits = np.abs(values - suspect) < 1e-5 if known else values == suspect
    count = np.count_nonzero(hits)
    if count < (1 if known else _FEWEST_REPEATS):
        return None
    rest = _sample(values)
    rest = np.sort(
        rest[(np.abs(rest - suspect) > 1e-5) & (np.abs(rest[:, None] - _DOUBTFUL) > 1e-5).all(axis=1)]
    )
    if not rest.size:
        return None
    low, high = rest[rest.size // 100], rest[-1 - rest.size // 100]
    gap = max(low - suspect, suspect - high)
    # How many times the range of the rest it must lie beyond them. The less is known, the further.
    ranges = 2.0 if rest.size >= 30 else 10.0
    if known:
        ranges = 0.2 if count >= _FEWEST_REPEATS else 1.0
    reach = max(ranges * (high - low), 0.2 * max(abs(suspect), abs(rest[rest.size // 2])))
    if gap <= reach or np.unique(rest).size < (2 if known else 3):
        return None
    if np.count_nonzero(np.abs(values - suspect) < reach / 2) > 1.05 * count + 2 * known * (count < 20):
        return None  # it is one of many in a long tail
    if not known and values.ndim > 1:
        hits &= ~hits.all(axis=time_axis, keepdims=True)  # a cell that never varies is no gap
    return hits if hits.any() else None


def _without_sentinels(values: np.ndarray, suspects: np.ndarray, units: object, typical: float) -> np.ndarray:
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


def _extremes(values: np.ndarray) -> tuple[float, float]:
    return float(np.fmin.reduce(values, axis=None)), float(np.fmax.reduce(values, axis=None))


def _within_range(low: float, high: float) -> np.ndarray:
    if max(-low, high) >= HUGE:
        return np.append(SENTINELS, HUGE)
    return SENTINELS[(low - 1e-6 * abs(low) <= SENTINELS) & (high + 1e-6 * abs(high) >= SENTINELS)]


def _sample(values: np.ndarray) -> np.ndarray:
    if values.size > _SAMPLE:
        values = values.flat[np.random.default_rng(0).integers(values.size, size=_SAMPLE)]
    return values[np.abs(values.astype(float)) < HUGE].astype(float)


def _ordinary_sample(values: np.ndarray) -> np.ndarray:
    """Some values that cannot be fill values."""
    sample = _sample(values)
    return sample[~(np.abs(sample[:, None] - SENTINELS) <= 1e-6 * np.abs(SENTINELS)).any(axis=1)]
