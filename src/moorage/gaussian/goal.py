"""What an array is for, as a variance, and how a reading would bear on it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from moorage.blocks.passes import sum_rows
from moorage.gaussian.algebra import square_root
from moorage.gaussian.covariance import Probes, unresolved_between
from moorage.gaussian.prior import Prior

EXACT_CELLS = 768  # a field of no more cells than this, such as a network of stations, is taken cell by cell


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
            np.bincount(modes.layer, weights * sensitivity**2)
            / np.bincount(modes.layer, weights).clip(1e-300)
        ).clip(1e-300)
        if modes.layer.max() == 0:
            self.unit = float(size[0] * modes.scale[0])
        sensitivity = sensitivity / size[modes.layer]
        share = 1 / ((field is not None) + (index is not None))
        self._parts = [] if field is None else [_Cells(prior, share * field * sensitivity**2)]
        if index is not None:
            totals = np.bincount(modes.layer, index)
            for layer in np.flatnonzero(totals):
                inside = index * (modes.layer == layer) * sensitivity / totals[layer]
                self._parts.append(_Mean(prior, inside * np.sqrt(share / np.count_nonzero(totals))))
        self.variance = sum(part.variance for part in self._parts)
        self.unseen = float(np.average(prior.calibration.unseen[modes.layer], weights=weights))

    def cross(self, probes: Probes) -> np.ndarray:
        """(probes, components). Readings y take the squared norm of Cov(y)^-½ @ this off `variance`."""
        return np.hstack([part.cross(probes) for part in self._parts])

    def error(self, claimed: np.ndarray | float, perfect: np.ndarray | float) -> np.ndarray:
        """The RMSE, from the variance that some readings leave, and that the whole array would if perfect."""
        unseen = (self.unseen - 1) * np.minimum(perfect, claimed)
        return self.unit * np.sqrt(np.clip(claimed + unseen, 0, None))


class _Cells:
    """The weighted sum of the cells' variances."""

    def __init__(self, prior: Prior, weights: np.ndarray) -> None:
        self.prior, self.cells = prior, None
        modes, calibrated = prior.modes, weights * prior.gain**2
        if prior.locality or len(weights) <= EXACT_CELLS:
            rows, weights = _sample(weights)
            self.cells, self.roots = prior.cells(rows), np.sqrt(weights)
            own = self.cells.variance(prior.year_round) + prior.gain[rows] ** 2 * modes.unresolved[rows]
            self.variance = float(weights @ own)
        else:
            rows = slice(None) if weights.all() else np.flatnonzero(weights)
            loadings, shares = modes.loadings[rows], calibrated[rows]
            (form,) = sum_rows(_weighted_gram, loadings, shares)
            root = loadings.T * np.sqrt(shares) if len(loadings) <= len(form) else square_root(form)
            self.through_modes = prior.year_round @ root
            self.variance = float(np.vdot(form, prior.year_round) + calibrated @ modes.unresolved)

    def cross(self, probes: Probes) -> np.ndarray:
        if self.cells is None:
            return probes.loadings @ self.through_modes
        return _with_cells(self.prior, probes, self.cells) * self.roots


class _Mean:
    """The variance of one weighted sum of cells."""

    def __init__(self, prior: Prior, weights: np.ndarray) -> None:
        self.sum = WeightedSum(prior, weights)
        self.variance = float(self.sum.variance(prior.year_round))

    def cross(self, probes: Probes) -> np.ndarray:
        return self.sum.cross(probes, self.sum.prior.year_round, self.sum.prior.modes.unresolved)[:, None]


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


def _with_cells(prior: Prior, probes: Probes, cells: Probes) -> np.ndarray:
    resolved = prior.locality.between(probes, cells, prior.year_round)
    if (
        len(prior.points) > EXACT_CELLS
    ):  # a sampled cell stands for others, which a sensor on it does not read
        return resolved
    return resolved + unresolved_between(probes.operator, cells.operator, prior.modes.unresolved)


def _sample(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Up to `EXACT_CELLS` cells that stand for these weights, and the weight that each then has."""
    rows = np.flatnonzero(weights)
    if len(rows) <= EXACT_CELLS:
        return rows, weights[rows]
    total = weights.sum()
    marks = (np.arange(EXACT_CELLS) + np.random.default_rng(0).random(EXACT_CELLS)) / EXACT_CELLS
    rows, counts = np.unique(np.searchsorted(np.cumsum(weights), marks * total), return_counts=True)
    return rows, counts * total / EXACT_CELLS


def _weighted_gram(loadings: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray]:
    return ((loadings.T * weights.astype(np.float32)) @ loadings,)


def _sensitivity(prior: Prior) -> np.ndarray:
    """(cells,) how much the variable moves with the model's, as a root mean square over the record."""
    modes = prior.modes
    if prior.transform.is_linear:
        return np.ones(len(modes.layer))
    variance = np.einsum("ik,ik->i", modes.loadings, modes.loadings) * modes.scale**2
    return prior.transform.slope(modes.offset + variance, modes.layer)
