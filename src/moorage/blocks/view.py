"""A matrix that is read out of a field in memory, a block at a time, so that there is no second copy."""

from collections.abc import Callable

import numpy as np

from moorage.blocks.passes import Outputs, Pass, SlabMatrix, row_blocks
from moorage.blocks.threads import map_threads, run_in_order
from moorage.progress import track


class ViewMatrix(SlabMatrix):
    def __init__(self, values: np.ndarray, cells: np.ndarray) -> None:
        """`values` is snapshots by cells, and `cells` lists the columns that are the matrix's rows."""
        self._values, self._cells = values, cells
        self.shape = (len(cells), len(values))

    def run(self, job: Pass, take: Callable[[tuple[slice, Outputs]], None]) -> None:
        def work(rows: slice) -> tuple[slice, Outputs]:
            return rows, job.within(rows).on(self._block(rows))

        run_in_order(work, track(row_blocks(*self.shape), "cells"), take)

    def read(self, rows: np.ndarray) -> np.ndarray:
        values = np.empty((len(rows), self.shape[1]), np.float32)

        def copy(part: slice) -> None:
            values[part] = self._block(rows[part])

        map_threads(copy, row_blocks(*values.shape))
        return values

    def _block(self, rows: np.ndarray | slice) -> np.ndarray:
        return np.ascontiguousarray(self._values.T[self._cells[rows]], np.float32)
