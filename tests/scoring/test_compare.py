import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.signal import lfilter
from simulated_ocean import centred_on_greenwich, ocean, with_depths

import moorage
from moorage.scoring.compare import compare, comparison
from moorage.scoring.paired import rmse_difference

RECORD = ocean(xr.date_range("2000", periods=204, freq="MS"))
TRAIN, LATER = RECORD[:84], RECORD[84:]
MOORINGS = {"a": (0, 160), "b": (30, 200), "c": (10, 185), "d": (-10, 210)}


@pytest.fixture(scope="module")
def designs():
    whole = moorage.fit(TRAIN, 0, existing=MOORINGS)
    return {"whole": whole, "half": whole.replan(0, existing={name: MOORINGS[name] for name in "ab"})}


@pytest.mark.parametrize("memory", [0.0, 0.6, 0.9])
def test_the_interval_holds_the_true_difference_95_times_in_100(memory):
    """Errors are sums of persistent modes of unit variance: two shared, and one or two of a design's own."""
    noise = np.random.default_rng(0).normal(size=(1000, 5, 244))
    squared = lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise)[..., 100:] ** 2
    ends = np.array([rmse_difference(run[:3].sum(0), run[[0, 1, 3, 4]].sum(0))[1:] for run in squared])
    true = np.sqrt(4) - np.sqrt(3)
    assert 0.92 <= np.mean((ends[:, 0] <= true) & (true <= ends[:, 1])) <= 0.98


def test_too_few_snapshots_give_no_interval():
    assert rmse_difference(np.ones(3), 4 * np.ones(3)) == pytest.approx((1, np.nan, np.nan), nan_ok=True)


def test_each_error_is_evaluates_and_training_years_are_left_out(designs):
    table = compare(designs, RECORD)
    alone = [moorage.evaluate(design, LATER)["rmse"].item() for design in designs.values()]
    assert list(table.index) == list(designs) and list(table["rmse"]) == pytest.approx(alone)
    half = table.loc["half"]
    assert half["difference"] == pytest.approx(alone[1] - alone[0])
    assert 0 < half["lower"] < half["difference"] < half["upper"]
    assert (half["sensors"], half["snapshots"], half["in_training"]) == (2, 120, 0)
    with pytest.warns(UserWarning, match="flatters"):
        assert compare(designs, TRAIN)["in_training"].min() == 84


def test_maps_show_where_each_wins(designs):
    errors = [design.reconstruct(design.sample(LATER))["sst"] - LATER for design in designs.values()]
    whole, half = (np.sqrt((error**2).mean("time")) for error in errors)
    np.testing.assert_allclose(comparison(designs, LATER).maps()["difference"][1], half - whole, atol=1e-5)


def test_a_design_of_another_product_is_scored_on_the_shared_cells(designs):
    part = TRAIN.sel(lat=slice(-10, 30))
    product = (centred_on_greenwich(part)[:, ::-1] + 273.15).rename("tos").assign_attrs(units="K")
    other = moorage.fit(product, 0, existing=MOORINGS)
    table = compare({"whole": designs["whole"], "other": other}, LATER)
    assert table.loc["other", "rmse"] == pytest.approx(
        moorage.evaluate(other, LATER)["rmse"].item(), rel=1e-3
    )
    error = designs["whole"].reconstruct(designs["whole"].sample(LATER))["sst"] - LATER
    shared = (error**2).sel(lat=slice(-10, 30)).weighted(np.cos(np.radians(part.lat))).mean() ** 0.5
    assert table.loc["whole", "rmse"] == pytest.approx(float(shared), rel=1e-4)


def test_each_design_picks_its_own_of_the_real_readings(designs):
    readings = designs["whole"].sample(LATER).to_pandas()
    readings += np.random.default_rng(0).normal(0, 0.2, readings.shape)
    table = compare(designs, LATER, readings, indices={"nino34": "nino34"})
    alone = moorage.evaluate(designs["half"], LATER, readings[["a", "b"]], indices={"nino34": "nino34"})
    assert dict(table.xs("half", level="design")["rmse"]) == pytest.approx(dict(alone["rmse"]))
    with pytest.raises(ValueError, match=r"sensor|mooring"):
        compare(designs, LATER, {"whole": readings, "half": readings[["c"]]})


def test_depths_are_pooled():
    field = with_depths(ocean())
    two = moorage.fit(field[:84], 2)
    designs = {"two": two, "one": two.replan(1)}
    by_depth = moorage.evaluate(designs["one"], field[84:])["rmse"]
    assert compare(designs, field).loc["one", "rmse"] == pytest.approx((by_depth**2).mean() ** 0.5)


def test_what_cannot_be_compared_is_refused(designs):
    with pytest.raises(ValueError, match="two or more designs"):
        compare(list(designs.values()), LATER)
    with pytest.raises(ValueError, match="same variables and depths"):
        compare({**designs, "deep": moorage.fit(with_depths(TRAIN), 1)}, LATER)


def test_the_folder_holds_the_table_the_maps_and_the_page(designs, tmp_path):
    from moorage.report.comparison import write_comparison

    table = write_comparison({"<b>x": designs["whole"], "half": designs["half"]}, LATER, tmp_path)
    assert list(pd.read_csv(tmp_path / "scores.csv")["rmse"]) == pytest.approx(list(table["rmse"]))
    assert list(xr.load_dataset(tmp_path / "maps.nc")["design"].values) == ["<b>x", "half"]
    page = (tmp_path / "report.html").read_text()
    assert "<b>x" not in page and "more error than “&lt;b&gt;x”, and that is more than chance" in page
