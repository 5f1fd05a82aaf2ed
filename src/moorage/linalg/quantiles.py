"""Quantiles that ignore gaps, and the few snapshots that are enough to take them from."""

from functools import cache

import numpy as np

from moorage.blocks.passes import spread_sample

# A normal variable's standard deviation, over quantiles of its absolute value.
SIGMAS_A_QUARTILE, SIGMAS_A_MEDIAN = 3.138, 1.483


def quantiles(values: np.ndarray, *levels: float) -> list[float]:
    """Of all the values that are not NaN; 0 if there are none."""
    ordered = np.sort(values[values == values], axis=None)
    return [float(ordered[round(level * (len(ordered) - 1))]) if len(ordered) else 0.0 for level in levels]


def nonzero_sizes(values: np.ndarray) -> np.ndarray:
    """Absolute values, with NaN for zero. A field that rests on a floor is measured by when it does not."""
    return np.where(values == 0, np.float32(np.nan), np.abs(values))


@cache
def some_of(count: int, most: int) -> np.ndarray:
    """Up to `most` indices below `count`, spread out but irregular, so that no cycle is aliased."""
    return spread_sample(np.arange(count), most, np.random.default_rng(0))
