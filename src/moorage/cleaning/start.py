"""A first look at a block of rows, before any fit: where each lies, and how alike they are."""

import numpy as np

from moorage.cleaning import kernels
from moorage.cleaning.faults import FaultModel

LONGEST_FAULT = 72  # a cell that stands apart from its neighbours for more snapshots than this is believed


def is_smooth(block: np.ndarray, usual_spread: float) -> bool:
    """Whether successive rows are closer to each other than they, or most cells, are over time."""
    times = np.random.default_rng(0).integers(block.shape[1], size=(2, max(8, 4096 // len(block))))
    across = np.abs(np.diff(block[:, times[0]], axis=0))
    along = np.abs(block[:, times[0]] - block[:, times[1]])
    across, along = np.sort(across[across > 0]), np.sort(along[along > 0])
    if len(block) < 5 or not len(across) or not len(along):
        return False
    return bool(across[len(across) // 4] < 0.6 * max(along[len(along) // 4], usual_spread / 4))


def describe(block: np.ndarray, bins: np.ndarray, model: FaultModel, lean: bool) -> tuple[np.ndarray, ...]:
    """Each row's centre, spread, `apart`, and skew: one that rests on a floor varies more when high."""
    repeated = model.repeated()
    if repeated.any():
        block = kernels.without_bins(block, bins, repeated)
    centre, spread, skew = kernels.describe_rows(block, np.sort(block, axis=1))
    if np.isfinite(model.floor):
        # Noise on the floor must not pass for the cell's whole variation.
        raised = np.maximum(block, model.floor)
        _, spread, skew = kernels.describe_rows(raised, np.sort(raised, axis=1))
    spread = np.maximum(spread, np.sort(spread)[3 * len(spread) // 4] / 2)
    if lean:
        return *_lean_on_neighbours(block, centre, spread), skew
    return centre, spread, np.zeros(len(block), bool), skew


def _lean_on_neighbours(block: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, ...]:
    """Most of a short row may be false. Then the values that agree with its neighbours are the good ones.

    Also returns the rows that are truly apart from their neighbours, as a lake is from the sea.
    """
    near, usual = kernels.median_of_five(np.column_stack([centre, spread])).T
    apart = np.abs(centre - near) > 3 * usual
    low, high = np.quantile(near, [0.05, 0.95])
    for i in np.flatnonzero(apart):
        agrees = np.abs(block[i] - near[i]) < 3 * usual[i]
        in_range = abs(centre[i] - (low + high) / 2) <= high - low + 3 * usual[i]
        credible = in_range and spread[i] <= 2 * usual[i]
        longest = LONGEST_FAULT if agrees.mean() > 0.15 else LONGEST_FAULT / 2
        outlasts = np.isfinite(block[i, ~agrees]).sum() >= longest
        if not (credible and outlasts):
            centre[i], apart[i] = np.median(block[i, agrees]) if agrees.any() else near[i], False
    return centre, np.where(apart, spread, np.minimum(spread, 2 * usual)), apart
