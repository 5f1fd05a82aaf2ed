"""Run a function of one block of rows over a matrix, wherever the matrix is kept.

A kernel is called as `kernel(block, *slices of by_row, **shared)`, and must not write to its arguments.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Any, TypeAlias

import numpy as np

from moorage.blocks.threads import map_threads as map_threads
from moorage.blocks.threads import run_in_order
from moorage.blocks.threads import serial_blas as serial_blas
from moorage.blocks.threads import thread_count as thread_count
from moorage.progress import track

# Cells by snapshots, float32, NaN for a gap: a C-ordered NumPy array, or a `SlabMatrix`.
Matrix: TypeAlias = Any
Arrays: TypeAlias = tuple[np.ndarray, ...]
# What a kernel gives for some rows: arrays to join along their first axis, and arrays to add up.
Outputs: TypeAlias = tuple[Arrays, Arrays]

BLOCK_VALUES = 2**18  # a block stays in a core's cache
SLAB_VALUES = 2**23  # a slab is worth a read from disk, or a task on a cluster


def row_blocks(cells: int, snapshots: int) -> list[slice]:
    """Blocks depend on the shape alone, so neither chunking nor cores change a result."""
    return _runs(cells, _block_rows(snapshots))


def row_slabs(cells: int, snapshots: int, at_least: int = 1) -> list[slice]:
    """Runs of whole blocks."""
    rows = _block_rows(snapshots)
    if rows * snapshots > SLAB_VALUES // 8:  # a long record's block is large enough alone
        return _runs(cells, rows)
    return _runs(cells, rows * max(1, min(SLAB_VALUES // snapshots, cells // at_least) // rows))


def _block_rows(snapshots: int) -> int:
    # On a long record a block outgrows the cache, or the matrices that it shares would outweigh it.
    fitting = BLOCK_VALUES // max(snapshots, 1)
    return max(16, fitting, min(128, 8 * fitting)) // 16 * 16


def _runs(count: int, length: int) -> list[slice]:
    return [slice(start, min(start + length, count)) for start in range(0, count, length)]


@dataclass(frozen=True)
class Pass:
    """A kernel and its arguments."""

    kernel: Callable[..., Outputs]
    by_row: Sequence[np.ndarray]
    shared: dict[str, Any]

    def within(self, rows: slice) -> Pass:
        return replace(self, by_row=[array[rows] for array in self.by_row])

    def on(self, block: np.ndarray) -> Outputs:
        return self.kernel(block, *self.by_row, **self.shared)

    def over(self, values: Any, threads: int = 0) -> Outputs:
        """Run it on rows that are at hand: an array, or anything with a shape whose slices are arrays."""
        totals = Totals(values.shape[0])

        def work(rows: slice) -> tuple[slice, Outputs]:
            return rows, self.within(rows).on(values[rows])

        blocks = row_blocks(*values.shape)
        run_in_order(
            work,
            track(blocks, "cells") if prod(values.shape) > 8 * SLAB_VALUES else blocks,
            totals.add,
            threads,
        )
        return totals.outputs()


class Totals:
    """Takes the outputs of successive rows, without ever holding a second copy of them."""

    def __init__(self, cells: int) -> None:
        self._cells = cells
        self._stacks: list[np.ndarray] = []
        self._filled: list[int] = []
        self._sums: list[np.ndarray] = []

    def add(self, piece: tuple[slice, Outputs]) -> None:
        rows, (stacked, summed) = piece
        if rows.start == 0:
            self._stacks, self._filled = [part[:0] for part in stacked], [0] * len(stacked)
            self._sums = [np.zeros(np.shape(part), np.result_type(part, np.int64)) for part in summed]
        for total, part in zip(self._sums, summed, strict=True):
            total += part
        for index, part in enumerate(stacked):
            stack, start = self._stacks[index], self._filled[index]
            stop = start + len(part)
            if stop > len(stack):
                expected = max(-(-stop * self._cells // rows.stop), 2 * len(stack))
                stack = np.empty((expected, *part.shape[1:]), part.dtype)
                stack[:start] = self._stacks[index][:start]
            stack[start:stop] = part
            self._stacks[index], self._filled[index] = stack, stop

    def outputs(self) -> Outputs:
        stacks = (stack[:filled] for stack, filled in zip(self._stacks, self._filled, strict=True))
        return tuple(stacks), tuple(self._sums)


class SlabMatrix(ABC):
    """A matrix that is not one array in this process's memory, and is worked on some rows at a time."""

    shape: tuple[int, int]

    def __len__(self) -> int:
        return self.shape[0]

    @abstractmethod
    def run(self, job: Pass, take: Callable[[tuple[slice, Outputs]], None]) -> None:
        """Give `take` each slab's rows and outputs, in order."""

    @abstractmethod
    def read(self, rows: np.ndarray) -> np.ndarray:
        """These rows, which ascend."""


def reduce_rows(kernel: Callable[..., Outputs], data: Matrix, *by_row: np.ndarray, **shared: Any) -> Outputs:
    """One pass. The kernel returns (arrays to join, arrays to add up); sums are kept in double precision."""
    job = Pass(kernel, by_row, shared)
    if not isinstance(data, SlabMatrix):
        return job.over(data)
    totals = Totals(len(data))
    data.run(job, totals.add)
    return totals.outputs()


def stack_rows(kernel: Callable[..., Arrays], data: Matrix, *by_row: np.ndarray, **shared: Any) -> Arrays:
    """Each of the kernel's outputs, joined along its first axis."""
    return reduce_rows(partial(_to_stack, kernel), data, *by_row, **shared)[0]


def sum_rows(kernel: Callable[..., Arrays], data: Matrix, *by_row: np.ndarray, **shared: Any) -> Arrays:
    """Each of the kernel's outputs, added up over the blocks."""
    return reduce_rows(partial(_to_sum, kernel), data, *by_row, **shared)[1]


def _to_stack(kernel: Callable[..., Arrays], /, *arrays: np.ndarray, **shared: Any) -> Outputs:
    return kernel(*arrays, **shared), ()


def _to_sum(kernel: Callable[..., Arrays], /, *arrays: np.ndarray, **shared: Any) -> Outputs:
    return (), kernel(*arrays, **shared)


def take_rows(data: Matrix, rows: np.ndarray) -> np.ndarray:
    """A copy of some rows, in memory."""
    if not isinstance(data, SlabMatrix):
        return data[rows]
    if not len(rows):
        return np.empty((0, data.shape[1]), np.float32)
    ascending, order = np.unique(rows, return_inverse=True)
    values = data.read(ascending)
    return values if np.array_equal(ascending, rows) else values[order]


def sample_rows(data: Matrix, count: int) -> np.ndarray:
    """Up to `count` rows, the same ones on every call."""
    rows = np.random.default_rng(0).choice(len(data), min(count, len(data)), replace=False)
    return take_rows(data, np.sort(rows))


def split_by_slab(rows: np.ndarray, slabs: list[slice]) -> list[tuple[int, slice]]:
    """Each slab that holds some of these ascending rows: its index, and where its rows are in `rows`."""
    edges = np.searchsorted(rows, [0, *(slab.stop for slab in slabs)])
    return [(int(index), slice(edges[index], edges[index + 1])) for index in np.flatnonzero(np.diff(edges))]


def spread_sample(items: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """One random item from each of `count` even stretches, in order; all of them if there are no more."""
    if len(items) <= count:
        return items
    edges = np.linspace(0, len(items), count + 1).astype(int)
    return items[rng.integers(edges[:-1], edges[1:])]
