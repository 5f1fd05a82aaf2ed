"""The plain loops over a block of rows that one round of a fit needs."""

import numpy as np

from moorage.blocks.compiled import compiled
from moorage.cleaning.chain import LIKELIHOOD, LINK, MEAN, NOISE, ODDS, ONE, TINY, UNEXPLAINED, ZERO

# Of a row: its values, their trust, the share of its variance that guesses leave unknown, and its mean.
SUMS = PRESENT, TRUSTED, UNKNOWN, AVERAGE = range(4)

TIGHTEST_LINK = 0.9998  # single precision cannot resolve 1 - ρ² for a tighter one
MOST_LEVERAGE = 0.6
LEAST_VARYING = 0.05  # share of a cell's record
FEWEST_PAIRS = 2  # to measure a link by
SELDOM = 0.3  # of the usual count of values
PRIOR_VALUES = 2  # the weight of the layer's spread in the scale of a cell that was seldom seen
LEAST_SCALE = 0.1  # of a negligible error
LARGEST = np.float32(1e6)  # in a layer's unit; squares of larger values could overflow
BENEFIT_OF_DOUBT = np.float32(1.1)  # a slight doubt is none, so that a good value stays exactly as it is


@compiled
def rescale(
    block: np.ndarray, factor: np.float32, low: np.float32, high: np.float32, out: np.ndarray
) -> None:
    """`block` times `factor`, with NaN where that lies from `low` to `high`."""
    for i in range(len(block)):
        for t in range(block.shape[1]):
            value = block[i, t] * factor
            value = LARGEST if value > LARGEST else -LARGEST if value < -LARGEST else value
            out[i, t] = np.float32(np.nan) if (low <= value) & (value <= high) else value


@compiled
def standardise(values: np.ndarray, fitted: np.ndarray, scale: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(values)):
        factor = ONE / scale[i]
        for t in range(values.shape[1]):
            out[i, t] = (values[i, t] - fitted[i, t]) * factor


