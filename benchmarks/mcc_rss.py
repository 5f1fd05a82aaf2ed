"""The figures of docs/mcc-rss.md.

MOORAGE_DATA=... python benchmarks/mcc_rss.py [speed] [memory] [planted] [accuracy] [objective] [screening]
"""

import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
import xarray as xr

import moorage
from moorage.blocks.threads import serial_blas
from moorage.design.fit import fit_many
from moorage.field.layout import split_field
from moorage.methods.regression import find_scaling
from moorage.methods.subspace.options import MccOptions
from moorage.methods.subspace.select import starting_selection, training_set
from moorage.methods.subspace.solver import Solver
from moorage.study.noise import corrupt

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

SENSORS, TRAINING = 10, 576
PAPER = {"alpha": 1e6, "beta": 1e-5, "gamma": 1e-4, "lipschitz": "printed", "start": "random"}


def cobe():
    return xr.open_dataset(Path(os.environ["MOORAGE_DATA"]) / "cobe_sst2_npac.nc").sst


def median_seconds(action, repeats):
    def once():
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    return np.median([once() for _ in range(repeats + 1)][1:])


def speed():
    from mcc_transcription import rounds

    with split_field(cobe()[:TRAINING]) as (data, _, _):
        start = starting_selection(len(data), SENSORS, np.empty(0, int), seed=0)
    scaling, seconds = find_scaling(data), {}
    for name, options in (("tuned", MccOptions()), ("tuned, printed bound", MccOptions(**PAPER))):
        solver = Solver(training_set(data, scaling, options), start, options)
        with serial_blas():
            seconds[name] = median_seconds(lambda solver=solver: (solver.advance(), solver.objective()), 100)
    selection = np.ascontiguousarray(start.T)
    seconds["C @ X"] = median_seconds(lambda: selection @ data, 100)

    def power_norm(matrix):  # as cheap as the tuned solver's, so that the comparison is fair
        image = matrix.sum(axis=1)
        return np.linalg.norm(image @ matrix) / np.linalg.norm(image)

    normalised = (data.astype(float) - scaling.zero) / scaling.unit
    plain = rounds(normalised, selection.astype(float), 1.0, 1e-3, 1e-4, 1e-4, norm=power_norm)
    seconds["transcription"] = median_seconds(lambda: next(plain), 3)
    for name, taken in seconds.items():
        print(f"{name:22}{taken * 1e3:9.2f} ms {taken / seconds['C @ X']:7.1f} × C @ X")
    print(f"speed-up over the transcription: {seconds['transcription'] / seconds['tuned']:.0f}")


def _peak_of_a_fit(folder, coords):
    """In a new process, on values from a plain file, so that no NetCDF reader's buffers are counted."""
    options = {"max_iter": 20, "tol": 0}
    moorage.fit(xr.DataArray(np.random.rand(24, 99), dims=("time", "x")), 3, "mcc_rss", options=options)
    interpreter = psutil.Process().memory_info().rss
    field = xr.DataArray(np.load(Path(folder, "sst.npy")), coords, ("time", "lat", "lon"))
    design = moorage.fit(field, SENSORS, "mcc_rss", options=options)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return interpreter, peak, field.nbytes, 4 * TRAINING * len(design.grid.cells)


def memory():
    train = cobe()[:TRAINING]
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        np.save(Path(folder, "sst.npy"), train.values)
        coords = {dim: train[dim].values for dim in train.dims}
        interpreter, peak, field, matrix = pool.submit(_peak_of_a_fit, folder, coords).result()
    print(f"interpreter {interpreter / 1e6:.0f} MB, X {matrix / 1e6:.1f} MB, peak {peak / 1e6:.0f} MB")
    print(f"beyond it: {(peak - interpreter) / matrix:.1f} X, with the field's {field / matrix:.1f} X")


