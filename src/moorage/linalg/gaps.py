"""Gaps (NaN) in training data and in readings."""

from collections.abc import Iterator

import numpy as np


def fill_gaps(block: np.ndarray, dtype: type = np.float64) -> tuple[np.ndarray, np.ndarray]:
    """A copy of `block` with each gap set to its row's mean, and those means."""
    filled: np.ndarray = block.astype(dtype)
    means = filled.mean(axis=1, dtype=np.float64)
    if not np.isfinite(means).all():
        gaps = ~np.isfinite(filled)
        filled[gaps] = 0
        means = filled.sum(axis=1, dtype=np.float64) / np.maximum(block.shape[1] - gaps.sum(axis=1), 1)
        filled += gaps * means.astype(dtype)[:, None]
    return filled, means


def row_quantiles(values: np.ndarray, share: float) -> np.ndarray:
    """Of each row, ignoring gaps, or NaN if it has no values; many times faster than `np.nanquantile`."""
    if not values.size:
        return np.full(len(values), np.nan)
    ordered, rows = np.sort(values, axis=1), np.arange(len(values))
    position = share * (np.count_nonzero(ordered == ordered, axis=1) - 1).clip(0)
    return (ordered[rows, np.floor(position).astype(int)] + ordered[rows, np.ceil(position).astype(int)]) / 2


def gap_patterns(readings: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each group of snapshots that has the same sensors present: (snapshots, mask of those sensors)."""
    patterns, which = np.unique(np.isfinite(readings), axis=0, return_inverse=True)
    for index, present in enumerate(patterns):
        yield np.flatnonzero(which.ravel() == index), present
