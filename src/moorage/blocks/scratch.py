"""A matrix larger than memory, kept in a scratch file.

Dask reads the field once, in whatever chunks it has. Each chunk is written as a tile of cells by snapshots,
with its cells in the matrix's order, so any slab of rows is one stretch of each tile that it touches.
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from math import prod
from threading import Lock
from typing import Any
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
from dask.array.core import slices_from_chunks
from dask.utils import format_bytes

from moorage.blocks.passes import Outputs, Pass, SlabMatrix, row_blocks, row_slabs, split_by_slab
from moorage.blocks.threads import map_threads, run_in_order, thread_count
from moorage.errors import InputError
from moorage.progress import track

ITEM = np.dtype(np.float32).itemsize
# More threads than this would gain little from a disk, and each holds a few chunks.
MOST_THREADS = 8


@dataclass(frozen=True)
class _Patch:
    """The cells that some chunks share. Their tiles follow one another in the file."""

    ranks: np.ndarray  # each cell's place in the matrix's order, ascending
    sorter: np.ndarray  # where a chunk keeps those cells
    offset: int  # of the first tile, in values

    def position(self, span: slice, cell: int = 0) -> int:
        """In bytes."""
        return ITEM * (self.offset + span.start * len(self.ranks) + cell * (span.stop - span.start))


class ScratchMatrix(SlabMatrix):
    def __init__(self, file: int, values: da.Array, order: np.ndarray) -> None:
        self._file = file
        self._spans = [span for (span,) in slices_from_chunks(values.chunks[:1])]
        self._patches = _patches(values, order)
        self._seen = np.zeros(len(order), bool)
        self._fill(values)
        self._ranks = np.flatnonzero(self._seen)
        self.cells = order[self._ranks]
        self.shape = (len(self.cells), len(values))

    def _fill(self, values: da.Array) -> None:
        bar, lock = iter(track(range(values.npartitions), "reading")), Lock()

        def write(chunk: np.ndarray, block_id: Any = None) -> np.ndarray:
            self._write(chunk, self._spans[block_id[0]], self._patches[block_id[1:]])
            with lock:
                next(bar)
            return nothing

        nothing = np.empty((0,) * values.ndim)
        written = values.map_blocks(write, meta=nothing, chunks=nothing.shape, name=f"scratch-{uuid4().hex}")
        # Leaving the pool waits for its tasks, so none writes to the file after a failure has closed it.
        with ThreadPoolExecutor(min(thread_count(), MOST_THREADS)) as pool:
            written.compute(scheduler="threads", pool=pool)
        next(bar, None)

    def _write(self, chunk: np.ndarray, span: slice, patch: _Patch) -> None:
        flat = chunk.reshape(len(chunk), -1)
        for cells in row_blocks(len(patch.ranks), len(flat)):
            picked = flat.take(patch.sorter[cells], axis=1)
            self._seen[patch.ranks[cells][~np.isnan(np.fmax.reduce(picked, axis=0))]] = True
            tile = np.ascontiguousarray(picked.T, np.float32)
            if os.pwrite(self._file, tile.data, patch.position(span, cells.start)) < tile.nbytes:
                raise OSError(
                    f"the disk of {scratch_folder()} is full; set TMPDIR to a folder with more room"
                )

    def run(self, job: Pass, take: Callable[[tuple[slice, Outputs]], None]) -> None:
        def work(rows: slice) -> tuple[slice, Outputs]:
            values = np.empty((rows.stop - rows.start, self.shape[1]), np.float32)
            self._read_into(values, self._ranks[rows])
            return rows, job.within(rows).over(values, threads=1)

        run_in_order(work, track(row_slabs(*self.shape), "cells"), take, MOST_THREADS)

    def read(self, rows: np.ndarray) -> np.ndarray:
        values = np.empty((len(rows), self.shape[1]), np.float32)
        parts = [part for _, part in split_by_slab(rows, row_slabs(*self.shape))]
        map_threads(lambda part: self._read_into(values[part], self._ranks[rows[part]]), parts)
        return values

    def _read_into(self, out: np.ndarray, ranks: np.ndarray) -> None:
        for patch in self._patches.values():
            first, last = patch.ranks.searchsorted([ranks[0], ranks[-1] + 1])
            held = patch.ranks[first:last]
            places = ranks.searchsorted(held)
            wanted = np.flatnonzero(ranks[places] == held)
            if not len(wanted):
                continue
            count, start = int(wanted[-1] - wanted[0]) + 1, int(first + wanted[0])
            source, target = _as_slice(wanted - wanted[0]), _as_slice(places[wanted])
            for span in self._spans:
                size = ITEM * count * (span.stop - span.start)
                tile = np.frombuffer(os.pread(self._file, size, patch.position(span, start)), np.float32)
                out[target, span] = tile.reshape(count, -1)[source]


def _as_slice(ascending: np.ndarray) -> np.ndarray | slice:
    """A slice copies faster than a list of indices."""
    first, last = ascending[0], ascending[-1]
    return slice(first, last + 1) if last - first + 1 == len(ascending) else ascending


def _patches(values: da.Array, order: np.ndarray) -> dict[tuple[int, ...], _Patch]:
    rank_of = np.empty(len(order), np.int64)
    rank_of[order] = np.arange(len(order))
    rank_of = rank_of.reshape(values.shape[1:])
    patches, offset = {}, 0
    keys = product(*map(range, values.numblocks[1:]))
    for key, box in zip(keys, slices_from_chunks(values.chunks[1:]), strict=True):
        ranks = rank_of[box].ravel()
        sorter = ranks.argsort()
        patches[key] = _Patch(ranks[sorter], sorter, offset)
        offset += len(ranks) * len(values)
    return patches


def scratch_folder() -> str:
    """Where the user says, or else /var/tmp, because /tmp is often held in memory."""
    chosen = dask.config.get("temporary-directory", None) or os.environ.get("TMPDIR")
    if chosen and os.path.isdir(chosen):
        return str(chosen)
    return "/var/tmp" if os.access("/var/tmp", os.W_OK) else tempfile.gettempdir()


@contextmanager
def scratch_matrix(values: da.Array, order: np.ndarray) -> Iterator[ScratchMatrix]:
    """The file has no name, so it vanishes with the process, however that ends."""
    folder, size = scratch_folder(), ITEM * prod(values.shape)
    if size > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"the fit needs {format_bytes(size)} of scratch space, and {folder} has {format_bytes(free)} "
            "free; set TMPDIR to a folder with more room, or choose a smaller region"
        )
    with tempfile.TemporaryFile(dir=folder, prefix="moorage-") as file:
        if hasattr(os, "posix_fallocate"):  # claims the room now, and makes the writes faster
            os.posix_fallocate(file.fileno(), 0, size)
        yield ScratchMatrix(file.fileno(), values, order)
