"""Predicting each value from its neighbours along one axis, when some of them are false or missing.

Along the axis, true standardised residuals form a Gaussian AR(1) chain, z[i] = ρ z[i-1] + √(1 - ρ²) ε. A
filter carries their mean m, the share u of their variance that is unexplained, and an extra variance h:

    predict   m ← ρ m,   u ← 1 - ρ² (1 - u),   h ← ρ² h
    weigh     e = z - m,   L = t₃(e; u + h + noise),   p = L / (L + odds)
    update    m ← m + p e,   u ← (1 - p) u,   h ← (1 - p) h + p² (1 - p + volatility) e²

Here t₃ is Student's density with three degrees of freedom and the variance given, `odds` is the density of
false values over the share of true ones, and p is the chance that the value is true. A gap has p = 0. This is
probabilistic data association (Bar-Shalom and Tse 1975), with an ARCH term (Engle 1982) so that the filter
follows steepening gradients. The second factor of p keeps it from locking on to a lasting fault.

One filter runs each way, and their predictions are joined as in a two-filter smoother (Fraser and Potter
1969). No value has a say in its own prediction. With no odds, the result is the exact Gaussian conditional
mean.

Many chains run side by side, as *lanes*, so that the loops are vectorised.
"""

import numpy as np

from moorage.blocks.compiled import compiled

# The parts of a prediction: m, u, h and L.
MEAN, UNEXPLAINED, EXTRA, LIKELIHOOD = range(4)
PARTS = 4
# The parameters of a chain. Each is a step's factor times a lane's. `LINK` is ρ to the step before.
LINK, ODDS, NOISE = range(3)

ZERO, ONE, TINY = np.float32(0), np.float32(1), np.float32(1e-30)
TILE = 16  # steps that are transposed together: a cache line
STUDENT_PEAK = np.float32(2 / np.pi)
ONE_SIDED = np.float32(0.05)  # the chance that a value follows the neighbours on one side only, as at a front


@compiled
def predict(
    residuals: np.ndarray, by_step: np.ndarray, by_lane: np.ndarray, volatility: np.float32, out: np.ndarray
) -> None:
    """Fill `out` (steps, PARTS, lanes) from `residuals` (steps, lanes), in which NaN is a gap.

    The parameters are `by_step` (3, steps) and `by_lane` (3, lanes). The first step's link must be 0.
    """
    steps, lanes = residuals.shape
    state, behind = np.zeros((PARTS, lanes), np.float32), np.zeros((1, PARTS, lanes), np.float32)
    for i in range(steps):
        _filter(residuals, i, by_step[LINK, i], by_step, by_lane, volatility, state, out, i)
    for i in range(steps - 1, -1, -1):
        _filter(
            residuals,
            i,
            by_step[LINK, (i + 1) % steps],
            by_step,
            by_lane,
            volatility,
            state,
            behind,
            np.intp(0),
        )
        _join(residuals, i, by_step[NOISE, i], by_lane, behind, out)


@compiled
def _filter(
    residuals: np.ndarray,
    i: int,
    link: np.float32,
    by_step: np.ndarray,
    by_lane: np.ndarray,
    volatility: np.float32,
    state: np.ndarray,
    out: np.ndarray,
    row: int,
) -> None:
    """Step `i`: write its prediction to that `row` of `out`, and let `state` take in its values."""
    odds, noise = by_step[ODDS, i], by_step[NOISE, i]
    for t in range(residuals.shape[1]):
        rho = link * by_lane[LINK, t]
        mean, extra = rho * state[MEAN, t], rho * rho * state[EXTRA, t]
        unexplained = ONE - rho * rho * (ONE - state[UNEXPLAINED, t])
        present = residuals[i, t] == residuals[i, t]
        error = residuals[i, t] - mean if present else ZERO
        likelihood = _student(error, unexplained + extra + noise * by_lane[NOISE, t])
        good = likelihood / (likelihood + odds * by_lane[ODDS, t]) if present else ZERO
        bad = ONE - good
        out[row, MEAN, t], out[row, UNEXPLAINED, t] = mean, unexplained
        out[row, EXTRA, t], out[row, LIKELIHOOD, t] = extra, likelihood
        state[MEAN, t], state[UNEXPLAINED, t] = mean + good * error, bad * unexplained
        state[EXTRA, t] = bad * extra + good * good * (bad + volatility) * error * error


@compiled
def _join(
    residuals: np.ndarray, i: int, noise: np.float32, by_lane: np.ndarray, other: np.ndarray, out: np.ndarray
) -> None:
    """Improve the prediction of step `i` in `out` by the `other` side's."""
    for t in range(residuals.shape[1]):
        mine, theirs = _weights(out[i, UNEXPLAINED, t], other[0, UNEXPLAINED, t])
        mean, unexplained = mine * out[i, MEAN, t] + theirs * other[0, MEAN, t], mine * out[i, UNEXPLAINED, t]
        extra = mine * mine * out[i, EXTRA, t] + theirs * theirs * other[0, EXTRA, t]
        error = residuals[i, t] - mean if residuals[i, t] == residuals[i, t] else ZERO
        both = _student(error, unexplained + extra + noise * by_lane[NOISE, t])
        out[i, MEAN, t], out[i, UNEXPLAINED, t], out[i, EXTRA, t] = mean, unexplained, extra
        out[i, LIKELIHOOD, t] = both + ONE_SIDED * (out[i, LIKELIHOOD, t] + other[0, LIKELIHOOD, t])


@compiled
def transpose(prediction: np.ndarray, join: bool, out: np.ndarray) -> None:
    """Swap the steps and the lanes of a prediction. It replaces `out`, or is joined to its m and u."""
    lanes, _, steps = out.shape
    for start in range(0, steps, TILE):
        for i in range(lanes):
            for t in range(start, min(start + TILE, steps)):
                if join:
                    first, second = out[i, UNEXPLAINED, t], prediction[t, UNEXPLAINED, i]
                    mine, theirs = _weights(first, second)
                    out[i, MEAN, t] = mine * out[i, MEAN, t] + theirs * prediction[t, MEAN, i]
                    out[i, UNEXPLAINED, t] = first * mine
                else:
                    for part in range(PARTS):
                        out[i, part, t] = prediction[t, part, i]


@compiled
def _weights(first: np.float32, second: np.float32) -> tuple:
    """Of two means with these unexplained shares: 1/u = 1/u₁ + 1/u₂ - 1, and m/u = m₁/u₁ + m₂/u₂."""
    total = ONE / (first + second - first * second)
    return second * total, first * total


@compiled
def _student(error: np.float32, variance: np.float32) -> np.float32:
    inverse = ONE / (variance + error * error)
    return STUDENT_PEAK * (variance * inverse) * (np.sqrt(variance) * inverse) + TINY
