"""The search for the best array that keeps every rule: greedy choice, then exchanges, then restarts.

Exchanges are Fedorov's (1972), for a weighted A-optimal design. Arrays are lists of positions in a pool.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from moorage.errors import InputError
from moorage.field.area import distance_km
from moorage.gaussian.planning.stepwise import StepwisePosterior
from moorage.placement.objective import Objective
from moorage.placement.settings import SearchSettings
from moorage.placement.siting import Siting, affordable

LEAST_PRICE = 1e-9  # of the highest, so that a free site has a gain per price


@dataclass(frozen=True)
class Rules:
    """What an array from one pool must keep to."""

    fixed: list[int]  # every array starts with these
    cost: np.ndarray  # by site of the pool
    budget: float = np.inf
    points: np.ndarray | None = None
    spacing_km: float = 0.0
    _crowded: dict[int, np.ndarray] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, siting: Siting, pool: np.ndarray) -> Rules:
        fixed = list(range(len(siting.fixed)))
        return cls(fixed, siting.cost_of(pool), siting.budget, siting.points_of(pool), siting.least_km)

    @property
    def is_priced(self) -> bool:
        """Whether prices steer the choice."""
        return bool(np.isfinite(self.budget)) and len(set(np.delete(self.cost, self.fixed))) > 1

    def open_sites(self, array: list[int]) -> np.ndarray:
        """Where one more sensor may go."""
        is_open = affordable(self.cost, self.budget, self.cost[array].sum())
        is_open[array] = False
        if self.spacing_km:
            is_open[np.concatenate([self._crowded_by(site) for site in array] or [np.empty(0, int)])] = False
        return is_open

    def _crowded_by(self, site: int) -> np.ndarray:
        if site not in self._crowded:
            assert self.points is not None
            self._crowded[site] = np.flatnonzero(
                distance_km(self.points, self.points[site]) < self.spacing_km
            )
        return self._crowded[site]


def price_weights(cost: np.ndarray, power: float) -> np.ndarray:
    return np.maximum(cost, LEAST_PRICE * cost.max() or 1) ** power


class Found(NamedTuple):
    array: list[int]
    posterior: StepwisePosterior


class Search:
    """For an array of `size` sensors in all; with a budget, of at most that many."""

    def __init__(self, objective: Objective, rules: Rules, size: int, settings: SearchSettings) -> None:
        self.objective, self.rules, self.size, self.settings = objective, rules, size, settings

    def best(self, rng: np.random.Generator, starts: Sequence[list[int]] = ()) -> list[int]:
        """The best array found, by greedy choice and from any other `starts`."""
        rules, settings, count = self.rules, self.settings, self.size - len(self.rules.fixed)
        if not count:
            return rules.fixed
        powers = settings.price_powers if rules.is_priced else (0.0,)
        best = min((self.greedy(rules.fixed, power) for power in powers), key=self._merit)
        if len(best.array) < self.size and not np.isfinite(rules.budget):
            best = self.greedy(self._packed(rng))
        best = min(map(self._exchange, [best, *map(self.greedy, starts)]), key=self._merit)
        work = (len(rules.cost) * count / settings.restart_size) ** 2
        for _ in range(int(settings.restarts / max(work, 1))):
            trial = self._exchange(self.greedy(self._shaken(best.array, rng), rng.choice(powers)))
            best = min(best, trial, key=self._merit)
        return best.array

    def greedy(self, start: list[int], price_power: float = 0.0) -> Found:
        """Add the best open site to `start` until the array is full, or none is open."""
        return self._fill(Found(list(start), self.objective.posterior(self.size, start)), price_power)

    def _fill(self, found: Found, price_power: float = 0.0) -> Found:
        (array, posterior), price = found, price_weights(self.rules.cost, price_power)
        while len(array) < self.size and (is_open := self.rules.open_sites(array)).any():
            array.append(int(np.where(is_open, posterior.gains(len(array)) / price, -np.inf).argmax()))
            posterior.append(array[-1:])
        return found

    def _exchange(self, found: Found) -> Found:
        """Move one sensor at a time to its best site, until none moves. Money that this saves is spent."""
        (array, posterior), settings = found, self.settings
        slots = list(range(len(self.rules.fixed), len(array)))
        work = len(slots) * len(array) * self.objective.layers**2 * len(self.rules.cost)
        idle = 0
        for slot in slots * min(settings.sweeps, int(settings.exchange_work / max(work, 1))):
            gains = posterior.gains_instead([slot])[0]
            is_open = self.rules.open_sites(array[:slot] + array[slot + 1 :])
            site = int(np.where(is_open, gains, -np.inf).argmax())
            idle += 1
            if gains[site] - gains[array[slot]] > settings.least_exchange_gain * abs(posterior.variance):
                posterior.remove(slot)
                posterior.refill(slot, site)
                array[slot], idle = site, 1
            if idle == len(slots):
                break
        return self._fill(found)

    def _merit(self, found: Found) -> tuple[int, float]:
        """Lower is better. Without a budget, an array must have all its sensors."""
        return 0 if np.isfinite(self.rules.budget) else -len(found.array), found.posterior.variance

    def _shaken(self, array: list[int], rng: np.random.Generator) -> list[int]:
        """A random open site, with a random part of the array that fits beside it."""
        fixed = self.rules.fixed
        shaken = [*fixed, *rng.permutation(np.flatnonzero(self.rules.open_sites(fixed)))[:1].tolist()]
        for site in rng.permutation(array[len(fixed) :])[: rng.integers(self.size - len(fixed))].tolist():
            if self.rules.open_sites(shaken)[site]:
                shaken.append(site)
        return shaken

    def _packed(self, rng: np.random.Generator) -> list[int]:
        """Greedy choice wastes room, so fill the sea from one side instead, from many directions."""
        rules, most = self.rules, 0
        assert rules.points is not None
        for attempt in range(self.settings.packing_attempts):
            array = list(rules.fixed)
            order = rules.points @ rng.standard_normal(3) if attempt % 2 else rng.random(len(rules.cost))
            while len(array) < self.size and len(sites := np.flatnonzero(rules.open_sites(array))):
                array.append(int(sites[order[sites].argmin()]))
            if len(array) == self.size:
                return array
            most = max(most, len(array) - len(rules.fixed))
        others = " and from the existing ones" if rules.fixed else ""
        raise InputError(
            f"{self.size - len(rules.fixed)} sensors were asked for, but room was found for only {most} in "
            f"the allowed area at min_spacing_km={rules.spacing_km:g} from each other{others}; "
            "lower the spacing or the count"
        )