@compiled
def blend(
    values: np.ndarray,
    fitted: np.ndarray,
    scale: np.ndarray,
    odds: np.ndarray,
    prediction: np.ndarray,
    wanted: np.ndarray,
    trust: np.ndarray,
    repaired: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill in `trust`, the chance that each value is true, and `repaired`, the mean of the true value.

    Only the `wanted` rows are done. `sums` gets their `SUMS`.
    """
    for i in range(len(values)):
        if not wanted[i]:
            continue
        size, against = scale[i], odds[i]
        present, trusted, unknown, total = ZERO, ZERO, ZERO, ZERO
        for t in range(values.shape[1]):
            seen, likelihood = values[i, t] == values[i, t], prediction[i, LIKELIHOOD, t]
            good = min(BENEFIT_OF_DOUBT * likelihood / (likelihood + against), ONE) if seen else ZERO
            guess = fitted[i, t] + size * prediction[i, MEAN, t]
            value = values[i, t] if good == ONE else guess + good * (values[i, t] - guess) if seen else guess
            trust[i, t], repaired[i, t] = good, value
            present += ONE if seen else ZERO
            trusted += good
            unknown += (ONE - good) * prediction[i, UNEXPLAINED, t]
            total += value
        sums[PRESENT, i], sums[TRUSTED, i], sums[UNKNOWN, i] = present, trusted, unknown
        sums[AVERAGE, i] = total / values.shape[1]


@compiled
def parameters(
    scale: np.ndarray,
    link: np.ndarray,
    along_time: bool,
    odds: float,
    least_odds: float,
    negligible: float,
    by_row: np.ndarray,
    step_error: np.ndarray,
) -> None:
    """Each row's parameters in the chain, which are in units of its scale; and its error in one step."""
    for i in range(len(scale)):
        best = link[i] if along_time or i + 1 == len(scale) else max(link[i], link[i + 1])
        step_error[i] = np.sqrt(scale[i] * scale[i] * (1 - best * best) + negligible * negligible)
        by_row[LINK, i] = min(link[i], TIGHTEST_LINK) if along_time or i else 0
        by_row[ODDS, i] = scale[i] * max(odds, least_odds / step_error[i]) if odds else 0
        by_row[NOISE, i] = (negligible / scale[i]) * (negligible / scale[i])


@compiled
def measure(
    values: np.ndarray,
    repaired: np.ndarray,
    fitted: np.ndarray,
    trust: np.ndarray,
    sums: np.ndarray,
    leverage: np.ndarray,
    spread: float,
    negligible: float,
    out: np.ndarray,
) -> None:
    """Each row's scale, and its links across and along: the correlation 1 - ½ E(z - z')² of trusted pairs.

    `leverage` is the share of each row's fit that follows from its own values.
    """
    count, snapshots = values.shape
    usual = 0.0
    for i in range(count):
        usual += sums[TRUSTED, i] / count
    standardised = np.zeros(
        (2, snapshots), np.float32
    )  # the residuals of this row and the one before, by turns
    for i in range(count):
        z, squares = standardised[i % 2], ZERO
        for t in range(snapshots):
            z[t] = repaired[i, t] - fitted[i, t]
            squares += z[t] * z[t]
        steps, pairs, repeats = _steps(values[i, 1:], values[i], z[1:], z, trust[i, 1:], trust[i])
        # The scale is that of the times when a cell varies, and does not rest on a floor.
        known, varying = snapshots - sums[UNKNOWN, i], max((pairs + 1) / (pairs + repeats + 1), LEAST_VARYING)
        # Residuals understate the error of a fit that was made from the same values.
        shown = 1 - min(leverage[i], MOST_LEVERAGE)
        variance = squares / (known * varying * shown * shown + TINY)
        # A cell that was seldom seen may vary as much as any other, whatever its few values say.
        if sums[TRUSTED, i] <= SELDOM * usual:
            variance += spread * spread * PRIOR_VALUES / (PRIOR_VALUES + sums[TRUSTED, i])
        out[0, i] = max(np.sqrt(variance), LEAST_SCALE * negligible)
        factor = np.float32(1 / (out[0, i] * shown))
        out[2, i] = _link(steps * factor * factor, pairs)
        for t in range(snapshots):
            z[t] *= factor
        above = max(i - 1, 0)
        steps, pairs, _ = _steps(values[i], values[above], z, standardised[above % 2], trust[i], trust[above])
        out[1, i] = _link(steps, pairs)


@compiled
def _steps(
    values: np.ndarray,
    other_values: np.ndarray,
    z: np.ndarray,
    other_z: np.ndarray,
    trust: np.ndarray,
    other_trust: np.ndarray,
) -> tuple:
    """Σ (z - z')² over the trusted pairs that differ, their count, and the count of those that are equal.

    Equal values, as under ice, say nothing of how the field varies when it does.
    """
    squares, pairs, repeats = ZERO, ZERO, ZERO
    for t in range(len(values)):
        both = trust[t] * other_trust[t]
        weight = both if values[t] != other_values[t] else ZERO
        squares += weight * (z[t] - other_z[t]) * (z[t] - other_z[t])
        pairs += weight
        repeats += both - weight
    return squares, pairs, repeats


@compiled
def _link(squared_steps: float, pairs: float) -> float:
    return max(1 - squared_steps / (2 * pairs), 0.0) if pairs > FEWEST_PAIRS else 0.0


@compiled
def centre(values: np.ndarray, means: np.ndarray) -> None:
    """Take each row's mean from it, and note it in `means`."""
    for i in range(len(values)):
        total = 0.0
        for t in range(values.shape[1]):
            total += values[i, t]
        means[i] = mean = np.float32(total / values.shape[1])
        for t in range(values.shape[1]):
            values[i, t] -= mean


@compiled
def tally(
    block: np.ndarray, trust: np.ndarray, usable: np.ndarray, by_row: np.ndarray, by_snapshot: np.ndarray
) -> None:
    """Add up the values present and their distrust, both ways; and each row's trust where `usable`."""
    for i in range(len(block)):
        present, distrusted, known = ZERO, ZERO, ZERO
        for t in range(block.shape[1]):
            seen = ONE if block[i, t] == block[i, t] else ZERO
            present += seen
            distrusted += seen - trust[i, t]
            known += usable[t] * trust[i, t]
            by_snapshot[0, t] += seen
            by_snapshot[1, t] += seen - trust[i, t]
        by_row[0, i], by_row[1, i], by_row[2, i] = present, distrusted, known
