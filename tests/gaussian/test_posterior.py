"""`condition` against one dense Gaussian over all cells and times, written out from the equations."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated_fields import smooth_field

import moorage
from moorage.field.clock import Clock
from moorage.gaussian import kalman
from moorage.gaussian.covariance import Locality
from moorage.gaussian.dynamics import Dynamics
from moorage.gaussian.errors import ReadingErrors
from moorage.gaussian.loggers.withheld import withhold_each
from moorage.gaussian.observations import Array, Observations
from moorage.gaussian.operator import Operator
from moorage.gaussian.posterior import condition
from moorage.gaussian.prior import Calibration

CELLS, MODES = 20, 7
MONTHS = np.array([0, 1, 2, 3, 6, 7, 8])  # two are skipped
CLOCK = Clock.monthly(9)[MONTHS]
OPERATOR = Operator(np.array([[2, 3], [3, 8], [15, 15]]), np.array([[0.7, 0.3], [0.6, 0.4], [1.0, 0.0]]))
LOCAL = Locality(0.5, 600.0, 0.3, 300.0)


@pytest.fixture(scope="module")
def prior():
    """A learnt prior, given known dynamics of which the state tracks every pattern."""
    learnt = moorage.fit(smooth_field(60, (4, 5)), 2, options={"modes": MODES - 1}).model.prior
    rng = np.random.default_rng(0)
    patterns, transition = rng.standard_normal((2, MODES, MODES)) / 3
    transition = 0.6 * np.eye(MODES) + 0.3 * transition / np.linalg.norm(transition, 2)
    return replace(
        learnt,
        covariance=np.broadcast_to(patterns @ patterns.T, learnt.covariance.shape),
        dynamics=Dynamics(patterns, transition, MODES, 0.5),
        locality=Locality(),
        nugget=0.0,
        modes=replace(learnt.modes, unresolved=np.full(CELLS, 0.05, np.float32)),
        calibration=Calibration(np.array([1.3]), np.ones(1)),
    )


def array_of(prior, operator):
    return Array(prior, operator, np.arange(len(operator)))


def observations(seed, error_memory=0.4):
    rng = np.random.default_rng(seed)
    anomalies = np.where(rng.random((len(CLOCK), 3)) < 0.3, np.nan, rng.standard_normal((len(CLOCK), 3)))
    errors = ReadingErrors(0.05 * np.eye(3) + 0.03, error_memory, np.zeros(3))
    return replace(Observations.of(anomalies, CLOCK, errors), noise=0.02 * rng.random(anomalies.shape))


def field_covariance(prior, lag):
    """Between the cells' anomalies, and theirs `lag` steps before."""
    dynamics, loadings = prior.dynamics, prior.modes.loadings.astype(float)
    through = loadings @ dynamics.patterns
    resolved = through @ np.linalg.matrix_power(dynamics.transition, lag) @ through.T
    if locality := prior.locality:
        km = 6371 * np.linalg.norm(prior.points[:, None] - prior.points, axis=2)
        taper = 1 - locality.taper_share + locality.taper_share * np.exp(-((km / locality.taper_km) ** 2) / 2)
        std = np.sqrt(resolved.diagonal())
        kernel = np.outer(std, std) * np.exp(-((km / locality.kernel_km) ** 2) / 2)
        resolved = (1 - locality.kernel_share) * resolved * taper + locality.kernel_share * kernel
    return prior.calibration.variance * (resolved + np.diag(prior.modes.unresolved) * 0.5**lag)


def dense_posterior(prior, operator, seen, memory):
    """Each snapshot's mean and covariance over the cells, in the field's units."""
    (errors,) = seen.errors.values()
    lags, count = np.subtract.outer(MONTHS, MONTHS), len(MONTHS)
    field = np.block(
        [
            [field_covariance(prior, lag) if lag >= 0 else field_covariance(prior, -lag).T for lag in row]
            for row in lags
        ]
    )
    reads = np.kron(np.eye(count), operator(np.eye(CELLS)))
    among = reads @ field @ reads.T + np.kron(errors.memory ** abs(lags), errors.covariance)
    among += np.diag(seen.noise.ravel())
    values, when, scale = seen.anomalies.ravel(), np.repeat(range(count), len(operator)), prior.modes.scale[0]
    usual = prior.mean_at(Operator.at_cells(np.arange(CELLS)), CLOCK)
    for now in range(count):
        used = ~np.isnan(values) & {"both": True, "past": when <= now, "none": when == now}[memory]
        own = slice(now * CELLS, (now + 1) * CELLS)
        cross = (field @ reads.T)[own, used]
        gain = cross @ np.linalg.inv(among[np.ix_(used, used)])
        yield usual[now] + scale * gain @ values[used], scale**2 * (field[own, own] - gain @ cross.T)


