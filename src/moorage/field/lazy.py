"""Variables that are still on disk, as one Dask array."""

from collections.abc import Hashable, Sequence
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
from moorage.field.units import convert, same_units

CHUNK_BYTES = 2**25


@dataclass(frozen=True)
class Stored:
    """One file's part of a field. A file of one snapshot may lack the time dimension."""

    variable: xr.Variable
    source: str

    def read(self, window: dict[Hashable, slice], units: object, dtype: np.dtype) -> np.ndarray:
        try:
            block = self.variable.isel(window, missing_dims="ignore").compute()
        except RuntimeError as error:  # all that netCDF4 and Zarr's codecs raise for a spoilt chunk
            raise InputError(f"{self.source} is damaged ({error}); fetch or write it again") from error
        values = block.set_dims(list(window)).values.astype(dtype, copy=False)
        own = self.variable.attrs.get("units")
        # Once converted, a fill value could not be told from data.
        return values if same_units(own, units) else convert(without_fills(values, own), own, units)


def as_dask(parts: Sequence[Stored], dims: tuple[Hashable, ...], time: Hashable) -> Any:
    """The parts end to end along `time`, as floats in the first one's units. Nothing is read."""
    import dask.array as da

    first = parts[0].variable
    dtype = np.result_type(np.float32, *{part.variable.dtype for part in parts})
    longest = max((part.variable for part in parts), key=lambda variable: variable.size)
    steps = _chunk_sizes({dim: longest.sizes.get(dim, 1) for dim in dims}, longest.encoding, dtype.itemsize)
    cuts = {dim: _cuts(first.sizes[dim], steps[dim]) for dim in dims if dim != time}
    pieces = [(part, cut) for part in parts for cut in _cuts(part.variable.sizes.get(time, 1), steps[time])]
    cuts[time] = [cut for _, cut in pieces]

    name, graph = f"read-{uuid4().hex}", {}
    for index in product(*(range(len(cuts[dim])) for dim in dims)):
        part = pieces[index[dims.index(time)]][0]
        window = {dim: cuts[dim][i] for dim, i in zip(dims, index, strict=True)}
        graph[name, *index] = (partial(part.read, window, first.attrs.get("units"), dtype),)
    chunks = tuple(tuple(cut.stop - cut.start for cut in cuts[dim]) for dim in dims)
    return da.Array(graph, name, chunks, meta=np.empty((0,) * len(dims), dtype))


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
