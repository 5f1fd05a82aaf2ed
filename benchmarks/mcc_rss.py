"""The tables of MCC_RSS, printed and written to docs/tables/.

    MOORAGE_DATA=... python benchmarks/mcc_rss.py [accuracy] [speed]
    python benchmarks/mcc_rss.py verdicts [results/paper-cobe/verdicts.csv]

Unset OPENBLAS_CORETYPE first. Times are CPU times on one thread.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from tables import FOLDER, write_table
from threadpoolctl import threadpool_limits

import moorage
from moorage.field.layout import split_field
from moorage.methods.regression import find_scaling
from moorage.methods.subspace.options import MccOptions
from moorage.methods.subspace.printed.fit import starting_selection, training_set
from moorage.methods.subspace.printed.rounds import Solver
from moorage.study.judging import brief_table
from moorage.study.noise import corrupt

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

SENSORS, TRAINING, NOISE_DRAWS, PLANTED_FIELDS = 10, 576, 3, 20
PAPER = {"alpha": 1e6, "beta": 1e-5, "gamma": 1e-4, "lipschitz": "printed", "start": "random"}
VARIANTS = {
    "`mcc_rss`": ("mcc_rss", {}),
    "`mse_rss`": ("mse_rss", {}),
    "`mcc_rss`, `solver: printed`": ("mcc_rss", {"solver": "printed"}),
}


def cobe():
    return xr.load_dataset(Path(os.environ["MOORAGE_DATA"]) / "cobe_sst2_npac.nc").sst


def relative_error(design, test):
    misfit = design.reconstruct(design.sample(test)).sst.values - test.values
    return np.mean(np.sqrt(np.nansum(misfit**2, axis=(1, 2)) / np.nansum(test.values**2, axis=(1, 2))))


def planted_found(method, options):
    from matrices import fit_matrix
    from mcc_transcription import planted_field

    found = 0
    for seed in range(PLANTED_FIELDS):
        data, planted = planted_field(seed)
        model = fit_matrix(method, data, len(planted), seed, start="random", **options)
        found += len(set(model.sensors) & set(planted))
    return found


def accuracy():
    field = cobe()
    train, test = field[:TRAINING], field[TRAINING:]
    faults = {"clean": [train]} | {
        f"{fraction:.0%} {kind}": [
            corrupt(train, kind, fraction, snr_db=60, seed=seed) for seed in range(NOISE_DRAWS)
        ]
        for kind in ("zero", "uniform")
        for fraction in (0.2, 0.4)
    }
    rows = []
    for name, (method, options) in VARIANTS.items():
        errors = [
            [relative_error(moorage.fit(one, SENSORS, method, 0, "equal", options), test) for one in records]
            for records in faults.values()
        ]
        rows.append(
            [name, *(f"{np.median(each):#.3g}" for each in errors), str(planted_found(method, options))]
        )
    write_table("mcc_accuracy", ["relative error", *faults, "planted sensors found, of 100"], rows)


def cpu_seconds(actions, repeats):
    """Each action's median time. They take turns, so that all meet the same load."""
    times = np.empty((repeats + 1, len(actions)))
    for repeat, index in np.ndindex(times.shape):
        start = time.process_time()
        actions[index]()
        times[repeat, index] = time.process_time() - start
    return np.median(times[1:], axis=0)


def speed():
    os.environ["OMP_NUM_THREADS"] = "1"
    train = cobe()[:TRAINING]
    with split_field(train) as (data, _, _), threadpool_limits(1):
        start, options = starting_selection(len(data), SENSORS, np.empty(0, int), seed=0), MccOptions(**PAPER)
        solver = Solver(training_set(data, find_scaling(data), options), start, options)
        selection = np.ascontiguousarray(start.T)
        one_round, product = cpu_seconds([solver.advance, lambda: selection @ data], 100)
        default, printed = cpu_seconds(
            [
                lambda: moorage.fit(train, SENSORS, "mcc_rss"),
                lambda: moorage.fit(train, SENSORS, "mcc_rss", options={"solver": "printed"}),
            ],
            5,
        )
    rows = [
        ["a default fit", f"{default:.2f} s", f"{default / printed:.1f} × a fit with `solver: printed`"],
        ["a printed round", f"{one_round * 1e3:.1f} ms", f"{one_round / product:.1f} × one float32 `C @ X`"],
    ]
    write_table("mcc_speed", ["MCC_RSS", "CPU time", "ratio"], rows)


def verdicts(path="results/paper-cobe/verdicts.csv"):
    print(text := brief_table(pd.read_csv(path).query("variable == 'temperature'")))
    (FOLDER / "zhang_verdicts.md").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    if sys.argv[1:2] == ["verdicts"]:
        verdicts(*sys.argv[2:])
    else:
        for part in sys.argv[1:] or ["accuracy", "speed"]:
            {"accuracy": accuracy, "speed": speed}[part]()
