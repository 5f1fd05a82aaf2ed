"""What a method is given, and what it returns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from moorage.blocks.passes import Matrix
from moorage.field.clock import Clock

if TYPE_CHECKING:
    from moorage.placement.siting import Siting


@dataclass(frozen=True)
class Problem:
    """The training data and the request. A method must not write to `data`."""

    data: Matrix
    clock: Clock
    weights: np.ndarray  # each row's share of the error; they sum to 1
    sensors: int
    seed: int = 0
    siting: Siting | None = None  # only for methods whose registry line says `constraints=True`
    layer: np.ndarray | None = None  # likewise: each row's variable or depth, when there are several


@dataclass(frozen=True)
class Estimate:
    """A rebuilt field, made on demand so that a large one is never held whole."""

    # (slice of snapshots) -> mean and standard deviation (or None), float32 (snapshots, cells)
    fields: Callable[[slice], tuple[np.ndarray, np.ndarray | None]]
    flagged: np.ndarray  # (snapshots, sensors): readings that were set aside
    # For each layer, a targeted mean and its standard deviation
    index: dict[int, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Model(ABC):
    """A fitted method. Every field is an array, a number or a dict of those, and is saved by its name."""

    sensors: np.ndarray  # rows of the data, best first
    history: dict[str, np.ndarray] = field(default_factory=dict)  # columns; a row an iteration

    @abstractmethod
    def estimate(self, readings: np.ndarray, clock: Clock, reading_std: np.ndarray | None = None) -> Estimate:
        """Rebuild from `readings` (snapshots, sensors), where NaN is an absent reading.

        `reading_std` is each sensor's stated error; a method without error bars ignores it.
        """
