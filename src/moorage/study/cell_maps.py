"""From a trial's saved design to the maps that the figures draw."""

from pathlib import Path

import numpy as np
import xarray as xr

from moorage.data.zarr_store import write_netcdf
from moorage.design.store import load
from moorage.field.axes import time_dim
from moorage.field.clock import clock_of
from moorage.scoring.metrics import score_cells
from moorage.study.records import FoldData


def reconstruct(*, store: str, noise: str, trial: str, snapshot: int, out: str) -> None:
    """Write one snapshot's truth and estimate, each cell's scores over the test snapshots, and the sensors.

    Of several variables, the first is mapped.
    """
    data, design = FoldData.open(store, noise), load(Path(trial) / "design.nc")
    rebuilt = data.rebuild(design)
    name, time = next(iter(design.grid.variables)), time_dim(data.test)
    truth, estimate = data.test[name], rebuilt[name]
    maps = score_cells(truth, estimate, rebuilt.get(f"{name}_std"), _usual(data.clean[name], truth))
    for key, field in (("truth", truth), ("estimate", estimate)):
        maps[key] = field.variable.isel({time: snapshot}).compute()
    maps["sensor_lat"], maps["sensor_lon"] = (
        ("chosen", design.sensors[key].values) for key in ("lat", "lon")
    )
    date = str(truth[time].to_index()[[snapshot]].astype(str)[0])
    write_netcdf(maps.assign_attrs(variable=name, date=date), out)


def _usual(train: xr.DataArray, test: xr.DataArray) -> xr.DataArray:
    """For each test snapshot, the clean training mean of its month; of all months, if its own is absent."""
    time = time_dim(train)
    trained, tested = (
        np.nan_to_num(clock_of(field[time].values).years % 1 * 12).astype(int) for field in (train, test)
    )
    months, place = np.unique(tested, return_inverse=True)
    alike = [trained == month if month in trained else slice(None) for month in months]
    means = xr.Variable.concat(
        [train.variable.isel({time: steps}).mean(time) for steps in alike], time
    ).compute()
    return xr.DataArray((means.chunk({time: 1}) if test.chunks else means).isel({time: place}))
