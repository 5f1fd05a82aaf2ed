"""What an array is for, as a variance, and how a reading would bear on it."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from moorage.blocks.passes import row_blocks, spread_sample, sum_rows
from moorage.gaussian.algebra import square_root
from moorage.gaussian.covariance import Probes, unresolved_between
from moorage.gaussian.prior import Prior

EXACT_CELLS = 768  # a field of no more cells than this, such as a network of stations, is taken cell by cell
SAMPLED_CELLS_A_MODE = 6  # stand for a larger one with local structure; a larger array has more modes
SLOPE_SNAPSHOTS = 128  # of the record, over which a logged variable's size is averaged
TINY = np.finfo(float).tiny  # so that a layer with no weight divides nothing by nothing


class Goal:
    """A sum of variances: of cells with `field` weights, of each layer's `index`, or the mean of both.

    The weights are by cell, and sum to 1. Variances are year-round, in units of `unit`².
    """

    def __init__(self, prior: Prior, field: np.ndarray | None, index: np.ndarray | None = None) -> None:
        modes, self.prior = prior.modes, prior
        sensitivity = _sensitivity(prior)
        weights = sum(part for part in (field, index) if part is not None)
        # With several layers, whose units differ, errors are shares of each layer's anomalies.
        self.unit = 1.0
        size = np.sqrt(
            np.bincount(modes.layer, weights * sensitivity**2) / np.bincount(modes.layer, weights).clip(TINY)
        ).clip(TINY)
        if modes.layer.max() == 0:
            self.unit = float(size[0] * modes.scale[0])
        sensitivity = sensitivity / size[modes.layer]
        share = 1 / ((field is not None) + (index is not None))
        self._parts: list[_Part] = [] if field is None else [_cells(prior, share * field * sensitivity**2)]
        if index is not None:
            totals = np.bincount(modes.layer, index)
            for layer in np.flatnonzero(totals):
                inside = index * (modes.layer == layer) * sensitivity / totals[layer]
                self._parts.append(
                    _Mean(WeightedSum(prior, inside * np.sqrt(share / np.count_nonzero(totals))))
                )
        self.unseen = float(np.average(prior.calibration.unseen[modes.layer], weights=weights))

    def with_covariance(self, prior: Prior) -> Goal:
        """For a prior that differs in its modes' covariance alone. It spares the passes over all cells."""
        goal = copy(self)
        goal.prior, goal._parts = prior, [part.with_covariance(prior) for part in self._parts]
        return goal

    @property
    def variance(self) -> float:
        return sum(part.variance for part in self._parts)

    def cross(self, probes: Probes) -> np.ndarray:
        """(probes, components). Readings y take the squared norm of Cov(y)^-½ @ this off `variance`."""
        return np.hstack([part.cross(probes) for part in self._parts])

    def error(self, claimed: np.ndarray | float, perfect: np.ndarray | float) -> np.ndarray:
        """The RMSE, from the variance that some readings leave, and that the whole array would if perfect."""
        unseen = (self.unseen - 1) * np.minimum(perfect, claimed)
        return self.unit * np.sqrt(np.clip(claimed + unseen, 0, None))


@dataclass(frozen=True)
class _SampledCells:
    """A weighted sum of the variances of some cells, which are all of them or stand for the rest."""

    prior: Prior
    cells: Probes
    weights: np.ndarray
    unresolved: float

    @cached_property
    def variance(self) -> float:
        return float(self.weights @ self.cells.variance(self.prior.year_round)) + self.unresolved

    def cross(self, probes: Probes) -> np.ndarray:
        prior = self.prior
        covariance = prior.locality.between(probes, self.cells, prior.year_round)
        # A sampled cell stands for others, which a sensor on it does not read.
        if len(prior.points) <= EXACT_CELLS:
            covariance += unresolved_between(probes.operator, self.cells.operator, prior.modes.unresolved)
        return covariance * np.sqrt(self.weights)

    def with_covariance(self, prior: Prior) -> _SampledCells:
        return replace(self, prior=prior)


@dataclass(frozen=True)
class _AllCells:
    """The same sum over every cell, when the modes say all: tr(R' S R), where R R' = Σ weight l l'."""

    covariance: np.ndarray
    root: np.ndarray
    unresolved: float

    @cached_property
    def _through_modes(self) -> np.ndarray:
        return self.covariance @ self.root

    @cached_property
    def variance(self) -> float:
        return float(np.vdot(self.root, self._through_modes)) + self.unresolved

    def cross(self, probes: Probes) -> np.ndarray:
        return probes.loadings @ self._through_modes

    def with_covariance(self, prior: Prior) -> _AllCells:
        return replace(self, covariance=prior.year_round)


