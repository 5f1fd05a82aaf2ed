"""Faults that agree with each other, and so must be found before any fit can learn them as a pattern."""

import numpy as np

from moorage.cleaning.settings import Evidence
from moorage.linalg.gaps import row_quantiles
from moorage.linalg.quantiles import quantiles, some_of

NO_PLACEHOLDER = (np.inf, -np.inf)
SURVEYED_VALUES = 2**16
BINS = 256  # over the range of the values
RANGE_LEVELS = (0.002, 0.998)  # false values are taken to be uniform between these quantiles
SPIKE_BINS = 2  # on either side of a spike, into which noise may have spread it
SPIKE_HEIGHT = 3  # times the highest bin that is no spike
MOST_SPIKES = 3  # as in sea ice: open water, full cover, and a placeholder
TAIL = 0.02  # a spike with a smaller share of the other values on one side is at the edge of their range
INDEPENDENT = 0.7  # of its overall share, for a spike among neighbours that are far from it
COHERENT = 0.3  # of the distance to the spike, for the usual step between neighbours
DETACHED = 0.5  # of the range of the other values, between them and the spike
SURVEYED_MAPS = 64
BULK = (0.05, 0.95)  # of a snapshot's values
ORDINARY = (0.15, 0.85)  # of the snapshots
ABRUPT = 0.7  # of a false snapshot's distance from the ordinary, covered in one step


def find_placeholder(sample: np.ndarray, evidence: Evidence) -> tuple[float, float]:
    """The narrow range of a value that stands for "no data", such as zeros among temperatures.

    A true floor, such as ice or a dry spell, repeats too. But the field comes down to a floor, whereas a
    placeholder appears whatever its neighbours are, or lies far from all other values.
    """
    times = 1 + some_of(sample.shape[1] - 1, max(1, SURVEYED_VALUES // len(sample)))
    values = sample[1:, times]
    neighbours = (sample[:-1, times], sample[1:, times - 1])
    for low, high in _spikes(values[values == values], evidence):
        if _is_placeholder(values, neighbours, low, high):
            return low, high
    return NO_PLACEHOLDER


def _spikes(values: np.ndarray, evidence: Evidence) -> list[tuple[float, float]]:
    """The ranges of the few values that are far commoner than all others."""
    low, high = quantiles(values, *RANGE_LEVELS)
    if not low < high:
        return []
    width = (high - low) / BINS
    edges = low + width * (np.arange(-SPIKE_BINS, BINS + SPIKE_BINS + 2) - 0.5)
    counts = np.histogram(values, edges)[0]
    rest, peaks = counts.copy(), []
    for _ in range(MOST_SPIKES):
        peaks.append(int(rest.argmax()))
        rest[max(0, peaks[-1] - SPIKE_BINS) : peaks[-1] + SPIKE_BINS + 1] = 0
    spikes = []
    for peak in peaks if rest.any() else ():
        away = np.abs(np.arange(len(counts)) - peak)
        ground = max(rest.max(), counts[(away > SPIKE_BINS) & (away <= 2 * SPIKE_BINS)].max())
        near = np.flatnonzero((away <= SPIKE_BINS) & (counts > SPIKE_HEIGHT * ground))
        if counts[near].sum() > evidence.placeholder_share * len(values):
            low, high = float(edges[near[0]]), float(edges[near[-1] + 1])
            lower, upper = quantiles(values[(low <= values) & (values <= high)], 0.25, 0.75)
            spikes.append((lower, upper) if lower == upper else (low, high))
    return spikes


def _is_placeholder(values: np.ndarray, neighbours: tuple[np.ndarray, ...], low: float, high: float) -> bool:
    inside, outside = (low <= values) & (values <= high), (values < low) | (values > high)
    bottom, top = quantiles(values[outside], TAIL, 1 - TAIL)
    interior = bottom < low and high < top
    # A cell that is always at this value is filled land, or the like, and says nothing either way.
    varied = outside.any(axis=1, keepdims=True) & (inside | outside)
    share, steps = inside[varied].mean(), []
    independent = True
    for other in neighbours:
        distance = np.where((other < low) | (other > high), np.abs(other - low), np.nan)
        usual = quantiles(distance, 0.5)[0]
        far = varied & (distance >= usual)
        independent &= bool(inside[far].sum() > INDEPENDENT * share * far.sum())
        steps.append(quantiles(np.abs(values - other)[outside & (distance > 0)], 0.5)[0] / (usual or np.inf))
    least, most = quantiles(values[outside], *RANGE_LEVELS)
    detached = max(least - high, low - most) > DETACHED * (most - least)
    return detached or (independent and (interior or min(steps) < COHERENT))


def find_false_snapshots(sample: np.ndarray, evidence: Evidence) -> np.ndarray:
    """Snapshots that are one odd value everywhere, or abruptly beyond all others, as in the wrong unit."""
    maps = np.ascontiguousarray(sample.T)
    enough = np.count_nonzero(maps == maps, axis=1) >= evidence.fewest_cells
    low, high = (np.where(enough, row_quantiles(maps, level), np.nan) for level in BULK)
    # Coarse rounding makes flat snapshots by chance, and a dry day is flat at a value common on other days.
    levels = np.count_nonzero(
        np.diff(np.sort(maps[some_of(len(maps), SURVEYED_MAPS)], axis=1), axis=1) > 0, axis=1
    )
    flat = (high == low) & (2 * np.median(levels) >= evidence.fewest_cells)
    for level in np.unique(low[flat]):
        if flat.all() or np.mean(((low == level) | (high == level))[~flat]) > TAIL:
            flat &= low != level

    bottom, top = quantiles(low, ORDINARY[0])[0], quantiles(high, ORDINARY[1])[0]
    middle = (low + high) / 2
    beyond = (low > top + DETACHED * (top - bottom)) | (high < bottom - DETACHED * (top - bottom))
    # An event passes through the values between, and so do the peaks of a skewed variable.
    size = np.abs(middle - (top + bottom) / 2)
    apart = beyond & (quantiles(size[~beyond], 1)[0] < (1 - ABRUPT) * size)
    return flat | apart
