"""The state that the smoother carries, and how each cell depends on it.

The state is the perfect readings, then the amplitudes of the leading EOFs, whitened by their covariance in
the season. So its prior is always N(0, I), its size does not depend on the grid, and the rest of the field
is a regression on it plus a residual that no reading can reach.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from moorage.blocks.passes import row_blocks
from moorage.gaussian.algebra import cholesky
from moorage.gaussian.dynamics import MOST_MOMENTUM, momentum_of
from moorage.gaussian.observations import Array
from moorage.gaussian.planning.goal import WeightedSum

MOST_MOMENTUM_READINGS = 128  # with more, neighbours in space say what the step before last would
MOST_GAIN = 0.9999  # of the transition, which rounding must not take past 1
MOMENTUM_DAYS = 20  # means over longer steps show next to none
OWN_CHANGES = (
    0.4  # EOFs make such quick changes too alike from place to place, so this share is each one's own
)
KEPT_VALUES = 2**26  # of the seasons' regressions; those of a larger field are made anew each time


class State:
    def __init__(self, array: Array, with_memory: bool, step_days: float) -> None:
        self.array, self.prior, self.readings = array, array.prior, len(array)
        dynamics = self.prior.dynamics
        tracked = dynamics.tracked if with_memory else 0
        # The amplitudes are those of the part of the covariance that holds at any distance.
        self.amplitudes = np.linalg.pinv(dynamics.patterns)[:tracked] if tracked else dynamics.patterns.T[:0]
        self.size, self.with_memory = self.readings + len(self.amplitudes), with_memory
        trained = self.prior.modes.clock.step_days
        self.with_momentum = (
            step_days < MOMENTUM_DAYS and step_days < 1.5 * trained and len(array) <= MOST_MOMENTUM_READINGS
        )
        self.roots = cholesky(self._joint(array.covariance, self.prior.covariance))
        self.whiten = np.linalg.inv(self.roots)
        self._regressions: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    @cached_property
    def transition(self) -> np.ndarray:
        """E[state(t + 1) | state(t)] = transition @ state(t)

        With momentum, the state goes on to hold what the readings were a step before, beyond what it
        implies: the backward residuals of a lattice filter, whose prior is N(0, I) too.
        """
        if not self.with_memory:
            return np.zeros((self.size, self.size))
        array, prior, own = self.array, self.prior, self.readings
        root = cholesky(self._joint(array.year_round, prior.year_round))
        whiten = np.linalg.inv(root)
        lagged = array.lag_covariance
        if self.with_momentum:
            changes = 2 * array.year_round - lagged - lagged.T
            lagged = lagged + OWN_CHANGES / 2 * (changes - np.diag(changes.diagonal()))
        left, gains, right = np.linalg.svd(
            whiten @ self._joint(lagged, prior.dynamics.lag_covariance) @ whiten.T
        )
        gains = gains.clip(max=MOST_GAIN)
        step, fresh = (left * gains) @ right, np.sqrt(1 - gains**2)
        if not self.with_momentum:
            return step
        # The state's residuals given the step before and the step after, and the readings' parts of them.
        ahead, behind = (left * fresh) @ left.T, (right.T * fresh) @ right
        (ahead_basis, ahead_root), (behind_basis, behind_root) = (
            np.linalg.qr((root[:own] @ residual).T) for residual in (ahead, behind)
        )
        momentum = momentum_of(array.history, prior.modes.clock.steps)
        left, gains, right = np.linalg.svd(np.linalg.solve(ahead_root.T, momentum[:, None] * behind_root.T))
        carried = ahead_basis @ (left * gains.clip(max=MOST_MOMENTUM)) @ right
        return np.block(
            [[step, ahead @ carried], [behind_basis.T @ behind, -behind_basis.T @ step.T @ carried]]
        )

    def observe(self, season: int) -> np.ndarray:
        """(readings, state): from the state to perfect readings."""
        return self.roots[season, : self.readings]

    def anomalies(self, season: int, states: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """(states, cells): what to expect given these states, on top of a field with these `scores`."""
        prior, loadings, gain = self.prior, self.prior.modes.loadings, self.prior.gain
        if prior.locality or np.ptp(prior.calibration.variance):
            usual = scores.astype(np.float32) @ loadings.T
            return usual + states.astype(np.float32) @ self.regression(season)[0].T
        # One product with the loadings does it all, which matters on a large grid.
        anomalies = (scores + gain[0] * states @ self._through_modes(season).T).astype(
            np.float32
        ) @ loadings.T
        rows, own = self._under_sensors(season)
        anomalies[:, rows] += gain[0] * states @ own.T
        return anomalies

    def regression(self, season: int) -> tuple[np.ndarray, np.ndarray]:
        """(cells, state) slopes, and each cell's residual variance, before `Calibration.unseen`."""
        if season in self._regressions:
            return self._regressions[season]
        prior, modes = self.prior, self.prior.modes
        if prior.locality:
            blocks = row_blocks(len(modes.loadings), self.size)
            slopes = np.concatenate([self._local_slopes(season, rows) for rows in blocks])
        else:
            slopes = modes.loadings @ self._through_modes(season).astype(np.float32)
        rows, own = self._under_sensors(season)
        slopes[rows] += own
        variance = prior.resolved_variance[season] + modes.unresolved
        variance[rows] += prior.nugget
        gain = prior.gain.astype(np.float32)
        residual = (variance - np.einsum("id,id->i", slopes, slopes)).clip(0) * gain**2
        residual[self.array.operator.whole_cells] = 0  # the difference above would be all rounding
        slopes *= gain[:, None]
        if (len(self._regressions) + 1) * slopes.size > KEPT_VALUES:
            self._regressions.clear()
        self._regressions[season] = slopes, residual
        return slopes, residual

    def regress_sum(self, total: WeightedSum) -> tuple[np.ndarray, np.ndarray]:
        """The same for a weighted sum of cells, in every season."""
        prior = self.prior
        with_readings = total.cross(self.array.probes, prior.covariance, prior.sensed_variance)
        with_amplitudes = prior.locality.global_share * prior.covariance @ total.pattern @ self.amplitudes.T
        slopes = np.einsum("sde,se->sd", self.whiten, np.hstack([with_readings, with_amplitudes]))
        rows = np.unique(self.array.operator.rows)
        nugget = prior.nugget * np.square(total.weights[rows] * prior.gain[rows]).sum()
        return slopes, (total.variance(prior.covariance) + nugget - np.square(slopes).sum(axis=1)).clip(0)

    def _joint(self, among_readings: np.ndarray, of_modes: np.ndarray) -> np.ndarray:
        functionals = np.vstack([self.array.probes.loadings, self.amplitudes])
        joint = self.prior.locality.global_share * functionals @ of_modes @ functionals.T
        joint[..., : self.readings, : self.readings] = among_readings
        return joint

    def _through_modes(self, season: int) -> np.ndarray:
        functionals = np.vstack([self.array.probes.loadings, self.amplitudes])
        return self.prior.covariance[season] @ (self.whiten[season] @ functionals).T

    def _under_sensors(self, season: int) -> tuple[np.ndarray, np.ndarray]:
        """A sensor also sees the part of its own cells that the modes miss."""
        rows, weights = self.array.probes.operator.dense()
        return rows, (
            self.whiten[season, :, : self.readings] @ (weights * self.prior.sensed_variance[rows])
        ).T

    def _local_slopes(self, season: int, block: slice) -> np.ndarray:
        prior, sensors, covariance = self.prior, self.array.probes, self.prior.covariance[season]
        cells, gain = prior.cells(np.arange(block.start, block.stop)), prior.gain[block]
        variances = (prior.resolved_variance[season, block] * gain**2, sensors.variance(covariance))
        cross = cells.loadings @ (covariance @ np.vstack([sensors.loadings, self.amplitudes]).T)
        cross[:, : self.readings] = prior.locality.blend(cross[:, : self.readings], cells, sensors, variances)
        cross[:, self.readings :] *= prior.locality.global_share
        return (cross @ self.whiten[season].T / gain[:, None]).astype(np.float32)
