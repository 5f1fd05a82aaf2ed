"""What-if questions about a fitted plan: other sites, other training years, one constraint fewer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from moorage.blocks.passes import map_threads, spread_sample
from moorage.blocks.threads import thread_count
from moorage.errors import InputError
from moorage.field.clock import Clock
from moorage.gaussian.planning.goal import Goal
from moorage.gaussian.prior import Prior
from moorage.placement.hedges import hedged_goal
from moorage.placement.objective import (
    Objective,
    array_error,
    goal_of,
    variance_left,
    with_perfect_readings,
)
from moorage.placement.plan import Plan, new_search
from moorage.placement.pool import choose_pool
from moorage.placement.settings import DEFAULT_SEARCH, SearchSettings
from moorage.placement.siting import Siting, affordable

READINGS_AT_ONCE, SLOTS_AT_ONCE = 2048, 16  # that one thread scores together, which bounds its memory
FEWEST_YEARS, STRETCHES = 3, 10  # a record no longer than that is resampled in stretches, not years
LEAST_ERROR = 1e-3  # of the error with no sensors; a rise relative to less would be one of rounding


def alternatives(
    goal: Goal, plan: Plan, points: np.ndarray, settings: SearchSettings = DEFAULT_SEARCH
) -> np.ndarray:
    """(sensors, the field's sites): the relative rise in expected error if that sensor stood there."""
    siting, array = plan.siting, plan.array
    offered, slots = siting.offered_sites(), np.arange(len(array))
    scored = spread_sample(offered, settings.mapped_sites // siting.most_layers, np.random.default_rng(0))

    def variances(chunk: np.ndarray) -> np.ndarray:
        posterior = Objective(goal, siting, np.r_[array, chunk]).posterior(len(array), slots.tolist())
        groups = np.array_split(slots, -(-len(slots) // SLOTS_AT_ONCE))
        gains = np.vstack([posterior.gains_instead(group.tolist()) for group in groups])
        lost = posterior.losses(slots.tolist())[:, None] - gains[:, len(array) :]
        return claimed + (1 - siting.outage) * lost

    chunks = np.array_split(scored, len(scored) * siting.most_layers // READINGS_AT_ONCE + 1)
    claimed, perfect = (variance_left(goal, own, array) for own in (siting, with_perfect_readings(siting)))
    errors = goal.error(np.hstack(map_threads(variances, chunks)), perfect)
    rises = _rise(goal, errors, goal.error(claimed, perfect)).astype(np.float32)
    rises = rises[:, _nearest(scored, offered, points[siting.cell_of(offered)])]

    crowded, cost = siting.crowded_by(array, offered), siting.cost_of(array)
    is_open = (crowded.sum(axis=0) == crowded) & affordable(
        siting.price_of(offered), siting.budget, cost.sum() - cost[:, None]
    )
    maps = np.full((len(array), siting.sites), np.nan, np.float32)
    for own, rise, mask in zip(maps, rises, is_open, strict=True):
        np.fmin.at(own, siting.cell_of(offered[mask]), rise[mask])  # the best candidate in each cell
    maps[slots, siting.cell_of(array)] = 0
    return maps


def resampled_arrays(
    goal: Goal,
    plan: Plan,
    relearnt: Callable[[np.ndarray], Prior],
    weights: np.ndarray,
    draws: int,
    seed: int,
    settings: SearchSettings = DEFAULT_SEARCH,
) -> list[tuple[np.ndarray, float]]:
    """For each block bootstrap of the training record: the new sensors' sites, and that array's regret."""
    siting, blocks = plan.siting, _blocks(goal.prior.modes.clock)
    count = len(plan.array) - len(siting.fixed)
    if not count:
        return []
    own = array_error(goal, siting, plan.array)

    # Each sensor may stay where it is, so the smaller pool alone moves none.
    quick, fixed = settings.quick(), len(siting.fixed)
    others = choose_pool(goal.prior, siting, count, seed, quick)[fixed:]
    pool = np.r_[siting.fixed, np.union1d(others, plan.array[fixed:])]
    searched = hedged_goal(goal, weights, siting, count, settings)

    def one_draw(draw: int) -> tuple[np.ndarray, float]:
        picks = np.random.default_rng([seed, draw]).integers(len(blocks), size=len(blocks))
        prior = relearnt(np.concatenate([blocks[pick] for pick in picks]))
        resampled = searched.with_covariance(replace(prior, locality=searched.prior.locality))
        sites = _best_sites(resampled, siting, pool, count, seed, quick)
        sites = plan.array if sites is None else sites
        return sites[len(siting.fixed) :], float(_rise(goal, array_error(goal, siting, sites), own))

    return map_threads(one_draw, range(draws))


def errors_when_lifted(
    prior: Prior,
    plan: Plan,
    weights: np.ndarray,
    looser: Siting,
    count: int,
    seed: int,
    settings: SearchSettings = DEFAULT_SEARCH,
) -> tuple[float, float]:
    """The expected error of the best array under `looser`, and that of the plan's own array."""
    goal = goal_of(prior, weights, looser)
    own = array_error(goal, plan.siting, plan.array)
    searched, pool = (
        hedged_goal(goal, weights, looser, count, settings),
        choose_pool(prior, looser, count, seed, settings),
    )
    sites = _best_sites(searched, looser, pool, count, seed, settings)
    # The plan's own array is open to the looser search too.
    lifted = replace(plan.siting, outage=looser.outage, instrument_std=looser.instrument_std)
    found = np.inf if sites is None else array_error(goal, looser, sites)
    return min(found, array_error(goal, lifted, plan.array), own), own


def typical_random_array(goal: Goal, plan: Plan, draws: int, seed: int) -> np.ndarray:
    """Of arrays with the new sensors at random free sites, the one whose expected error is the median."""
    siting, rng = replace(plan.siting, outage=0.0), np.random.default_rng(seed)
    free, count = np.flatnonzero(siting.free_sites()), len(plan.array) - len(siting.fixed)
    arrays = [np.r_[siting.fixed, rng.choice(free, count, replace=False)] for _ in range(draws)]
    return sorted(arrays, key=lambda array: variance_left(goal, siting, array))[draws // 2]


def _rise(goal: Goal, errors: np.ndarray | float, own: np.ndarray | float) -> np.ndarray:
    least = LEAST_ERROR * goal.error(goal.variance, 0.0) + np.finfo(float).tiny
    return np.subtract(errors, own) / np.maximum(own, least)


def _best_sites(
    goal: Goal, siting: Siting, pool: np.ndarray, count: int, seed: int, settings: SearchSettings
) -> np.ndarray | None:
    search = new_search(goal, siting, pool, count, settings)
    try:
        return pool[search.best(np.random.default_rng(seed))]
    except InputError:  # a tight packing that this search missed, though the plan's own found it
        return None


def _blocks(clock: Clock) -> list[np.ndarray]:
    """The snapshots of each year, which keeps the seasons, or of each stretch of a short record."""
    years = clock.years
    is_long = clock.dated and np.ptp(years) > FEWEST_YEARS
    label = np.floor(years) if is_long else np.arange(len(years)) * STRETCHES // len(years)
    return [np.flatnonzero(label == value) for value in np.unique(label)]


def _nearest(scored: np.ndarray, sites: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For each of `sites`, which are at `points`, the position in `scored` of the nearest one."""
    if len(scored) == len(sites) or not np.isfinite(points).all():
        return np.searchsorted(scored, sites).clip(max=len(scored) - 1)
    from scipy.spatial import cKDTree

    return cKDTree(points[np.searchsorted(sites, scored)]).query(points, workers=thread_count())[1]
