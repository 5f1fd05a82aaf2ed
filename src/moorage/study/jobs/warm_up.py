"""Compiling a method's kernels once, before many jobs would each do it at the same time."""

from pathlib import Path

import numpy as np
import xarray as xr

from moorage.design.fit import fit
from moorage.study.noise import corrupt


def compile_method(*, method: str, out: str) -> None:
    """Fit a small simulated field, with one spike and with many faults, so that numba fills its cache."""
    months, lat, lon = np.arange(48), np.arange(12.0), np.arange(16.0)
    waves = np.sin(months[:, None, None] / 2 + lat[:, None] / 5) + np.cos(months[:, None, None] / 7 + lon / 4)
    coords = {"time": xr.date_range("2000", periods=len(months), freq="MS"), "lat": lat, "lon": lon}
    field = xr.DataArray(20 + waves, coords, tuple(coords))
    spiked = field.copy()
    spiked[20, 5, 5] += 30
    for train in (spiked, corrupt(corrupt(field, "zero", 0.2, snr_db=60), "missing", 0.1, seed=1)):
        design = fit(train, 3, method)
        design.reconstruct(design.sample(field))
    Path(out).touch()
