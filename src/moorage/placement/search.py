"""The search for the best array that keeps every constraint: greedy, then exchanges, then restarts."""

from __future__ import annotations

from copy import copy

import numpy as np

from moorage.blocks.passes import spread_sample
from moorage.cleaning.modes import Modes
from moorage.errors import InputError
from moorage.field.area import distance_km
from moorage.placement.objective import Objective
from moorage.placement.siting import Siting

POOL_SITES = 2048  # of a larger field, an even sample: neighbouring cells say nearly the same
SHORTLIST = 24  # sites from each quick ranking that are scored under every outage
SWEEPS = 3
EXCHANGE_WORK = 4e8  # multiply-adds a sweep; very large arrays gain little by exchange, and skip it
RESTARTS, RESTART_POOL = 40, 64  # the most restarts, and the pool that still gets them all


def choose_pool(modes: Modes, siting: Siting, size: int, rng: np.random.Generator) -> np.ndarray:
    """The existing sites, then up to about `size` candidates."""
    sites = np.flatnonzero(siting.free_sites())
    if len(sites) > size:
        # An even sample would miss a few cells that stand out: lively, targeted or cheap ones.
        variance = np.einsum("ik,ik->i", modes.loadings, modes.loadings)
        favoured = [np.bincount(siting.site, variance)] + ([] if siting.cost is None else [-siting.cost])
        parts = [sites[np.argsort(-merit[sites], kind="stable")[: size // 16]] for merit in favoured]
        for focus in (siting.target, siting.index):
            if focus is not None:
                inside = np.bincount(siting.site, focus)[sites]
                parts.append(spread_sample(sites[inside > inside.mean()], size // 4, rng))
        sites = np.unique(np.concatenate([spread_sample(sites, size, rng), *parts]))
    return np.concatenate([siting.fixed, sites])


class Search:
    """Arrays are lists of positions in the objective's pool, the existing sensors first."""

    def __init__(self, objective: Objective, siting: Siting) -> None:
        self.objective, self.siting = objective, siting
        self.fixed = len(siting.fixed)
        self.cost = siting.cost_of(objective.pool)
        self._points = (
            np.zeros((len(self.cost), 3)) if siting.points is None else siting.points[objective.pool]
        )
        self._clear: dict[int, np.ndarray] = {}

    def without_outages(self) -> Search:
        if not self.objective.outage:
            return self
        twin = copy(self)
        twin.objective = self.objective.without_outages()
        return twin

    def best_array(self, count: int, rng: np.random.Generator) -> list[int]:
        """`count` new sensors in rank order, or as many as are best within a budget."""
        start, total = list(range(self.fixed)), self.fixed + count
        priced = self.siting.cost is not None and np.isfinite(self.siting.budget)
        thrifts = (0.0, 0.5, 1.0) if priced else (0.0,)
        # The best array with every sensor up is quick to find, and the start for one that allows for outages.
        plain = self.without_outages()
        best = min((plain.fill(start, total, thrift) for thrift in thrifts), key=plain._merit)
        if len(best) < total and not np.isfinite(self.siting.budget):
            best = self._pack(total, rng)
        best = plain.exchange(best, total)
        best = best if plain is self else self.exchange(best, total)
        work = (len(self.cost) / RESTART_POOL) ** 2 * max(1, count / 5) ** 2
        for _ in range(int(RESTARTS / max(work, 1)) if len(best) > self.fixed else 0):
            trial = self.fill(self._shake(best, total, rng), total, rng.choice(thrifts))
            best = min(best, self.exchange(trial, total), key=self._merit)
        return self.rank(best)

    def fill(self, array: list[int], total: int, thrift: float = 0.0, budgeted: bool = True) -> list[int]:
        """Add the best open site until there are `total`, or none is open. `thrift` favours cheap ones."""
        array = list(array)
        price = np.maximum(self.cost, 1e-9 * self.cost.max(initial=0) or 1) ** thrift
        while len(array) < total and (site := self._best_site(array, budgeted, price)) is not None:
            array.append(site)
        return array

    def exchange(self, array: list[int], total: int) -> list[int]:
        """Move one sensor at a time to its best site, until none moves."""
        movable = len(array) - self.fixed
        if movable * len(self.cost) * (len(array) * self.objective.layers) ** 2 > EXCHANGE_WORK:
            return array
        variance, idle = self.objective.variance(array), 0
        for turn in range(SWEEPS * movable):
            slot = self.fixed + turn % movable
            site = self._best_site(array[:slot] + array[slot + 1 :])
            idle += 1
            if site is not None and site != array[slot]:
                trial = [*array[:slot], site, *array[slot + 1 :]]
                if (left := self.objective.variance(trial)) < variance * (1 - 1e-4):
                    array, variance, idle = trial, left, 1
            if idle >= movable:
                break
        return self.fill(array, total)

    def rank(self, array: list[int]) -> list[int]:
        """The same sensors, the existing and then the new, each time the one that adds most."""
        ranked: list[int] = []
        for left in (array[: self.fixed], array[self.fixed :]):
            while left:
                ranked.append(left.pop(int(self.objective.gains(ranked, np.array(left)).argmax())))
        return ranked

    def open_sites(self, array: list[int], budgeted: bool = True) -> np.ndarray:
        """Where one more sensor may go."""
        spare = self.siting.budget * (1 + 1e-12) - self.cost[array].sum() if budgeted else np.inf
        is_open = self.cost <= spare
        is_open[: self.fixed] = is_open[array] = False
        if self.siting.points is not None:
            for site in array:
                is_open &= self._clear_of(site)
        return is_open

    def _clear_of(self, site: int) -> np.ndarray:
        if site not in self._clear:
            self._clear[site] = distance_km(self._points, self._points[site]) >= self.siting.min_spacing_km
        return self._clear[site]

    def _best_site(
        self, array: list[int], budgeted: bool = True, price: np.ndarray | None = None
    ) -> int | None:
        sites = np.flatnonzero(self.open_sites(array, budgeted))
        if not len(sites):
            return None
        price = np.ones(len(self.cost)) if price is None else price
        if not self.objective.outage:
            return int(sites[(self.objective.gains(array) / price)[sites].argmax()])
        if len(sites) > 3 * SHORTLIST:
            # The sites that add most with all sensors up, and those that back up either half of them.
            rankings = [
                self.objective.without_outages().gains(part) / price
                for part in (array, array[::2], array[1::2])
            ]
            sites = np.unique([sites[np.argsort(-gains[sites])[:SHORTLIST]] for gains in rankings])
        return int(sites[(self.objective.gains(array, sites) / price[sites]).argmax()])

    def _merit(self, array: list[int]) -> tuple[int, float]:
        """Lower is better. Without a budget, an array must have all its sensors."""
        return 0 if np.isfinite(self.siting.budget) else -len(array), self.objective.variance(array)

    def _shake(self, array: list[int], total: int, rng: np.random.Generator) -> list[int]:
        """A random site, with a random part of the array that fits beside it."""
        shaken = [*range(self.fixed), int(rng.integers(self.fixed, len(self.cost)))]
        for site in rng.permutation(array[self.fixed :])[: rng.integers(total - self.fixed)]:
            if self.open_sites(shaken)[site]:
                shaken.append(int(site))
        return shaken

    def _pack(self, total: int, rng: np.random.Generator) -> list[int]:
        """Greedy choice wastes room, so fill the sea from one side instead, from many directions."""
        most = 0
        for attempt in range(200):
            array = list(range(self.fixed))
            order = self._points @ rng.standard_normal(3) if attempt % 2 else rng.random(len(self.cost))
            while len(array) < total and len(sites := np.flatnonzero(self.open_sites(array))):
                array.append(int(sites[order[sites].argmin()]))
            if len(array) == total:
                return array
            most = max(most, len(array) - self.fixed)
        others = " and from the existing ones" if self.fixed else ""
        raise InputError(
            f"{total - self.fixed} sensors were asked for, but room was found for only {most} in the allowed "
            f"area at min_spacing_km={self.siting.min_spacing_km:g} from each other{others}; "
            "lower the spacing or the count"
        )
