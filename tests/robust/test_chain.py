"""The compiled loops against plain statements of what they compute."""

from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from moorage.cleaning import chain, kernels


@given(st.integers(0, 10**6))
def test_trust_is_the_posterior_over_every_path_of_the_chain(seed):
    rng, rows = np.random.default_rng(seed), 5
    values = rng.normal(0, 2, (rows, 1)).astype(np.float32)
    scale, link, gap, false = rng.uniform(0.2, 0.95, (4, rows)).astype(np.float32)
    link[0], gap[0], false = 0, scale[0], false / 10

    def likelihood(good):
        total, r = 1.0, values[:, 0]
        for i in range(rows):
            alone, expected = stats.t.pdf(r[i], 5, scale=scale[i]), link[i] * r[i - 1]
            linked = (
                stats.t.pdf(r[i], 5, expected, gap[i] + chain.GROWTH * abs(expected)) + chain.FRONT * alone
            )
            stay = chain.RUN * link[i] ** 4
            if i == 0 or good[i - 1]:
                total *= linked if good[i] else false[i]
            else:
                total *= (1 - stay) * alone if good[i] else (1 - stay) * false[i] + stay * linked
        return total

    paths = np.array(list(product([0, 1], repeat=rows)))
    posterior = np.average(paths, axis=0, weights=[likelihood(path) for path in paths])

    trust, pull, ones = np.empty_like(values), np.empty_like(values), np.ones(1, np.float32)
    shared = (values, np.zeros_like(values), false[:, None].copy())
    last = chain.judge_forward(
        *shared, np.stack([scale, link, gap, 0 * gap, 0 * gap]), ones, ones, trust, pull
    )
    chain.judge_backward(*shared, scale, ones, last, trust, pull)
    np.testing.assert_allclose(trust[:, 0], np.minimum(1.05 * posterior, 1), atol=1e-3)


@given(st.integers(0, 10**6))
def test_a_gap_is_filled_with_the_gaussian_conditional_mean(seed):
    rng, rows = np.random.default_rng(seed), 7
    values, known = rng.standard_normal((rows, 1)).astype(np.float32), rng.random(rows) < 0.6
    link = np.r_[0, rng.uniform(0.3, 0.95, rows - 1)].astype(np.float32)
    along = np.cumsum(np.log(np.r_[1, link[1:]]))
    covariance = np.exp(-np.abs(along[:, None] - along))
    expected = covariance[:, known] @ np.linalg.solve(covariance[np.ix_(known, known)], values[known])

    out = np.empty_like(values)
    chain.repair(values, 0 * values, known[:, None].astype(np.float32), link, np.empty_like(values), out)
    np.testing.assert_allclose(out, expected, atol=1e-4)


@given(st.integers(0, 10**6), st.integers(1, 20))
def test_median_and_spread_match_numpy(seed, half):
    block = np.random.default_rng(seed).standard_cauchy((6, 2 * half + 3)).astype(np.float32)
    block[:, :2] = np.nan
    centre, spread, _ = kernels.describe_rows(block, np.sort(block, axis=1))
    np.testing.assert_array_equal(centre, np.nanmedian(block, axis=1))
    deviation = stats.median_abs_deviation(block, axis=1, nan_policy="omit")
    np.testing.assert_allclose(spread, 1.48 * deviation, rtol=1e-4)
    rows = block[:, 2:].copy()
    np.testing.assert_array_equal(kernels.median_of_five(rows)[2], np.median(rows[:5], axis=0))
