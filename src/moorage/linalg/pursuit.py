"""Basis pursuit for many right-hand sides at once, by the simplex method."""

import numpy as np

from moorage.linalg.pivots import pivots

BATCH_VALUES = 2**21  # bounds the memory of the goals that are solved together
ROUNDING = 1e-6  # a singular value below this share of the largest is float32 rounding
NUDGE = 1e-9  # of a goal's norm
LEAST_GAIN = 1e-7  # an atom whose price exceeds 1 by less would lower the 1-norm by rounding alone
PIVOTS_A_ROW = 100  # far more than the simplex method needs, and only a guard against cycling


def basis_pursuit(atoms: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For each row y of `targets`, the s of least 1-norm among those that minimise ‖atoms @ s - y‖."""
    left, strengths, whitened = np.linalg.svd(atoms, full_matrices=False)
    rank = int(np.count_nonzero(strengths > ROUNDING * strengths.max(initial=0)))
    solutions = np.zeros((len(targets), atoms.shape[1]))
    if rank:
        goals = targets @ left[:, :rank] / strengths[:rank]
        step = max(1, BATCH_VALUES // max(rank**2, atoms.shape[1]))
        for start in range(0, len(goals), step):
            support, values = _simplex(whitened[:rank], goals[start : start + step])
            np.put_along_axis(solutions[start : start + step], support, values, axis=1)
    return solutions


def _simplex(atoms: np.ndarray, goals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each goal's atoms and their coefficients. `atoms` has orthonormal rows."""
    rank = len(atoms)
    support = np.tile(pivots(atoms.T, rank), (len(goals), 1))
    inverse = np.tile(np.linalg.inv(atoms[:, support[0]]), (len(goals), 1, 1))
    # A goal that needs fewer atoms than the rank could make the pivots cycle. A nudge prevents that.
    nudge = NUDGE * np.linalg.norm(goals, axis=1, keepdims=True) * np.cos(np.arange(rank))
    values = (goals + nudge) @ inverse[0].T
    active = np.flatnonzero(goals.any(axis=1))
    inverse, values = inverse[active], values[active]
    for _ in range(PIVOTS_A_ROW * rank):
        prices = (np.sign(values)[:, None] @ inverse)[:, 0] @ atoms
        entering = np.abs(prices).argmax(axis=1)
        price = prices[np.arange(len(active)), entering]
        improvable = np.abs(price) > 1 + LEAST_GAIN
        active, inverse, values, entering, price = (
            part[improvable] for part in (active, inverse, values, entering, price)
        )
        if not len(active):
            break
        column = (inverse @ atoms.T[entering, :, None])[..., 0]
        leaving = _leaving(values, column, price)
        rows = np.arange(len(active))
        pivot = column[rows, leaving]
        new_row, new_value = inverse[rows, leaving] / pivot[:, None], values[rows, leaving] / pivot
        inverse -= column[:, :, None] * new_row[:, None]
        values -= column * new_value[:, None]
        inverse[rows, leaving], values[rows, leaving] = new_row, new_value
        support[active, leaving] = entering
    return support, np.linalg.solve(atoms.T[support].swapaxes(1, 2), goals[..., None])[..., 0]


def _leaving(values: np.ndarray, column: np.ndarray, price: np.ndarray) -> np.ndarray:
    """The coefficient at whose zero the 1-norm stops falling, as the entering atom grows."""
    rate = column * np.sign(price)[:, None]
    shrinks = rate * values > 0
    reaches_zero = np.divide(values, rate, out=np.full_like(values, np.inf), where=shrinks)
    order = reaches_zero.argsort(axis=1)
    slope = (
        1 - np.abs(price)[:, None] + 2 * np.take_along_axis(np.abs(rate) * shrinks, order, 1).cumsum(axis=1)
    )
    return order[np.arange(len(order)), (slope >= 0).argmax(axis=1)]
