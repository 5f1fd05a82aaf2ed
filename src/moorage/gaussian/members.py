"""Samples of the posterior that are coherent in space and time.

A member is the mean plus the error that the smoother makes on a simulated field (Durbin and Koopman 2002).
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from moorage.field.area import EARTH_RADIUS_KM
from moorage.gaussian.algebra import cholesky, square_root
from moorage.gaussian.covariance import Probes

if TYPE_CHECKING:
    from moorage.gaussian.posterior import Posterior

# Functions of distance are drawn as sums of random waves (Rahimi and Recht 2007), new for each member.
TAPER_WAVES, KERNEL_WAVES = 8, 64


class Members:
    def __init__(self, posterior: Posterior, count: int, seed: int) -> None:
        self.posterior, self.count, self.seed = posterior, count, seed
        self.system, self.state, self.prior = posterior.system, posterior.state, posterior.prior
        self.state_errors, self.mode_roots = self._simulate(), cholesky(self.prior.covariance)

    def _simulate(self) -> np.ndarray:
        """(snapshots, state, members): the errors in the state."""
        system, own, rng = self.system, self.state.size, np.random.default_rng(self.seed)
        identity = np.eye(system.size)
        truths = np.empty((len(system.season), own, self.count))
        readings = np.full((*system.live.shape, self.count), np.nan)
        truth, shock_roots = rng.standard_normal((system.size, self.count)), {}
        for snapshot, live in enumerate(system.live):
            if snapshot:
                if (key := (system.gaps[snapshot], system.epoch[snapshot])) not in shock_roots:
                    transition = system.advance(snapshot, identity)
                    shock_roots[key] = square_root(identity - transition @ transition.T)
                shock = shock_roots[key] @ rng.standard_normal((shock_roots[key].shape[1], self.count))
                truth = system.advance(snapshot, truth) + shock
            observe, noise = system.measurement(snapshot)
            truths[snapshot] = truth[:own]
            readings[snapshot, live] = observe @ truth + cholesky(noise) @ rng.standard_normal(
                (len(noise), self.count)
            )
        errors = truths - system.solve(readings).mean
        # A run of doubted readings is true or false as a whole.
        belief = rng.standard_normal((self.state.readings, self.count))
        for snapshot, stretches in self.posterior.doubts.items():
            errors[snapshot] += np.array(list(stretches.values())).T @ belief[list(stretches)]
        return errors

    def member(self, number: int, rows: np.ndarray | None = None) -> np.ndarray:
        """(snapshots, cells) in the field's units, at all cells or at `rows`."""
        posterior, prior, state, modes = self.posterior, self.prior, self.state, self.prior.modes
        rows = np.arange(len(modes.offset)) if rows is None else rows
        errors, own = self.state_errors[..., number], state.readings
        free = _FreeField(self, rows, np.random.default_rng([self.seed, number]))
        values = np.empty((len(errors), len(rows)), np.float32)
        for season in np.unique(self.system.season):
            group = np.flatnonzero(self.system.season == season)
            # What a free field has beyond its own regression on the state is a draw of the residual.
            at_cells, in_state = free.draw(season, group)
            in_state[:, own:] -= errors[group, own:]
            slopes = state.regression(season)[0][rows]
            unseen = at_cells - in_state.astype(np.float32) @ slopes.T
            sensed = errors[group, :own].astype(np.float32) @ slopes[:, :own].T
            spread = np.sqrt(posterior.spread[group], dtype=np.float32)[:, modes.layer[rows]]
            error = sensed + spread * unseen * posterior.unseen_gain[rows]
            mean = posterior.gaussian_mean(season, posterior.mean[group], posterior.scores[group])
            values[group] = mean[:, rows] + error * modes.scale[rows] * posterior.stretch[group]
        return prior.transform.inverse(values, modes.layer[rows])


