"""Faults that agree with each other, and so must be found before any fit can learn them."""

import warnings

import numpy as np

from moorage.cleaning.kernels import BINS, GAP, describe_rows

REPEATED = 0.03  # one false value this common could be some cell's median


def false_snapshots(rows: np.ndarray, has_floor: bool) -> np.ndarray:
    """Snapshots that are one value everywhere, or far beyond any event, as in the wrong unit.

    Their cells agree with each other, so the fit would learn them as a pattern.
    """
    centre, spread, _ = describe_rows(rows, np.sort(rows, axis=1))
    with warnings.catch_warnings(action="ignore"):  # of snapshots with no value
        size = _quantiles(np.abs(rows.T - centre) / np.where(spread > 0, spread, np.nan), [0.5])[0]
        low, high = _quantiles(rows.T, [0.05, 0.95])
        far = size > max(4.5, 3 * np.nanquantile(size, 0.85))
        flat = (high - low < 0.05 * np.nanmedian(high - low)) & (not has_floor)
    return (far | flat) & (np.count_nonzero(np.isfinite(rows), axis=0) >= 8)


def _quantiles(rows: np.ndarray, levels: list[float]) -> np.ndarray:
    """Of each row, ignoring NaN; far quicker than `np.nanquantile` on many rows."""
    last = np.count_nonzero(rows == rows, axis=1).clip(1) - 1
    return np.take_along_axis(np.sort(rows, axis=1), np.rint(np.outer(last, levels)).astype(int), axis=1).T


def explain_spike(bins: np.ndarray) -> tuple[np.ndarray, float]:
    """If one value is far commoner than all others: the bins of a placeholder, or the last bin of a floor.

    A placeholder, such as zeros among currents, comes whatever the values before and after, and looks
    plausible too often for the residuals to expose it. A floor, such as ice or a dry spell, lasts.
    """
    shares = np.bincount(bins.ravel(), minlength=BINS + 1)[:BINS] / (bins != GAP).sum().clip(1)
    peak = shares.argmax()
    near = np.abs(np.arange(BINS) - peak) <= 2
    rest = shares * ~near
    spike = near & (shares > 3 * rest.max())
    share, below = shares[spike].sum(), rest[:peak].sum() / (rest.sum() or 1)
    inside, outside = np.append(spike, False)[bins], np.append(~spike, False)[bins]
    between = outside[:, :-2] & outside[:, 2:] & (bins[:, 1:-1] != GAP)
    lasts = inside[:, 1:-1][between].sum() <= 0.7 * share * between.sum()
    is_placeholder = share > REPEATED and not lasts and 0.02 < below < 0.98
    is_floor = share > REPEATED and lasts and below < 0.25
    return spike & is_placeholder, np.flatnonzero(spike)[-1] if is_floor else -np.inf
