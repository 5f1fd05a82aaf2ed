"""A land-sea mask, laid over a field."""

import warnings

import numpy as np
import xarray as xr

from moorage.errors import InputError
from moorage.field.align import map_on_sites
from moorage.field.axes import site_dims
from moorage.field.grid import Grid
from moorage.field.select import keep_where

_LAND_NAMES = {"land", "is_land", "land_mask", "landmask", "land_binary_mask", "land_area_fraction"}
_SEA_FLAGS = {"sea", "ocean", "water", "open_sea"}


def mask_land(field: xr.DataArray, mask: xr.DataArray) -> xr.DataArray:
    """The field with NaN wherever the mask does not show sea."""
    dims = site_dims(field)
    coords = {name: coord for name, coord in field.coords.variables.items() if set(coord.dims) <= set(dims)}
    grid = Grid(xr.Dataset(coords=coords), {}, {dim: field.sizes[dim] for dim in dims}, "", np.empty(0, int))
    sea = map_on_sites(mask.copy(data=_is_sea(mask)), grid)
    if not (sea == 1).any():
        raise InputError("the mask leaves no sea cell in the field; it must be 1 at sea and 0 on land")
    if beyond := np.count_nonzero(np.isnan(sea)):
        warnings.warn(f"{beyond:,} cells lie beyond the mask, and are left out", stacklevel=3)
    return keep_where(field, xr.Variable(dims, sea == 1))


def _is_sea(mask: xr.DataArray) -> np.ndarray:
    """Sea is what is not zero, unless the mask's own labels say otherwise."""
    values, attrs = np.asarray(mask.values, float), mask.attrs
    meanings = str(attrs.get("flag_meanings", "")).lower().split()
    if sea_flags := [place for place, meaning in enumerate(meanings) if meaning in _SEA_FLAGS]:
        if "flag_masks" in attrs:
            return np.nan_to_num(values).astype(int) & int(attrs["flag_masks"][sea_flags[0]]) > 0
        if "flag_values" in attrs:
            return np.isin(values, np.atleast_1d(attrs["flag_values"])[sea_flags])
    half = 50 if attrs.get("units") == "%" else 0.5
    if {str(mask.name).lower(), attrs.get("standard_name")} & _LAND_NAMES:
        return ~(values >= half)
    return np.abs(values) >= half
