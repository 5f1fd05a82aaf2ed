"""`condition`: from a prior and observations to the field's mean, standard deviation and samples."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from moorage.blocks.passes import row_blocks
from moorage.blocks.threads import map_threads
from moorage.gaussian.kalman import Memory, System
from moorage.gaussian.liveliness import spread_by
from moorage.gaussian.members import Members
from moorage.gaussian.observations import Array, Observations
from moorage.gaussian.planning.goal import WeightedSum
from moorage.gaussian.state import State

INTERVAL_STDS = 1.96  # 95% of a Gaussian
LEAST_STD = 1e-3  # in units of scale; single precision cannot promise less
DOUBT_STDS = 2.5  # a reading that may be a true extreme lies within this many of the map
KEPT_VALUES = 2**26  # of error maps, which later snapshots may share
INDEX_MEMBERS = 100  # an index of a transformed or bounded field has no closed form
BOUNDED_SHARE = 0.1  # of an index's weight, that may be near a bound before that matters
INDEX_VALUES = 2**23  # of its maps that are made at a time


def condition(
    array: Array, observations: Observations, memory: Memory = "both", liveliness: np.ndarray | float = 1.0
) -> Posterior:
    """`memory` is which other snapshots' readings count: "both" earlier and later, the "past", or "none".

    `liveliness` multiplies the field's variance, by snapshot and layer.
    """
    state = State(array, memory != "none", observations.clock.step_days)
    return Posterior(System(state, observations, memory), liveliness)


class Posterior:
    """Maps are float32 (snapshots, cells) in the field's units, made for a span of snapshots at a time."""

    def __init__(self, system: System, liveliness: np.ndarray | float) -> None:
        self.system, self.state, self.prior = system, system.state, system.state.prior
        solved = system.solve(system.observations.anomalies[..., None])
        self.mean, self.covariances, self.which = solved.mean[..., 0], solved.covariances, solved.which
        self.doubts = self._reach_to_doubts()
        clock, layers = system.observations.clock, np.ones(len(self.prior.calibration.variance))
        self.scores, self.stretch = self.prior.expected_scores(clock), self.prior.stretch(clock)
        self.mean *= self.stretch
        self.spread = self.prior.narrowing(clock) * layers * liveliness  # on the field's variance
        self._variances: dict[int, np.ndarray] = {}

    def fields(self, span: slice) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation."""
        mean, std = self._maps(span, with_interval=False)
        return mean, std

    def maps(self, span: slice) -> tuple[np.ndarray, ...]:
        """Those, and the lower and upper ends of the 95% interval."""
        return tuple(self._maps(span, with_interval=True))

    def _maps(self, span: slice, with_interval: bool) -> np.ndarray:
        transform, layer = self.prior.transform, self.prior.modes.layer
        snapshots, season = np.arange(len(self.which))[span], self.system.season[span]
        maps = np.empty((4 if with_interval else 2, len(snapshots), len(layer)), np.float32)

        def fill(its_season: int) -> None:
            group = np.flatnonzero(season == its_season)
            mean, std = self._gaussian(its_season, snapshots[group])
            if with_interval:
                reach = np.float32(INTERVAL_STDS) * std
                maps[2, group] = transform.inverse(mean - reach, layer)
                maps[3, group] = transform.inverse(mean + reach * self._upper_tail, layer)
            std = transform.within_bounds(mean, std, layer)
            maps[0, group], maps[1, group] = transform.moments(mean, std, layer)

        _ = self.prior.resolved_variance  # made once, before the threads ask for it
        map_threads(fill, np.unique(season).tolist())
        return maps

    def _gaussian(self, season: int, snapshots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard deviation of the model's own variable, before any transform is undone."""
        modes, (distinct, which) = self.prior.modes, np.unique(self.which[snapshots], return_inverse=True)
        maps = np.stack(self._error_maps(season, distinct.tolist()))
        factor = self.spread[snapshots].astype(np.float32)
        variance = spread_by(
            factor[:, modes.layer] if factor.shape[1] > 1 else factor,
            maps[which] if len(maps) > 1 else maps,
            self._perfect_map(season),
        )
        for at, snapshot in enumerate(snapshots.tolist()):
            if snapshot in self.doubts:
                further = np.array(list(self.doubts[snapshot].values()), np.float32)
                moves = np.hstack([further @ reach for _, reach in self._reaches(season)])
                variance[at] += np.einsum("dc,dc->c", moves, moves)
        std = np.sqrt(variance, out=variance)
        std *= modes.scale
        if (stretch := self.stretch[snapshots]).max() > 1:
            std *= stretch.astype(np.float32)
        return self.gaussian_mean(season, self.mean[snapshots], self.scores[snapshots]), std

    def gaussian_mean(self, season: int, states: np.ndarray, scores: np.ndarray) -> np.ndarray:
        modes = self.prior.modes
        values = self.state.anomalies(season, states, scores)
        values *= modes.scale
        values += modes.offset.astype(np.float32)
        return values

    def index(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A weighted sum of cells, and its standard deviation, which counts the covariance between them."""
        prior, modes, season = self.prior, self.prior.modes, self.system.season
        if not self._is_gaussian(weights):
            return self._sampled_index(weights)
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
        perfect = np.square(reach[:, self.state.readings :]).sum(axis=1) + unseen * residual
        factor = self.spread @ np.bincount(modes.layer, np.abs(scaled)) / np.abs(scaled).sum()
        variance = spread_by(factor, variance[self.which], perfect[season])
        for snapshot, stretches in self.doubts.items():
            variance[snapshot] += np.square(
                np.array(list(stretches.values())) @ reach[season[snapshot]]
            ).sum()
        least = (LEAST_STD * np.abs(scaled).sum()) ** 2
        return usual + (slopes[season] * self.mean).sum(axis=1), self.stretch[:, 0] * np.sqrt(
            variance.clip(least)
        )

    def members(self, count: int, seed: int = 0) -> Members:
        return Members(self, count, seed)

    @cached_property
    def unseen_gain(self) -> np.ndarray:
        """(cells,) the calibration of the errors that perfect readings would leave."""
        return np.sqrt(self.prior.calibration.unseen).astype(np.float32)[self.prior.modes.layer]

    @cached_property
    def _upper_tail(self) -> np.ndarray | float:
        """(cells,) A logarithm leaves showers skewed, which validation cannot see in the modes."""
        modes, logged = self.prior.modes, self.prior.transform.logged
        return (
            1.0 if modes.tails is None else np.where(logged, modes.tails, 1).astype(np.float32)[modes.layer]
        )

    def _reaches(self, season: int) -> Iterator[tuple[slice, np.ndarray]]:
        """How an error in the state reaches each block of cells: (state, cells)."""
        slopes = self.state.regression(season)[0]
        for rows in row_blocks(len(slopes), 2 * self.state.size):
            reach = slopes[rows].T.copy()
            reach[self.state.readings :] *= self.unseen_gain[rows]
            yield rows, reach

    def _error_maps(self, season: int, distinct: list[int]) -> list[np.ndarray]:
        """Variances for these of the covariances. A block of cells serves all of them while in cache."""
        known = {one: self._variances[one] for one in distinct if one in self._variances}
        if new := [one for one in distinct if one not in known]:
            variances = np.tile(self.state.regression(season)[1] * self.unseen_gain**2, (len(new), 1))
            for rows, reach in self._reaches(season):
                for one, variance in zip(new, variances, strict=True):
                    variance[rows] += np.einsum("dc,dc->c", self.covariances[one] @ reach, reach)
            known |= zip(new, variances.clip(LEAST_STD**2), strict=True)
            if len(self._variances) * variances.shape[1] < KEPT_VALUES:
                self._variances |= known
        return [known[one] for one in distinct]

    def _perfect_map(self, season: int) -> np.ndarray:
        """The variances that a snapshot's perfect readings would leave."""
        slopes, residual = self.state.regression(season)
        unread = slopes[:, self.state.readings :]
        return (residual + np.einsum("ca,ca->c", unread, unread)) * self.unseen_gain**2

    def _reach_to_doubts(self) -> dict[int, dict[int, np.ndarray]]:
        """By snapshot and sensor: a further error in the state, by which the bars reach a doubted reading."""
        system, seen = self.system, self.system.observations
        misses = seen.read.copy()
        doubts: dict[int, dict[int, np.ndarray]] = defaultdict(dict)
        for season in np.unique(system.season):
            misses[system.season == season] -= (
                self.mean[system.season == season] @ self.state.observe(season).T
            )
        for snapshot, sensor in np.argwhere(np.abs(misses) > seen.tolerance).tolist():
            observe, miss = self.state.observe(system.season[snapshot])[sensor], misses[snapshot, sensor]
            cross = self.covariances[self.which[snapshot]] @ observe
            variance = cross @ observe + LEAST_STD**2
            if (lacking := (miss / DOUBT_STDS) ** 2 - variance) > 0:
                doubts[snapshot][sensor] = cross * np.sign(miss) * np.sqrt(lacking) / variance
        return dict(doubts)

    def _is_gaussian(self, weights: np.ndarray) -> bool:
        """Whether a sum is of cells that are not transformed, and of which few ever come near a bound."""
        modes, transform, rows = self.prior.modes, self.prior.transform, np.flatnonzero(weights)
        layer, mean, sizes = modes.layer[rows], modes.offset[rows], np.abs(weights[rows])
        if transform.logged[layer].any() or not transform.is_bounded:
            return not transform.logged[layer].any()
        reach = INTERVAL_STDS * modes.scale[rows] * np.linalg.norm(modes.loadings[rows], axis=1)
        near = (mean - reach < transform.lower[layer]) | (mean + reach > transform.upper[layer])
        return bool(sizes @ near <= BOUNDED_SHARE * sizes.sum())

    def _sampled_index(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        members = self.members(INDEX_MEMBERS)
        rows = np.flatnonzero(weights)
        sums = [members.member(number, rows) @ weights[rows] for number in range(INDEX_MEMBERS)]
        step = max(1, INDEX_VALUES // len(weights))
        means = [self.fields(slice(at, at + step))[0] @ weights for at in range(0, len(self.which), step)]
        return np.concatenate(means), np.std(sums, axis=0, ddof=1)
