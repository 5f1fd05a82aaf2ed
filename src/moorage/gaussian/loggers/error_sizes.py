"""Estimating the readings' errors and offsets from the readings themselves.

One size is found for the whole array by marginal likelihood, from three kinds of evidence: the readings
of each snapshot, their changes from step to step, and their differences from the training record where
they overlap it. Each reading then departs from that size as far as its own residuals warrant.

Neighbouring depths agree in their errors too, so each layer bears witness to the size alone. How far they
agree is then found from all of them together.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from moorage.gaussian.algebra import cholesky, condition_on, precision_of
from moorage.gaussian.covariance import unresolved_between
from moorage.gaussian.dynamics import decorrelation
from moorage.gaussian.errors import DEEP_SHARE, MEMORY, OFFSET_SHARE, ReadingErrors
from moorage.gaussian.loggers.offsets import LongMean, chances_of, complete_blocks, infer_offsets, long_mean
from moorage.gaussian.loggers.residuals import residual_memory
from moorage.gaussian.observations import Array

# The error as a multiple of the usual one: perfect, or else log-normal about 1.
SIZES = np.r_[0, np.geomspace(0.08, 16, 36)]
SIZE_SPREAD = 0.7
# With no evidence, and with the most: a long record shows the model's own misfit as if it were a small error.
PERFECT_CHANCES = (0.25, 0.75)
DETERMINED_CHANCE = 0.875  # of perfect readings, if they determine the whole record
MEMORIES, MEMORY_CHANCES = np.array([0, MEMORY, 0.8]), np.array([0.2, 0.6, 0.2])
DEEP_SHARES, DEEP_CHANCES = np.array([0, 0.5, DEEP_SHARE, 0.95, 0.99]), np.array([0.1, 0.2, 0.4, 0.2, 0.1])
# These years may be livelier or calmer than the model expects, which says nothing of the instruments.
LIVELINESS, LIVELINESS_SPREAD = np.geomspace(0.3, 10, 22), 0.25
EVENT_SPREAD = 1.2  # more of it for one snapshot, which may be of an event; less as they add up
# The model is not exact, so a long record is worth no more than this many independent snapshots.
MOST_EVIDENCE = 24.0
SLOW_SHARE = 0.15  # of the anomalies' variance, that even a long mean of them keeps
LATER_RISE = 0.1  # in units of scale²: the variance of a whole layer's level in later years
LATER_TREND = 20.0  # that of their further trend, over the square of the part that the mean keeps
MODEL_MISFIT = 0.3  # how far one reading's residual variance may be from the model's, as a share of it
SIZE_SCATTER = 0.8  # how far its error variance may be from the array's, likewise
NEGLIGIBLE, SURVEYED_CELLS = 1e-5, 256  # a share of the variance, and where it is looked for
LEAST_USUAL = 1e-3  # in units of scale, so that a reading with a stated error can be whitened


@dataclass(frozen=True)
class Evidence:
    """Vectors (snapshots, readings) with gaps, whose covariance is `signal` plus that of an error."""

    vectors: np.ndarray
    signal: np.ndarray
    worth: float  # in independent snapshots

    def log_likelihood(self, error: np.ndarray, multiples: np.ndarray, layer: np.ndarray) -> np.ndarray:
        """For each of these multiples of `error`, whatever the liveliness, as if layers were independent."""
        total = np.zeros((len(LIVELINESS), len(multiples)))
        parts = []
        for rows, live in _blocks_by_layer(self.vectors, layer):
            whiten = np.linalg.inv(cholesky(error[np.ix_(live, live)]))
            variances, directions = np.linalg.eigh(whiten @ self.signal[np.ix_(live, live)] @ whiten.T)
            squares = np.square(rows @ whiten.T @ directions).sum(axis=0)
            parts.append([variances.clip(1e-6), squares, np.full(len(live), len(rows))])
        if not parts:
            return total[0]
        # Directions of nearly one variance are pooled, so that the grid below is quick.
        variances, squares, counts = np.hstack(parts)
        pool = np.unique(np.rint(8 * np.log(variances)), return_inverse=True)[1]
        squares, sums, counts = (np.bincount(pool, part) for part in (squares, counts * variances, counts))
        expected = LIVELINESS[:, None, None] * sums / counts + multiples[:, None]
        total = -(counts * np.log(expected) + squares / expected).sum(axis=2) / 2
        total *= self.worth / _snapshots(self.vectors)
        total -= (
            np.log(LIVELINESS)[:, None] / (LIVELINESS_SPREAD + EVENT_SPREAD / (1 + self.worth))
        ) ** 2 / 2
        return np.logaddexp.reduce(total, axis=0)

    def joint_log_likelihood(self, errors: np.ndarray) -> np.ndarray:
        """For each of a stack of `errors`, with all the layers together."""
        total, covariances = np.zeros(len(errors)), self.signal + errors
        for rows, live in complete_blocks(self.vectors):
            whiten, whitened = condition_on(covariances[:, live[:, None], live], rows.T)
            total += len(rows) * np.log(np.einsum("eii->ei", whiten)).sum(axis=1)
            total -= np.square(whitened).sum(axis=(1, 2)) / 2
        return total * self.worth / max(_snapshots(self.vectors), 1)


@dataclass(frozen=True)
class Sample:
    """Some snapshots' anomalies, (snapshots, readings) with NaN for any that is absent or doubtful."""

    anomalies: np.ndarray
    changes: np.ndarray  # since the step before
    against_record: np.ndarray  # less the training record, in the snapshots that it has
    noise: np.ndarray  # (readings,) the usual variance of their known errors
    stride: float  # the steps from one of these snapshots to the next


