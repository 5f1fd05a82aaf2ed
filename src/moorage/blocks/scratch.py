"""A matrix larger than memory, kept in scratch files.

Dask reads the field once, in whatever chunks it has. A file is a series of tiles, each of which holds every
snapshot of some cells. A chunk adds a stretch of snapshots to each of its tiles, and a pass maps a few tiles
into memory at a time.
"""

import errno
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle, product
from math import prod
from threading import Lock
from typing import IO, Any
from uuid import uuid4

import dask
import dask.array as da
import dask.threaded
import numpy as np
from dask.array.core import slices_from_chunks
from dask.utils import format_bytes

from moorage.blocks.extremes import Extremes
from moorage.blocks.passes import Outputs, Pass, SlabMatrix, row_slabs, split_by_slab
from moorage.blocks.threads import map_threads, run_in_order, thread_count
from moorage.errors import InputError
from moorage.progress import track

ITEM = np.dtype(np.float32).itemsize
LINE_VALUES = 16
SNAPSHOTS_AT_ONCE = 256  # that are transposed; each lies on a page of its own, and a core keeps track of few
# More threads than this would gain little from a disk, and each holds a few chunks.
MOST_THREADS = 8
_MORE_ROOM = "set TMPDIR to a folder with more room, or choose a smaller region"


class ScratchFile:
    """Single-precision values on disk. The file has no name, so it vanishes with the process."""

    def __init__(self, values: int) -> None:
        """`values` is how many the disk must have room for."""
        self._folder, size = scratch_folder(), ITEM * values
        if size > (free := shutil.disk_usage(self._folder).free):
            raise InputError(
                f"this field needs {format_bytes(size)} of scratch space, and {self._folder} has "
                f"{format_bytes(free)} free; {_MORE_ROOM}"
            )
        self._file: IO[bytes] = tempfile.TemporaryFile(dir=self._folder, prefix="moorage-")  # noqa: SIM115
        self._lock = Lock()

    def write(self, start: int, values: np.ndarray) -> None:
        packed = np.ascontiguousarray(values, np.float32)
        try:
            with self._lock:
                self._file.seek(ITEM * start)
                self._file.write(packed.data)
                self._file.flush()
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise OSError(f"the disk of {self._folder} is full; {_MORE_ROOM}") from error

    def view(self, start: int, shape: tuple[int, int]) -> np.ndarray:
        """Values that were written. They take up memory only once read, and only while the view lasts."""
        with self._lock:
            return np.asarray(np.memmap(self._file, np.float32, "r", ITEM * start, shape))

    def close(self) -> None:
        with suppress(OSError):  # a write that failed would be tried again, and fail again
            self._file.close()


@dataclass(frozen=True)
class _Tile:
    """Snapshots by cells, for some of the cells that share their chunks."""

    ranks: np.ndarray  # each cell's place in the matrix's order, ascending
    columns: np.ndarray | slice  # where a chunk keeps those cells
    file: ScratchFile
    start: int  # in that file, in values


class ScratchMatrix(SlabMatrix):
    def __init__(self, files: list[ScratchFile], values: da.Array, order: np.ndarray) -> None:
        self._snapshots, tiles = len(values), _tiles(values, order, files)
        self._tiles = [tile for some in tiles.values() for tile in some]
        self._bounds = np.array([tile.ranks[[0, -1]] for tile in self._tiles]).T
        by_rank = self._fill(values, tiles, Extremes.unseen(len(order)))
        self._ranks, constant, self.constant_values = by_rank.split(np.arange(len(order)))
        self.cells, self.constant_cells = order[self._ranks], order[constant]
        self.shape = (len(self.cells), len(values))

    def _fill(
        self, values: da.Array, tiles: dict[tuple[int, ...], list[_Tile]], by_rank: Extremes
    ) -> Extremes:
        bar, lock = iter(track(range(values.npartitions), "reading")), Lock()
        first_snapshots = np.cumsum([0, *values.chunks[0]])
        nothing = np.empty((0,) * values.ndim)

        def write(chunk: np.ndarray, block_id: Any = None) -> np.ndarray:
            flat = chunk.reshape(len(chunk), -1)
            for tile in tiles[block_id[1:]]:
                part = flat[:, tile.columns]
                tile.file.write(tile.start + int(first_snapshots[block_id[0]]) * len(tile.ranks), part)
                with lock:
                    by_rank.add(_as_slice(tile.ranks), part)
            with lock:
                next(bar)
            return nothing

        written = values.map_blocks(write, meta=nothing, chunks=nothing.shape, name=f"scratch-{uuid4().hex}")
        # Leaving the pool waits for its tasks, so none writes to the file after a failure has closed it.
        with ThreadPoolExecutor(min(thread_count(), MOST_THREADS)) as pool:
            # Given the scheduler's name, Dask would import distributed.
            written.compute(scheduler=dask.threaded.get, pool=pool)
        next(bar, None)
        return by_rank

    def run(self, job: Pass, take: Callable[[tuple[slice, Outputs]], None]) -> None:
        def work(rows: slice) -> tuple[slice, Outputs]:
            return rows, job.within(rows).over(self._slab(self._ranks[rows]), threads=1)

        run_in_order(work, track(row_slabs(*self.shape), "cells"), take, MOST_THREADS)

    def read(self, rows: np.ndarray) -> np.ndarray:
        values = np.empty((len(rows), self._snapshots), np.float32)

        def copy(part: slice) -> None:
            values[part] = self._slab(self._ranks[rows[part]])[:]

        map_threads(copy, [part for _, part in split_by_slab(rows, row_slabs(*self.shape))])
        return values

    def _slab(self, ranks: np.ndarray) -> "_Slab":
        touched = np.flatnonzero((self._bounds[0] <= ranks[-1]) & (self._bounds[1] >= ranks[0]))
        tiles = [self._tiles[index] for index in touched]
        views = [
            (tile.ranks, tile.file.view(tile.start, (self._snapshots, len(tile.ranks)))) for tile in tiles
        ]
        return _Slab(ranks, (len(ranks), self._snapshots), views)


