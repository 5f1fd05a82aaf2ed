"""From `Modes` and constraints to a fitted model. Nothing here reads the training data."""

from __future__ import annotations

import numpy as np

from moorage.blocks.passes import spread_sample, stack_rows
from moorage.cleaning.modes import Modes
from moorage.errors import InputError
from moorage.gaussian.prior import Prior, Record
from moorage.methods.robust.model import RobustModel
from moorage.methods.robust.validate import Calibration, Validation
from moorage.placement.objective import Goal, Objective, instrument_variance
from moorage.placement.search import POOL_SITES, Search, choose_pool
from moorage.placement.siting import Siting

FURTHER_SENSORS = 10  # the error curve runs this far past the array
MOST_CHANNELS = 1000


def plan(modes: Modes, weights: np.ndarray, siting: Siting, count: int, seed: int) -> RobustModel:
    check_size(siting, count)
    rng = np.random.default_rng(seed)
    goal, record = Goal.of(modes, weights, siting), record_of(modes, len(siting.fixed) + count)
    validation = Validation(modes, record, goal, siting, count, rng)
    prior = record.prior(validation.tuning)

    search = new_search(modes, prior, goal, siting, count, seed)
    array = search.best_array(count, np.random.default_rng(seed))
    further = search.without_outages().fill(
        array, len(array) + max(2, siting.affordable(FURTHER_SENSORS)), budgeted=False
    )
    objective = search.objective

    calibration = validation.of_goal(goal)
    claimed = np.array([objective.variance(further[:size]) for size in range(len(further) + 1)])
    without = np.array([objective.variance(array, lost=slot) for slot in range(len(array))])
    claimed = np.minimum.accumulate(claimed)  # sampled outages could otherwise make it waver
    errors = [goal_error(modes, calibration, part, claimed[len(array)]) for part in (claimed, without)]

    rows, cell_calibration = siting.rows_of(objective.pool[array]), validation.of_cells()
    return RobustModel(
        sensors=rows,
        history={"sensors": np.arange(1, len(array) + 1), "objective": claimed[1 : len(array) + 1]},
        modes=modes,
        prior=prior,
        tuning=validation.tuning,
        siting=siting,
        goal=goal,
        cell_calibration=cell_calibration,
        goal_calibration=calibration,
        index_calibration=None
        if siting.index is None
        else validation.of_goal(Goal.of_index(modes, siting.index)),
        variance=_bare_variance(modes, prior, siting, rows, cell_calibration),
        sites=objective.pool[further],
        expected_error=errors[0],
        loss=(errors[1] - errors[0][len(array)]).clip(0),
    )


def record_of(modes: Modes, sensors: int) -> Record:
    some = spread_sample(np.arange(len(modes.offset)), POOL_SITES, np.random.default_rng(0))
    loadings = modes.loadings[some].astype(float)
    return Record.of(modes, loadings.T @ loadings / len(some), sensors)


def check_size(siting: Siting, count: int) -> None:
    channels = (len(siting.fixed) + count) * siting.most_layers
    if channels > MOST_CHANNELS:
        raise InputError(
            f"robust plans for at most {MOST_CHANNELS} readings (sensors × layers), not {channels}"
        )


def new_search(modes: Modes, prior: Prior, goal: Goal, siting: Siting, count: int, seed: int) -> Search:
    pool = choose_pool(
        modes, siting, max(siting.affordable(POOL_SITES), 4 * count), np.random.default_rng(seed)
    )
    return Search(Objective(modes, prior, goal, siting, pool), siting)


def goal_error(
    modes: Modes, calibration: Calibration, claimed: np.ndarray, full: np.ndarray | float
) -> np.ndarray:
    """A calibrated RMSE: in the field's units or, for several layers, as a share of their anomalies."""
    unit = float(modes.scale[0]) if (modes.scale == modes.scale[0]).all() else 1.0
    if calibration.excess < 0:  # further sensors must not take the variance below zero
        full = np.minimum(full, claimed)
    return unit * np.sqrt((calibration.slope * claimed + calibration.excess * full).clip(0))


def _bare_variance(
    modes: Modes, prior: Prior, siting: Siting, rows: np.ndarray, calibration: Calibration
) -> np.ndarray:
    """Each cell's calibrated variance in each season, before any reading takes its part off."""
    loadings = modes.loadings[rows].astype(float)
    noise = modes.unresolved[rows] + instrument_variance(modes, siting, rows) + prior.nugget
    cross = loadings @ prior.covariance
    explained = cross.swapaxes(1, 2) @ np.linalg.solve(cross @ loadings.T + np.diag(noise), cross)
    inflation = calibration.slope + calibration.excess
    forms = (inflation * prior.covariance - calibration.excess * explained).astype(np.float32)

    def block_variance(block: np.ndarray, unresolved: np.ndarray) -> tuple[np.ndarray]:
        resolved = np.stack([np.einsum("ik,ik->i", block @ form, block) for form in forms], axis=1)
        return (resolved + np.float32(inflation) * unresolved[:, None],)

    return np.ascontiguousarray(stack_rows(block_variance, modes.loadings, modes.unresolved)[0].T)
