"""What-if questions about a fitted plan: other sites, other training years, one constraint fewer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from moorage.blocks.passes import map_threads, spread_sample
from moorage.errors import InputError
from moorage.gaussian.goal import Goal
from moorage.gaussian.prior import Prior
from moorage.placement.objective import Objective
from moorage.placement.plan import Plan, goal_of, new_search, perfect_variance
from moorage.placement.search import Search
from moorage.placement.siting import Siting

MAPPED_SITES = 20_000  # on a finer grid, each site takes the value of the nearest of these
CHUNK_SITES = 1024


def alternatives(goal: Goal, plan: Plan, points: np.ndarray) -> np.ndarray:
    """(sensors, sites): the relative rise in expected error if that sensor stood at that site."""
    siting, array = plan.siting, plan.array
    scored = np.union1d(
        spread_sample(np.arange(siting.sites), MAPPED_SITES // siting.most_layers, np.random.default_rng(0)),
        array,
    )
    others = [[other for other in range(len(array)) if other != slot] for slot in range(len(array))]

    def variances(chunk: np.ndarray) -> np.ndarray:
        objective = Objective(goal, siting, np.concatenate([array, chunk]))
        return np.stack([(objective.variance(rest) - objective.gains(rest))[len(array) :] for rest in others])

    left = np.hstack(
        map_threads(variances, np.array_split(scored, len(scored) * siting.most_layers // CHUNK_SITES + 1))
    )
    own = left[np.arange(len(array)), np.searchsorted(scored, array)][:, None]
    errors = [goal.error(part, perfect_variance(goal, siting, array)) for part in (left, own)]
    rises = (errors[0] / errors[1].clip(1e-30) - 1).astype(np.float32)[:, _nearest(scored, points)]
    for slot, rest in enumerate(others):
        spare = siting.budget - siting.cost_of(array[rest]).sum()
        is_open = replace(
            siting, existing=array[rest], existing_points=None, budget=spare * (1 + 1e-12)
        ).free_sites()
        is_open[array[slot]] = True
        rises[slot, ~is_open] = np.nan
    return rises


def resampled_arrays(
    goal: Goal,
    plan: Plan,
    relearnt: Callable[[np.ndarray], Prior],
    weights: np.ndarray,
    draws: int,
    seed: int,
) -> list[tuple[np.ndarray, float]]:
    """For each resampling of the training years: the new sensors' sites, and that array's regret."""
    modes, years, siting = goal.prior.modes, goal.prior.modes.clock.years, plan.siting
    count = len(plan.array) - len(siting.fixed)
    # Whole years keep the seasons; a record of few years is cut into ten stretches instead.
    label = (
        np.floor(years)
        if modes.clock.dated and np.ptp(years) > 3
        else np.arange(len(years)) * 10 // len(years)
    )
    stretches = [np.flatnonzero(label == value) for value in np.unique(label)]
    own = max(_error(goal, siting, plan.array), 1e-30)

    def one_draw(draw: int) -> tuple[np.ndarray, float]:
        rng = np.random.default_rng([seed, draw])
        picked = np.concatenate([stretches[i] for i in rng.integers(len(stretches), size=len(stretches))])
        search = new_search(goal_of(relearnt(picked), weights, siting), siting, count, seed)
        sites = _best_sites(search, count, seed, plan)
        return sites[len(siting.fixed) :], _error(goal, siting, sites) / own - 1

    return map_threads(one_draw, range(draws))


def errors_when_lifted(
    prior: Prior, plan: Plan, weights: np.ndarray, looser: Siting, count: int, seed: int
) -> tuple[float, float]:
    """The expected error of the best array under `looser`, and that of the plan's own array."""
    goal = goal_of(prior, weights, looser)
    sites = _best_sites(new_search(goal, looser, count, seed), count, seed, plan)
    own = _error(goal, plan.siting, plan.array)
    # The plan's own array is open to the looser search too.
    return min(_error(goal, looser, sites), _error(goal, looser, plan.array), own), own


def _best_sites(search: Search, count: int, seed: int, plan: Plan) -> np.ndarray:
    try:
        array = search.best_array(count, np.random.default_rng(seed))
    except InputError:  # a tight packing that this search missed, though the plan's own found it
        return plan.array
    return search.objective.pool[[*range(search.fixed), *array[search.fixed :]]]


def _error(goal: Goal, siting: Siting, sites: np.ndarray) -> float:
    claimed = Objective(goal, siting, sites).variance(range(len(sites)))
    return float(goal.error(claimed, perfect_variance(goal, siting, sites)))


def _nearest(scored: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For every site, the position in `scored` of the nearest one."""
    if len(scored) == len(points) or not np.isfinite(points).all():
        return np.searchsorted(scored, np.arange(len(points))).clip(max=len(scored) - 1)
    from scipy.spatial import cKDTree

    return cKDTree(points[scored]).query(points)[1]
