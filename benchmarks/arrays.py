"""Planning and cutting arrays: `python benchmarks/arrays.py [tao|large|thousand|peer|planned|speed]...`

Needs MOORAGE_DATA. Each part writes its table to docs/tables/.
"""

import resource
import sys
import time
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import xarray as xr
from pysensors.basis import SVD
from pysensors.optimizers import CCQR, GQR
from pysensors_peer import Peer, best_time, real_field, rel_error
from robust import DATA, TROPICS, cobe, covered, rms, split
from tables import write_table

import moorage
from moorage.field.area import distance_km, unit_vectors

train, test = cobe()
lat, lon = xr.broadcast(train["lat"], train["lon"])
LOW_LATITUDES = abs(lat) < 15
KUROSHIO = (lat >= 29) & (lat <= 45) & (lon >= 139) & (lon <= 171)
SPACING_KM = 2500
# Simulated ship time: 1 at Honolulu, and 1 more for every 2,000 km from it.
COST = lat.copy(data=1 + distance_km(unit_vectors(lat, lon), unit_vectors(21.3, 202.1)) / 2000)
FIXED = [(0, 165), (0, 190), (0, 220), (0, 250), (50, 215)]


def rebuilt(design, down=()):
    readings = design.sample(test)
    readings[:, list(down)] = np.nan
    return design.reconstruct(readings, reading_error=0)["sst"]


def error(design, down=()):
    return rel_error(test, rebuilt(design, down))


def plain_design(seed=0):
    return moorage.fit(train, weights="equal", seed=seed)


def tao():
    """TAO loses 20 of its 63 moorings."""
    early, later = split(real_field("cobe_sst2_tpac.nc").sel(TROPICS), 1997)
    fit = partial(moorage.fit, early, 0, existing=DATA / "tao_positions.csv", weights="equal")
    whole, rng = fit(), np.random.default_rng(0)
    real = pd.read_csv(DATA / "tao_sst_daily.csv", index_col=0, parse_dates=True)["1998":"2009"]
    samples = whole.sample(later)

    def scores(design):
        perfect, moored = design.reconstruct(samples, reading_error=0), design.reconstruct(real)
        moored = moored.reindex(time=later["time"], method="nearest")
        expected = design.sensors["expected_error"].iloc[-1]
        return expected, rms(perfect["sst"] - later), rms(moored["sst"] - later), covered(moored, later)

    random = [scores(whole.reduce(20, keep=rng.permutation(whole.sensors.index)[:43])) for _ in range(20)]
    arrays = {
        "all 63": scores(whole),
        "the 43 that `reduce` keeps": scores(whole.reduce(20)),
        "the 43 of greatest `loss`": scores(whole.reduce(20, keep=whole.sensors["loss"].nlargest(43).index)),
        "43 at random, median of 20": np.median(random, axis=0),
    }
    rows = [(name, *(f"{value:.4f}" for value in own[:3]), f"{own[3]:.0%}") for name, own in arrays.items()]
    rows.append(("43 at random, least of 20", *(f"{value:.4f}" for value in np.min(random, axis=0)[:3]), ""))
    header = ["moorings", "expected RMSE, °C", "with perfect samples", "with real readings", "their coverage"]
    write_table("arrays_tao", header, rows)
    print(f"reduce takes {best_time(partial(whole.reduce, 20), 3) / best_time(fit, 3):.2f} of a fit")


def large():
    peer, rows = Peer(train, test), []
    for count, basis in ((10, None), (100, SVD(100, random_state=0)), (300, SVD(300, random_state=0))):
        ours, theirs = partial(moorage.fit, train, count, weights="equal"), partial(peer.fit, count, basis)
        seconds = [best_time(work, 2) for work in (ours, theirs)]
        estimate = peer.means + peer.predict(theirs())
        rows.append(
            (
                count,
                *(f"{value:.2f}" for value in (*seconds, seconds[0] / seconds[1])),
                f"{rms(estimate - peer.truth):.4f}",
                *rebuilding(ours()),
            )
        )
    header = ["sensors", "fit, s", "PySensors, s", "ratio", "PySensors' RMSE, °C", *REBUILDING]
    write_table("arrays_large", header, rows)


REBUILDING = ["RMSE", "coverage", "rebuilding, s", "with a tenth of the readings missing, s"]


def rebuilding(design):
    readings, figures = design.sample(test), []
    for own in (readings, readings.where(np.random.default_rng(0).random(readings.shape) > 0.1)):
        start = time.perf_counter()
        out = design.reconstruct(own).load()
        figures = figures or [f"{rms(out['sst'] - test):.4f}", f"{covered(out, test):.0%}"]
        figures.append(f"{time.perf_counter() - start:.1f}")
    return figures


def thousand():
    plain_design()
    start = time.perf_counter()
    design = moorage.fit(train, 1000, weights="equal")
    seconds, peak = time.perf_counter() - start, 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    out = design.reconstruct(design.sample(test), reading_error=0, memory="none", screen=False)
    row = (
        1000,
        f"{seconds:.0f}",
        f"{peak / 1e9:.2f}",
        f"{rms(out['sst'] - test):.4f}",
        f"{covered(out, test):.0%}",
    )
    write_table("arrays_thousand", ["sensors", "fit, s", "peak memory, GB", "RMSE, °C", "coverage"], [row])