def estimate_errors(
    array: Array,
    signal: np.ndarray,
    lagged: np.ndarray,
    sample: Sample,
    usual: np.ndarray,
    cycle_size: float = 0.0,
) -> ReadingErrors:
    """`signal` and `lagged` are the covariances of perfect readings, within a snapshot and a step apart.

    `usual` is each reading's error in the prior; 0 for one whose error is stated. `cycle_size` is
    the size of a yearly cycle that was found in the offsets.
    """
    known = np.diag(sample.noise)
    signal = signal + known
    floor = np.maximum(usual, LEAST_USUAL)
    correlation, layer = array.error_correlation, array.probes.layer
    shape = correlation.varying(DEEP_SHARE) * np.outer(floor, floor)
    persistence = float(np.median(residual_memory(signal + shape, lagged + MEMORY * shape)))
    repeats = decorrelation(persistence**sample.stride)
    own = array.probes.operator
    unresolved = unresolved_between(own, own, array.prior.modes.unresolved) + known

    levels = _Levels(sample.anomalies, signal, shape, repeats, SLOW_SHARE * signal + _later_change(array))
    overlap = _Levels(
        sample.against_record, unresolved, shape, decorrelation(MEMORY**sample.stride), 0 * signal
    )
    sources = [levels, overlap] if overlap.count else [levels]
    moves = Evidence(sample.changes, 2 * signal - lagged - lagged.T, _worth(_snapshots(sample.changes)))
    by_change = moves.log_likelihood(shape, np.outer(2 * (1 - MEMORIES), SIZES**2).ravel(), layer)
    by_level = sum(source.evidence().log_likelihood(shape, SIZES**2, layer) for source in sources)
    perfect = float(np.interp(moves.worth, (0, MOST_EVIDENCE), PERFECT_CHANCES))
    perfect = DETERMINED_CHANCE if _determines_record(array) else perfect
    evidence = (by_change.reshape(len(MEMORIES), -1) + by_level) / correlation.repeats
    chances = chances_of(evidence + _log_prior(perfect))
    size = float(SIZES[np.searchsorted(chances.sum(axis=0).cumsum(), 0.5)])
    memory = float(MEMORIES @ chances.sum(axis=1))

    best = overlap if overlap.count > levels.count / 2 else levels
    sizes, deep = size * floor, DEEP_SHARE
    if correlation.layered and size:
        shapes = np.stack([correlation.varying(share) for share in DEEP_SHARES]) * np.outer(sizes, sizes)
        deep = DEEP_SHARES[(best.evidence().joint_log_likelihood(shapes) + np.log(DEEP_CHANCES)).argmax()]
    alike = correlation.varying(deep)
    varying = _own_sizes(best, alike * np.outer(sizes, sizes), correlation.parts(deep)[1], layer, usual > 0)
    offset_sizes = np.maximum(OFFSET_SHARE * size * usual, cycle_size / 2 * (usual > 0))
    offset, uncertain = infer_offsets(
        [source.long_mean(varying) for source in sources], offset_sizes[:, None] * cholesky(alike)
    )
    covariance = varying + uncertain
    total = covariance.trace()
    # What is not known of an offset lasts for ever, and so lengthens the error's memory.
    memory += (1 - memory) * uncertain.trace() / total if total else 0
    return ReadingErrors(covariance, memory, offset)


