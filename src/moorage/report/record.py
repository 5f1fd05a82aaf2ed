"""What a saved design was fitted on and with, so that a replan or a cut can be tested as a first plan is."""

from __future__ import annotations

import os

import numpy as np
import xarray as xr

from moorage.data.open import open_field
from moorage.design.design import Design
from moorage.design.sample import on_design_grid
from moorage.errors import InputError
from moorage.field.layout import Field
from moorage.scoring.scorer import positions_in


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