@dataclass(frozen=True)
class _Slab:
    """Some rows, of which a block is copied out of its tiles only when wanted, so that it is in the cache."""

    ranks: np.ndarray
    shape: tuple[int, int]
    tiles: list[tuple[np.ndarray, np.ndarray]]  # the ranks of each, and its values

    def __getitem__(self, rows: slice) -> np.ndarray:
        ranks = self.ranks[rows]
        block = np.empty((len(ranks), self.shape[1]), np.float32)
        for held, values in self.tiles:
            columns = held.searchsorted(ranks).clip(max=len(held) - 1)
            if len(found := np.flatnonzero(held[columns] == ranks)):
                into, taken = _as_slice(found), _as_slice(columns[found])
                for start in range(0, len(values), SNAPSHOTS_AT_ONCE):
                    some = slice(start, start + SNAPSHOTS_AT_ONCE)
                    block[into, some] = values[some, taken].T
        return block


def _as_slice(indices: np.ndarray) -> np.ndarray | slice:
    """A slice, if these ascending indices make one, since it copies faster."""
    first, last = indices[0], indices[-1]
    return slice(first, last + 1) if last - first + 1 == len(indices) else indices


def _tiles(
    values: da.Array, order: np.ndarray, files: list[ScratchFile]
) -> dict[tuple[int, ...], list[_Tile]]:
    """The tiles of each column of chunks."""
    rank_of = np.empty(len(order), np.int64)
    rank_of[order] = np.arange(len(order))
    rank_of = rank_of.reshape(values.shape[1:])
    tiles: dict[tuple[int, ...], list[_Tile]] = {}
    filled, turns = dict.fromkeys(files, 0), cycle(files)
    keys = product(*map(range, values.numblocks[1:]))
    for key, box in zip(keys, slices_from_chunks(values.chunks[1:]), strict=True):
        ranks = rank_of[box].ravel()
        sorter, tiles[key] = ranks.argsort(), []
        # An odd number of cache lines wide, or a column's values would all compete for one set of the cache.
        width = LINE_VALUES * (row_slabs(len(ranks), len(values))[0].stop // LINE_VALUES | 1)
        for columns in np.split(sorter, range(width, len(sorter), width)):
            ascending, file = (np.diff(columns) > 0).all(), next(turns)
            tiles[key].append(
                _Tile(ranks[columns], _as_slice(columns) if ascending else columns, file, filled[file])
            )
            filled[file] += len(columns) * len(values)
    return tiles


def scratch_folder() -> str:
    """Where the user says, or else /var/tmp, because /tmp is often held in memory."""
    chosen = dask.config.get("temporary-directory", None) or os.environ.get("TMPDIR")
    if chosen and os.path.isdir(chosen):
        return str(chosen)
    return "/var/tmp" if os.access("/var/tmp", os.W_OK) else tempfile.gettempdir()


@contextmanager
def scratch_matrix(values: da.Array, order: np.ndarray) -> Iterator[ScratchMatrix]:
    with ExitStack() as stack:
        # A file takes one write at a time, so the tiles are dealt out to several.
        files = [stack.enter_context(closing(ScratchFile(prod(values.shape)))) for _ in range(MOST_THREADS)]
        yield ScratchMatrix(files, values, order)
