"""Chunk shapes that are cheap to reach from the chunks that an array already has."""

from math import prod
from typing import Any

import numpy as np

CHUNK_VALUES = 2**22


def evenly_chunked(array: Any, time_axis: int) -> Any:
    """A Dask array with `even_chunks`, from a Dask array or anything that can be sliced. Nothing is read."""
    import dask.array as da

    chunks = even_chunks(array, time_axis)
    if isinstance(array, da.Array):
        return array.rechunk(chunks, method="tasks")
    return da.from_array(_Sliced(array), chunks, name=False, meta=np.empty(0, array.dtype))


class _Sliced:
    """Given an array itself, `from_array` would copy all of it."""

    def __init__(self, array: Any) -> None:
        self._array = array
        self.shape, self.ndim, self.dtype = array.shape, array.ndim, array.dtype

    def __getitem__(self, key: Any) -> np.ndarray:
        return np.asarray(self._array[key])


def even_chunks(array: Any, time_axis: int, values: int = CHUNK_VALUES) -> tuple[int, ...]:
    """A chunk shape of about `values`, and at most twice that, with as long a run of time as comes cheaply.

    Chunks are only split or joined with their neighbours, never transposed, so memory stays bounded.
    """
    old = getattr(array, "chunks", None)
    shape = [max(1, *sizes) for sizes in old] if old else [max(1, size) for size in array.shape]
    space = [axis for axis in range(array.ndim) if axis != time_axis]
    for axis in (*space, time_axis) if prod(shape) > 2 * values else ():
        shape[axis] = -(-shape[axis] // -(-prod(shape) // values))
    for axis in (time_axis, *reversed(space)):
        shape[axis] = max(1, min(array.shape[axis], shape[axis] * max(1, values // prod(shape))))
    return tuple(shape)