@dataclass(frozen=True)
class _Mean:
    """The variance of one weighted sum of cells."""

    sum: WeightedSum

    @cached_property
    def variance(self) -> float:
        return float(self.sum.variance(self.sum.prior.year_round))

    def cross(self, probes: Probes) -> np.ndarray:
        return self.sum.cross(probes, self.sum.prior.year_round, self.sum.prior.modes.unresolved)[:, None]

    def with_covariance(self, prior: Prior) -> _Mean:
        return _Mean(replace(self.sum, prior=prior))


_Part = _SampledCells | _AllCells | _Mean


def _cells(prior: Prior, weights: np.ndarray) -> _SampledCells | _AllCells:
    modes = prior.modes
    if prior.locality or len(weights) <= EXACT_CELLS:
        rows, weights = _sample(weights, max(EXACT_CELLS, SAMPLED_CELLS_A_MODE * modes.loadings.shape[1]))
        unresolved = float(weights @ (prior.gain[rows] ** 2 * modes.unresolved[rows]))
        return _SampledCells(prior, prior.cells(rows), weights, unresolved)
    calibrated = weights * prior.gain**2
    weighted = slice(None) if weights.all() else np.flatnonzero(weights)
    (gram,) = sum_rows(_weighted_gram, modes.loadings[weighted], calibrated[weighted])
    return _AllCells(prior.year_round, square_root(gram), float(calibrated @ modes.unresolved))


@dataclass(frozen=True)
class WeightedSum:
    """A weighted sum of the cells' anomalies. `covariance` is the modes', or a stack of them."""

    prior: Prior
    weights: np.ndarray

    @cached_property
    def pattern(self) -> np.ndarray:
        return ((self.weights * self.prior.gain).astype(np.float32) @ self.prior.modes.loadings).astype(float)

    @cached_property
    def _stand_ins(self) -> tuple[Probes, np.ndarray]:
        rows, sizes = _sample(np.abs(self.weights))
        return self.prior.cells(rows), sizes * np.sign(self.weights[rows])

    def variance(self, covariance: np.ndarray) -> np.ndarray:
        prior = self.prior
        unresolved = np.square(self.weights * prior.gain) @ prior.modes.unresolved
        if not prior.locality:
            return covariance @ self.pattern @ self.pattern + unresolved
        cells, weights = self._stand_ins
        return prior.locality.between(cells, cells, covariance) @ weights @ weights + unresolved

    def cross(self, probes: Probes, covariance: np.ndarray, unresolved: np.ndarray) -> np.ndarray:
        own = probes.operator(self.weights * self.prior.gain * unresolved)
        if not self.prior.locality:
            return covariance @ self.pattern @ probes.loadings.T + own
        cells, weights = self._stand_ins
        return self.prior.locality.between(probes, cells, covariance) @ weights + own


def _sample(weights: np.ndarray, size: int = EXACT_CELLS) -> tuple[np.ndarray, np.ndarray]:
    """Up to `size` cells that stand for these weights, and the weight that each then has."""
    rows = np.flatnonzero(weights)
    if len(rows) <= size:
        return rows, weights[rows]
    total = weights.sum()
    marks = (np.arange(size) + np.random.default_rng(0).random(size)) / size
    rows, counts = np.unique(np.searchsorted(np.cumsum(weights), marks * total), return_counts=True)
    return rows, counts * total / size


def _weighted_gram(loadings: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray]:
    weighted = loadings * np.sqrt(weights, dtype=np.float32)[:, None]
    return (weighted.T @ weighted,)


def _sensitivity(prior: Prior) -> np.ndarray:
    """(cells,) how much the variable moves with the model's, as a root mean square over the record."""
    modes = prior.modes
    if prior.transform.is_linear:
        return np.ones(len(modes.layer))
    # Taken from the record's own maps, since a log-normal tail would overstate that of rain.
    scores = spread_sample(np.arange(len(modes.scores)), SLOPE_SNAPSHOTS, np.random.default_rng(0))
    scores, squares = modes.scores[scores].astype(np.float32), np.empty(len(modes.layer))
    for rows in row_blocks(len(squares), len(scores)):
        scale = modes.scale[rows]
        values = modes.offset[rows] + scale * (
            scores @ modes.loadings[rows].T + scale * modes.unresolved[rows]
        )
        squares[rows] = np.square(prior.transform.slope(values, modes.layer[rows])).mean(axis=0)
    return np.sqrt(squares)
