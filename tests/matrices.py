"""Small simulated matrices, and fits on them without labels."""

import numpy as np
import pandas as pd
import xarray as xr

from moorage.field.clock import Clock
from moorage.methods import find_method, parse_options
from moorage.methods.base import Problem


def low_rank(cells=120, snapshots=60, rank=4, noise=0.02, seed=0):
    """Has rank `rank + 1` with its mean, but for the noise."""
    rng = np.random.default_rng(seed)
    signal = (rng.normal(size=(cells, rank)) * 0.7 ** np.arange(rank)) @ rng.normal(size=(rank, snapshots))
    return (rng.uniform(10, 20, (cells, 1)) + signal + noise * rng.normal(size=signal.shape)).astype("f")


def problem_of(data, sensors=5, seed=0, clock=None):
    weights = np.full(len(data), 1 / len(data))
    return Problem(data, clock or Clock.monthly(data.shape[1]), weights, sensors, seed)


def fit_matrix(method, data, sensors=5, seed=0, clock=None, **options):
    return (
        find_method(method).load().fit(problem_of(data, sensors, seed, clock), parse_options(method, options))
    )


def rebuilt(model, readings, clock=None):
    """(cells, snapshots) from readings (sensors, snapshots)."""
    estimate = model.estimate(readings.T.astype(float), clock or Clock.monthly(readings.shape[1]))
    return estimate.fields(slice(None))[0].T


def awkward_field(rows=12, columns=20, snapshots=48):
    """A grid whose file order is not the matrix's order, with land and gaps."""
    values = low_rank(rows * columns, snapshots).T.reshape(snapshots, rows, columns).copy()
    values[np.random.default_rng(1).random(values.shape) < 0.02] = np.nan
    values[:, 3:6, 4:11] = np.nan
    values[: snapshots // 2, 0, 0] = np.nan
    coords = {
        "time": pd.date_range("2000-01-01", periods=snapshots, freq="MS"),
        "lat": np.linspace(30, -30, rows),
        "lon": np.linspace(-40, 40, columns),
    }
    return xr.DataArray(values, coords, name="sst", attrs={"units": "degC"})