def planted():
    from matrices import fit_matrix
    from mcc_transcription import planted_field

    rows = []
    for blends, seed in product((True, False), range(20)):
        data, truth = planted_field(seed, blends=blends)
        start = starting_selection(len(data), 5, np.empty(0, int), seed)
        choices = {
            "random start, before any round": np.linalg.norm(start, axis=1).argsort()[-5:],
            "random start, 400 rounds": fit_matrix("mcc_rss", data, seed=seed, start="random", tol=0).sensors,
            "QR start, one round": fit_matrix("mcc_rss", data, max_iter=1).sensors,
            "QR start, 400 rounds": fit_matrix("mcc_rss", data, tol=0).sensors,
        }
        found = {name: len(set(cells) & set(truth)) for name, cells in choices.items()}
        rows.append({"others": "blends" if blends else "signed mixtures", **found})
    print("planted sensors found, of 100\n", pd.DataFrame(rows).groupby("others").sum().T)


def relative_error(design, test):
    misfit = design.reconstruct(design.sample(test)).sst.values - test.values
    return np.mean(np.sqrt(np.nansum(misfit**2, axis=(1, 2)) / np.nansum(test.values**2, axis=(1, 2))))


def records(draws):
    field = cobe().load()
    yield "clean", field[:TRAINING], field[TRAINING:], 0
    for kind, seed in product(("zero", "uniform"), range(draws)):
        yield (
            f"20% {kind}",
            corrupt(field[:TRAINING], kind, 0.2, snr_db=60, seed=seed),
            field[TRAINING:],
            seed,
        )


def accuracy():
    variants = {
        "default": ("mcc_rss", {}),
        "random start": ("mcc_rss", {"start": "random"}),
        "sharp W": ("mcc_rss", {"beta": 1e-5, "gamma": 1e-4}),
        "paper's settings": ("mcc_rss", PAPER),
        "mse_rss": ("mse_rss", {}),
    }
    rows = []
    for noise, train, test, seed in records(draws=5):
        draws = fit_many(train, [(SENSORS, draw) for draw in range(10)], "random_regression", "equal")
        chance = np.median([relative_error(design, test) for design in draws])
        rows.append({"noise": noise, "variant": "random_regression", "error": chance})
        for name, (method, options) in variants.items():
            first = moorage.fit(train, SENSORS, method, seed, "equal", {**options, "max_iter": 1})
            design = moorage.fit(train, SENSORS, method, seed, "equal", options)
            error = relative_error(design, test)
            rows.append(
                {
                    "noise": noise,
                    "variant": name,
                    "error": error,
                    "after one round": relative_error(first, test),
                    "beats chance": error < chance,
                    "sensors kept": len(first.sensors.index.intersection(design.sensors.index)),
                    "rounds": len(design.history),
                }
            )
    groups = pd.DataFrame(rows).astype({"beats chance": float}).groupby(["noise", "variant"], sort=False)
    print(groups.median().assign(**{"beats chance": groups["beats chance"].sum()}).round(4).to_string())


def objective():
    for (noise, train, _, _), (name, options) in product(
        records(draws=1), {"default": {}, "paper's": PAPER}.items()
    ):
        first, design = (
            moorage.fit(train, SENSORS, "mcc_rss", options={**options, "max_iter": count, "tol": 0})
            for count in (1, 400)
        )
        falls = (design.history.objective.diff() < 0).sum()
        kept = len(first.sensors.index.intersection(design.sensors.index))
        print(f"{noise:12} {name:8} falls in {falls} of 399 rounds; {kept} sensors of round 1 are kept")


def screening():
    for noise, train, test, _ in records(draws=1):
        for screen in (None, 1000):
            options, designs = {"screen": screen, "tol": 0}, []

            def run(train=train, options=options, designs=designs):
                designs.append(moorage.fit(train, SENSORS, "mcc_rss", weights="equal", options=options))

            seconds = median_seconds(run, 1)
            error = relative_error(designs[0], test)
            print(f"{noise:12} screen={screen!s:5} {seconds:5.2f} s  error {error:.4f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, memory, planted, accuracy, objective, screening)}
    for name in sys.argv[1:] or parts:
        print(f"\n== {name}")
        parts[name]()
