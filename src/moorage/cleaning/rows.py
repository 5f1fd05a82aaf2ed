"""The plain loops over a block of rows that one round of a fit needs."""

import numpy as np

from moorage.blocks.compiled import compiled
from moorage.cleaning.chain import LIKELIHOOD, MEAN, ONE, UNEXPLAINED, ZERO

LARGEST = np.float32(1e9)  # in a layer's unit; squares of larger values could overflow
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
    trust: np.ndarray,
    repaired: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill in `trust`, the chance that each value is true, and `repaired`, the mean of the true value.

    `sums` gets each row's values present, its trust, the share of variance left unknown, and its values.
    """
    for i in range(len(values)):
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
        sums[0, i], sums[1, i], sums[2, i], sums[3, i] = present, trusted, unknown, total


@compiled
def squared_steps(
    values: np.ndarray, residuals: np.ndarray, trust: np.ndarray, rows: int, snapshots: int, out: np.ndarray
) -> None:
    """For each row, of the steps from so many `rows` and `snapshots` before: Σ step², and two counts.

    A step counts as far as both ends are trusted. One between equal values, as under ice, is in the second
    count alone: it says nothing of how the field varies when it does.
    """
    for i in range(rows, len(values)):
        squares, count, pairs = ZERO, ZERO, ZERO
        now, residual, good = values[i, snapshots:], residuals[i, snapshots:], trust[i, snapshots:]
        for t in range(len(now)):
            both = good[t] * trust[i - rows, t]
            weight = both if now[t] != values[i - rows, t] else ZERO
            step = residual[t] - residuals[i - rows, t]
            squares += weight * step * step
            count += weight
            pairs += both
        out[0, i], out[1, i], out[2, i] = squares, count, pairs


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
