"""Which cells of a field become rows of its matrix: those that have values, and whose values vary."""

from dataclasses import dataclass

import numpy as np

FEWEST_VALUES = 3  # fewer equal values than this may be chance
FEWEST_ROWS = 2


@dataclass(frozen=True)
class Extremes:
    """Each cell's least and greatest value, and its count of values, exact only where they are equal."""

    low: np.ndarray
    high: np.ndarray
    count: np.ndarray

    @classmethod
    def unseen(cls, cells: int) -> "Extremes":
        return cls(np.full(cells, np.nan), np.full(cells, np.nan), np.zeros(cells, np.int64))

    def add(self, cells: np.ndarray | slice, values: np.ndarray) -> None:
        """Take in some snapshots (the first axis) of these cells."""
        if (self.low[cells] < self.high[cells]).all():
            return
        self.low[cells] = low = np.fmin(self.low[cells], np.fmin.reduce(values, axis=0))
        self.high[cells] = high = np.fmax(self.high[cells], np.fmax.reduce(values, axis=0))
        if (low == high).any():
            self.count[cells] += np.count_nonzero(values == values, axis=0)

    def split(self, order: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of the cells in `order`: the matrix's rows, the constant cells, and their values."""
        seen = ~np.isnan(self.low[order])
        constant = ((self.low == self.high) & (self.count >= FEWEST_VALUES))[order]
        if np.count_nonzero(seen & ~constant) < FEWEST_ROWS:
            constant[:] = False
        return order[seen & ~constant], order[constant], self.low[order[constant]]
