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
    state, behind = np.zeros((PARTS, lanes), np.float32), np.zeros((PARTS, lanes), np.float32)
    for i in range(steps):
        link, odds, noise = by_step[LINK, i], by_step[ODDS, i], by_step[NOISE, i]
        _filter(residuals[i], link, odds, noise, by_lane, volatility, state, out[i])
    for i in range(steps - 1, -1, -1):
        link, odds, noise = by_step[LINK, (i + 1) % steps], by_step[ODDS, i], by_step[NOISE, i]
        _filter(residuals[i], link, odds, noise, by_lane, volatility, state, behind)
        _join(residuals[i], noise, by_lane, behind, out[i])


@compiled
def _filter(
    residuals: np.ndarray,
    link: np.float32,
    odds: np.float32,
    noise: np.float32,
    by_lane: np.ndarray,
    volatility: np.float32,
    state: np.ndarray,
    out: np.ndarray,
) -> None:
    """One step: write the prediction to `out`, and let `state` take in the values."""
    for t in range(len(residuals)):
        rho = link * by_lane[LINK, t]
        mean, extra = rho * state[MEAN, t], rho * rho * state[EXTRA, t]
        unexplained = ONE - rho * rho * (ONE - state[UNEXPLAINED, t])
        present = residuals[t] == residuals[t]
        error = residuals[t] - mean if present else ZERO
        likelihood = _student(error, unexplained + extra + noise * by_lane[NOISE, t])
        good = likelihood / (likelihood + odds * by_lane[ODDS, t]) if present else ZERO
        bad = ONE - good
        out[MEAN, t], out[UNEXPLAINED, t], out[EXTRA, t], out[LIKELIHOOD, t] = (
            mean,
            unexplained,
            extra,
            likelihood,
        )
        state[MEAN, t], state[UNEXPLAINED, t] = mean + good * error, bad * unexplained
        state[EXTRA, t] = bad * extra + good * good * (bad + volatility) * error * error


@compiled
def _join(
    residuals: np.ndarray, noise: np.float32, by_lane: np.ndarray, other: np.ndarray, out: np.ndarray
) -> None:
    """Improve the prediction `out` by the `other` side's: 1/u = 1/u₁ + 1/u₂ - 1, and m/u = m₁/u₁ + m₂/u₂."""
    for t in range(len(residuals)):
        first, second = out[UNEXPLAINED, t], other[UNEXPLAINED, t]
        total = ONE / (first + second - first * second)
        mine, theirs = second * total, first * total
        mean, unexplained = mine * out[MEAN, t] + theirs * other[MEAN, t], first * mine
        extra = mine * mine * out[EXTRA, t] + theirs * theirs * other[EXTRA, t]
        error = residuals[t] - mean if residuals[t] == residuals[t] else ZERO
        both = _student(error, unexplained + extra + noise * by_lane[NOISE, t])
        out[MEAN, t], out[UNEXPLAINED, t], out[EXTRA, t] = mean, unexplained, extra
        out[LIKELIHOOD, t] = both + ONE_SIDED * (out[LIKELIHOOD, t] + other[LIKELIHOOD, t])


@compiled
def _student(error: np.float32, variance: np.float32) -> np.float32:
    share = variance / (variance + error * error)
    return STUDENT_PEAK * share * share / np.sqrt(variance) + TINY
