"""The outputs of a pass that are as large as its matrix, kept in a scratch file."""

import weakref
from uuid import uuid4

import dask.array as da
import numpy as np

from moorage.blocks.chunks import CHUNK_VALUES
from moorage.blocks.passes import Arrays, Outputs, Pass, SlabMatrix, Totals
from moorage.blocks.scratch import ScratchFile


def spilled(data: SlabMatrix, job: Pass, outputs: int) -> tuple[list[da.Array], Arrays]:
    """Each output of a kernel that keeps its block's shape, as a lazy (snapshots, rows); and its sums."""
    arrays = [_Spilled(*data.shape) for _ in range(outputs)]
    totals = Totals(len(data))

    def take(piece: tuple[slice, Outputs]) -> None:
        rows, (parts, sums) = piece
        totals.add((rows, ((), sums)))
        for array, part in zip(arrays, parts, strict=True):
            array.add(rows, part)

    data.run(job, take)
    chunks = (max(1, CHUNK_VALUES // len(data)), -1)
    meta = np.empty((0, 0), np.float32)
    return [
        da.from_array(array, chunks, name=f"spilled-{uuid4().hex}", meta=meta) for array in arrays
    ], totals.outputs()[1]


class _Spilled:
    """Snapshots by rows, stored a slab of rows at a time. The file lasts as long as this does."""

    ndim, dtype = 2, np.dtype(np.float32)

    def __init__(self, cells: int, snapshots: int) -> None:
        self.shape = (snapshots, cells)
        self._file = ScratchFile(cells * snapshots)
        self._slabs: list[slice] = []
        weakref.finalize(self, self._file.close)

    def add(self, rows: slice, values: np.ndarray) -> None:
        self._file.write(rows.start * self.shape[0], values.T)
        self._slabs.append(rows)

    def __getitem__(self, key: tuple[slice, slice]) -> np.ndarray:
        snapshots = self.shape[0]
        views = (
            self._file.view(rows.start * snapshots, (snapshots, rows.stop - rows.start))
            for rows in self._slabs
        )
        return np.hstack([view[key[0]].copy() for view in views])[:, key[1]]
