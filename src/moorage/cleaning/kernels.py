"""The plain loops over single values that cleaning needs."""

import numpy as np

from moorage.blocks.compiled import compiled

BINS = 256  # of the histogram of false values; the first and last hold all that lie outside its range
GAP = BINS  # the bin of a missing value
SURELY_FALSE = np.float32(1e18)  # the odds of a gap
FAR = 2.5  # a residual beyond this many scales can show whether its value is false
ZERO, ONE = np.float32(0), np.float32(1)


@compiled
def bin_values(block: np.ndarray, low: np.float32, width: np.float32) -> np.ndarray:
    bins = np.empty(block.shape, np.uint16)
    for i in range(block.shape[0]):
        for t in range(block.shape[1]):
            position = min(max((block[i, t] - low) / width + ONE, ZERO), np.float32(BINS - 1))
            bins[i, t] = np.int32(position if block[i, t] == block[i, t] else np.float32(GAP))
    return bins


@compiled
def look_up(bins: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
    for i in range(bins.shape[0]):
        for t in range(bins.shape[1]):
            out[i, t] = table[bins[i, t]]


@compiled
def without_bins(block: np.ndarray, bins: np.ndarray, unwanted: np.ndarray) -> np.ndarray:
    """`block` with NaN in the `unwanted` bins, but for rows that hold next to nothing else."""
    keep, out = np.where(unwanted, np.nan, 1).astype(np.float32), np.empty(block.shape, np.float32)
    for i in range(block.shape[0]):
        left = 0
        for t in range(block.shape[1]):
            out[i, t] = block[i, t] * keep[bins[i, t]]
            left += out[i, t] == out[i, t]
        if left < 0.1 * block.shape[1]:
            out[i] = block[i]
    return out


@compiled
def describe_rows(block: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """Each row's median, its robust standard deviation, and the share of steps that it rests on its minimum.

    `ordered` is `block` with each row sorted, NaN last.
    """
    found = np.zeros((3, len(block)), np.float32)
    for i in range(len(block)):
        row = ordered[i]
        count = int(np.searchsorted(row, np.inf))
        if count == 0:
            continue
        half = count // 2
        # The median deviation is the reach of the narrowest half of the values that holds the median.
        first, last = 0, count - half - 1
        while first < last:
            middle = (first + last) // 2
            if row[half] - row[middle] > row[middle + half] - row[half]:
                first = middle + 1
            else:
                last = middle
        deviation = max(row[half] - row[first], row[first + half] - row[half])
        if first:
            deviation = min(deviation, row[half] - row[first - 1])
        if deviation == 0:  # mostly ice, or mostly dry
            deviation = (row[count - 1 - count // 20] - row[count // 20]) / 4
        resting = 0
        if count > 2 and row[2] == row[0]:
            for t in range(1, block.shape[1]):
                resting += (block[i, t] == row[0]) & (block[i, t - 1] == row[0])
        found[0, i], found[1, i], found[2, i] = row[half], 1.48 * deviation, resting / count
    return found


@compiled
def centre_values(
    block: np.ndarray, centre: np.ndarray, limit: np.float32, present: np.ndarray
) -> np.ndarray:
    """Values about their row's centre, zero in gaps, and clipped so that their squares stay finite."""
    values = np.empty(block.shape, np.float32)
    for i in range(block.shape[0]):
        for t in range(block.shape[1]):
            value = block[i, t] - centre[i]
            values[i, t] = min(max(value, -limit), limit) if value == value else ZERO
            present[i, t] = ONE if value == value else ZERO
    return values


@compiled
def step(fitted: np.ndarray, pull: np.ndarray, size: np.ndarray) -> None:
    """fitted += size * pull, row by row."""
    for i in range(fitted.shape[0]):
        for t in range(fitted.shape[1]):
            fitted[i, t] += size[i] * pull[i, t]


@compiled
def median_of_five(rows: np.ndarray) -> np.ndarray:
    """The median of each row and the two on either side, which no single faulty cell can move."""
    out = np.empty(rows.shape, np.float32)
    for i in range(len(rows)):
        j = min(max(i, 2), len(rows) - 3)
        for k in range(rows.shape[1]):
            a, b, c, d = rows[j - 2, k], rows[j - 1, k], rows[j + 1, k], rows[j + 2, k]
            low, high = max(min(a, b), min(c, d)), min(max(a, b), max(c, d))
            out[i, k] = max(min(low, high), min(max(low, high), rows[j, k]))
    return out


@compiled
def tally_faults(
    bins: np.ndarray,
    values: np.ndarray,
    fitted: np.ndarray,
    trust: np.ndarray,
    scale: np.ndarray,
    width: np.float32,
    stride: int,
) -> np.ndarray:
    """For each bin: the distrusted values in it, and the places where a value in it would have stood out.

    Their ratio is the rate of that false value. A value that repeats where it is plausible, as under sea
    ice, never counts against itself.
    """
    sums = np.zeros((2, BINS))
    for i in range(bins.shape[0]):
        reach = FAR * scale[i] / width
        for t in range(i % stride, bins.shape[1], stride):
            own = bins[i, t]
            if own != GAP:
                centre = own + 0.5 - (values[i, t] - fitted[i, t]) / width
                first = int(min(max(centre - reach, 1.0), BINS - 1.0))
                last = int(min(max(centre + reach + 1, 1.0), BINS - 1.0))
                sums[0, own] += 0 if first <= own < last else 1 - trust[i, t]
                sums[1, 0] += 1
                sums[1, first] -= 1
                sums[1, last] += 1
    for index in range(1, BINS):
        sums[1, index] += sums[1, index - 1]
    return sums


@compiled
def tally_snapshots(
    bins: np.ndarray,
    values: np.ndarray,
    fitted: np.ndarray,
    trust: np.ndarray,
    pull: np.ndarray,
    scale: np.ndarray,
) -> np.ndarray:
    """For each snapshot: the values present, the trusted ones, and their weighted squared residuals."""
    sums = np.zeros((3, bins.shape[1]), np.float32)
    present, trusted, squares = sums[0], sums[1], sums[2]
    for i in range(bins.shape[0]):
        precision = ONE / (scale[i] * scale[i])
        for t in range(bins.shape[1]):
            present[t] += np.float32(bins[i, t] != GAP)
            trusted[t] += trust[i, t]
            squares[t] += pull[i, t] * (values[i, t] - fitted[i, t]) * precision
    return sums
