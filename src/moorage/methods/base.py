"""What a method is given, and what it returns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np

from moorage.blocks.passes import Matrix
from moorage.field.clock import Clock

if TYPE_CHECKING:
    from moorage.gaussian.observations import Array
    from moorage.gaussian.prior import Prior
    from moorage.placement.plan import Plan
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
    points: np.ndarray | None = None  # (cells, 3) on the unit sphere; NaN where the field has no positions
    stations: bool = False  # whether the rows are instruments' own records, and not cells of an analysis
    limits: np.ndarray | None = None  # (layers, 2) the least and the most that are physically possible


@dataclass(frozen=True)
class Estimate:
    """A rebuilt field, made on demand so that a large one is never held whole."""

    # (slice of snapshots) -> mean and standard deviation (or None), float32 (snapshots, cells)
    fields: Callable[[slice], tuple[np.ndarray, np.ndarray | None]]
    flagged: np.ndarray  # (snapshots, sensors): readings that were set aside
    # For each layer, a targeted mean and its standard deviation
    index: dict[int, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)
    # (slice) -> mean, standard deviation, lower and upper, if the 95% interval is not ±1.96 deviations
    with_interval: Callable[[slice], tuple[np.ndarray, ...]] | None = None
    # (weights by cell) -> that sum of the cells at each snapshot, and its standard deviation
    weighted_sum: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]] | None = None
    # (count, seed) -> (member's number) -> a sample of the field, (snapshots, cells)
    members: Callable[[int, int], Callable[[int], np.ndarray]] | None = None
    by_sensor: dict[str, np.ndarray] = field(default_factory=dict)  # reading_error, reading_offset, status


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


@runtime_checkable
class GaussianModel(Protocol):
    """A model with a Gaussian prior and a plan. It can replan, and takes real moorings as they are."""

    sensors: np.ndarray
    prior: Prior
    plan: Plan

    @property
    def siting(self) -> Siting: ...

    @property
    def array(self) -> Array: ...

    def replanned(self, weights: np.ndarray, siting: Siting, count: int, seed: int) -> Model: ...

    def with_plan(self, plan: Plan) -> Model: ...

    def with_sites(self, sites: np.ndarray) -> Model: ...

    def relearnt(self, snapshots: np.ndarray) -> Prior: ...

    def choices(self) -> dict[str, str]: ...
