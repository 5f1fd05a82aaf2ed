"""From a trial's saved design to the maps that the figures draw."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from moorage.data.zarr_store import write_netcdf
from moorage.design.sample import on_design_grid
from moorage.design.store import load
from moorage.scoring.baseline import climatology, no_sensors
from moorage.scoring.scorer import cell_values, positions_in, score
from moorage.study.assess import rebuild_test, times_of
from moorage.study.records import FoldData, as_field


def reconstruct(
    *, store: str, noise: str, trial: str, method: dict[str, Any], snapshot: int, out: str
) -> None:
    """Write one snapshot's truth and estimate, each cell's scores over the test, and the sensors."""
    data, design = FoldData.open(store, noise), load(Path(trial, "design.nc"), method["name"])
    test, grid, time = as_field(data.test), design.grid, design.grid.time_dim
    rebuilt = rebuild_test(design, data, method["moorings"])
    usual = climatology(as_field(data.clean))
    same_cells = np.array_equal(usual.grid.cells, grid.cells)  # faults may have left a cell with no data
    scores = score(
        design, test, rebuilt, maps=True, usual=no_sensors(usual if same_cells else design, times_of(test))
    )
    assert scores.cells is not None

    shown = scores.times[[max(-len(scores.times), min(snapshot, len(scores.times) - 1))]]
    (at,) = positions_in(rebuilt.times, shown, design.step_days)
    truth = cell_values(grid, on_design_grid(design, test).sel({time: shown}))
    name, attrs = next(iter(grid.variables.items()))
    units = {"units": attrs["units"]} if "units" in attrs else {}
    maps = scores.cells.assign(
        truth=grid.to_map(truth[0], "truth", **units),
        estimate=grid.to_map(rebuilt.estimate.fields(slice(at, at + 1))[0][0], "estimate", **units),
        sensor_lat=("chosen", design.sensors["lat"].values),
        sensor_lon=("chosen", design.sensors["lon"].values),
    )
    date = str(xr.IndexVariable(time, shown).to_index().astype(str)[0])
    write_netcdf(maps.assign_attrs(variable=name, date=date), out)
