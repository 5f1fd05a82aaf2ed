"""The graph of similar snapshots, whose Laplacian L keeps their readings similar too."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from moorage.blocks.passes import Matrix, map_threads, row_blocks, sample_rows
from moorage.linalg.gaps import fill_gaps
from moorage.linalg.svd import View, snapshot_gram, suits_gram

NEIGHBOURS = 5
# Without a Gram matrix, snapshots are compared on a sample of cells.
SAMPLE_CELLS, SAMPLE_VALUES = 256, 2**22
POWER_STEPS, POWER_TOLERANCE = 200, 1e-5


@dataclass(frozen=True)
class Laplacian:
    """L, as a list of edges between snapshots."""

    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    norm: float = 0.0  # ‖X L Xᵀ‖₂

    def times(self, series: np.ndarray) -> np.ndarray:
        """series @ L"""
        flows = self.weight * (series[:, self.source] - series[:, self.target])
        size = series.shape[1]
        return np.array(
            [np.bincount(self.source, flow, size) - np.bincount(self.target, flow, size) for flow in flows]
        )


def find_laplacian(data: Matrix, unit: float) -> Laplacian:
    """Join each snapshot to its nearest, weighted by a heat kernel at the median of those distances."""
    snapshots = data.shape[1]
    products, energies, gram_times = _snapshot_products(data)
    count = min(NEIGHBOURS, snapshots - 1)

    def nearest(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        squares = products(rows) * -2 + energies
        own = np.arange(len(squares))
        squares[own, own + rows.start] = np.inf
        found, values = np.empty((len(own), count), int), np.empty((len(own), count))
        for k in range(count):  # for so few, quicker than a partition
            found[:, k] = squares.argmin(axis=1)
            values[:, k] = squares[own, found[:, k]] + energies[rows]
            squares[own, found[:, k]] = np.inf
        return found.ravel(), values.ravel().clip(0)

    target, squares = map(
        np.concatenate, zip(*map_threads(nearest, row_blocks(snapshots, snapshots)), strict=True)
    )
    ends = np.sort([np.repeat(np.arange(snapshots), count), target], axis=0)
    _, once = np.unique(ends[0] * snapshots + ends[1], return_index=True)
    width = float(np.median(squares)) if count else 0
    graph = Laplacian(ends[0, once], ends[1, once], np.exp(-squares[once] / (width or 1)))
    return replace(graph, norm=_norm(graph, gram_times, snapshots) / unit**2)


def _snapshot_products(data: Matrix) -> tuple[Callable, np.ndarray, Callable]:
    """For the anomalies A: (rows) -> those rows of AᵀA; its diagonal; and (v) -> AᵀA v."""
    if suits_gram(data):
        gram, _ = snapshot_gram(data, View(centred=True))
        return gram.__getitem__, gram.diagonal(), gram.dot
    sample, means = fill_gaps(
        sample_rows(data, max(SAMPLE_CELLS, SAMPLE_VALUES // data.shape[1])), np.float32
    )
    sample -= means[:, None]
    sample *= np.sqrt(len(data) / len(sample))
    return (
        lambda rows: sample[:, rows].T @ sample,
        np.einsum("ij,ij->j", sample, sample),
        lambda vector: (sample @ vector.astype(np.float32) @ sample).astype(float),
    )


def _norm(graph: Laplacian, gram_times: Callable, snapshots: int) -> float:
    """The power method on X L Xᵀ, carried out on Xᵀ times its vector. L ignores each cell's mean."""
    vector, norm = np.random.default_rng(0).normal(size=snapshots), 0.0
    for _ in range(POWER_STEPS):
        image = gram_times(graph.times(vector[None])[0])
        previous, norm = norm, float(np.sqrt(image @ image / (vector @ vector)))
        if abs(norm - previous) <= POWER_TOLERANCE * norm:
            break
        vector = image / norm
    return norm
