"""The one objective: the posterior variance of the goal, averaged over outages."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from moorage.gaussian.observations import Array
from moorage.gaussian.planning.goal import Goal
from moorage.gaussian.planning.planned import NO_HEDGE, Hedge, PlannedReadings
from moorage.gaussian.planning.stepwise import StepwisePosterior
from moorage.gaussian.prior import Prior
from moorage.placement.outages import SCORING_SCENARIOS, SEARCH_SCENARIOS, outage_scenarios
from moorage.placement.siting import Siting

# A pool this small, in sites for each sensor and in readings, has its kernels made whole, which is quicker.
WHOLE_SITES_A_SENSOR, WHOLE_READINGS = 12, 1536


def goal_of(prior: Prior, weights: np.ndarray, siting: Siting) -> Goal:
    """The field or its target, or the index; with both, the mean of their variances."""
    field = weights if siting.target is None and siting.index is None else siting.target
    return Goal(prior, field, siting.index)


class Objective:
    """The `stepwise.Kernels` of a pool of sites, which starts with the existing sensors.

    Here an array is a list of positions in the pool.
    """

    def __init__(self, goal: Goal, siting: Siting, pool: np.ndarray, hedge: Hedge = NO_HEDGE) -> None:
        operator = siting.operator(pool, goal.prior.modes.layer, padded=True)
        self.pool, self.outage, self.layers = pool, siting.outage, len(operator) // len(pool)
        self.prior_variance = goal.variance
        offered = Array(goal.prior, operator, np.arange(len(operator)) // self.layers)
        self._readings = PlannedReadings(offered, siting.instrument_std, hedge)
        self._cross = goal.cross(self._readings.probes)
        by_site = self._cross.reshape(len(pool), self.layers, -1)
        self.within = np.stack([self._readings.within(self.layers), by_site @ by_site.swapaxes(1, 2)])
        self._rows: dict[int, np.ndarray] = {}

    def rows(self, sites: Sequence[int]) -> np.ndarray:
        self._make_rows(sites)
        return np.concatenate([self._rows[site] for site in sites], axis=1)

    def without_outages(self) -> Objective:
        twin = copy(self)
        twin.outage = 0.0
        return twin

    def posterior(
        self, slots: int, array: Sequence[int] = (), scenarios: int = SEARCH_SCENARIOS
    ) -> StepwisePosterior:
        """With room for `slots` sensors, the first of which are `array`."""
        if len(self.pool) <= WHOLE_SITES_A_SENSOR * slots and len(self.pool) * self.layers <= WHOLE_READINGS:
            self._make_rows(range(len(self.pool)))
        posterior = StepwisePosterior(self, *outage_scenarios(slots, self.layers, self.outage, scenarios))
        if len(array):
            posterior.append(array)
        return posterior

    def curve(self, array: Sequence[int]) -> np.ndarray:
        """The goal's variance with the first 0, 1, 2... of these sensors."""
        return np.r_[
            self.prior_variance, self.posterior(len(array), scenarios=SCORING_SCENARIOS).append(array)
        ]

    def _make_rows(self, sites: Sequence[int]) -> None:
        if new := [site for site in sites if site not in self._rows]:
            own = (np.array(new)[:, None] * self.layers + np.arange(self.layers)).ravel()
            rows = np.stack([self._readings.between(own), self._cross[own] @ self._cross.T])
            self._rows.update(
                zip(new, rows.reshape(2, len(new), self.layers, -1).swapaxes(0, 1), strict=True)
            )


def variance_left(goal: Goal, siting: Siting, array: np.ndarray) -> float:
    """Of the goal, with sensors at these sites."""
    return float(Objective(goal, siting, array).curve(range(len(array)))[-1])


def with_perfect_readings(siting: Siting) -> Siting:
    return replace(siting, outage=0.0, instrument_std=np.broadcast_to(0.0, len(siting.site)))


def array_error(goal: Goal, siting: Siting, array: np.ndarray) -> float:
    """The RMSE to expect of the goal."""
    claimed, perfect = (variance_left(goal, own, array) for own in (siting, with_perfect_readings(siting)))
    return float(goal.error(claimed, perfect))
