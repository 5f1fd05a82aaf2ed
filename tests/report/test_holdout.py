import numpy as np
import pytest
import xarray as xr
from simulated_ocean import ocean, with_depths

import moorage
from moorage.design.fit import fitting
from moorage.report import holdout, record
from moorage.report.plan import make_plan

REQUEST = {"sensors": 4, "method": "robust", "seed": 0, "weights": "area"}


def hold_out(field):
    with fitting(field, **REQUEST) as (design, data):
        return holdout.hold_out(record.split_matrix(design, data), REQUEST)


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
    assert record.training_count(snapshots, step_days) == kept


def test_a_plan_reads_its_field_once(tmp_path):
    lazy, reads = ocean().chunk(time=30), []
    lazy.data = lazy.data.map_blocks(lambda block: reads.append(1) or block, meta=lazy.data._meta)
    make_plan(lazy, tmp_path, sensors=2)
    assert len(reads) == 4 and "Skill on held-out years" in (tmp_path / "report.html").read_text()


def test_a_sample_holds_the_fields_own_values_and_its_existing_sensors_and_target(monkeypatch):
    for name, limit in {"MOST_VALUES": 1, "FEWEST_SITES": 40, "MOST_LEARNT": 40, "RUN_LENGTH": 10}.items():
        monkeypatch.setattr(record, name, limit)
    field = with_depths(ocean())[:, :, ::-1]
    with fitting(field, sensors=1, existing=[(-10, 150)], target=(40, 40, 210, 210)) as (design, data):
        splits = record.split_matrix(design, data), record.split_source(design, field)
    for split in splits:
        assert split.fewer_sites and split.fewer_snapshots and split.train.sizes["time"] == 40
        assert split.train.time.max() < field.time[96] == split.test.time.min()
        assert {-10, 40} <= set(split.test.lat.values) and {150, 210} <= set(split.test.lon.values)
        for part in (split.train["sst"], split.test["sst"]):
            assert part[0].size < field[0].size / 2
            xr.testing.assert_equal(part, field.sel(part.coords))


def test_false_values_in_the_held_out_years_do_not_hide_the_skill():
    field = ocean()
    faulty = field.where((np.random.default_rng(0).random(field.shape) > 0.1) | field.isnull(), 0)
    clean, spoilt = hold_out(field), hold_out(faulty)
    assert (clean.measure, spoilt.measure) == ("rmse", "median_error")
    assert spoilt.gain("none") > 0.5 * clean.gain("none") > 0.2
