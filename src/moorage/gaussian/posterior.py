"""`condition`: from a prior and observations to the field's mean, standard deviation and samples."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from moorage.blocks.threads import map_threads
from moorage.gaussian.goal import WeightedSum
from moorage.gaussian.kalman import Memory, System
from moorage.gaussian.members import Members
from moorage.gaussian.observations import Array, Observations
from moorage.gaussian.state import State

INTERVAL_STDS = 1.96  # 95% of a Gaussian
LEAST_STD = 5e-4  # in units of scale; single precision cannot promise less
DOUBT_STDS = 2.5  # a reading that may be a true extreme lies within this many of the map
KEPT_VALUES = 2**26  # of error maps, which later snapshots may share
SKEWED_INDEX_MEMBERS = 200  # an index of a transformed field has no closed form


def condition(array: Array, observations: Observations, memory: Memory = "both") -> Posterior:
    """`memory` is which other snapshots' readings count: "both" earlier and later, the "past", or "none"."""
    return Posterior(
        System(State(array, memory != "none", observations.clock.step_days), observations, memory)
    )


class Posterior:
    """Maps are float32 (snapshots, cells) in the field's units, made for a span of snapshots at a time."""

    def __init__(self, system: System) -> None:
        self.system, self.state, self.prior = system, system.state, system.state.prior
        solved = system.solve(system.observations.anomalies[..., None])
        self.mean, self.covariances, self.which = solved.mean[..., 0], solved.covariances, solved.which
        self.doubts = self._widen_for_doubts()
        self.scores = self.prior.cycle.terms(system.observations.clock) @ self.prior.coefficients
        self._stds: dict[int, np.ndarray] = {}

    def fields(self, span: slice) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation."""
        return self.prior.transform.moments(*self.gaussian(span), self.prior.modes.layer)

    def maps(self, span: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Those, and the lower and upper ends of the 95% interval."""
        transform, layer = self.prior.transform, self.prior.modes.layer
        mean, std = self.gaussian(span)
        reach = np.float32(INTERVAL_STDS) * std
        lower, upper = transform.inverse(mean - reach, layer), transform.inverse(mean + reach, layer)
        return *transform.moments(mean, std, layer), lower, upper

    def gaussian(self, span: slice) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard deviation of the model's own variable, before any transform is undone."""
        modes, season, which = self.prior.modes, self.system.season[span], self.which[span]
        mean, std = np.empty((2, len(season), len(modes.offset)), np.float32)

        def fill(its_season: int) -> None:
            group = np.flatnonzero(season == its_season)
            mean[group] = self.gaussian_mean(its_season, self.mean[span][group], self.scores[span][group])
            for known in np.unique(which[group]):
                std[which == known] = self._std(its_season, known)

        _ = self.prior.resolved_variance  # made once, before the threads ask for it
        map_threads(fill, np.unique(season).tolist())
        return mean, std

    def gaussian_mean(self, season: int, states: np.ndarray, scores: np.ndarray) -> np.ndarray:
        modes = self.prior.modes
        values = self.state.anomalies(season, states, scores)
        values *= modes.scale
        values += modes.offset.astype(np.float32)
        return values

    def index(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A weighted sum of cells, and its standard deviation, which counts the covariance between them."""
        prior, modes, season = self.prior, self.prior.modes, self.system.season
        if not prior.transform.is_linear:
            return self._skewed_index(weights)
        scaled = weights * modes.scale
        slopes, residual = self.state.regress_sum(WeightedSum(prior, scaled))
        usual = weights @ modes.offset + self.scores @ (scaled.astype(np.float32) @ modes.loadings)
        unseen = np.average(prior.calibration.unseen[modes.layer], weights=np.abs(scaled))
        reach = slopes.copy()
        reach[:, self.state.readings :] *= np.sqrt(unseen)
        variance = np.empty(len(self.covariances))
        for known, first in zip(*np.unique(self.which, return_index=True), strict=True):
            own = reach[season[first]]
            variance[known] = own @ self.covariances[known] @ own + unseen * residual[season[first]]
        least = (LEAST_STD * np.abs(scaled).sum()) ** 2
        return usual + (slopes[season] * self.mean).sum(axis=1), np.sqrt(variance[self.which].clip(least))

    def members(self, count: int, seed: int = 0) -> Members:
        return Members(self, count, seed)

    @cached_property
    def unseen_gain(self) -> np.ndarray:
        """(cells,) the calibration of the errors that perfect readings would leave."""
        return np.sqrt(self.prior.calibration.unseen).astype(np.float32)[self.prior.modes.layer]

    def _std(self, season: int, known: int) -> np.ndarray:
        if (std := self._stds.get(known)) is not None:
            return std
        (slopes, residual), covariance = self.state.regression(season), self.covariances[known]
        own, gain = self.state.readings, self.unseen_gain
        sensed, rest = slopes[:, :own], slopes[:, own:]
        variance = np.einsum("id,id->i", sensed @ covariance[:own, :own], sensed) + gain**2 * residual
        if rest.size:
            variance += 2 * gain * np.einsum("id,id->i", rest @ covariance[own:, :own], sensed)
            variance += gain**2 * np.einsum("id,id->i", rest @ covariance[own:, own:], rest)
        std = np.sqrt(variance.clip(LEAST_STD**2)) * self.prior.modes.scale
        if len(self._stds) * std.size < KEPT_VALUES:
            self._stds[known] = std
        return std

    def _widen_for_doubts(self) -> list[tuple[int, int, np.ndarray]]:
        """Stretch the covariance toward each doubted reading. Returns (snapshot, sensor, stretch)."""
        system, seen, doubts = self.system, self.system.observations, []
        misses = seen.read.copy()
        for season in np.unique(system.season):
            misses[system.season == season] -= (
                self.mean[system.season == season] @ self.state.observe(season).T
            )
        doubted = np.abs(misses) > seen.tolerance
        for snapshot in np.flatnonzero(doubted.any(axis=1)):
            covariance = widened = self.covariances[self.which[snapshot]]
            for sensor in np.flatnonzero(doubted[snapshot]):
                observe, miss = self.state.observe(system.season[snapshot])[sensor], misses[snapshot, sensor]
                cross = covariance @ observe
                variance = cross @ observe + LEAST_STD**2
                if (lacking := (miss / DOUBT_STDS) ** 2 - variance) > 0:
                    stretch = cross * np.sign(miss) * np.sqrt(lacking) / variance
                    widened = widened + np.outer(stretch, stretch).astype(np.float32)
                    doubts.append((int(snapshot), int(sensor), stretch))
            if widened is not covariance:
                self.which[snapshot] = len(self.covariances)
                self.covariances.append(widened)
        # A covariance that no snapshot has any more is let go.
        kept, self.which = np.unique(self.which, return_inverse=True)
        self.covariances = [self.covariances[known] for known in kept]
        return doubts

    def _skewed_index(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        members = self.members(SKEWED_INDEX_MEMBERS)
        rows = np.flatnonzero(weights)
        sums = [members.member(number, rows) @ weights[rows] for number in range(SKEWED_INDEX_MEMBERS)]
        return self.fields(slice(None))[0] @ weights, np.std(sums, axis=0)
