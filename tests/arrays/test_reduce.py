"""`reduce`: against enumeration, as a design in its own right, and on TAO."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from dense_model import FIELD, LAT, LON, as_map, dense_error, dense_variance, sites_of
from hypothesis import given, settings
from hypothesis import strategies as st

import moorage
from moorage.cli import main


def moorings(sites):
    return pd.DataFrame({"lat": LAT[sites], "lon": LON[sites]}, index=[f"m{site}" for site in sites])


@pytest.fixture(scope="module")
def whole():
    return moorage.fit(FIELD, 0, existing=moorings([0, 1, 4, 6, 7, 8, 12, 15, 16, 19]))


@settings(max_examples=40)
@given(seed=st.integers(0, 10**6), on=st.lists(st.booleans(), min_size=4, max_size=4))
def test_the_cut_keeps_its_rules_and_is_nearly_the_best(whole, seed, on):
    rng = np.random.default_rng(seed)
    outage, noise = 0.25 * on[0], [None, 0.0, 0.3][seed % 3]
    sites = rng.permutation(20)[: 8 if outage else 11].tolist()
    focus, goal = rng.random(20) < 0.3, rng.choice(["field", "target", "index"])
    focus[rng.integers(20)] = True
    aims = {} if goal == "field" else {str(goal): as_map(focus)}
    design = whole.replan(0, existing=moorings(sites), outage=outage, instrument_noise=noise, **aims)

    keep, cost = sites[: 2 * on[1]], dict(zip(sites, rng.uniform(0.3, 3, len(sites)), strict=True))
    budget = sum(cost[site] for site in keep) + rng.uniform(3, 7) if on[2] else None
    remove = int(rng.integers(1, len(sites) - 2)) if on[3] or not budget else None
    smaller = design.reduce(
        remove,
        keep=[f"m{site}" for site in keep],
        budget=budget,
        running_cost={f"m{site}": value for site, value in cost.items()},
    )

    most = len(sites) - (remove or 0)
    feasible = [
        array
        for size in (range(1, most + 1) if budget else [most])
        for array in combinations(sorted(sites), size)
        if set(keep) <= set(array) and sum(cost[site] for site in array) <= (budget or np.inf)
    ]
    assert tuple(sorted(sites_of(smaller))) in feasible
    assert sorted([*smaller.sensors.index, *smaller.removed.index]) == sorted(design.sensors.index)
    weights = np.cos(np.radians(LAT)) * (1 if goal == "field" else focus)
    variance = dense_variance(design, weights, noise, outage, index=goal == "index")
    assert variance(sites_of(smaller)) <= 1.02 * min(map(variance, feasible))


def test_each_cut_is_the_cheapest_left_and_its_error_is_stated(whole):
    smaller = whole.reduce(6)
    standing, going = sites_of(whole), [int(name[1:]) for name in smaller.removed.index]
    variance = dense_variance(whole, whole.weights)
    for step, stated in enumerate(smaller.removed["expected_error"]):
        assert going[step] == min(going[step:], key=lambda site: variance(list(set(standing) - {site})))
        standing.remove(going[step])
        assert stated == pytest.approx(dense_error(whole, standing), rel=1e-5)
    assert smaller.sensors["expected_error"].iloc[-1] == stated
    xr.testing.assert_allclose(smaller.lost_skill(), smaller.error_map() - whole.error_map(), atol=1e-5)


def test_the_smaller_design_takes_the_whole_arrays_readings_after_saving_and_a_second_cut(whole, tmp_path):
    first = whole.reduce(2, running_cost={"m0": 5})
    first.save(tmp_path / "design.nc")
    loaded = moorage.load(tmp_path / "design.nc")
    pd.testing.assert_frame_equal(loaded.removed, first.removed)

    second = loaded.reduce(3, keep="m0")
    assert list(second.removed.index[:2]) == list(first.removed.index)
    assert len(second.removed) == 5
    readings = whole.sample(FIELD[-12:])
    xr.testing.assert_identical(
        second.reconstruct(readings), second.reconstruct(readings.sel(sensor=list(second.sensors.index)))
    )
    assert len(loaded.reduce(budget=6, keep="m0").sensors) == 2  # the costs were kept


def test_planned_sensors_and_moorings_between_cells_keep_what_they_were(whole):
    between = pd.DataFrame({"lat": [1.0, 1.5, 12.0], "lon": [171.0, 171.5, 183.0]}, index=["a", "b", "c"])
    design = whole.replan(3, existing=between)
    smaller = design.reduce(2)
    columns = ["lat", "lon", "existing", "cost"]
    pd.testing.assert_frame_equal(
        smaller.sensors[columns], design.sensors.loc[smaller.sensors.index, columns]
    )
    assert smaller.removed.index[0] in {"a", "b"}
    xr.testing.assert_allclose(
        smaller.lost_skill(), (smaller.error_map() - design.error_map()).clip(0), atol=1e-5
    )


@pytest.mark.parametrize("request_", [{"remove": 0}, {"budget": 10}])
def test_a_cut_of_nothing_changes_nothing(whole, request_):
    same = whole.reduce(**request_)
    pd.testing.assert_frame_equal(same.sensors, whole.sensors)
    assert same.removed.empty


@pytest.mark.parametrize(
    "text",
    [
        "name,cost\nm0,2.5\nm4,1200\n",
        "m0,2.5\nm4,1200",
        'name,cost\n,$\nm0,$2.50\nm4,"$1,200.00"',
        "\ufeffMooring;lat;Running cost (k€)\r\nm0;0;2,5\r\nm4;0;1 200\r\nTotal;;1202,5\r\n",
    ],
)
def test_running_costs_come_from_a_table(whole, tmp_path, text):
    (path := tmp_path / "costs.csv").write_text(text, "utf-8")
    smaller = whole.reduce(budget=20, running_cost=path)
    assert smaller.provenance["running_cost"] == {"m0": 2.5, "m4": 1200}
    assert list(smaller.removed.index) == ["m4"]


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({}, "give remove.*or a budget"),
        ({"remove": 10}, "one must stay; remove at most 9"),
        ({"remove": -1}, "remove must be a whole number"),
        ({"remove": 9, "keep": ["m0", "m1"]}, "keep names 2; remove at most 8"),
        ({"remove": 1, "keep": ["m2"]}, "keep names 'm2'.*m0, m1"),
        ({"budget": 0.5}, "cheapest sensor costs 1"),
        ({"budget": 2, "keep": "m0", "running_cost": {"m0": 3}}, "in keep cost 3"),
        ({"budget": 5, "running_cost": {"m2": 1}}, "running_cost names 'm2'"),
        ({"budget": 5, "running_cost": {"m0": -1}}, "running cost of m0"),
        ({"budget": 5, "running_cost": {"m0": np.nan}}, "running cost of m0"),
        ({"budget": 5, "running_cost": [1, 2]}, "a cost by id"),
    ],
)
def test_an_impossible_cut_is_refused_by_its_cause(whole, request_, message):
    with pytest.raises(ValueError, match=message):
        whole.reduce(**request_)


def test_the_command_writes_the_same_cut_and_its_page(whole, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    whole.save("design.nc")
    FIELD.to_netcdf("sst.nc")
    line = "reduce design.nc --budget 8 --running-cost m0=3,m4=0.5 --keep m0 --field sst.nc"
    assert main(line.split()) == 0
    smaller = whole.reduce(budget=8, running_cost={"m0": 3, "m4": 0.5}, keep="m0")
    assert list(pd.read_csv("cut/removed.csv")["id"]) == list(smaller.removed.index)
    pd.testing.assert_frame_equal(moorage.load("cut/design.nc").sensors, smaller.sensors)
    assert f"{len(smaller.sensors)} of the 10 sensors remain" in capsys.readouterr().out
    assert "after a random cut" in (tmp_path / "cut/report.html").read_text("utf-8").lower()

    assert main(["reduce", "design.nc", "--remove", "10", "--out", "none"]) != 0
    assert not (tmp_path / "none").exists()


ALONE = pytest.param(
    {"reading_error": 0, "memory": "none", "screen": False},
    marks=pytest.mark.xfail(reason="with each snapshot alone, the best random cut errs 0.8% less"),
)


@pytest.mark.parametrize("options", [{}, ALONE], ids=["defaults", "alone"])
def test_tao_cut_to_43_beats_random_cuts_on_later_years(real_data, options):
    field = moorage.open_field(real_data / "cobe_sst2_tpac.nc", var="sst", region=(-12, 12, 130, -80))
    later = field.sel(time=slice("1998", None))
    tao = moorage.fit(
        field.sel(time=slice("1997")), 0, existing=real_data / "tao_positions.csv", weights="equal"
    )
    samples, rng = tao.sample(later), np.random.default_rng(0)

    def rmse(design):
        rebuilt = design.reconstruct(samples, **options)
        return float(np.sqrt(((rebuilt["sst"] - later) ** 2).mean()))

    random = [tao.reduce(20, keep=rng.permutation(tao.sensors.index)[:43]) for _ in range(20)]
    assert rmse(tao.reduce(20)) < min(map(rmse, random))
