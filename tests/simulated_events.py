"""Simulated fields with no fault in them, but with much that looks like one."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.ndimage import gaussian_filter


def labelled(values, freq="D"):
    count, rows, columns = values.shape
    coords = {
        "time": pd.date_range("2000", periods=count, freq=freq),
        "lat": 30 + 0.25 * np.arange(rows),
        "lon": 200 + 0.25 * np.arange(columns),
    }
    return xr.DataArray(values.astype("f"), coords, name="x")


def smooth_noise(rng, shape, widths):
    noise = gaussian_filter(rng.standard_normal(shape), widths, mode="wrap")
    return noise / noise.std()


def coastal_events(kind, days=3650, shape=(30, 40), seed=0):
    """Daily temperatures with an "upwelling" along one edge or a "plume" from a point; and those events."""
    rng, (y, x), full = np.random.default_rng(seed), np.indices(shape), (days, *shape)
    a_year, size, length, reach = {
        "upwelling": (3, -4, 10, np.exp(-x / 4)),
        "plume": (2, -8, 12, np.exp(-np.hypot(x, y - shape[0] // 2) / 5)),
    }[kind]
    events = np.zeros(full)
    for start in rng.integers(days - length, size=a_year * days // 365):
        events[start : start + length] += (
            size * np.sin(np.pi * (np.arange(length) + 0.5) / length)[:, None, None] * reach
        )
    cycle = 3 * np.cos(2 * np.pi * np.arange(days) / 365.25)[:, None, None]
    background = 15 + cycle + 0.4 * smooth_noise(rng, full, (8, 6, 6)) + 0.05 * rng.standard_normal(full)
    return labelled(background + events), labelled(events)


def awkward_variable(kind, count=600, shape=(30, 40), seed=0):
    """Eight-day maps of "colour" with blooms and clouds, "rain", "showers", "ice", or a sharp "front"."""
    rng, (y, x), full = np.random.default_rng(seed), np.indices(shape), (count, *shape)
    season = np.cos(2 * np.pi * np.arange(count) * 8 / 365.25)[:, None, None]

    def noise(*widths):
        return smooth_noise(rng, full, widths)

    match kind:
        case "colour":
            blooms = 2 * (noise(0.7, 1.5, 1.5) - 2).clip(0)
            values = np.exp(
                0.6 * noise(1, 3, 3) + 0.7 * season + np.exp(-x / 5) + blooms + 0.15 * noise(0, 0, 0)
            )
            values[noise(0, 3, 3) > 0.2] = np.nan
        case "rain":
            values = 8 * (noise(0.4, 2, 2) + 0.4 * season - 0.5).clip(0) ** 2
        case "showers":
            values = (rng.random(full) < 0.3 + 0.2 * season) * rng.gamma(0.6, 8, full)
        case "ice":
            values = (50 + 150 * (season + 0.3 * noise(1, 3, 3) + 3 * y / shape[0] - 1.5)).clip(0, 100)
        case "front":
            meander = 3 * smooth_noise(rng, (count, shape[0], 1), (1, 4, 0))
            values = (
                15
                + 3 * np.tanh((x - shape[1] / 2 - meander) / 0.5)
                + 0.3 * noise(3, 4, 4)
                + 0.03 * noise(0, 0, 0)
            )
    return labelled(values, "8D")
