"""Every constraint holds in any combination, and the search comes close to the enumerated optimum."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from dense_model import DISTANCE, FIELD, LAT, LON, as_map, dense_error, dense_variance, haversine, sites_of
from hypothesis import given, settings
from hypothesis import strategies as st
from simulated_fields import smooth_field

import moorage
from moorage.design.constraints.brief import Brief
from moorage.placement.plan import make_plan
from moorage.placement.settings import SearchSettings


@pytest.fixture(scope="module")
def plain():
    return moorage.fit(FIELD, 3)


@settings(max_examples=60)
@given(
    seed=st.integers(0, 10**6), count=st.integers(1, 3), on=st.lists(st.booleans(), min_size=6, max_size=6)
)
def test_constraints_hold_and_the_array_is_nearly_the_best(plain, seed, count, on):
    rng = np.random.default_rng(seed)
    fixed = list(rng.choice(20, rng.integers(1, 3), replace=False)) if on[0] else []
    barred = rng.random(20) < 0.4 * on[1]
    spacing = rng.uniform(600, 1500) * on[2]
    cost, budget = rng.uniform(0.5, 3, 20), rng.uniform(1, 5) if on[3] else None
    target = np.where(rng.random(20) < 0.3, rng.uniform(1, 3, 20), 1e-3) if on[4] else np.ones(20)
    outage, noise = 0.3 * on[5], [None, 0.0, 0.3][seed % 3]

    def allowed(new):
        apart = all(DISTANCE[a, b] >= spacing for a in new for b in [*new, *fixed] if a != b)
        return apart and not barred[list(new)].any() and (budget is None or cost[list(new)].sum() <= budget)

    others = [site for site in range(20) if site not in fixed]
    sizes = range(1, count + 1) if budget else [count]
    feasible = [new for size in sizes for new in combinations(others, size) if allowed(new)]
    constraints = {
        "existing": list(zip(LAT[fixed], LON[fixed], strict=True)),
        "exclude": as_map(barred),
        "min_spacing_km": spacing,
    }
    constraints |= {
        "cost": as_map(cost),
        "budget": budget,
        "target": as_map(target),
        "outage": outage,
        "instrument_noise": noise,
    }
    if not feasible:
        with pytest.raises(ValueError, match="sensors were asked for"):
            plain.replan(count, **constraints)
        return

    design = plain.replan(count, **constraints)
    sites = sites_of(design)
    assert sorted(sites[: len(fixed)]) == sorted(fixed)
    assert tuple(sorted(sites[len(fixed) :])) in feasible
    variance = dense_variance(design, target * np.cos(np.radians(LAT)), noise, outage)
    assert variance(sites) <= 1.02 * min(variance([*fixed, *new]) for new in feasible)


def test_a_tight_packing_is_found(plain):
    # Only the two checkerboards hold ten sensors that are not side by side.
    assert len(plain.replan(10, min_spacing_km=600).sensors) == 10
    with pytest.raises(ValueError, match=r"11 sensors.*only 10.*min_spacing_km=600"):
        plain.replan(11, min_spacing_km=600)


def test_exchanges_leave_no_sensor_that_would_do_better_elsewhere():
    # Too large for restarts, which would otherwise do the exchanges' work.
    field = smooth_field(240, (20, 30), step=1.0)
    design = moorage.fit(field, 6, instrument_noise=0.1)
    model = design.model
    greedy = make_plan(model.prior, design.weights, model.siting, 6, 0, SearchSettings(sweeps=0))
    variance = dense_variance(design, design.weights, noise=0.1)
    own = list(model.plan.array)

    assert variance(own) < 0.98 * variance(list(greedy.array))
    moves = [[*own[:slot], site, *own[slot + 1 :]] for slot in range(6) for site in range(600)]
    assert variance(own) <= 1.005 * min(variance(sites) for sites in moves if len(set(sites)) == 6)


def test_alternatives_are_the_errors_of_the_moved_arrays(plain):
    design = plain.replan(3, outage=0.2, min_spacing_km=700)
    variance, own = dense_variance(design, design.weights, outage=0.2), sites_of(design)
    perfect = dense_variance(design, design.weights, noise=0)(own)
    unseen = (design.model.prior.calibration.unseen[0] - 1) * perfect
    rises = design.alternatives().values.reshape(3, 20)
    for slot, site in np.ndindex(3, 20):
        others = own[:slot] + own[slot + 1 :]
        if DISTANCE[site, others].min() < 700:
            assert np.isnan(rises[slot, site])
        else:
            expected = np.sqrt((variance([*others, site]) + unseen) / (variance(own) + unseen)) - 1
            assert rises[slot, site] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("seen", [0.05, 0.25])
def test_a_cell_is_not_preferred_for_a_record_that_is_mostly_guessed(seen):
    picks = []
    for seed in range(6):
        rng, field = np.random.default_rng(seed), smooth_field(240, (6, 8), noise=0.3, seed=seed)
        gappy = rng.permutation(48).reshape(6, 8) < 16
        field = field.where(~(gappy & (rng.random(field.shape) > seen)))
        picks += list(gappy.ravel()[moorage.fit(field, 6).model.plan.array])
    assert np.mean(picks) <= 0.1  # a third of the cells are gappy


def test_sensors_do_not_cluster_on_a_short_record(real_data):
    field = moorage.open_field(real_data / "med_ssh_daily.nc", var="adt")[:72]
    lon = moorage.fit(field, 12).sensors["lon"].to_numpy()
    assert ((lon >= lon[:, None]) & (lon <= lon[:, None] + 4)).sum(axis=1).max() <= 6


@pytest.mark.parametrize("spacing", [None, 700])
def test_candidates_are_chosen_as_they_would_score_at_their_true_positions(plain, spacing):
    rng = np.random.default_rng(0)
    stops = pd.DataFrame(
        {"lat": rng.uniform(0, 15, 8), "lon": rng.uniform(170, 190, 8)}, index=list("abcdefgh")
    )
    stops.loc["h"] = stops.loc["a"] + 0.3  # in one cell
    design = plain.replan(2, candidates=stops, existing=stops.loc[["b"]], min_spacing_km=spacing)

    # The same prior, with each array as existing moorings.
    def stated(names):
        siting = (
            Brief(design.siting).changed({"existing": stops.loc[names]}, design.grid, design.weights).siting
        )
        return make_plan(design.model.prior, design.weights, siting, 0, 0).expected_error[3]

    apart = haversine(stops["lat"].values, stops["lon"].values) + 1e9 * np.eye(8)
    arrays = [[1, *new] for new in combinations([0, *range(2, 8)], 2)]
    arrays = [list(stops.index[own]) for own in arrays if apart[np.ix_(own, own)].min() >= (spacing or 0)]
    assert set(design.sensors.index) == set(min(arrays, key=stated))
    assert design.sensors["expected_error"].iloc[-1] == pytest.approx(stated(list(design.sensors.index)))
    places = set(map(tuple, stops.round(6).values))
    assert set(map(tuple, design.stability(3)[["lat", "lon"]].round(6).values)) <= places
    assert design.alternatives().notnull().sum(["lat", "lon"]).max() <= 7


def test_a_large_array_is_ranked_and_scored_as_the_dense_model_has_it():
    design = moorage.fit(smooth_field(240, (14, 24), patterns=120, noise=0.1), 100)
    sites, errors = list(design.model.plan.array), design.sensors["expected_error"]
    assert errors.iloc[-1] == pytest.approx(dense_error(design, sites), rel=1e-5)
    lost = dense_variance(design, design.weights)(sites[1:]) - dense_variance(design, design.weights)(sites)
    assert (errors.iloc[-1] + design.sensors["loss"].iloc[0]) ** 2 - errors.iloc[-1] ** 2 == pytest.approx(
        lost, rel=1e-3
    )
    random = np.random.default_rng(0).permuted(np.tile(np.arange(14 * 24), (10, 1)), axis=1)[:, :100]
    assert errors.iloc[-1] < min(dense_error(design, list(own)) for own in random)
