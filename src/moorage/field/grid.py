"""The labels of a field: what turns a matrix of valid cells back into a map."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import xarray as xr

from moorage.field.area import cell_areas, unit_vectors
from moorage.field.axes import Axes, station_names
from moorage.field.fills import HUGE
from moorage.field.levels import depths_of, single_depth
from moorage.field.names import position_id


@dataclass(frozen=True)
class Grid:
    """Coordinates, names and units, and the place of each matrix row among them.

    A *site* is a place where a sensor can stand. A *layer* is one variable at one depth. A *cell* is one
    layer at one site; its flat index runs over (variable, *layer_dims, *site_dims).
    """

    coords: xr.Dataset  # all that do not vary in time
    variables: dict[str, dict[str, Any]]  # name -> attributes
    sizes: dict[str, int]  # the dimensions in the field's own order; time has size 0
    time_dim: str
    cells: np.ndarray  # the flat index of each matrix row
    # Cells that never vary, such as land stored as 0, have no row: they are no sites, and carry no weight.
    constant_cells: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    constant_values: np.ndarray = field(default_factory=lambda: np.empty(0))

    @cached_property
    def axes(self) -> Axes:
        return Axes.among(self.sizes, self.time_dim, self.coords)

    @property
    def site_dims(self) -> tuple[str, ...]:
        return self.axes.sites

    @property
    def layer_dims(self) -> tuple[str, ...]:
        return self.axes.layers

    @property
    def space_dims(self) -> tuple[str, ...]:
        return self.layer_dims + self.site_dims

    @property
    def site_shape(self) -> tuple[int, ...]:
        return tuple(self.sizes[dim] for dim in self.site_dims)

    @property
    def space_shape(self) -> tuple[int, ...]:
        return tuple(self.sizes[dim] for dim in self.space_dims)

    @cached_property
    def layers(self) -> list[tuple[str, dict[str, Any]]]:
        """Each layer's variable, and its position along `layer_dims`."""
        positions = list(np.ndindex(*(self.sizes[dim] for dim in self.layer_dims)))
        return [
            (name, dict(zip(self.layer_dims, at, strict=True))) for name in self.variables for at in positions
        ]

    @cached_property
    def layer_depths(self) -> np.ndarray:
        """Each layer's depth in metres below the surface; NaN where the field does not say."""
        for dim in self.layer_dims:
            if (depths := depths_of(self.coords, dim)) is not None:
                return np.array([depths[position[dim]] for _, position in self.layers])
        depth = single_depth(self.coords)
        return np.full(len(self.layers), np.nan if depth is None else depth)

    def depths_at(self, layers: np.ndarray, sites: np.ndarray) -> np.ndarray:
        """The depth of some cells. In a field of one level, each station may have its own."""
        own = depths_of(self.coords, self.site_dims[0]) if self.station_names is not None else None
        return self.layer_depths[layers] if own is None or self.layer_dims else own[sites]

    @cached_property
    def site(self) -> np.ndarray:
        """Each row's flat index over `site_dims`."""
        return self.cells % prod(self.site_shape)

    @cached_property
    def sites(self) -> np.ndarray:
        """The flat index of each site that has a cell, in the order of the rows."""
        return self.site[np.diff(self.site, prepend=-1) != 0]

    @property
    def sensor_dim(self) -> str:
        """The name of a result's sensor dimension, which must differ from the field's own."""
        return "chosen_sensor" if "sensor" in self.sizes else "sensor"

    @cached_property
    def layer(self) -> np.ndarray:
        """Each row's index into `layers`."""
        return self.cells // prod(self.site_shape)

    @cached_property
    def lat_lon(self) -> tuple[np.ndarray, np.ndarray]:
        """Latitude and longitude of every site, in `site_shape`; NaN for a field without them."""
        sizes = {dim: self.sizes[dim] for dim in self.site_dims}
        names = self.axes.lat_lon
        if names is None:
            return np.full(self.site_shape, np.nan), np.full(self.site_shape, np.nan)
        lat, lon = (self.coords[name].variable.set_dims(sizes).values.astype(float) for name in names)
        return lat, lon

    def positions(self, sites: np.ndarray | slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """Latitude and longitude at some flat site indices; by default at all."""
        lat, lon = self.lat_lon
        return lat.ravel()[sites], lon.ravel()[sites]

    def points(self) -> np.ndarray:
        """Each of `sites` on the unit sphere."""
        return unit_vectors(*self.positions(self.sites))

    @property
    def located(self) -> bool:
        return self.axes.lat_lon is not None

    def areas(self) -> np.ndarray:
        """Each row's relative area."""
        for name, coord in self.coords.variables.items():
            is_area = "cell_area" in (coord.attrs.get("standard_name"), name) or str(name).lower() in (
                "area",
                "tarea",
                "areacello",
            )
            if is_area and set(coord.dims) == set(self.site_dims):
                areas = coord.transpose(*self.site_dims).values.astype(float).ravel()[self.site]
                if (known := (areas > 0) & (areas < HUGE)).any():
                    return np.where(known, areas, np.median(areas[known]))
        if self.station_names is not None:
            return np.ones(len(self.cells))
        return cell_areas(*self.lat_lon).ravel()[self.site]

    @cached_property
    def station_names(self) -> np.ndarray | None:
        """Each site's own name or number, if the sites are stations."""
        names = station_names(self.coords, self.site_dims)
        if (
            names is None
            and not self.located
            and self.site_dims[1:] == ()
            and self.site_dims[0] in self.coords
        ):
            return self.coords[self.site_dims[0]].values.astype(str)
        return names

    def canonical_order(self) -> np.ndarray:
        """All flat cell indices, in an order that does not depend on how the file was laid out."""
        lat, lon = self.positions()
        sites = np.lexsort((lon % 360, lat)) if self.located else np.arange(lat.size)
        return (sites[:, None] + lat.size * np.arange(len(self.layers))).ravel()

    def site_ids(self, sites: np.ndarray) -> list[str]:
        """A station's own name; else the position, so that readings cannot pass for another site's."""
        if self.station_names is not None:
            return self.station_names[sites].tolist()
        if not self.located:
            return [f"cell{site}" for site in sites]
        ids = list(map(position_id, *self.positions(sites)))
        uses = Counter(ids)
        return [f"{name}_{site}" if uses[name] > 1 else name for name, site in zip(ids, sites, strict=True)]

    def layer_label(self, layer: int) -> str:
        name, position = self.layers[layer]
        levels = [self.coords[dim].values[i] if dim in self.coords else i for dim, i in position.items()]
        return "_".join([name, *(f"{at:.7g}" if isinstance(at, np.floating) else str(at) for at in levels)])

    def spread(self, values: np.ndarray, constants: np.ndarray | float = np.nan) -> np.ndarray:
        """(..., rows) -> (..., variable, *space_shape), with NaN where the field has no cell.

        `constants` is for the cells that never vary: `constant_values` in a field, and 0 in its error.
        """
        shape = (len(self.variables), *self.space_shape)
        full = values.take(self._row_of_cell, axis=-1, mode="wrap").astype(
            np.result_type(values, np.float32), copy=False
        )
        full += np.where(self._row_of_cell < 0, np.nan, 0).astype(full.dtype)
        full[..., self.constant_cells] = constants
        return full.reshape(*values.shape[:-1], *shape)

    @cached_property
    def _row_of_cell(self) -> np.ndarray:
        rows = np.full(len(self.variables) * prod(self.space_shape), -1)
        rows[self.cells] = np.arange(len(self.cells))
        return rows

    def site_map(self, values: np.ndarray) -> xr.DataArray:
        """One value for each of `sites`, as a map."""
        full = np.full(prod(self.site_shape), np.nan, np.result_type(values, np.float32))
        full[self.sites] = values
        coords = {
            name: coord
            for name, coord in self.coords.variables.items()
            if set(coord.dims) <= set(self.site_dims)
        }
        return xr.DataArray(full.reshape(self.site_shape), coords, self.site_dims)

    def to_map(self, values: np.ndarray, name: str, **attrs: Any) -> xr.DataArray:
        """One value a row, as a map. Several variables gain a `variable` dimension."""
        full = xr.DataArray(self.spread(values), dims=("variable", *self.space_dims), name=name, attrs=attrs)
        full = full.assign_coords(self.coords.coords).assign_coords(variable=list(self.variables))
        return full if len(self.variables) > 1 else full.squeeze("variable", drop=True)
