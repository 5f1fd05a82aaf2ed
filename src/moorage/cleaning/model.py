"""What is learnt of a layer in order to predict its values, and what is measured of each of its cells."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from moorage.cleaning.settings import Fitting


@dataclass(frozen=True)
class Model:
    """value[i, t] = centre[i] + coefficients[i] @ patterns[t] + scale[i] × z[i, t], with z as in `chain`."""

    settings: Fitting
    spread: float  # of a usual cell about its median
    negligible: float  # the size of an error that does not matter
    odds: float  # the density of false values over the share of true ones; 0 trusts every value
    along_time: bool  # a value's best neighbours are its own cell's past and future, not the adjacent rows
    cells: int  # that the patterns were learnt from
    anomaly: float = 0.0  # the rms of what the calendar does not explain
    needs_patterns: bool = False  # even where neighbours seem enough, as they hide a small, steep event
    patterns: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))  # (snapshots, rank), orthonormal
    strengths: np.ndarray = field(default_factory=lambda: np.empty(0))  # each one's mean squared coefficient


@dataclass(frozen=True)
class Cells:
    """Each row's parameters."""

    centre: np.ndarray
    scale: np.ndarray  # of its residuals
    across: np.ndarray  # their correlation with those of the row before, which is mostly an adjacent cell
    along: np.ndarray  # and with its own, a snapshot earlier
