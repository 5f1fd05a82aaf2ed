"""The observation operator: what a reading sees of the field."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Operator:
    """Each reading is a weighted mean of a few cells, the nearest first. Padding has no weight."""

    rows: np.ndarray  # (readings, cells each)
    weights: np.ndarray

    @classmethod
    def at_cells(cls, rows: np.ndarray) -> Operator:
        return cls(np.asarray(rows, int)[:, None], np.ones((len(rows), 1)))

    @classmethod
    def between_sites(
        cls, rows: np.ndarray, sites: np.ndarray, weights: np.ndarray, site: np.ndarray, layer: np.ndarray
    ) -> Operator:
        """Readings in the layers of `rows`, each interpolated from its `sites` with these `weights`.

        `site` and `layer` are each cell's. A site that lacks the layer, as a shallow one may, takes no part.
        """
        layers = int(layer.max()) + 1
        keys, wanted = site * layers + layer, sites * layers + layer[rows][:, None]
        found = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        weights = weights * (keys[found] == wanted)
        found = np.where(weights > 0, found, rows[:, None])
        return cls(found, weights / weights.sum(axis=1, keepdims=True))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, readings: Any) -> Operator:
        return Operator(self.rows[readings], self.weights[readings])

    def __call__(self, by_cell: np.ndarray) -> np.ndarray:
        """(cells, ...) -> (readings, ...)"""
        return np.einsum("rj,rj...->r...", self.weights, by_cell[self.rows])

    @property
    def whole_cells(self) -> np.ndarray:
        """The cells that some reading sees alone."""
        return self.rows[self.weights == 1]

    def dense(self) -> tuple[np.ndarray, np.ndarray]:
        """The cells that are read, ascending, and the weights as a matrix (readings, those cells)."""
        rows, column = np.unique(self.rows, return_inverse=True)
        matrix = np.zeros((len(self), len(rows)))
        np.add.at(matrix, (np.arange(len(self))[:, None], column.reshape(self.rows.shape)), self.weights)
        return rows, matrix
