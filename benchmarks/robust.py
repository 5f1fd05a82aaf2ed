"""`robust` beside PySensors: `python benchmarks/robust.py [faults|files|readings|speed|parts]...`

Prints the tables of docs/robust.md. Needs MOORAGE_DATA.
"""

import sys
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import iris_sample_data
import numpy as np
import xarray as xr
from pysensors_peer import Peer, best_time, pysensors_best, real_field, rel_error

import moorage
from moorage.cleaning import chain, faults, start
from moorage.gaussian import prior
from moorage.methods.robust import validate
from moorage.placement import search as placement
from moorage.study.noise import corrupt, corrupt_readings

SEEDS = range(3)
SCATTERED = [(kind, share) for kind in ("zero", "uniform", "missing") for share in (0.2, 0.4)]
LASTING = [(kind, 0.1) for kind in ("stuck", "drift", "patch", "snapshots", "fahrenheit")]
CLEAN = (None, 0)


def cobe():
    field = real_field("cobe_sst2_npac.nc")
    return field[:576], field[576:]


def ostia():
    field = xr.load_dataset(Path(iris_sample_data.path) / "ostia_monthly.nc")["surface_temperature"]
    field = (field - 273.15).assign_attrs(units="degC")
    return field[:42], field[42:]


def spoil(train, noise, seed):
    kind, share = noise
    return (
        corrupt(train, kind, share, snr_db=60 if noise in SCATTERED else None, seed=seed) if kind else train
    )


def score(train, test, noise=CLEAN, sensors=10):
    """rel_error and coverage, averaged over the seeds of the noise and the fit."""
    scores = []
    for seed in SEEDS:
        design = moorage.fit(spoil(train, noise, seed), sensors, weights="equal", seed=seed)
        mean, std, _ = design.reconstruct(design.sample(test)).values()
        scores.append((rel_error(test, mean), float((abs(mean - test) <= 1.96 * std).sum() / test.count())))
    return np.mean(scores, axis=0)


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |",
        flush=True,
    )


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def label(noise):
    return f"{noise[1]:.0%} {noise[0]}" if noise[0] else "clean"


def faults_table():
    train, test = cobe()
    header("COBE training data", "`robust`", "× clean", "coverage", "PySensors")
    clean = score(train, test)[0]
    for noise in [CLEAN, *SCATTERED, *LASTING]:
        error, coverage = score(train, test, noise)
        row(
            label(noise),
            error,
            f"{error / clean:.2f}",
            f"{coverage:.1%}",
            pysensors_best(spoil(train, noise, 0), test),
        )
    header("sensors, clean", "`robust`", "PySensors")
    for sensors in (5, 15, 20, 30):
        row(sensors, score(train, test, sensors=sensors)[0], pysensors_best(train, test, sensors))


