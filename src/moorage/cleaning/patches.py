"""Patches: runs of adjacent cells that are offset together for a while, as by one badly calibrated tile.

Neighbours agree within a patch, so no prediction exposes it. But on a plot of cells against time it is a
rectangle, and the sea makes no sharp corners. At a corner, the mixed difference

    G[i, t] = (x[i, t] - x[i-1, t]) - (x[i, t-1] - x[i-1, t-1])

has a lone peak the size of the offset. A front that jumps makes such peaks too, but it takes a step away from
one place as it puts one in another, whereas a patch adds a step at both of its edges.
"""

import numpy as np

from moorage.blocks.compiled import compiled
from moorage.cleaning.settings import Evidence
from moorage.linalg.gaps import row_quantiles
from moorage.linalg.quantiles import SIGMAS_A_MEDIAN

SHARP = 0.3  # of a peak, which the four values around it stay below; and by which matching peaks may differ
SHORTEST = 3  # snapshots


def has_patches(sample: np.ndarray, anomaly: float, evidence: Evidence) -> bool:
    corners = _corners(np.diff(sample, axis=0), anomaly, evidence)[0]
    return bool(np.count_nonzero(corners) > evidence.corner_share * corners.size)


def find_patches(values: np.ndarray, anomaly: float, evidence: Evidence) -> np.ndarray:
    """Where the values of patches are."""
    steps = np.diff(values, axis=0)
    whole, at_coast = found = np.zeros((2, *values.shape), bool)
    corners, visible = _corners(steps, anomaly, evidence)
    _mark(corners, steps - row_quantiles(steps, 0.5)[:, None], visible, found)
    # One edge alone could be the ice's, so it counts only beside patches that show all four corners.
    common = whole.mean() > evidence.patch_share and whole.sum() > at_coast.sum() / 2
    return (whole | at_coast) & common


def _corners(steps: np.ndarray, anomaly: float, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """G at each corner and 0 elsewhere; and for each pair of rows, the least G that would show."""
    mixed = np.diff(steps, axis=1, prepend=steps[:, :1])
    size = np.abs(mixed)
    noise = np.nan_to_num(SIGMAS_A_MEDIAN * row_quantiles(size, 0.5), nan=np.inf)
    visible = np.maximum(evidence.least_surprise * noise, np.float32(evidence.least_offset * anomaly))
    around = np.pad(size, 1)
    around = np.fmax(
        np.fmax(around[:-2, 1:-1], around[2:, 1:-1]), np.fmax(around[1:-1, :-2], around[1:-1, 2:])
    )
    return np.where((size > visible[:, None]) & (around < SHARP * size), mixed, np.float32(0)), visible


@compiled
def _mark(corners: np.ndarray, excess: np.ndarray, visible: np.ndarray, found: np.ndarray) -> None:
    """Mark the patches with two edges in `found[0]`, and those with one in `found[1]`.

    Edge `i` lies between rows i and i + 1, and `excess` is how much the step there exceeds its usual size.
    """
    for i in range(len(corners)):
        for start in range(corners.shape[1]):
            offset = corners[i, start]
            if not offset:
                continue
            left, left_found = _opposite(corners, visible, i, start, -1)
            right, right_found = _opposite(corners, visible, i, start, 1)
            whole = left_found or right_found
            nearer_left = i - left < right - i
            other = left if (nearer_left if left_found == right_found else left_found) else right
            if not whole and 2 * abs(other - i) > max(i - left, right - i):
                continue  # it reaches a coast, but which?
            stop = _end(corners, excess, i, other if whole else i, start)
            if stop - start < SHORTEST or not _is_edge(excess[i], start, stop, offset):
                continue
            if not whole or _is_edge(excess[other], start, stop, -offset):
                for row in range(min(i, other) + 1, max(i, other) + 1):
                    for t in range(start, stop):
                        found[0 if whole else 1, row, t] = True


@compiled
def _end(corners: np.ndarray, excess: np.ndarray, i: int, other: int, start: int) -> int:
    """When both edges go again, or the record ends; or `start`, if they fade away instead."""
    offset = corners[i, start]
    for t in range(start + 1, corners.shape[1]):
        if _cancels(corners[i, t], offset) and _cancels(corners[other, t], corners[other, start]):
            return t
        change = min(abs(excess[i, t] - excess[i, start]), abs(excess[other, t] - excess[other, start]))
        if change > abs(offset) / 2:
            return start
    return corners.shape[1]


@compiled
def _opposite(corners: np.ndarray, visible: np.ndarray, i: int, t: int, direction: int) -> tuple:
    """The nearest edge that way whose corner cancels this one's, or at which none would show; and which."""
    j = i + direction
    while 0 <= j < len(corners) and visible[j] < abs(corners[i, t]):
        if _cancels(corners[j, t], corners[i, t]):
            return j, True
        j += direction
    return j, False


@compiled
def _cancels(corner: np.float32, offset: np.float32) -> bool:
    return bool(abs(corner + offset) < SHARP * abs(offset))


@compiled
def _is_edge(excess: np.ndarray, start: int, stop: int, offset: np.float32) -> bool:
    """Whether a step was added, at either end of the episode; at the other, the next patch may hide it."""
    return max(excess[start] / offset, excess[stop - 1] / offset) > 1 - SHARP
