"""The one objective: the expected posterior variance of the goal, over outages."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from functools import cache

import numpy as np

from moorage.gaussian.algebra import cholesky
from moorage.gaussian.goal import Goal
from moorage.gaussian.planned import PlannedReadings
from moorage.placement.siting import Siting

SCENARIOS = 64  # every outage is listed while there are no more than this; beyond, they are sampled


class Objective:
    """Scores arrays drawn from a pool of sites. An array is a list of positions in that pool."""

    def __init__(self, goal: Goal, siting: Siting, pool: np.ndarray) -> None:
        operator = siting.operator(pool, goal.prior.modes.layer, padded=True)
        self.pool, self.outage, self.layers = pool, siting.outage, len(operator) // len(pool)
        # Two kernels between readings: their covariance, and the overlap of what they tell of the goal.
        self._readings = PlannedReadings(goal.prior, operator, siting.instrument_std)
        self._cross = goal.cross(self._readings.probes)
        by_site = self._cross.reshape(len(pool), self.layers, -1)
        self._own = np.stack([self._readings.within(self.layers), by_site @ by_site.swapaxes(1, 2)])
        self._bare = goal.variance
        self._columns: dict[int, np.ndarray] = {}

    def without_outages(self) -> Objective:
        twin = copy(self)
        twin.outage = 0.0
        return twin

    def variance(self, array: Sequence[int], lost: int | None = None) -> float:
        """What is left of the goal's variance with these sensors, but for the one in the slot `lost`."""
        if not len(array):
            return self._bare
        live, chance = _scenarios(len(array), self.outage)
        _, overlap = self._factor(array, self._kernels(array), live & (np.arange(len(array)) != lost))
        return self._bare - float(chance @ np.einsum("sii->s", overlap))

    def gains(self, array: Sequence[int], among: np.ndarray | None = None) -> np.ndarray:
        """How much one more sensor, at each site of the pool or of `among`, would take off `variance`."""
        live, chance = _scenarios(len(array), self.outage)
        spread, worth = (self._own if among is None else self._own[:, among])[:, None]
        if len(array):
            kernels = self._kernels(array)
            whiten, overlap = self._factor(array, kernels, live)
            seen, wanted = (
                whiten @ (kernels if among is None else kernels[..., self._channels(among)])[:, None]
            )
            wanted -= (overlap / 2) @ seen
            seen, wanted = (part.reshape(*part.shape[:2], -1, self.layers) for part in (seen, wanted))
            cross = _inner(seen, wanted)
            spread, worth = (
                spread - _inner(seen, seen),
                worth - cross - cross.swapaxes(2, 3),
            )
        gains = (
            (worth / spread)[..., 0, 0]
            if self.layers == 1
            else np.einsum("scaa->sc", np.linalg.solve(spread, worth))
        )
        return (1 - self.outage) * chance @ gains

    def _channels(self, sites: Sequence[int] | np.ndarray) -> np.ndarray:
        return (np.asarray(sites, int)[:, None] * self.layers + np.arange(self.layers)).ravel()

    def _kernels(self, array: Sequence[int]) -> np.ndarray:
        """Both kernels between the array's channels and the whole pool's."""
        for site in array:
            if site not in self._columns:
                own = self._channels([site])
                self._columns[site] = np.stack(
                    [self._readings.between(own), self._cross[own] @ self._cross.T]
                )
        return np.concatenate([self._columns[site] for site in array], axis=1)

    def _factor(
        self, array: Sequence[int], kernels: np.ndarray, live: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each scenario, the matrix that whitens the live readings, and their overlap whitened."""
        channels, up = self._channels(array), np.repeat(live, self.layers, axis=1)
        covariance, overlap = kernels[..., channels]
        covariance = covariance * (up[:, :, None] & up[:, None, :]) + ~up[:, None] * np.eye(len(channels))
        whiten = _invert_lower(cholesky(covariance)) * up[:, None, :]
        return whiten, whiten @ overlap @ whiten.swapaxes(1, 2)


def _invert_lower(factors: np.ndarray) -> np.ndarray:
    """Many small triangular matrices are quicker to invert together, a row at a time."""
    count, size, _ = factors.shape
    if count <= size:
        return np.linalg.inv(factors)
    inverse = np.zeros_like(factors)
    for row in range(size):
        inverse[:, row, :row] = -(factors[:, row, None, :row] @ inverse[:, :row, :row])[:, 0]
        inverse[:, row, row] = 1
        inverse[:, row] /= factors[:, row, row, None]
    return inverse


def _inner(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """(scenarios, readings, sites, layers) twice -> (scenarios, sites, layers, layers)."""
    if left.shape[-1] <= 2:  # too small for a matrix product to pay
        return np.einsum("sjca,sjcb->scab", left, right)
    return left.transpose(0, 2, 3, 1) @ right.transpose(0, 2, 1, 3)


@cache
def _scenarios(sensors: int, outage: float) -> tuple[np.ndarray, np.ndarray]:
    """Which sensors are up in each scenario, and its probability."""
    if not outage:
        return np.ones((1, sensors), bool), np.ones(1)
    if 2**sensors <= SCENARIOS:
        live = (np.arange(2**sensors)[:, None] >> np.arange(sensors)) & 1 > 0
        return live, np.where(live, 1 - outage, outage).prod(axis=1)
    return ~np.stack([_down(slot, outage) for slot in range(sensors)], axis=1), np.full(
        SCENARIOS, 1 / SCENARIOS
    )


@cache
def _down(slot: int, outage: float) -> np.ndarray:
    """The scenarios in which one sensor is down, chosen so that every pair fails together about as often."""
    count = np.clip(
        round(outage * SCENARIOS * (slot + 1)) - round(outage * SCENARIOS * slot), 1, SCENARIOS - 1
    )
    earlier = np.array([_down(other, outage) for other in range(slot)], float).reshape(slot, SCENARIOS)
    down, jitter = np.zeros(SCENARIOS, bool), np.random.default_rng(slot).random(SCENARIOS) / 100
    for picked in range(1, count + 1):
        misfit = np.square((earlier @ down)[:, None] + earlier - picked * outage).sum(axis=0)
        down[np.where(down, np.inf, misfit + jitter).argmin()] = True
    return down