def check(prior, operator, seen, memory):
    posterior = condition(array_of(prior, operator), seen, memory)
    means, covariances = map(np.array, zip(*dense_posterior(prior, operator, seen, memory), strict=True))
    mean, std = posterior.fields(slice(None))
    np.testing.assert_allclose(mean, means, atol=1e-4)
    np.testing.assert_allclose(std, np.sqrt(np.einsum("tii->ti", covariances)), rtol=3e-3)
    weights = np.linspace(-1, 2, CELLS)
    index, index_std = posterior.index(weights)
    np.testing.assert_allclose(index, means @ weights, atol=1e-3)
    np.testing.assert_allclose(index_std, np.sqrt(covariances @ weights @ weights), rtol=3e-3)


@given(
    seed=st.integers(0, 1000),
    memory=st.sampled_from(["both", "past", "none"]),
    lasting=st.sampled_from([0, 0.4]),
)
def test_maps_and_indices_are_the_gaussian_posterior(prior, seed, memory, lasting):
    check(prior, OPERATOR, observations(seed, lasting), memory)


def test_with_local_structure(prior):
    check(replace(prior, locality=LOCAL), Operator.at_cells(np.array([2, 8, 15])), observations(0), "none")


def test_a_record_smoothed_in_windows(prior, monkeypatch):
    monkeypatch.setattr(kalman, "WINDOW_VALUES", 1)
    check(prior, OPERATOR, observations(1), "both")


@pytest.mark.parametrize(
    ("locality", "memory"), [(Locality(), "both"), (Locality(), "past"), (LOCAL, "both")]
)
def test_members_agree_with_calibrated_error_bars_and_indices(prior, locality, memory):
    prior = replace(
        prior, locality=locality, nugget=0.03, calibration=Calibration(np.array([1.3]), np.array([2.0]))
    )
    posterior = condition(array_of(prior, OPERATOR), observations(2), memory)
    members = posterior.members(600)
    drawn = np.array([members.member(number) for number in range(600)])
    mean, std = posterior.fields(slice(None))
    assert np.abs((drawn.mean(axis=0) - mean) / std).max() < 0.2
    assert np.mean(drawn.std(axis=0) / std) == pytest.approx(1, abs=0.02)
    weights = np.ones(CELLS)
    assert np.mean((drawn @ weights).std(axis=0) / posterior.index(weights)[1]) == pytest.approx(1, abs=0.05)


def test_members_of_an_unread_field_have_its_memory(prior):
    seen = replace(observations(0), anomalies=np.full((len(CLOCK), 3), np.nan))
    members = condition(array_of(prior, OPERATOR), seen).members(1000)
    drawn = np.array([members.member(number) for number in range(1000)]) / prior.modes.scale
    drawn -= drawn.mean(axis=0)
    expected = field_covariance(prior, 1)
    assert np.linalg.norm(drawn[:, 1].T @ drawn[:, 0] / 1000 - expected) < 0.2 * np.linalg.norm(expected)


def test_a_mean_over_several_steps_has_the_covariance_of_that_mean(prior):
    blocks = [field_covariance(prior, abs(t - s)) for t in range(4) for s in range(4)]
    expected = (np.mean(blocks, axis=0) + np.mean(blocks, axis=0).T) / 2
    averaged = array_of(prior, Operator.at_cells(np.arange(CELLS))).averaged(4)
    np.testing.assert_allclose(averaged.year_round, expected, atol=1e-5)


def test_withholding_a_mooring_is_conditioning_without_it(prior):
    seen, owner, operator = observations(3), np.array([0, 0, 1]), Operator.at_cells(np.array([2, 8, 15]))
    seen = replace(seen, errors={0: ReadingErrors(0.08 * np.eye(3), 0.0, np.zeros(3))})
    mean, variance = withhold_each(Array(prior, operator, owner), seen)
    usual, scale = prior.mean_at(operator, CLOCK), prior.modes.scale[0]
    for reading, cell in enumerate(operator.rows[:, 0]):
        others = replace(seen, anomalies=np.where(owner == owner[reading], np.nan, seen.anomalies))
        means, covariances = map(
            np.array, zip(*dense_posterior(prior, operator, others, "none"), strict=True)
        )
        np.testing.assert_allclose(usual[:, reading] + scale * mean[:, reading], means[:, cell], atol=1e-4)
        np.testing.assert_allclose(scale**2 * variance[:, reading], covariances[:, cell, cell], rtol=1e-4)


@pytest.mark.parametrize("locality", [Locality(), LOCAL])
def test_a_precise_reading_leaves_its_cell_its_own_error_and_no_rounding(prior, locality):
    rows, error = np.arange(0, CELLS, 3), 2e-3
    errors = ReadingErrors(error**2 * np.eye(len(rows)), 0.0, np.zeros(len(rows)))
    seen = Observations.of(np.zeros((len(CLOCK), len(rows))), CLOCK, errors)
    array = array_of(replace(prior, locality=locality), Operator.at_cells(rows))
    std = condition(array, seen, "none").fields(slice(None))[1]
    np.testing.assert_allclose(std[:, rows], error * prior.modes.scale[0], rtol=1e-3)
