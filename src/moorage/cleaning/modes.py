"""All that `robust` keeps of the training record."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from moorage.field.clock import Clock


@dataclass(frozen=True)
class Modes:
    """clean[i, t] ≈ offset[i] + scale[i] * loadings[i] @ scores[t], for the snapshots that were usable."""

    offset: np.ndarray  # (cells,)
    layer: np.ndarray  # (cells,) the variable and depth, numbered from 0
    scale: np.ndarray  # (cells,) the size of the anomalies in the cell's layer, so that units do not matter
    loadings: np.ndarray  # (cells, modes)
    scores: np.ndarray  # (snapshots, modes)
    shifts: int  # the last modes move one whole layer each; their scores are 0, as the record never did
    unresolved: np.ndarray  # (cells,) the variance that the modes miss, in units of scale²
    clock: Clock
    cell_distrust: np.ndarray  # the share of the values present that were distrusted
    snapshot_distrust: np.ndarray  # likewise, for every snapshot, usable or not
    cell_guessed: np.ndarray | None = None  # (cells,) the share of its record that was filled in or replaced
    tails: np.ndarray | None = None  # (layers,) how far the anomalies' 95% reach, over a Gaussian's

    @cached_property
    def variance(self) -> np.ndarray:
        """(cells,) that the modes resolve, seasons included, in units of scale²."""
        return np.einsum("ik,ik->i", self.loadings, self.loadings)
