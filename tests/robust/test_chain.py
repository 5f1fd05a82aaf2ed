"""The compiled loops against plain statements of what they compute."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

from moorage.cleaning import chain, rows
from moorage.linalg.quantiles import quantiles

SEEDS = st.integers(0, 10**6)


def predict(values, link, odds=0.0, noise=0.0, volatility=0.0):
    by_step = np.array([link, odds + 0 * link, noise + 0 * link], "f")
    out = np.empty((len(values), chain.PARTS, 1), "f")
    chain.predict(values[:, None].astype("f"), by_step, np.ones((3, 1), "f"), np.float32(volatility), out)
    return out[..., 0].T


@given(SEEDS)
def test_with_no_faults_a_prediction_is_the_gaussian_conditional_on_all_other_values(seed):
    rng = np.random.default_rng(seed)
    values, link = rng.standard_normal(7), np.r_[0, rng.uniform(0.3, 0.95, 6)]
    values[rng.random(7) < 0.4] = np.nan
    along = np.cumsum(np.log(np.r_[1, link[1:]]))
    covariance = np.exp(-np.abs(along[:, None] - along))
    found = predict(values, link)
    for i in range(7):
        others = ~np.isnan(values) & (np.arange(7) != i)
        weights = np.linalg.solve(covariance[np.ix_(others, others)], covariance[others, i])
        expected = [weights @ values[others], 1 - weights @ covariance[others, i]]
        np.testing.assert_allclose(found[[chain.MEAN, chain.UNEXPLAINED], i], expected, atol=1e-4)


@given(SEEDS)
def test_the_last_value_is_predicted_by_the_stated_filter(seed):
    rng = np.random.default_rng(seed)
    values, link, (odds, noise, volatility) = (
        rng.normal(0, 2, 6),
        np.r_[0, rng.uniform(0.3, 0.99, 5)],
        rng.uniform(0.01, 0.3, 3),
    )
    m = u = h = 0.0
    for z, rho in zip(values, link, strict=True):
        m, u, h = predicted = rho * m, 1 - rho**2 * (1 - u), rho**2 * h
        likelihood = stats.t.pdf(z, 3, m, np.sqrt((u + h + noise) / 3))
        p, e = likelihood / (likelihood + odds), z - m
        m, u, h = m + p * e, (1 - p) * u, (1 - p) * h + p**2 * (1 - p + volatility) * e**2
    np.testing.assert_allclose(predict(values, link, odds, noise, volatility)[:3, -1], predicted, atol=1e-3)


def test_a_spike_does_not_mislead_its_neighbours_and_a_steepening_front_is_followed():
    link = np.r_[0, np.full(19, 0.999)]
    spiked, front = np.where(np.arange(20) == 9, 3.0, 0.2), 2 * np.exp(-np.arange(20) / 4)
    found = predict(spiked, link, 0.05, volatility=0.4)
    assert np.flatnonzero(found[chain.LIKELIHOOD] < 0.05).tolist() == [9]
    np.testing.assert_allclose(found[chain.MEAN], 0.2, atol=0.005)
    assert predict(front, link, 0.05, volatility=0.4)[chain.LIKELIHOOD].min() > 0.05


@given(SEEDS)
def test_the_scale_and_links_of_a_known_process_are_recovered(seed):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((30, 4000))
    for axis, link in enumerate((0.9, 0.6)):
        values = signal.lfilter([np.sqrt(1 - link**2)], [1, -link], values, axis)
    values, trust = 3 * values[-4:].astype("f"), (rng.random((4, 4000)) < 0.8).astype("f")
    sums = np.array([4000 + 0 * trust[:, 0], trust.sum(axis=1), (1 - trust).sum(axis=1), 0 * trust[:, 0]])
    found = np.empty((3, 4), "f")
    rows.measure(values, values * trust, 0 * values, trust, sums, np.zeros(4, "f"), 1.0, 0.01, found)
    np.testing.assert_allclose(found[:, 1:].T, [[3, 0.9, 0.6]] * 3, rtol=0.12)


@given(SEEDS, st.sampled_from([0, 0.25, 0.5, 0.954, 1]))
def test_quantiles_match_numpy(seed, level):
    rng = np.random.default_rng(seed)
    block = rng.standard_cauchy((6, 11)).astype("f")
    block[:, 1:][rng.random((6, 10)) < 0.3] = np.nan
    assert quantiles(block, level) == [np.nanquantile(block, level, method="nearest")]