def files_table():
    whole = real_field("cobe_sst2_npac.nc")
    fields = {
        "ERSST v3b": real_field("ersst_v3b_npac.nc"),
        "COBE, 4° × 5°": whole.coarsen(lat=4, lon=5, boundary="trim").mean(keep_attrs=True),
        "COBE, 30–50°N, 139–179°E": whole.sel(lat=slice(30, 50), lon=slice(139, 179)),
        "ERSST v5, global": real_field("ersst_v5_global.nc"),
        "CMIP3 model": (real_field("tos_O1_2001-2002.nc", "tos") - 273.15).assign_attrs(units="degC"),
    }
    splits = {"OSTIA": ostia()} | {
        name: (field[: len(field) * 4 // 5], field[len(field) * 4 // 5 :]) for name, field in fields.items()
    }
    noises = [noise for noise in SCATTERED if noise[1] == 0.4]
    header(
        "field",
        "cells × months",
        "PySensors",
        "`robust`",
        *(f"× at {label(noise)}" for noise in noises),
        "coverage",
    )
    for name, (train, test) in splits.items():
        errors, coverages = np.transpose([score(train, test, noise) for noise in [CLEAN, *noises]])
        size, ratios = (
            f"{int(test[0].count()):,} × {len(train)}",
            [f"{error / errors[0]:.2f}" for error in errors[1:]],
        )
        row(
            name,
            size,
            pysensors_best(train, test),
            errors[0],
            *ratios,
            f"{100 * coverages.min():.1f}–{coverages.max():.1%}",
        )


def readings_table():
    train, test = cobe()
    design = moorage.fit(train, weights="equal")
    readings = design.sample(test)
    whole = rel_error(test, design.reconstruct(readings)["sst"])
    header("of ten readings", "× error", "bad ones flagged", "good ones flagged")
    for name, faulty in {
        "none faulty": {},
        "one missing": {"missing": 1},
        "one off by 8 °C": {"spiked": 1},
        "three off by 8 °C": {"spiked": 3},
    }.items():
        spoilt = [corrupt_readings(readings, **faulty, seed=seed) for seed in range(10)]
        rebuilt = [design.reconstruct(part) for part in spoilt]
        flagged, bad = (
            np.array([part["flagged"] for part in rebuilt]),
            np.array([abs(part - readings) > 1 for part in spoilt]),
        )
        ratio = np.mean([rel_error(test, part["sst"]) for part in rebuilt]) / whole
        row(
            name,
            f"{ratio:.2f}",
            f"{flagged[bad].mean():.1%}" if bad.any() else "",
            f"{flagged[~bad].mean():.2%}",
        )


def speed_table():
    train, test = cobe()
    header("COBE in memory", "`robust`, s", "PySensors, s", "ratio")
    for noise in (CLEAN, ("zero", 0.4), ("uniform", 0.4)):
        spoilt = spoil(train, noise, 0)
        ours, theirs = best_time(lambda: moorage.fit(spoilt)), best_time(Peer(spoilt, test).fit, 2)  # noqa: B023
        row(f"fit, {label(noise)}", ours, theirs, f"{ours / theirs:.2f}")
    design, peer = moorage.fit(train), Peer(train, test)
    readings, model = design.sample(test), peer.fit()
    ours, theirs = (
        best_time(lambda: design.reconstruct(readings), 20),
        best_time(lambda: peer.predict(model), 20),
    )
    row("rebuild 144 months", ours, theirs, f"{ours / theirs:.2f}")


def parts_table():
    only_gaps = np.append(np.zeros(faults.BINS), faults.SURELY_FALSE).astype(np.float32)

    def unlink(values, fitted, trust, likeness, gap, least):
        likeness[:], gap[:] = 0, np.inf

    no_neighbours = [
        patch.object(chain, "link_rows", unlink),
        patch.object(start, "is_smooth", lambda *_: False),
    ]
    parts = {
        "nothing": [],
        "all cleaning": [patch.object(faults.FaultModel, "odds", lambda self: only_gaps), *no_neighbours],
        "neighbours": no_neighbours,
        "covariance that the record lacks": [patch.multiple(prior, WEAK_GAIN=0, SHIFT_VARIANCE=0)],
        "trend": [patch.object(prior, "TREND_KEPT", 0)],
        "seasonal covariance": [patch.dict(validate.CHOICES, seasonality=(0.0,))],
        "exchanges": [patch.object(placement, "SWEEPS", 0)],
    }
    cases = [
        (cobe(), CLEAN),
        (cobe(), ("uniform", 0.4)),
        (cobe(), ("drift", 0.1)),
        (cobe(), ("patch", 0.1)),
        (ostia(), CLEAN),
        (ostia(), ("uniform", 0.4)),
    ]
    header("switched off", "COBE", "40% uniform", "10% drift", "10% patch", "OSTIA", "40% uniform")
    for name, patches in parts.items():
        with ExitStack() as stack:
            for one in patches:
                stack.enter_context(one)
            row(name, *(score(*split, noise)[0] for split, noise in cases))


if __name__ == "__main__":
    for table in sys.argv[1:] or ["faults", "files", "readings", "speed", "parts"]:
        globals()[f"{table}_table"]()
