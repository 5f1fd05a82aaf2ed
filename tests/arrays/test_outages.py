"""Outages of more sensors than can be listed."""

import numpy as np
import pytest
from dense_model import FIELD, dense_error, sites_of

import moorage
from moorage.placement.outages import outage_scenarios


@pytest.mark.parametrize("outage", [0.02, 0.2, 0.7])
def test_sampled_outages_of_eleven_sensors_give_the_error_of_all_2048_listed(outage):
    design = moorage.fit(FIELD, 11, outage=outage, instrument_noise=0.1)
    listed = dense_error(design, sites_of(design), 0.1, outage)
    assert design.sensors["expected_error"].iloc[-1] == pytest.approx(listed, rel=0.02)


@pytest.mark.parametrize("sensors", [7, 20, 300])
@pytest.mark.parametrize("outage", [0.1, 0.3])
def test_sensors_are_down_as_often_as_stated_alone_and_in_pairs(sensors, outage):
    up, chance = outage_scenarios(sensors, 1, outage, 64)
    together = (~up.T * chance) @ ~up
    assert together.diagonal() == pytest.approx(outage, abs=chance[0])
    assert together.diagonal().mean() == pytest.approx(outage, abs=0.002)
    assert together[np.triu_indices(sensors, 1)].mean() == pytest.approx(outage**2, rel=0.15, abs=0.01)
