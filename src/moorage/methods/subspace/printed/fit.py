"""From training data to sensors: start C, iterate, take its largest columns, and regress on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from moorage.blocks.passes import Matrix, SlabMatrix, stack_rows, take_rows
from moorage.errors import InputError
from moorage.linalg.gaps import fill_gaps
from moorage.linalg.pivots import telling_rows
from moorage.linalg.svd import View, mode_finder
from moorage.methods.linear import LinearModel
from moorage.methods.regression import Scaling, find_scaling, regress
from moorage.methods.subspace.graph import find_laplacian
from moorage.methods.subspace.history import Round, history_of
from moorage.methods.subspace.options import MseOptions
from moorage.methods.subspace.printed.rounds import Solver, Training
from moorage.progress import track

CALM_ROUNDS = 3  # it stops after this many running that change the objective by under `tol`
# The QR start sees normalised values clipped to this, or it would pick the cells with the wildest faults.
START_LIMITS = (-0.25, 1.25)


@dataclass(frozen=True)
class Outcome:
    ranking: np.ndarray  # the cells that C ever used, best first
    trust: np.ndarray  # each snapshot's weight
    history: dict[str, np.ndarray]


def sweep_printed(
    record: Matrix, requests: Sequence[tuple[int, int]], options: MseOptions
) -> Iterator[LinearModel]:
    """C has a row a sensor, so counts share a fit only if `rank` is set."""
    most = max(options.rank or 0, *(count for count, _ in requests))
    if most > len(record):
        raise InputError(f"the option rank is {most}, but the field has only {len(record)} cells; lower it")
    if most > (options.screen or most):
        raise InputError(f"the option screen keeps {options.screen} cells, and {most} are needed; raise it")
    data, scaling, norms = _normalised(record, options)
    low, high = (scaling.zero + limit * scaling.unit for limit in START_LIMITS)
    modes_for = mode_finder(data, View(limits=(low, high), zero=scaling.zero))
    screened = options.screen is not None and options.screen < len(data)
    whole = None if screened else training_set(data, scaling, options)

    @lru_cache(maxsize=16)
    def learn(rank: int, seed: int) -> Outcome:
        pivots = np.empty(0, int)
        if options.start == "qr":
            pivots = telling_rows(modes_for(rank).patterns.astype(np.float64), rank)
        cells = candidates(len(data), options.screen or len(data), pivots)
        training = whole or training_set(take_rows(data, cells), scaling, options)
        start = starting_selection(len(cells), rank, cells.searchsorted(pivots), seed)
        outcome = iterate(Solver(training, start, options), options)
        outcome = replace(outcome, ranking=cells[outcome.ranking])
        if screened and options.correntropy:
            return replace(
                outcome, trust=trust_over_all_cells(data, scaling, outcome.ranking[:rank], options)
            )
        return outcome

    for count, seed in requests:
        outcome = learn(options.rank or count, seed if options.start == "random" else 0)
        if len(outcome.ranking) < count:
            raise InputError(f"only {len(outcome.ranking)} cells were ever selected, not {count}; raise rank")
        model = regress(record, outcome.ranking[:count], scaling.zero, outcome.trust / norms**2)
        yield replace(model, history=outcome.history)


def _normalised(record: Matrix, options: MseOptions) -> tuple[Matrix, Scaling, np.ndarray]:
    """The matrix to iterate on, the affine map that the kernels apply to it, and its snapshots' divisors."""
    if options.normalise != "snapshots":
        return record, find_scaling(record), np.ones(record.shape[1])
    if isinstance(record, SlabMatrix):
        raise InputError("normalise: snapshots needs a field that fits in memory; use affine")
    norms = np.linalg.norm(fill_gaps(record)[0], axis=0)
    norms[norms == 0] = 1
    return record / norms.astype(np.float32), Scaling(zero=0.0, unit=1.0), norms


def trust_over_all_cells(
    data: Matrix, scaling: Scaling, sensors: np.ndarray, options: MseOptions
) -> np.ndarray:
    """Candidates know nothing of a wild value in another cell, which would then spoil Eq. 28."""
    start = starting_selection(len(data), len(sensors), sensors, seed=0)
    return Solver(training_set(data, scaling, options, smooth=False), start, options).trust


def training_set(data: Matrix, scaling: Scaling, options: MseOptions, smooth: bool = True) -> Training:
    mu = options.laplacian_penalty if smooth else 0.0
    fill, reach = stack_rows(_mean_and_reach, data)
    return Training(
        data=data,
        fill=fill,
        scaling=scaling,
        correntropy=options.correntropy,
        mu=mu,
        graph=find_laplacian(data, scaling.unit) if mu else None,
        farthest=float(reach.max()) / scaling.unit,
    )


def _mean_and_reach(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, means = fill_gaps(block, np.float32)
    return means.astype(np.float32), np.maximum(values.max(axis=1) - means, means - values.min(axis=1))


def candidates(cells: int, count: int, pivots: np.ndarray) -> np.ndarray:
    """The pivots, and others spread evenly. They also stand for the field that is to be rebuilt."""
    if count >= cells:
        return np.arange(cells)
    others = np.delete(np.arange(cells), pivots)
    return np.union1d(pivots, others[np.linspace(0, len(others) - 1, count - len(pivots)).astype(int)])


def starting_selection(cells: int, rank: int, pivots: np.ndarray, seed: int) -> np.ndarray:
    """Cᵀ: binary on the pivots, or uniform on [0, 1) if there are none."""
    if not len(pivots):
        return np.random.default_rng(seed).random((cells, rank), np.float32)
    start = np.zeros((cells, rank), np.float32)
    start[pivots, np.arange(rank)] = 1
    return start


def iterate(solver: Solver, options: MseOptions) -> Outcome:
    """Cells rank by the norms of C's columns; those that fell to zero follow, the last to fall first."""
    last_norm, last_round = solver.now.norms.copy(), np.zeros(len(solver.now.norms), int)
    rounds: list[Round] = []
    calm, previous = 0, solver.objective()
    rank = solver.now.selection.shape[1]
    first = _leaders(last_norm, last_round, rank)
    for number in track(range(1, options.max_iter + 1), "rounds"):
        if not solver.advance():
            break
        objective, alive = solver.objective(), solver.now.norms > 0
        np.copyto(last_norm, solver.now.norms, where=alive)
        np.copyto(last_round, number, where=alive)
        moved = len(np.setdiff1d(_leaders(last_norm, last_round, rank), first))
        misfit = float(solver.sums.errors.sum())
        rounds.append(Round(objective, misfit, moved, int(alive.sum()), int(solver.restarted)))
        calm = calm + 1 if abs(objective - previous) < options.tol * abs(previous) else 0
        previous = objective
        if calm == CALM_ROUNDS:
            break
    if not rounds:
        raise InputError(
            f"alpha = {solver.alpha:g} left no cell selected; lower it, or leave it out to have it "
            "scaled to the data"
        )
    ranking = _leaders(last_norm, last_round, int(np.count_nonzero(last_norm)))
    return Outcome(ranking, solver.trust, history_of(rounds))


def _leaders(last_norm: np.ndarray, last_round: np.ndarray, count: int) -> np.ndarray:
    """The best cells: those that lasted longest and, among those, had the largest norm."""
    merit = last_round + last_norm.astype(float) / (2 * float(last_norm.max()))
    best = np.sort(np.argpartition(-merit, count - 1)[:count])
    return best[np.argsort(-merit[best], kind="stable")]
