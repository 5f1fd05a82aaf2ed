"""Loggers that repeat one value."""

import numpy as np

STILL = 0.02  # of the usual change from step to step: a smaller one repeats the value
LEAST_REPEATS, STUCK_CHANCE = 0.05, 1e-9  # the least chance of one repeat, and that of a run that is stuck
FIRST_STEPS = 20  # how many steps the least chance counts as


def stuck_readings(
    values: np.ndarray, usual_change: np.ndarray, resting: np.ndarray, causal: bool
) -> np.ndarray:
    """Runs of one value that are too long for chance, given how often each logger repeated itself before.

    Values that are `resting` on a bound, as under ice, may repeat for ever. If `causal`, a run counts only
    from the reading that makes it too long.
    """
    stuck = np.zeros(values.shape, bool)
    for reading in range(values.shape[1]):
        read = np.flatnonzero(~np.isnan(values[:, reading]) & ~resting[:, reading])
        repeats = np.abs(np.diff(values[read, reading])) <= STILL * usual_change[reading]
        if repeats.sum() < np.log(STUCK_CHANCE) / np.log(LEAST_REPEATS):
            continue
        starts, stops = np.flatnonzero(np.diff(repeats, prepend=False, append=False)).reshape(-1, 2).T
        before = np.r_[0, np.cumsum(repeats)][starts]
        chance = ((before + LEAST_REPEATS * FIRST_STEPS) / (starts + FIRST_STEPS)).clip(LEAST_REPEATS)
        needed = np.ceil(np.log(STUCK_CHANCE) / np.log(chance)).astype(int)
        for run in np.flatnonzero(stops - starts >= needed):
            stuck[read[starts[run] + needed[run] * causal : stops[run] + 1], reading] = True
    return stuck
