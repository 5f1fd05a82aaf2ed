"""Simulated monthly fields whose true covariance is known."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.ndimage import gaussian_filter


def smooth_field(months=240, shape=(14, 24), patterns=30, noise=0.02, seed=0, step=2.0, west=160.0):
    """A warm gradient, a seasonal cycle, and `patterns` waves with independent Gaussian amplitudes."""
    rng = np.random.default_rng(seed)
    y, x = np.meshgrid(np.linspace(0, 1, shape[0]), np.linspace(0, 1, shape[1]), indexing="ij")
    order = 1 + np.arange(patterns)[:, None, None]
    across, up, phase = rng.uniform(-1, 1, (3, patterns, 1, 1))
    waves = np.cos(3 * np.sqrt(order) * (across * x + up * y) + np.pi * phase) / order**0.8
    cycle = np.cos(2 * np.pi * (np.arange(months) + 0.5) / 12)[:, None, None] * (1 + 2 * y)
    values = 26 - 12 * y + cycle + 0.7 * np.tensordot(rng.standard_normal((months, patterns)), waves, 1)
    coords = {
        "time": pd.date_range("1980-01-01", periods=months, freq="MS"),
        "lat": step * np.arange(shape[0]),
        "lon": west + step * np.arange(shape[1]),
    }
    values += noise * rng.standard_normal(values.shape)
    return xr.DataArray(values, coords, name="sst", attrs={"units": "degC"})


def rebuild(design, field):
    return design.reconstruct(design.sample(field))


def rmse(design, field):
    return float(np.sqrt(((rebuild(design, field)[field.name] - field) ** 2).mean()))


def living_ocean(count=480, step="MS", trend=0.0, memory=0.7, seasonal=0.0, daily=0.0, seed=0):
    """`smooth_field` with what a real ocean adds, on cells of unequal area.

    trend: its warming over the whole record, in °C.
    memory: each pattern's correlation from one step to the next.
    seasonal: how much larger the anomalies are in January than on average, and smaller in July.
    daily: the amplitude of the daily cycle.
    """
    times = xr.date_range("1980-01-01", periods=count, freq=step)
    white = smooth_field(count, (10, 16), noise=0, seed=seed).assign_coords(time=times)
    north = np.linspace(0, 1, 10)[:, None]
    white -= (
        26 - 12 * north + np.cos(2 * np.pi * (np.arange(count) + 0.5) / 12)[:, None, None] * (1 + 2 * north)
    )
    anomalies = white.values.copy()
    for at in range(1, count):
        anomalies[at] = memory * anomalies[at - 1] + np.sqrt(1 - memory**2) * anomalies[at]
    year = np.cos(2 * np.pi * times.day_of_year.to_numpy() / 365)[:, None, None]
    day = np.cos(2 * np.pi * (times.hour.to_numpy() - 14) / 24)[:, None, None]
    warming = trend * np.linspace(0, 1, count)[:, None, None]
    noise = 0.02 * np.random.default_rng(seed + 1).standard_normal(anomalies.shape)
    values = (
        26 - 12 * north + year * (1 + 2 * north) + daily * day + warming + (1 + seasonal * year) * anomalies
    )
    area = xr.DataArray(np.outer(1 + 9 * north, np.ones(16)), dims=("lat", "lon"))
    return white.copy(data=values + noise).assign_coords(cell_area=area).assign_attrs(units="degC")


def eddies(days=90, seed=0):
    noise = np.random.default_rng(seed).standard_normal((days, 36, 36))
    values = gaussian_filter(noise, (3, 2.5, 2.5), mode="wrap")
    coords = {
        "time": xr.date_range("2020-01-01", periods=days),
        "lat": np.arange(36) / 4,
        "lon": np.arange(36) / 4,
    }
    return xr.DataArray(values / values.std(), coords, name="u", attrs={"units": "m s-1"})


def coverage(out, truth):
    """The share of the truth that lies within the 95% intervals."""
    name = truth.name
    reach = 1.96 * out[f"{name}_std"]
    lower, upper = (
        out.get(f"{name}_{end}", out[name] + sign * reach) for end, sign in (("lower", -1), ("upper", 1))
    )
    return float(((lower <= truth) & (truth <= upper)).sum() / truth.count())


def error(out, truth):
    return float(np.sqrt(((out[truth.name] - truth) ** 2).mean()))


def moored(readings, size, seed=0):
    """With the errors of real moorings: an offset each, and a varying error that lasts a little."""
    rng = np.random.default_rng(seed)
    errors = rng.standard_normal(readings.shape)
    for at in range(1, len(errors)):
        errors[at] = 0.4 * errors[at - 1] + np.sqrt(1 - 0.4**2) * errors[at]
    return readings + size * (errors + 0.5 * rng.standard_normal(readings.shape[1]))
