"""Whether one series of errors is really lower than another, given that errors persist in time.

The difference in RMSE is, to first order, the mean of one series. That mean's variance is taken from the
series' slowest cosines, and the interval is Student's with as many degrees of freedom (the equal-weighted
cosine test of Lazarus, Lewis, Stock and Watson, 2018). Fewer cosines are used where memory is long.
"""

import numpy as np

CONFIDENCE = 0.95
FEWEST_SNAPSHOTS = 6
FEWEST_COSINES = 2
# Cosines are taken only down to a half period of this many memory times, where the spectrum is still flat.
# In simulations of first-order memory, with correlations up to 0.95, this held coverage nearest 95%.
MEMORY_TIMES = 12


def rmse_difference(first: np.ndarray, second: np.ndarray) -> tuple[float, float, float]:
    """The second's RMSE less the first's, and the two ends of its 95% interval.

    Each holds one mean squared error for each snapshot. Too short a record gives NaN for the ends.
    """
    from scipy.fft import dct
    from scipy.special import stdtrit

    known = np.isfinite(first + second)
    first, second, count = first[known], second[known], np.count_nonzero(known)
    if not count:
        return np.nan, np.nan, np.nan
    errors = np.sqrt([first.mean(), second.mean()])
    difference = float(errors[1] - errors[0])
    if count < FEWEST_SNAPSHOTS:
        return difference, np.nan, np.nan
    influence = (second / (errors[1] or 1) - first / (errors[0] or 1)) / 2
    usual = 0.4 * count ** (2 / 3)  # the authors' rule
    cosines = max(FEWEST_COSINES, int(min(usual, count / (MEMORY_TIMES * memory_time(influence)))))
    variance = np.mean(dct(influence, norm="ortho")[1 : cosines + 1] ** 2) / count
    reach = float(stdtrit(cosines, (1 + CONFIDENCE) / 2) * np.sqrt(variance))
    return difference, difference - reach, difference + reach


def memory_time(series: np.ndarray) -> float:
    """How many snapshots are worth one independent value: Geyer's initial positive sequence."""
    count = len(series)
    covariances = np.fft.irfft(np.abs(np.fft.rfft(series - series.mean(), 2 * count)) ** 2)[: count // 2 * 2]
    pairs = (covariances / (covariances[0] or 1)).reshape(-1, 2).sum(axis=1)
    return max(1.0, 2 * pairs[np.logical_and.accumulate(pairs > 0)].sum() - 1)
