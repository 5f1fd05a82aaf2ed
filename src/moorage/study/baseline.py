"""The error that `skill` is measured against: the clean training data's climatology, with no sensors."""

import pandas as pd
import xarray as xr

from moorage.data.tables import write_table
from moorage.design.fit import fit
from moorage.field.axes import time_dim
from moorage.scoring.metrics import score_snapshots, summarise
from moorage.study.records import split_store


def score_baseline(*, store: str, fold: str, out: str) -> None:
    train, test = split_store(store, fold)
    rows = [
        (name, summarise(score_snapshots(truth, climatology_of(train[name], truth)))["rmse"])
        for name, truth in test.items()
    ]
    write_table(pd.DataFrame(rows, columns=["variable", "rmse"]), out, index=False, float_format="%.9g")


def climatology_of(train: xr.DataArray, later: xr.DataArray) -> xr.DataArray:
    """What the method `climatology` learns from `train`, at the times of `later`."""
    design = fit(_as_one_layer(train), 1, "climatology", weights="equal")
    usual = design.reconstruct(design.sample(_as_one_layer(later)))[train.name]
    return xr.DataArray(usual.data, dims=later.dims)


def _as_one_layer(field: xr.DataArray) -> xr.DataArray:
    """With bare axes, each depth's cells count as more cells. `climatology` takes one layer only."""
    time = time_dim(field)
    dims = [time if dim == time else f"axis{axis}" for axis, dim in enumerate(field.dims)]
    return xr.DataArray(field.data, {time: field[time].variable}, dims, field.name, field.attrs)
