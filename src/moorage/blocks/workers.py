"""A matrix whose slabs stay on the workers of a `dask.distributed` cluster."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from distributed import Client

from moorage.blocks.extremes import Extremes
from moorage.blocks.passes import Outputs, Pass, SlabMatrix, row_slabs, split_by_slab
from moorage.progress import track

GATHER_SLABS = 8


class WorkerMatrix(SlabMatrix):
    """Nothing is scattered: the scheduler knows how to make every piece again if a worker dies."""

    def __init__(self, client: Client, values: da.Array, order: np.ndarray) -> None:
        self._client = client
        ends = [
            da.reduction(values, end.reduce, end.reduce, axis=0, dtype=float) for end in (np.fmin, np.fmax)
        ]
        survey = client.compute([*ends, da.sum(~da.isnan(values), axis=0)], sync=True)
        extremes = Extremes(*(part.ravel() for part in survey))
        self.cells, self.constant_cells, self.constant_values = extremes.split(order)
        self.shape = (len(self.cells), len(values))
        self._slabs = row_slabs(*self.shape, at_least=max(1, sum(client.nthreads().values())))
        self._futures = client.compute(self._slabs_of(values)) if self._slabs else []

    def _slabs_of(self, values: da.Array) -> list[Any]:
        matrix = values.astype(np.float32).reshape(len(values), -1)[:, self.cells].T
        heights = tuple(rows.stop - rows.start for rows in self._slabs)
        matrix = matrix.rechunk((heights, -1), method="tasks").map_blocks(np.array, order="C")
        return list(matrix.to_delayed().ravel())

    def run(self, job: Pass, take: Callable[[tuple[slice, Outputs]], None]) -> None:
        # One task holds the shared matrices, so that they cross to each worker once.
        common = self._client.submit(_unpacked, _Parcel(replace(job, by_row=())), key=f"shared-{uuid4().hex}")
        parcels = [_Parcel(job.within(rows).by_row) for rows in self._slabs]
        pending = deque(
            self._client.map(
                _run_slab, self._futures, parcels, [common] * len(parcels), key="pass", pure=False
            )
        )
        ready: deque[Outputs] = deque()
        for rows in track(self._slabs, "cells"):
            if not ready:
                ready.extend(
                    self._client.gather([pending.popleft() for _ in range(min(GATHER_SLABS, len(pending)))])
                )
            take((rows, ready.popleft()))

    def read(self, rows: np.ndarray) -> np.ndarray:
        parts = [
            self._client.submit(
                np.take, self._futures[index], rows[part] - self._slabs[index].start, 0, pure=False
            )
            for index, part in split_by_slab(rows, self._slabs)
        ]
        return np.concatenate(self._client.gather(parts))

    def release(self) -> None:
        self._futures = []


class _Parcel:
    """Keeps Dask from searching an argument for tasks."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _unpacked(parcel: _Parcel) -> Any:
    return parcel.content


def _run_slab(values: np.ndarray, by_row: _Parcel, job: Pass) -> Outputs:
    shared = {name: _writable(value) for name, value in job.shared.items()}
    return Pass(job.kernel, [_writable(array) for array in by_row.content], shared).over(
        _writable(values), threads=1
    )


def _writable(value: Any) -> Any:
    """Arrays can arrive read-only or unaligned, and numba would compile again for each mixture."""
    return np.require(value, requirements=["A", "W"]) if isinstance(value, np.ndarray) else value
