"""The default solver: learn W and q, exchange sensors on the record that they clean, and solve Eq. 27."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np

from moorage.blocks.passes import Matrix, stack_rows, take_rows
from moorage.linalg.pivots import telling_rows
from moorage.methods.chance import random_sensors
from moorage.methods.linear import RCOND, LinearModel, covariance_of
from moorage.methods.regression import find_scaling
from moorage.methods.subspace.exchange import Selection
from moorage.methods.subspace.graph import find_laplacian
from moorage.methods.subspace.history import Round, history_of
from moorage.methods.subspace.options import MseOptions
from moorage.methods.subspace.outliers import (
    ANNEALING,
    TINY,
    Annealing,
    Filler,
    Relaxed,
    anneal,
    orthonormal,
    settle,
)

# The exchanges see at least two modes a sensor, in batches so that nearby counts share the work.
MODES_A_SENSOR, MODE_BATCH = 2, 32
LEAST_OWN_SHARE = 1e-7  # of the mean cell's scatter: float32 rounding, so that no cell is exact
SOLVED, MOST_STEPS = 1e-3, 30  # Eq. 27 is solved when a step is this share of the residual


@dataclass(frozen=True)
class Scatter:
    """The filled record's scatter matrix under q, as its leading modes and each cell's own remainder."""

    fit: Relaxed
    loadings: np.ndarray
    own: np.ndarray
    roughness: np.ndarray  # each cell's part in the Laplacian penalty, in the units of the scatter


def sweep_binary(
    data: Matrix, requests: Sequence[tuple[int, int]], options: MseOptions, annealing: Annealing = ANNEALING
) -> Iterator[LinearModel]:
    annealed = anneal(data, annealing)

    @lru_cache(maxsize=1)
    def scatter_of(modes: int) -> Scatter:
        fit = settle(data, annealed, modes, annealing, options.correntropy)
        return _scatter(data, fit, options.laplacian_penalty, annealing)

    for count, seed in requests:
        scatter = scatter_of(-(-MODES_A_SENSOR * count // MODE_BATCH) * MODE_BATCH)
        if options.start == "random":
            start, rng = random_sensors(len(data), count, seed), np.random.default_rng([seed, count])
        else:
            start, rng = _pivots(scatter, count), np.random.default_rng(count)
        empty = Selection(scatter.loadings, scatter.own, scatter.roughness)
        selection = empty.with_sensors(empty.best_start(start, options.tol, options.max_iter, rng))
        rounds = [
            Round(-selection.loss, selection.misfit, len(np.setdiff1d(selection.sensors, start)), count)
            for _ in islice(selection.sweeps(options.tol), options.max_iter)
        ]
        yield _regress(data, selection.ranked(), scatter.fit, annealing, history_of(rounds))


def _pivots(scatter: Scatter, count: int) -> np.ndarray:
    patterns, strengths, _ = np.linalg.svd(scatter.loadings[:, :count], full_matrices=False)
    return telling_rows(patterns[:, strengths > RCOND * strengths.max(initial=0)], count)


def _scatter(data: Matrix, fit: Relaxed, mu: float, annealing: Annealing) -> Scatter:
    series, filler = orthonormal(fit.series, fit.trust), Filler(fit, annealing.rank, annealing)
    loadings, own = stack_rows(
        _project, data, fit.level, fit.loadings, filler=filler, series=series, trust=fit.trust
    )
    own = np.maximum(own, LEAST_OWN_SHARE * (np.vdot(loadings, loadings) / len(own) + own.mean()) + TINY)
    roughness = np.zeros(len(own))
    if mu and len(series):
        # Snapshots are as far apart in the modes as in the field. Eq. 15 divides the misfit by 2σ².
        unit, two_sigma_squared = find_scaling(data).unit, annealing.bandwidth * own.sum() / len(fit.trust)
        graph = find_laplacian((np.linalg.norm(loadings, axis=0)[:, None] * series).astype(np.float32), unit)
        roughness = np.einsum("ik,ik->i", loadings @ (graph.times(series) @ series.T), loadings)
        roughness *= mu * two_sigma_squared / unit**2
    return Scatter(fit, loadings, own, roughness)


def _project(
    block: np.ndarray,
    level: np.ndarray,
    loadings: np.ndarray,
    filler: Filler,
    series: np.ndarray,
    trust: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    filled = filler.fill(block, level, loadings)
    anomalies = filled.anomalies.astype(float)
    shared = anomalies @ (series * trust).T
    scatter = np.square(anomalies) @ trust - (anomalies @ trust) ** 2 / trust.sum()
    # A filled entry has no noise, which would make the cells with the most gaps look like the best sensors.
    unseen = (1 - filled.weights) @ trust.astype(np.float32) * filler.residual_variance(filled.spread)
    return shared, scatter - np.einsum("ik,ik->i", shared, shared) + unseen


def _regress(
    data: Matrix, sensors: np.ndarray, fit: Relaxed, annealing: Annealing, history: dict[str, np.ndarray]
) -> LinearModel:
    """T for a binary C, with a constant term. The sensors' own faulty readings are filled in first."""
    filler = Filler(fit, annealing.rank, annealing)
    readings = filler.fill(take_rows(data, sensors), fit.level[sensors], fit.loadings[sensors]).anomalies
    # Readings can be nearly parallel, so float32 works on an orthonormal copy of them.
    regressors = np.vstack([np.full(len(fit.trust), np.abs(readings).max() or 1), readings]).astype(float)
    axes, strengths, _ = np.linalg.svd(regressors * np.sqrt(fit.trust), full_matrices=False)
    kept = strengths > RCOND * strengths[0]
    whiten = (axes[:, kept] / strengths[kept]).T
    transform, mean = stack_rows(
        _solve_weighted,
        data,
        fit.level,
        fit.loadings,
        filler=filler,
        basis=(whiten @ regressors).astype(np.float32),
        trust=fit.trust.astype(np.float32),
    )
    gain = transform @ whiten[:, 1:].astype(np.float32)
    offset = fit.level + transform @ (whiten[:, 0] * regressors[0, 0]).astype(np.float32)
    gain[sensors], offset[sensors] = np.eye(len(sensors)), fit.level[sensors]
    return LinearModel(
        sensors=sensors,
        gain=gain,
        offset=offset,
        mean=mean,
        covariance=covariance_of(readings),
        history=history,
    )


def _solve_weighted(
    block: np.ndarray,
    level: np.ndarray,
    loadings: np.ndarray,
    filler: Filler,
    basis: np.ndarray,
    trust: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Eq. 27, (W ⊙ R) diag(q) Yᵀ = 0, by repeating Eq. 28 on the weighted residual. Also the cells' means."""
    anomalies, weights, _, _ = filler.fill(block, level, loadings)
    inverse, targets = (basis * trust).T, np.where(weights > 0, block - level[:, None], 0)
    transform = anomalies @ inverse
    for _ in range(MOST_STEPS):
        residual = targets - transform @ basis
        residual *= weights
        step = residual @ inverse
        transform += step
        if np.vdot(step, step) <= SOLVED**2 * np.vdot(residual, residual):
            break
    return transform, level + anomalies.mean(axis=1)
