"""What-if questions about a fitted plan: other sites, other training years, one constraint fewer."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from moorage.blocks.passes import map_threads, spread_sample
from moorage.errors import InputError
from moorage.methods.robust.model import RobustModel
from moorage.methods.robust.plan import goal_error, new_search, record_of
from moorage.placement.objective import Goal, Objective
from moorage.placement.search import Search
from moorage.placement.siting import Siting

MAPPED_SITES = 20_000  # on a finer grid, each site takes the value of the nearest of these
CHUNK_SITES = 1024


def alternatives(model: RobustModel, points: np.ndarray) -> np.ndarray:
    """(sensors, sites): the relative rise in expected error if that sensor stood at that site."""
    siting, array = model.siting, model.array
    scored = np.union1d(
        spread_sample(np.arange(siting.sites), MAPPED_SITES // siting.most_layers, np.random.default_rng(0)),
        array,
    )
    others = [[other for other in range(len(array)) if other != slot] for slot in range(len(array))]

    def variances(chunk: np.ndarray) -> np.ndarray:
        objective = Objective(model.modes, model.prior, model.goal, siting, np.concatenate([array, chunk]))
        return np.stack([(objective.variance(rest) - objective.gains(rest))[len(array) :] for rest in others])

    left = np.hstack(
        map_threads(variances, np.array_split(scored, len(scored) * siting.most_layers // CHUNK_SITES + 1))
    )
    own = left[np.arange(len(array)), np.searchsorted(scored, array)][:, None]
    errors = [goal_error(model.modes, model.goal_calibration, part, own) for part in (left, own)]
    rises = (errors[0] / errors[1].clip(1e-30) - 1).astype(np.float32)[:, _nearest(scored, points)]
    for slot, rest in enumerate(others):
        spare = siting.budget - siting.cost_of(array[rest]).sum()
        is_open = replace(
            siting, existing=array[rest], existing_points=None, budget=spare * (1 + 1e-12)
        ).free_sites()
        is_open[array[slot]] = True
        rises[slot, ~is_open] = np.nan
    return rises


def resampled_arrays(model: RobustModel, count: int, draws: int, seed: int) -> list[tuple[np.ndarray, float]]:
    """For each resampling of the training years: the new sensors' sites, and that array's regret."""
    modes, years = model.modes, model.modes.clock.years
    # Whole years keep the seasons; a record of few years is cut into ten stretches instead.
    label = (
        np.floor(years)
        if modes.clock.dated and np.ptp(years) > 3
        else np.arange(len(years)) * 10 // len(years)
    )
    stretches = [np.flatnonzero(label == value) for value in np.unique(label)]
    own = _error(model, model.goal, model.siting, model.array)

    record = record_of(modes, len(model.siting.fixed) + count)

    def one_draw(draw: int) -> tuple[np.ndarray, float]:
        rng = np.random.default_rng([seed, draw])
        picked = np.concatenate([stretches[i] for i in rng.integers(len(stretches), size=len(stretches))])
        prior = record.part(picked).prior(model.tuning)
        sites = _best_sites(
            new_search(modes, prior, model.goal, model.siting, count, seed), count, seed, model
        )
        return sites[len(model.siting.fixed) :], _error(model, model.goal, model.siting, sites) / max(
            own, 1e-30
        ) - 1

    return map_threads(one_draw, range(draws))


def errors_when_lifted(
    model: RobustModel, weights: np.ndarray, looser: Siting, count: int, seed: int
) -> tuple[float, float]:
    """The expected error of the best array under `looser`, and that of the model's own array."""
    goal = Goal.of(model.modes, weights, looser)
    sites = _best_sites(new_search(model.modes, model.prior, goal, looser, count, seed), count, seed, model)
    # The model's own array is open to the looser search too.
    lifted = min(_error(model, goal, looser, sites), _error(model, goal, looser, model.array))
    return lifted, _error(model, goal, model.siting, model.array)


def _best_sites(search: Search, count: int, seed: int, model: RobustModel) -> np.ndarray:
    try:
        return search.objective.pool[search.best_array(count, np.random.default_rng(seed))]
    except InputError:  # a tight packing that this search missed, though the model's own found it
        return model.array


def _error(model: RobustModel, goal: Goal, siting: Siting, sites: np.ndarray) -> float:
    claimed = Objective(model.modes, model.prior, goal, siting, sites).variance(range(len(sites)))
    return float(goal_error(model.modes, model.goal_calibration, np.array(claimed), claimed))


def _nearest(scored: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For every site, the position in `scored` of the nearest one."""
    if len(scored) == len(points) or not np.isfinite(points).all():
        return np.searchsorted(scored, np.arange(len(points))).clip(max=len(scored) - 1)
    from scipy.spatial import cKDTree

    return cKDTree(points[scored]).query(points)[1]
