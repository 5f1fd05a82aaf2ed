import numpy as np
import pytest
from simulated_ocean import ocean

import moorage
from moorage.report import holdout

REQUEST = {"sensors": 4, "method": "robust", "seed": 0, "weights": "area"}


def hold_out(field, **changes):
    return holdout.hold_out(moorage.fit(field, **REQUEST | changes), field, **REQUEST | changes)


def rmse(test, name):
    return test.scores[name].table()["rmse"].item()


def test_the_scores_are_those_of_fits_that_never_saw_the_last_years():
    field = ocean()
    test = hold_out(field)
    expected = moorage.evaluate(moorage.fit(field[:96], 4), field[96:])
    assert rmse(test, "plan") == pytest.approx(expected["rmse"].item())
    assert rmse(test, "none") == pytest.approx(expected["rmse_no_sensors"].item())
    assert rmse(test, "plan") < rmse(test, "random") < rmse(test, "none")


@pytest.mark.parametrize(
    ("snapshots", "step_days", "kept"),
    [(720, 31.0, 576), (54, 30.4, 42), (24, 30.0, 19), (3653, 1.0, 2923), (68, 365.0, 54), (50, np.nan, 40)],
)
def test_a_fifth_is_held_out_in_whole_years_where_it_can_be(snapshots, step_days, kept):
    assert holdout.training_count(snapshots, step_days) == kept


def test_a_large_field_is_read_once_and_keeps_its_existing_sensors_and_target(monkeypatch):
    field, request = ocean(), REQUEST | {"sensors": 1, "existing": [(-10, 150)], "target": (40, 40, 210, 210)}
    design, reads = moorage.fit(field, **request), []
    lazy = field.chunk(time=30)
    lazy.data = lazy.data.map_blocks(lambda block: reads.append(1) or block, meta=lazy.data._meta)
    monkeypatch.setattr(holdout, "MOST_VALUES", 1)
    monkeypatch.setattr(holdout, "FEWEST_SITES", 40)
    test = holdout.hold_out(design, lazy, **request)
    assert test.thinned and len(reads) == 4 and len(test.design.grid.cells) < len(design.grid.cells) / 2
    assert test.design.sensors.index[0] == design.sensors.index[0] == "10S_150E"


def test_false_values_in_the_held_out_years_do_not_hide_the_skill():
    field = ocean()
    faulty = field.where((np.random.default_rng(0).random(field.shape) > 0.1) | field.isnull(), 0)
    clean, spoilt = hold_out(field), hold_out(faulty)
    assert (clean.measure, spoilt.measure) == ("rmse", "median_error")
    assert spoilt.gain("none") > 0.5 * clean.gain("none") > 0.2
