"""The leading spatial modes of the matrix, in a few passes over its rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from moorage.blocks.passes import Matrix, sample_rows, stack_rows, sum_rows
from moorage.linalg.gaps import fill_gaps

# The snapshots' Gram matrix gives the exact answer in one pass, at a cost that grows with the square of the
# record. A long record, or a middling one of a large field, builds a Krylov subspace instead.
GRAM_SNAPSHOTS = 1024
CHEAP_GRAM_SNAPSHOTS = 400
SMALL_VALUES = 2**25
SPARE_MODES = 8
MOST_PASSES = 4
# A mode with less than this share of the data's energy is float32 rounding.
ROUNDING = 1e-13
# Modes are found this many at a time, so that nearby counts share one SVD and still match a lone fit.
MODE_BATCH = 16


@dataclass(frozen=True)
class View:
    """What is done to the values first. A gap always takes its cell's mean."""

    centred: bool = False  # each cell's mean is removed
    limits: tuple[float, float] | None = None  # values are clipped to these
    zero: float = 0.0  # and then this is subtracted


@dataclass(frozen=True)
class Modes:
    mean: np.ndarray  # (cells,)
    patterns: np.ndarray  # (cells, modes), orthonormal, strongest first; no more than the data's rank


def mode_finder(data: Matrix, view: View) -> Callable[[int], Modes]:
    """`leading_modes` as a function of the count, which remembers its work."""
    batches = lru_cache(maxsize=4)(lambda number: leading_modes(data, number * MODE_BATCH, view))

    def find(count: int) -> Modes:
        modes = batches(-(-count // MODE_BATCH))
        return Modes(modes.mean, modes.patterns[:, :count])

    return find


def leading_modes(data: Matrix, count: int, view: View) -> Modes:
    """Up to `count` left singular vectors."""
    if suits_gram(data):
        gram, energy = snapshot_gram(data, view)
        variances, series = np.linalg.eigh(gram)
    else:
        variances, series, energy = _krylov(data, count, view)
    keep = np.flatnonzero(variances > ROUNDING * energy)[::-1][:count]
    return Modes(*stack_rows(_project, data, onto=series[:, keep] / np.sqrt(variances[keep]), view=view))


def suits_gram(data: Matrix) -> bool:
    cells, snapshots = data.shape
    return snapshots <= (GRAM_SNAPSHOTS if cells * snapshots <= SMALL_VALUES else CHEAP_GRAM_SNAPSHOTS)


def snapshot_gram(data: Matrix, view: View) -> tuple[np.ndarray, ...]:
    """XᵀX, and the data's energy before centring."""
    return sum_rows(_gram, data, view=view)


def _krylov(data: Matrix, count: int, view: View) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Ascending eigenvalues of XᵀX, their vectors, and the energy. It starts from the SVD of some rows."""
    sample, _, _ = _prepared(sample_rows(data, 16 * count), view)
    image = sample.T @ np.linalg.eigh(sample @ sample.T)[1][:, -(count + SPARE_MODES) :]
    basis = images = np.empty((data.shape[1], 0))
    for _ in range(MOST_PASSES):
        fresh = np.linalg.qr(np.hstack([basis, image]))[0][:, basis.shape[1] :]
        image, energy = sum_rows(_gram_times, data, basis=np.ascontiguousarray(fresh), view=view)
        basis, images = np.hstack([basis, fresh]), np.hstack([images, image])
        variances, rotation = np.linalg.eigh(basis.T @ images)
        variances, rotation = variances[-count:], rotation[:, -count:]
        series = basis @ rotation
        misfit = np.linalg.norm(images @ rotation - series * variances, axis=0)
        if (misfit <= 1e-4 * variances + ROUNDING * energy).all():
            break
    return variances, series, energy


def _prepared(block: np.ndarray, view: View) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The block in float64 without gaps, its rows' means, and its energy before centring."""
    values, means = fill_gaps(block)
    if view.limits:
        values.clip(*view.limits, out=values)
    energy = np.asarray(np.vdot(values, values))
    if view.centred or view.zero:
        values -= means[:, None] if view.centred else view.zero
    return values, means, energy


def _gram(block: np.ndarray, view: View) -> tuple[np.ndarray, np.ndarray]:
    values, _, energy = _prepared(block, view)
    return values.T @ values, energy


def _gram_times(block: np.ndarray, basis: np.ndarray, view: View) -> tuple[np.ndarray, np.ndarray]:
    values, _, energy = _prepared(block, view)
    return ((values @ basis).T @ values).T, energy


def _project(block: np.ndarray, onto: np.ndarray, view: View) -> tuple[np.ndarray, np.ndarray]:
    values, means, _ = _prepared(block, view)
    return means.astype(np.float32), (values @ onto).astype(np.float32)
