"""Constrained arrays on COBE's held-out years, beside PySensors: `python benchmarks/arrays.py`

Prints the tables of docs/arrays.md. Needs MOORAGE_DATA.
"""

from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import xarray as xr
from pysensors.optimizers import CCQR, GQR
from pysensors_peer import Peer, best_time, rel_error
from robust import cobe, header, row, spoil

import moorage
from moorage.field.area import distance_km, unit_vectors

train, test = cobe()
lat, lon = xr.broadcast(train["lat"], train["lon"])
TROPICS = abs(lat) < 15
KUROSHIO = (lat >= 29) & (lat <= 45) & (lon >= 139) & (lon <= 171)
SPACING_KM = 2500
# Simulated ship time: 1 at Honolulu, and 1 more for every 2,000 km from it.
COST = lat.copy(data=1 + distance_km(unit_vectors(lat, lon), unit_vectors(21.3, 202.1)) / 2000)
FIXED = [(0, 165), (0, 190), (0, 220), (0, 250), (50, 215)]


def rebuilt(design, down=()):
    readings = design.sample(test)
    readings[:, list(down)] = np.nan
    return design.reconstruct(readings)["sst"]


def error(design, down=()):
    return rel_error(test, rebuilt(design, down))


def against_pysensors(plain):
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

    header("constraint", "`robust`", "PySensors")
    barred = np.flatnonzero(TROPICS.values.ravel()[peer.sea])
    shared = {"n_sensors": 10, "all_sensors": model.all_sensors}
    arrays = [
        pivots(GQR(), basis, idx_constrained=barred, n_const_sensors=0, constraint_option="exact_n", **shared)
        for basis in bases
    ]
    arrays = [sensors for sensors in arrays if not np.isin(sensors, barred).any()]
    row(
        "nothing within 15° of the equator (`GQR`)",
        error(plain.replan(exclude=TROPICS)),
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


def against_plain(plain):
    header("question", "measure", "planned for", "not planned for")
    sea = np.column_stack([values.values[np.isfinite(train[0].values)] for values in (lat, lon)])
    groups = {
        "five added to four on the equator and one at 50°N, 145°W": [FIXED],
        "five added to the best five of ten": [plain.sensors[["lat", "lon"]].values[:5].tolist()],
        "five added to five at random": np.random.default_rng(0).choice(sea, (20, 5), replace=False).tolist(),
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
        wins = f", 20 draws ({(errors[:, 0] < errors[:, 1]).sum()} better)" if len(arrays) > 1 else ""
        row(name, f"`rel_error`{wins}", *errors.mean(axis=0))
    inside = [
        float(np.sqrt(((rebuilt(design) - test).where(KUROSHIO) ** 2).mean()))
        for design in (plain.replan(target=KUROSHIO), plain)
    ]
    row("target 29–45°N, 139–171°E", "RMSE there, °C", *inside)
    pairs = list(combinations(range(10), 2))
    fits = [moorage.fit(train, weights="equal", seed=seed) for seed in range(5)]
    down = np.array(
        [
            [np.mean([error(design, pair) for pair in pairs]) for design in (fit.replan(outage=0.2), fit)]
            for fit in fits
        ]
    )
    measure = f"`rel_error`, five seeds ({(down[:, 0] < down[:, 1]).sum()} better)"
    row("`outage=0.2`, each pair of sensors down", measure, *(f"{value:.5f}" for value in down.mean(axis=0)))


def speed(plain):
    header("constraint", "fit, × plain fit", "`replan`, × fit at 40% faults")
    spoilt = spoil(train, ("uniform", 0.4), 0)
    clean, faulty = (best_time(partial(moorage.fit, field)) for field in (train, spoilt))
    cases = {
        "existing": {"existing": FIXED},
        "exclude": {"exclude": TROPICS},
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
        row(name, f"{fit / clean:.2f}", f"{replan / faulty:.2f}")


if __name__ == "__main__":
    import sys

    design = moorage.fit(train, weights="equal")
    for table in sys.argv[1:] or ["against_pysensors", "against_plain", "speed"]:
        globals()[table](design)
