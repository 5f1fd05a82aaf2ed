"""The posterior that is updated in place, against conditioning afresh."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moorage.gaussian.algebra import JITTER
from moorage.gaussian.planning.stepwise import StepwisePosterior
from moorage.placement.outages import outage_scenarios

SITES, SLOTS = 9, 4


def problem(rng, layers, rank, noise):
    loadings = rng.standard_normal((SITES * layers, rank))
    covariance, cross = loadings @ loadings.T + noise * np.eye(len(loadings)), loadings / np.sqrt(rank)
    steadied = covariance + JITTER * np.diag(covariance.diagonal())
    both = np.stack([covariance, cross @ cross.T])

    def readings(sites):
        return [site * layers + layer for site in sites for layer in range(layers)]

    def afresh(sites):
        own = readings(sites)
        return 1 - np.vdot(cross[own], np.linalg.solve(steadied[np.ix_(own, own)], cross[own]))

    within = np.stack([both[:, readings([site])][..., readings([site])] for site in range(SITES)], axis=1)
    kernels = SimpleNamespace(
        layers=layers, prior_variance=1.0, within=within, rows=lambda sites: both[:, readings(sites)]
    )
    return kernels, afresh


@given(
    seed=st.integers(0, 10**6),
    layers=st.integers(1, 3),
    outage=st.sampled_from([0.0, 0.3]),
    # The last is a field that the array pins down, read with no error to speak of.
    shape=st.sampled_from([(20, 0.1), (6, 0.01), (3, 1e-8)]),
)
def test_any_run_of_steps_gives_what_conditioning_afresh_does(seed, layers, outage, shape):
    rng = np.random.default_rng(seed)
    kernels, afresh = problem(rng, layers, *shape)
    up, chance = outage_scenarios(SLOTS, layers, outage, 64)

    def variance(array):
        live = [[site for site, on in zip(array, ups, strict=True) if on and site is not None] for ups in up]
        return chance @ [afresh(sites) for sites in live]

    def close(value):
        return pytest.approx(value, abs=1e-6 if shape[1] > 1e-8 else 1e-4)

    array = rng.permutation(SITES)[:SLOTS].tolist()
    posterior = StepwisePosterior(kernels, up, chance)
    left = np.r_[posterior.append(array[:1]), posterior.append(array[1:])]
    assert left == close([variance(array[:size] + [None] * (SLOTS - size)) for size in range(1, SLOTS + 1)])

    for _ in range(4):
        slot, other = rng.permutation(SLOTS)[:2].tolist()
        site = int(rng.choice(np.setdiff1d(range(SITES), array)))
        without, moved = ([*array[:slot], new, *array[slot + 1 :]] for new in (None, site))
        assert (1 - outage) * posterior.losses([other, slot])[1] == close(variance(without) - variance(array))
        gain = close((variance(without) - variance(moved)) / (1 - outage))
        assert posterior.gains_instead([other, slot])[1, site] == gain
        posterior.remove(slot)
        assert posterior.variance == close(variance(without))
        assert posterior.gains(slot)[site] == gain
        posterior.remove(other)
        posterior.refill(slot, site)
        posterior.refill(other, array[other])
        array = moved
        assert posterior.variance == close(variance(array))
