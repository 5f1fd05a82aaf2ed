"""Variables that are still on disk, as one Dask array."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import prod
from typing import Any
from uuid import uuid4

import numpy as np
import xarray as xr

from moorage.errors import InputError
from moorage.field.fills import without_fills
from moorage.field.units import in_scale_of, same_units, stated_units, typical_value

CHUNK_BYTES = 2**24  # the allocator reuses pieces of this size, whereas larger ones are paged in afresh


Window = dict[Hashable, slice]


@dataclass(frozen=True)
class Stored:
    """One file's part of a field. A file of one snapshot may lack the time dimension."""

    variable: xr.Variable
    source: str
    screen: Callable[[np.ndarray, Window], np.ndarray] | None = None  # makes gaps of what the file condemns

    @property
    def units(self) -> str | None:
        return stated_units(self.variable.attrs.get("units"))

    def read(self, window: Window, dtype: Any) -> np.ndarray:
        try:
            block = self.variable.isel(window, missing_dims="ignore").compute()
        except RuntimeError as error:  # all that netCDF4 and Zarr's codecs raise for a spoilt chunk
            raise InputError(f"{self.source} is damaged ({error}); fetch or write it again") from error
        values = block.set_dims(list(window)).values.astype(dtype, copy=False)
        return self.screen(values, window) if self.screen else values

    def first_snapshot(self, dims: tuple[Hashable, ...], time: Hashable) -> np.ndarray:
        window = {dim: slice(1 if dim == time else None) for dim in dims}
        return self.read(window, np.result_type(np.float32, self.variable.dtype))

    def read_in(self, units: str, usual: float, window: Window, dtype: Any) -> np.ndarray:
        """In the units of the other files, where `usual` is typical."""
        values = without_fills(
            self.read(window, dtype), self.units
        )  # once converted, they would pass for data
        try:
            return in_scale_of(values, self.units, units, usual)
        except InputError as error:
            raise InputError(f"{self.source}: {error}") from error


def is_from_file(variable: xr.Variable) -> bool:
    """Whether xarray opened it without Dask, so that its values may still be on disk."""
    return variable.chunks is None and bool(variable.encoding.keys() & {"original_shape", "preferred_chunks"})


def as_array(parts: Sequence[Stored], dims: tuple[Hashable, ...], time: Hashable) -> np.ndarray:
    """What `as_dask` would give once computed, without the half second that Dask takes to import."""
    dtype, window = _float_type(parts), dict.fromkeys(dims, slice(None))
    blocks = [read(window, dtype) for read in _readers(parts, dims, time)]
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=dims.index(time))


def as_dask(parts: Sequence[Stored], dims: tuple[Hashable, ...], time: Hashable) -> Any:
    """The parts end to end along `time`, as floats in the first stated units.

    Nothing is read, but for one snapshot where the parts' units differ.
    """
    import dask.array as da

    first, readers = parts[0].variable, _readers(parts, dims, time)
    dtype = _float_type(parts)
    longest = max((part.variable for part in parts), key=lambda variable: variable.size)
    steps = _chunk_sizes({dim: longest.sizes.get(dim, 1) for dim in dims}, longest.encoding, dtype.itemsize)
    cuts = {dim: _cuts(first.sizes[dim], steps[dim]) for dim in dims if dim != time}
    pieces = [
        (read, cut)
        for part, read in zip(parts, readers, strict=True)
        for cut in _cuts(part.variable.sizes.get(time, 1), steps[time])
    ]
    cuts[time] = [cut for _, cut in pieces]

    name, graph = f"read-{uuid4().hex}", {}
    for index in product(*(range(len(cuts[dim])) for dim in dims)):
        read = pieces[index[dims.index(time)]][0]
        window = {dim: cuts[dim][i] for dim, i in zip(dims, index, strict=True)}
        graph[name, *index] = (partial(read, window, dtype),)
    chunks = tuple(tuple(cut.stop - cut.start for cut in cuts[dim]) for dim in dims)
    return da.Array(graph, name, chunks, meta=np.empty((0,) * len(dims), dtype))


def _float_type(parts: Sequence[Stored]) -> np.dtype:
    return np.result_type(np.float32, *{part.variable.dtype for part in parts})


def _readers(parts: Sequence[Stored], dims: tuple[Hashable, ...], time: Hashable) -> list[Callable]:
    model = next((part for part in parts if part.units), parts[0])
    alike = [
        part.units == model.units or (part.units and same_units(part.units, model.units)) for part in parts
    ]
    if all(alike):
        return [part.read for part in parts]
    usual = typical_value(without_fills(model.first_snapshot(dims, time), model.units))
    return [
        part.read if same else partial(part.read_in, str(model.units), usual)
        for part, same in zip(parts, alike, strict=True)
    ]


def _chunk_sizes(sizes: dict[Hashable, int], encoding: dict, itemsize: int) -> dict[Hashable, int]:
    """A whole number of the file's own chunks, so that none is unpacked twice."""
    stored = encoding.get("preferred_chunks", {})
    steps = {dim: max(1, min(stored.get(dim, 1), size)) for dim, size in sizes.items()}
    for dim in reversed(sizes):
        room = max(1, CHUNK_BYTES // (prod(steps.values()) * itemsize))
        steps[dim] = max(1, min(steps[dim] * room, sizes[dim]))
    return steps


def _cuts(size: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]