class _Levels:
    """Vectors about their own long mean, which is the offsets plus what the signal keeps in such a mean."""

    def __init__(
        self, vectors: np.ndarray, signal: np.ndarray, error: np.ndarray, repeats: float, slow: np.ndarray
    ) -> None:
        self.vectors, self.signal, self.repeats, self.slow = vectors, signal, repeats, slow
        self.count = _snapshots(vectors)
        self.seen = ~np.isnan(vectors).all(axis=0)
        self.mean = self.long_mean(error).mean

    def long_mean(self, error: np.ndarray) -> LongMean:
        return long_mean(
            self.vectors, np.ones(len(self.vectors)), self.signal, error, self.repeats, self.slow
        )

    @property
    def centred(self) -> np.ndarray:
        """A short record's mean is mostly signal, and stays in."""
        return self.vectors - self.mean * (self.count > 6 * self.repeats)

    def evidence(self) -> Evidence:
        return Evidence(self.centred, self.signal, _worth(max(self.count / self.repeats, min(self.count, 1))))


def _later_change(array: Array) -> np.ndarray:
    """The covariance of a warming, or the like, that would otherwise pass for an offset at every mooring."""
    layer, trend = array.probes.layer, array.probes.loadings @ array.prior.coefficients[1]
    change = LATER_RISE * (layer[:, None] == layer) + LATER_TREND * np.outer(trend, trend)
    # One or two moorings are more likely to stand in odd places, as by a coast.
    return change * (1 - 1 / len(np.unique(array.mooring))) ** 2


def _determines_record(array: Array) -> bool:
    """Whether a long record has no more patterns than there are readings, as an idealised one may.

    Such readings have no redundancy that could show an error, and the record no small scales to cause one.
    """
    modes = array.prior.modes
    if len(modes.scores) < 2 * len(array) or modes.unresolved.mean() > NEGLIGIBLE:
        return False
    cells = array.prior.cells(np.arange(0, len(modes.offset), len(modes.offset) // SURVEYED_CELLS + 1))
    variances = np.linalg.svd(cells.loadings @ array.prior.dynamics.patterns, compute_uv=False) ** 2
    return bool(variances[len(array) :].sum() <= NEGLIGIBLE * variances.sum())


def _own_sizes(
    levels: _Levels, common: np.ndarray, own: np.ndarray, layer: np.ndarray, free: np.ndarray
) -> np.ndarray:
    """The error covariance, with each reading's variance moved toward what its own residuals show.

    `own` is the correlation of what is added to it.
    """
    squares, claimed, counts = np.zeros((3, len(common)))
    covariance = levels.signal + common
    for rows, live in _blocks_by_layer(levels.centred, layer):
        precision = precision_of(covariance[np.ix_(live, live)])
        variance = 1 / precision.diagonal()
        squares[live] += np.square(rows @ precision * variance).sum(axis=0)
        claimed[live] += len(rows) * variance
        counts[live] += len(rows)
    if not levels.count:
        return common
    # The array's own misfit has gone into the common size already.
    misfit = np.median((squares / claimed.clip(1e-30))[levels.seen]) if levels.seen.sum() > 2 else 1.0
    claimed = max(misfit, 1.0) * claimed / counts.clip(1)
    excess = squares / counts.clip(1) - claimed
    luck = claimed**2 * (2 * levels.repeats / counts.clip(1) + MODEL_MISFIT**2) + 1e-30
    scatter = (SIZE_SCATTER * common.diagonal()) ** 2
    shrink = scatter / (scatter + luck) * free
    change = np.maximum(shrink * excess, -common.diagonal() / 2)
    kept = np.sqrt(1 + np.minimum(change, 0) / common.diagonal().clip(1e-30))
    added = np.sqrt(change.clip(0))
    return common * np.outer(kept, kept) + own * np.outer(added, added)


def _blocks_by_layer(vectors: np.ndarray, layer: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    layers = (np.flatnonzero(layer == at) for at in np.unique(layer))
    return [(rows, own[live]) for own in layers for rows, live in complete_blocks(vectors[:, own])]


def _snapshots(vectors: np.ndarray) -> int:
    """How many have any value."""
    return int(np.count_nonzero(~np.isnan(vectors).all(axis=1)))


def _worth(independent: float) -> float:
    return independent * MOST_EVIDENCE / (independent + MOST_EVIDENCE)


def _log_prior(perfect: float) -> np.ndarray:
    """(memories, sizes)"""
    real = chances_of(-((np.log(SIZES[1:]) / SIZE_SPREAD) ** 2) / 2)
    return np.log(np.outer(MEMORY_CHANCES, np.r_[perfect, (1 - perfect) * real]))
