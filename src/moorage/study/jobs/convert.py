"""The first job of a study: a dataset's files become one Zarr store."""

from typing import Any

import xarray as xr

from moorage.data.open import open_field
from moorage.data.zarr_store import write_zarr
from moorage.field.layout import variables_of
from moorage.field.units import to_celsius


def convert_to_zarr(*files: str, selection: dict[str, Any], out: str) -> None:
    """Temperatures are stored in °C, so that faults and relative errors mean the same in every dataset."""
    variables = variables_of(open_field(files, **selection))
    converted = {name: to_celsius(variable) for name, variable in variables.items()}
    write_zarr(xr.Dataset(converted, attrs={"variables": list(variables)}), out)  # Zarr forgets their order