class _FreeField:
    """One draw of the prior's anomalies, at some cells and at the sensors, with the residual's memory."""

    def __init__(self, members: Members, rows: np.ndarray, rng: np.random.Generator) -> None:
        self.members, self.rows, self.rng = members, rows, rng
        prior, self.locality = members.prior, members.prior.locality
        self.cells, self.sensors = prior.cells(rows), members.state.array.probes
        modes, layers = len(prior.year_round), len(prior.calibration.variance)
        self.amplitudes = self._lasting(modes)
        self.tapered = self._lasting(TAPER_WAVES * bool(self.locality.taper_share), modes)
        # Each layer's own, and then as many that span the layers.
        kinds = layers * (2 if layers > 1 else 1)
        self.eddies = self._lasting(kinds, KERNEL_WAVES * bool(self.locality.kernel_share))
        self.taper_waves = self._waves(TAPER_WAVES, self.locality.taper_km)
        self.kernel_waves = self._waves(KERNEL_WAVES, self.locality.kernel_km)

        sensed, self.weights = self.sensors.operator.dense()
        every = np.union1d(rows, sensed)
        variance = np.where(
            np.isin(every, sensed), prior.sensed_variance[every], prior.modes.unresolved[every]
        )
        unresolved = self._lasting(len(every)) * np.sqrt(variance).astype(np.float32)
        self.at_cells = unresolved[:, np.searchsorted(every, rows)] * prior.gain[rows].astype(np.float32)
        self.at_sensors = unresolved[:, np.searchsorted(every, sensed)] @ self.weights.T

    def draw(self, season: int, snapshots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The anomalies at the cells, and the state."""
        state, root = self.members.state, self.members.mode_roots[season]
        amplitudes = np.sqrt(self.locality.global_share) * self.amplitudes[snapshots] @ root.T
        at_cells, at_sensors = (
            amplitudes @ probes.loadings.T + self._local(probes, root, snapshots) + unresolved[snapshots]
            for probes, unresolved in ((self.cells, self.at_cells), (self.sensors, self.at_sensors))
        )
        return at_cells, np.hstack([at_sensors, amplitudes @ state.amplitudes.T]) @ state.whiten[season].T

    def _local(self, probes: Probes, root: np.ndarray, snapshots: np.ndarray) -> np.ndarray | float:
        locality, total = self.locality, 0.0
        if not locality:
            return total
        loadings = probes.loadings @ root
        if locality.taper_share:
            share, waves = (1 - locality.kernel_share) * locality.taper_share, self.taper_waves(probes.points)
            for wave, amplitudes in zip(waves, self.tapered[snapshots].swapaxes(0, 1), strict=True):
                total = total + np.sqrt(share) * wave * (amplitudes @ loadings.T)
        if locality.kernel_share:
            waves = self.kernel_waves(probes.points) * np.linalg.norm(loadings, axis=1)
            reach = np.eye(probes.vertical.shape[1])[probes.layer]
            if reach.shape[1] > 1:
                deep = locality.kernel_deep
                reach = np.hstack([np.sqrt(1 - deep) * reach, np.sqrt(deep) * probes.vertical])
            for weights, amplitudes in zip(reach.T, self.eddies[snapshots].swapaxes(0, 1), strict=True):
                total = total + amplitudes @ (np.sqrt(locality.kernel_share) * weights * waves)
        return total

    def _waves(self, count: int, length_km: float) -> Callable[[np.ndarray], np.ndarray]:
        """(waves, points), whose products sum to a Gaussian of the distance on average, and to 1 at none."""
        numbers = self.rng.standard_normal((count // 2, 3)) * EARTH_RADIUS_KM / length_km

        def waves(points: np.ndarray) -> np.ndarray:
            phase = numbers @ points.T
            return np.vstack([np.cos(phase), np.sin(phase)]) / np.sqrt(len(phase))

        return waves

    def _lasting(self, *shape: int) -> np.ndarray:
        """(snapshots, *shape) of unit variance, each an autoregression in time."""
        system = self.members.system
        memory = system.state.prior.dynamics.local_memory if system.state.with_memory else 0.0
        series = self.rng.standard_normal((len(system.gaps), *shape), np.float32)
        for snapshot in range(1, len(series) if series.size else 0):
            kept = memory ** system.gaps[snapshot]
            series[snapshot] = kept * series[snapshot - 1] + (1 - kept**2) ** 0.5 * series[snapshot]
        return series
