"""W and q, from the relaxed problem: X ≈ level + T Y, where Y is free to be any blend of cells.

The rows of Y are kept orthonormal, which fixes the scale that the paper's objective leaves free. Entries
that W rejects are filled in from the fit, so that a faulty value misleads neither T nor a sensor's reading.
"""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from moorage.blocks.passes import Matrix, Outputs, reduce_rows, spread_sample, stack_rows
from moorage.linalg.gaps import row_quantiles
from moorage.progress import track

F = np.float32
TINY = F(1e-30)
LEAST_TRUST = 1e-20  # above 0, so that it can be divided by
DEPENDENT = 1e-5  # an eigenvalue of a float32 correlation matrix that is only rounding
FAR = 3  # cut-offs; a residual beyond this weighs exactly 0 in float32


@dataclass(frozen=True)
class Annealing:
    """How W is reached from a start that knows no outliers.

    A residual is measured in spreads: its cell's spread, times its snapshot's `excess`. These values were
    chosen on the first three fifths of real records, scored on the fourth fifth, with and without outliers.
    """

    # Rounds of least absolute deviations come first: that loss is convex, so no true value is shut out.
    convex_ranks: tuple[int, ...] = (0, 0, 1, 1, 1, 2, 2, 2)
    # Rounds that also ignore far residuals then remove the bias of outliers that all lie to one side.
    trimmed_ranks: tuple[int, ...] = (2, 4, 4, 4, 8, 8, 16, 16)
    trim: float = 5.0  # spreads
    clip: float = 0.25  # spreads; in both kinds of round, a residual counts as at most this
    step: float = 6.0  # times the clipped residual: 4 is too slow to reach true extremes, and 8 overshoots
    # The last rounds use the W of Eq. 32.
    weighted_rounds: int = 2
    rank: int = 16
    cutoff: float = 10.0  # √(2β), in spreads: 5 standard deviations of Gaussian residuals
    sharpness: float = 8.0  # β / γ
    bandwidth: float = 4.0  # 2σ² of Eq. 34, in squared errors of the median snapshot

    spread_quantile: float = 0.4  # of a cell's absolute residuals; below a half, to outlast 40% of outliers
    spread_snapshots: int = 128  # a sample of this many finds it
    excess_prior: float = 25.0  # ordinary cells that each snapshot is credited with, which steadies few cells
    excess_growth: float = 3.0  # the most that it changes in a round
    values_a_mode: int = 10  # a fit with fewer cells or snapshots than this for each mode follows the noise
    spare_modes: int = 6  # carried beyond the rank, so that they have settled when the rank grows


ANNEALING = Annealing()


class Relaxed(NamedTuple):
    """A point of the relaxed problem."""

    level: np.ndarray  # (cells,)
    loadings: np.ndarray  # T: (cells, modes), strongest first
    series: np.ndarray  # Y: (modes, snapshots), centred and orthonormal under `trust`
    trust: np.ndarray  # -q, with a mean of 1
    excess: np.ndarray  # the size of each snapshot's residuals over the median snapshot's, or 1 if less
    least_spread: float  # the median cell's. Under sea ice, a cell's own can be exactly 0


class Filled(NamedTuple):
    anomalies: np.ndarray  # W ⊙ X + (1 - W) ⊙ fit, less each cell's level
    weights: np.ndarray  # W
    spread: np.ndarray  # of each cell
    sizes: np.ndarray  # of the residuals, in spreads; NaN at a gap