def against_pysensors():
    plain, rows = plain_design(), []
    peer = Peer(train, test)
    model, places = (
        peer.fit(),
        pd.DataFrame({"x": lon.values.ravel()[peer.sea], "y": lat.values.ravel()[peer.sea]}),
    )
    left, sizes, _ = np.linalg.svd(peer.past.T, full_matrices=False)
    bases = [left[:, :10], left[:, :20], left[:, :60] * sizes[:60]]

    def pivots(optimizer, basis, **settings):
        with np.errstate(all="ignore"):  # GQR overflows in the pivots past the tenth
            return optimizer.fit(basis, **settings).get_sensors()[:10]

    def peer_error(sensors):
        model.ranked_sensors_ = sensors
        return peer.best_error(model)

    def spaced(sensors):
        points = unit_vectors(places["y"][sensors], places["x"][sensors])
        return np.sort(distance_km(points[:, None], points))[:, 1].min() >= SPACING_KM

    def row(name, *errors):
        rows.append((name, *(f"{value:.4f}" for value in errors)))

    barred = np.flatnonzero(LOW_LATITUDES.values.ravel()[peer.sea])
    shared = {"n_sensors": 10, "all_sensors": model.all_sensors}
    arrays = [
        pivots(GQR(), basis, idx_constrained=barred, n_const_sensors=0, constraint_option="exact_n", **shared)
        for basis in bases
    ]
    arrays = [sensors for sensors in arrays if not np.isin(sensors, barred).any()]
    row(
        "nothing within 15° of the equator (`GQR`)",
        error(plain.replan(exclude=LOW_LATITUDES)),
        min(map(peer_error, arrays)),
    )

    # GQR measures distance in degrees, so it gets every radius that keeps the spacing in kilometres.
    shared |= {"constraint_option": "distance", "info": places, "X_axis": "x", "Y_axis": "y"}
    arrays = [pivots(GQR(), basis, r=radius, **shared) for basis in bases for radius in (23, 26, 30, 34, 38)]
    row(
        f"{SPACING_KM:,} km apart (`GQR`)",
        error(plain.replan(min_spacing_km=SPACING_KM)),
        min(map(peer_error, filter(spaced, arrays))),
    )

    cost = COST.values.ravel()[peer.sea]
    prices = [
        (basis, weight * np.linalg.norm(basis, axis=1).max())
        for basis in bases
        for weight in np.geomspace(0.01, 2, 12)
    ]
    arrays = [pivots(CCQR(price * cost), basis) for basis, price in prices]
    for budget in (20, 26):
        theirs = min(peer_error(sensors) for sensors in arrays if cost[sensors].sum() <= budget)
        row(f"a budget of {budget} (`CCQR`)", error(plain.replan(cost=COST, budget=budget)), theirs)
    write_table("arrays_peer", ["constraint", "`robust`", "PySensors"], rows)


def against_plain():
    plain, rows = plain_design(), []

    def row(name, measure, *errors):
        rows.append((name, measure, *(f"{value:.5f}" for value in errors)))

    sea = np.column_stack([values.values[np.isfinite(train[0].values)] for values in (lat, lon)])
    groups = {
        "five added to four on the equator and one at 50°N, 145°W": [FIXED],
        "five added to the best five of ten": [plain.sensors[["lat", "lon"]].values[:5].tolist()],
        "five added to five at random": np.random.default_rng(0).choice(sea, (10, 5), replace=False).tolist(),
    }
    blind = plain.replan(5).sensors[["lat", "lon"]].values.tolist()
    for name, arrays in groups.items():
        errors = np.array(
            [
                [
                    error(plain.replan(5, existing=fixed)),
                    error(plain.replan(0, existing=fixed + [site for site in blind if site not in fixed])),
                ]
                for fixed in arrays
            ]
        )
        wins = f", 10 draws ({(errors[:, 0] < errors[:, 1]).sum()} better)" if len(arrays) > 1 else ""
        row(name, f"`rel_error`{wins}", *errors.mean(axis=0))
    inside = [
        float(np.sqrt(((rebuilt(design) - test).where(KUROSHIO) ** 2).mean()))
        for design in (plain.replan(target=KUROSHIO), plain)
    ]
    row("target 29–45°N, 139–171°E", "RMSE there, °C", *inside)
    pairs = list(combinations(range(10), 2))[::3]
    fits = map(plain_design, range(3))
    down = np.array(
        [
            [np.mean([error(design, pair) for pair in pairs]) for design in (fit.replan(outage=0.2), fit)]
            for fit in fits
        ]
    )
    measure = f"`rel_error`, three seeds ({(down[:, 0] < down[:, 1]).sum()} better)"
    row("`outage=0.2`, 15 pairs of sensors down", measure, *down.mean(axis=0))
    write_table("arrays_planned", ["question", "measure", "planned for", "not planned for"], rows)


def speed():
    plain, rows, clean = plain_design(), [], best_time(plain_design)
    cases = {
        "existing": {"existing": FIXED},
        "exclude": {"exclude": LOW_LATITUDES},
        "spacing": {"min_spacing_km": 1000},
    }
    cases |= {
        "budget": {"cost": COST, "budget": 26},
        "target": {"target": KUROSHIO},
        "outage": {"outage": 0.2},
    }
    cases["all of these"] = {name: value for case in cases.values() for name, value in case.items()}
    for name, case in cases.items():
        fit, replan = (
            best_time(partial(moorage.fit, train, **case), 3),
            best_time(partial(plain.replan, **case), 3),
        )
        rows.append((name, f"{fit / clean:.2f}", f"{replan / clean:.2f}"))
    write_table("arrays_speed", ["constraint", "fit, × plain fit", "`replan`, × plain fit"], rows)


PARTS = {
    "thousand": thousand,  # first, since its peak memory is the whole process's
    "tao": tao,
    "large": large,
    "peer": against_pysensors,
    "planned": against_plain,
    "speed": speed,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
