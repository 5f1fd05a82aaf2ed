"""What a saved design was fitted on and with, so that a replan or a cut can be tested as a first plan is."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
import xarray as xr

from moorage.data.open import open_field
from moorage.design.design import Design
from moorage.design.sample import on_design_grid
from moorage.errors import InputError
from moorage.field.layout import Field
from moorage.scoring.scorer import positions_in

ANY_DISTANCE_KM = 20_000  # positions that were accepted once need no second check


def training_record(design: Design, field: Field | None = None) -> xr.Dataset:
    """The design's training snapshots, from `field` or else from the file that it was fitted on."""
    advice = "give the record with --field"
    if field is None:
        source, selection = design.provenance["source"], design.provenance["selection"] or {}
        if not source or not os.path.exists(source):
            raise InputError(f"a design does not hold its record, and its file was not found; {advice}")
        try:
            field = open_field(source, **selection)
        except (InputError, OSError) as error:  # whose text, unlike the page, may name folders
            raise InputError(f"{os.path.basename(source)} could not be read as before; {advice}") from error
    record, time = on_design_grid(design, field), design.grid.time_dim
    at = positions_in(record[time].values, design.times, design.step_days)
    if (at < 0).any():
        raise InputError(
            f"the record lacks {np.count_nonzero(at < 0):,} of the snapshots that were learnt; {advice}"
        )
    return record.isel({time: slice(at[0], at[-1] + 1) if (np.diff(at) == 1).all() else at})


def request_of(design: Design, as_it_stands: bool = False) -> dict[str, Any]:
    """The keywords with which `moorage.fit` gives this design from its record.

    `as_it_stands` places nothing, and takes all of the design's sensors as existing.
    """
    grid, about, siting = design.grid, design.provenance, design.robust_model("a test").siting

    def by_site(values: np.ndarray, per: np.ndarray) -> xr.DataArray:
        """The map that gives these weights by row, once it is multiplied by `per`."""
        first = np.searchsorted(siting.site, np.arange(siting.sites))
        return grid.site_map(np.divide(values, per, out=np.zeros(len(per)), where=per > 0)[first])

    request = {key: about[key] for key in ("sensors", "seed", "weights", "options")} | {
        "method": design.method
    }
    if about["weights"] == "map":
        request["weights"] = by_site(design.weights, np.ones(len(design.weights)))
    sensors = design.sensors if as_it_stands else design.sensors.query("existing")
    if len(sensors) and grid.located and sensors["lat"].notna().all():
        request |= {"existing": sensors[["lat", "lon"]], "snap_km": ANY_DISTANCE_KM}
    elif len(sensors):
        request["existing"] = list(sensors.index)
    if siting.target is not None:
        request["target"] = by_site(siting.target, design.weights)
    if siting.index is not None:
        request["index"] = by_site(siting.index, grid.areas())
    if siting.instrument_std is not None:
        layers, rows = np.unique(grid.layer, return_index=True)
        names = [grid.layers[layer][0] for layer in layers]
        request["instrument_noise"] = dict(zip(names, siting.instrument_std[rows].tolist(), strict=True))
    if siting.outage:
        request["outage"] = siting.outage
    if as_it_stands:
        return request | {"sensors": 0}
    if siting.allowed is not None:
        request["exclude"] = grid.site_map(~siting.allowed)
    if siting.cost is not None:
        request["cost"] = grid.site_map(np.where(np.isfinite(siting.cost), siting.cost, np.nan))
    limits = [name for name in ("min_spacing_km", "budget") if name in about["constraints"]]
    return request | {name: float(getattr(siting, name)) for name in limits}