class Filler:
    """Weighs a block of rows by its residuals from a relaxed fit, and fills in what it rejects.

    With a `trim`, it takes a step of least absolute deviations instead.
    """

    def __init__(self, fit: Relaxed, rank: int, annealing: Annealing, trim: float | None = None) -> None:
        snapshots = np.arange(len(fit.trust))
        rank = min(rank, min(len(fit.level), len(snapshots)) // annealing.values_a_mode)
        self.annealing, self._trim = annealing, trim
        self._series, self._excess = fit.series[:rank].astype(F), fit.excess.astype(F)
        self._sampled = spread_sample(snapshots, annealing.spread_snapshots, np.random.default_rng(0))
        self._least_spread = max(F(fit.least_spread), TINY)

    def fill(self, block: np.ndarray, level: np.ndarray, loadings: np.ndarray) -> Filled:
        annealing = self.annealing
        fitted = loadings[:, : len(self._series)] @ self._series
        residual = block - level[:, None]
        residual -= fitted
        spread = np.nan_to_num(row_quantiles(np.abs(residual[:, self._sampled]), annealing.spread_quantile))
        unit = np.maximum(spread, self._least_spread)[:, None] * self._excess
        with np.errstate(over="ignore"):
            residual /= unit
        sizes = np.abs(residual)
        if self._trim is None:
            _clip(residual, FAR * annealing.cutoff)
            closeness = 1 - np.square(residual / annealing.cutoff)
            weights = (1 + np.tanh(closeness * (annealing.sharpness / 2))) / 2  # Eq. 32
        else:
            _clip(residual, annealing.clip)
            residual *= annealing.step
            weights = sizes < self._trim
        residual *= weights
        residual *= unit
        fitted += residual
        return Filled(fitted, weights, spread, sizes)

    def residual_variance(self, spread: np.ndarray) -> np.ndarray:
        """Of Gaussian residuals with these spreads."""
        in_standard_deviations = NormalDist().inv_cdf((1 + self.annealing.spread_quantile) / 2)
        return (np.maximum(spread, self._least_spread, dtype=float) / in_standard_deviations) ** 2


def anneal(data: Matrix, annealing: Annealing) -> Relaxed:
    """From each cell's median to a fit that outliers have no part in."""
    (level,) = stack_rows(_medians, data)
    snapshots = data.shape[1]
    fit = Relaxed(
        level,
        np.empty((len(data), 0), F),
        np.empty((0, snapshots)),
        np.ones(snapshots),
        np.ones(snapshots),
        0.0,
    )
    rounds = [(rank, np.inf) for rank in annealing.convex_ranks]
    rounds += [(rank, annealing.trim) for rank in annealing.trimmed_ranks]
    for rank, trim in track(rounds, "rounds"):
        filler = Filler(fit, rank, annealing, trim)
        fit = _advance(data, fit, filler, rank + annealing.spare_modes)
    return fit


def settle(data: Matrix, fit: Relaxed, modes: int, annealing: Annealing, correntropy: bool) -> Relaxed:
    """Rounds with the W of Eq. 32, which also widen the fit to `modes`."""
    if not correntropy:
        fit = fit._replace(excess=np.ones_like(fit.excess))
    for _ in range(annealing.weighted_rounds):
        fit = _advance(data, fit, Filler(fit, annealing.rank, annealing), modes, correntropy)
    return fit


def _advance(data: Matrix, fit: Relaxed, filler: Filler, modes: int, correntropy: bool = True) -> Relaxed:
    """One pass: fill X in, and take a step of subspace iteration on it (Halko et al. 2011)."""
    shares = fit.trust / fit.trust.sum()
    probes = np.vstack([shares, _widened(fit.series, fit.trust, modes) * fit.trust]).astype(F)
    (level, images, spread), (gram, overlap, small, present) = reduce_rows(
        _sketch, data, fit.level, fit.loadings, filler=filler, probes=probes
    )
    whiten = _whitening(gram)
    series = whiten.T @ (overlap - (overlap @ shares)[:, None])
    excess = _excess(fit.excess, small, present, filler.annealing) if correntropy else np.ones(len(small))
    trust = _trust(excess, filler.annealing.bandwidth)
    rotation, strengths, _ = np.linalg.svd(series * np.sqrt(trust), full_matrices=False)
    rotation, strengths = rotation[:, strengths > 0], strengths[strengths > 0]
    return Relaxed(
        level,
        images @ (whiten @ rotation * strengths).astype(F),
        rotation.T @ series / strengths[:, None],
        trust,
        excess,
        float(np.median(spread[spread > 0])) if spread.any() else 0.0,
    )


def _sketch(
    block: np.ndarray, level: np.ndarray, loadings: np.ndarray, filler: Filler, probes: np.ndarray
) -> Outputs:
    filled = filler.fill(block, level, loadings)
    images = filled.anomalies @ probes.T
    shift, images = images[:, 0], images[:, 1:]
    small, present = (np.ones(len(block), F) @ (filled.sizes < limit).astype(F) for limit in (1, np.inf))
    sums = (images.T @ images, images.T @ filled.anomalies, small, present)
    return (level + shift, images, filled.spread), sums


def _clip(values: np.ndarray, limit: float) -> None:
    """In place. A gap becomes `limit`."""
    values.clip(-limit, limit, out=values)
    np.copyto(values, limit, where=np.isnan(values))


def _medians(block: np.ndarray) -> tuple[np.ndarray]:
    return (np.nan_to_num(row_quantiles(block, 0.5)),)


def _excess(excess: np.ndarray, small: np.ndarray, present: np.ndarray, annealing: Annealing) -> np.ndarray:
    """A snapshot's share of small residuals falls as its residuals grow, so that share measures them."""
    share = (small + annealing.spread_quantile * annealing.excess_prior) / (present + annealing.excess_prior)
    sizes = excess * (np.median(share) / share).clip(1 / annealing.excess_growth, annealing.excess_growth)
    return np.maximum(sizes / np.median(sizes), 1)


def _trust(excess: np.ndarray, bandwidth: float) -> np.ndarray:
    """Eq. 34."""
    trust = np.maximum(np.exp(-(excess**2) / bandwidth), LEAST_TRUST)
    return trust / trust.mean()


def orthonormal(series: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """The rows, each made orthogonal under `trust` to a constant and to those before it."""
    root = np.sqrt(trust)
    return np.linalg.qr((np.vstack([np.ones(len(trust)), series]) * root).T)[0].T[1:] / root


def _widened(series: np.ndarray, trust: np.ndarray, modes: int) -> np.ndarray:
    fresh = np.random.default_rng(len(series)).normal(size=(max(modes - len(series), 0), len(trust)))
    return orthonormal(np.vstack([series[:modes], fresh]), trust)


def _whitening(gram: np.ndarray) -> np.ndarray:
    """A matrix that makes columns with this Gram matrix orthonormal, and drops the dependent ones."""
    norms = np.sqrt(gram.diagonal()) + TINY
    variances, axes = np.linalg.eigh(gram / norms / norms[:, None])
    kept = variances > DEPENDENT
    return axes[:, kept] / np.sqrt(variances[kept]) / norms[:, None]
