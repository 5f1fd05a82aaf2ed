"""A small NetCDF file's variables as plain arrays, which is several times as quick as by way of xarray."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from moorage.data.flags import numbers
from moorage.data.gridded import open_dataset, unreadable
from moorage.data.integrity import check_netcdf
from moorage.errors import InputError


@dataclass(frozen=True)
class Contents:
    """The variables of a file or of a Dataset."""

    attrs: Mapping[str, Any]
    sizes: Mapping[str, int]
    variables: Mapping[str, Mapping[str, Any]]  # name -> attributes
    shapes: Mapping[str, tuple[tuple[str, ...], np.dtype]]  # name -> dimensions and type, as stored
    raw: Callable[[str], np.ndarray]

    @classmethod
    def of(cls, dataset: xr.Dataset) -> Contents:
        held = {str(name): variable for name, variable in dataset.variables.items()}

        def attrs(variable: xr.Variable) -> dict[str, Any]:
            kept = {
                key: variable.encoding[key] for key in ("bounds", "coordinates") if key in variable.encoding
            }
            # Once xarray has unpacked the values, limits in packed units no longer apply.
            stale = "scale_factor" in variable.encoding or "add_offset" in variable.encoding
            return kept | {k: v for k, v in variable.attrs.items() if not (stale and k.startswith("valid_"))}

        return cls(
            dataset.attrs,
            {str(dim): size for dim, size in dataset.sizes.items()},
            {name: attrs(variable) for name, variable in held.items()},
            {name: (tuple(map(str, variable.dims)), variable.dtype) for name, variable in held.items()},
            lambda name: held[name].values,
        )

    def dtype(self, name: str) -> np.dtype:
        return self.shapes[name][1]

    def dims(self, name: str) -> tuple[str, ...]:
        """Without the dimension along which a text's characters run."""
        dims, dtype = self.shapes[name]
        return dims[:-1] if dtype == "S1" else dims

    def is_numeric(self, name: str) -> bool:
        return self.dtype(name).kind in "fiu"

    def holds_dates(self, name: str) -> bool:
        return self.dtype(name).kind == "M"

    def read(self, name: str) -> np.ndarray:
        """Numbers unpacked, with NaN for declared fill values; and characters joined into text."""
        values, attrs = np.asarray(self.raw(name)), self.variables[name]
        if values.dtype.kind == "S":
            if values.dtype == "S1" and values.ndim:
                values = np.ascontiguousarray(values).view(f"S{values.shape[-1]}")[..., 0]
            return np.asarray(np.char.decode(values, "utf-8", "replace"), object)
        if values.dtype.kind not in "fiu":
            return values
        fills = np.r_[numbers(attrs.get("_FillValue")), numbers(attrs.get("missing_value"))]
        gaps = np.zeros(values.shape, bool)
        for fill in set(fills.tolist()):
            gaps |= values == fill
        if str(attrs.get("_Unsigned")).lower() == "true" and values.dtype.kind == "i":
            values = values.astype(f"u{values.itemsize}")
        if "scale_factor" in attrs or "add_offset" in attrs:
            values = (
                values * numbers(attrs.get("scale_factor", 1))[0] + numbers(attrs.get("add_offset", 0))[0]
            )
        return np.where(gaps, np.float32(np.nan), values) if gaps.any() else values

    @cached_property
    def parents(self) -> dict[str, tuple[str, np.ndarray]]:
        """For each ragged dimension: that of its owners, and each sample's owner, or -1."""
        parents = {}
        for name, attrs in self.variables.items():
            if (sample := attrs.get("sample_dimension", "")) in self.sizes and len(self.dims(name)) == 1:
                counts = np.nan_to_num(self.read(name)).astype(int).clip(0)
                if counts.sum() > self.sizes[sample]:
                    raise InputError(
                        f"{name} counts {counts.sum():,} rows, but {sample} has {self.sizes[sample]:,}"
                    )
                owners = np.repeat(np.r_[: len(counts), -1], np.r_[counts, self.sizes[sample] - counts.sum()])
                parents[sample] = self.dims(name)[0], owners
            elif (instance := attrs.get("instance_dimension", "")) in self.sizes and len(
                self.dims(name)
            ) == 1:
                owners = np.nan_to_num(self.read(name), nan=-1).astype(int).clip(-1)
                if owners.max(initial=0) >= self.sizes[instance]:
                    raise InputError(f"{name} points past the end of {instance}; CF counts from 0")
                parents[self.dims(name)[0]] = instance, owners
        return parents

    def instances(self, sample: str) -> dict[str, np.ndarray]:
        """Each sample's index along the dimensions that own it: its profile, and then its station."""
        found: dict[str, np.ndarray] = {}
        index = np.arange(self.sizes[sample])
        while sample in self.parents and self.parents[sample][0] not in found:
            sample, owners = self.parents[sample]
            found[sample] = index = np.where(index >= 0, owners[index], -1)
        return found


@contextmanager
def open_contents(path: Path) -> Iterator[Contents]:
    if path.is_dir():
        with open_dataset(path) as store:
            yield Contents.of(store)
        return
    import netCDF4

    check_netcdf(path)
    try:
        with netCDF4.Dataset(path) as file:
            file.set_auto_maskandscale(False)
            file.set_auto_chartostring(False)
            held = file.variables
            yield Contents(
                file.__dict__,
                {name: len(dim) for name, dim in file.dimensions.items()},
                {name: variable.__dict__ for name, variable in held.items()},
                {
                    name: (v.dimensions, np.dtype(object if v.dtype is str else v.dtype))
                    for name, v in held.items()
                },
                lambda name: held[name][...],
            )
    except PermissionError:
        raise
    except (OSError, RuntimeError) as error:
        raise unreadable(path, error) from error
