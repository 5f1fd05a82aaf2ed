"""What a method is given, and what it returns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from moorage.blocks.passes import Matrix
from moorage.errors import InputError
from moorage.field.clock import Clock

if TYPE_CHECKING:
    from moorage.gaussian.observations import Array
    from moorage.gaussian.prior import Prior
    from moorage.placement.plan import Plan
    from moorage.placement.siting import Siting


@dataclass(frozen=True)
class Problem:
    """The training data and the request. A method must not write to `data`."""

    data: Matrix  # (cells, snapshots), with NaN in gaps; a NumPy array unless the method is `out_of_core`
    clock: Clock
    weights: np.ndarray  # each row's share of the error; they sum to 1
    sensors: int  # how many to place, beyond the existing ones
    seed: int = 0
    siting: Siting | None = None  # the constraints; only those that the method honours are ever set
    layer: np.ndarray | None = None  # each row's variable or depth
    points: np.ndarray | None = None  # (cells, 3) on the unit sphere; NaN where the field has no positions
    stations: bool = False  # whether the rows are instruments' own records, and not cells of an analysis
    limits: np.ndarray | None = None  # (layers, 2) the least and the most that are physically possible

    @property
    def existing(self) -> np.ndarray:
        """The rows that the sensors in the water already read. A model's `sensors` begin with these."""
        return np.empty(0, int) if self.siting is None else self.siting.rows_of(self.siting.fixed)

    @property
    def allowed(self) -> np.ndarray:
        """By row: whether a new sensor may go there."""
        if self.siting is None:
            return np.ones(len(self.weights), bool)
        return np.isin(self.siting.site, self.siting.cell_of(np.flatnonzero(self.siting.free_sites())))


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
    widening: np.ndarray | None = None  # (snapshots,) of the error bars, beside those that the plan expected

    @classmethod
    def of(cls, readings: np.ndarray, mean: np.ndarray, std: np.ndarray | None = None) -> Estimate:
        """From the whole field (snapshots, cells), and any standard deviation that broadcasts to it."""
        if np.ndim(mean) != 2 or len(mean) != len(readings):
            raise InputError(
                f"the method's mean must be ({len(readings)} snapshots, cells), not {np.shape(mean)}"
            )
        spread = None if std is None else np.broadcast_to(std, mean.shape)

        def fields(span: slice) -> tuple[np.ndarray, np.ndarray | None]:
            return mean[span].astype(np.float32), None if spread is None else spread[span].astype(np.float32)

        return cls(fields, np.zeros(readings.shape, bool))


@dataclass(frozen=True, kw_only=True)
class Model(ABC):
    """A fitted method. In a user's own, each field is an array, a number or text, and is saved by name."""

    sensors: np.ndarray  # rows of the data, best first
    history: dict[str, np.ndarray] = field(default_factory=dict)  # columns; a row an iteration

    @abstractmethod
    def estimate(self, readings: np.ndarray, clock: Clock, reading_std: np.ndarray | None = None) -> Estimate:
        """Rebuild from `readings` (snapshots, sensors), where NaN is an absent reading.

        `reading_std` is each sensor's stated error; a method without error bars ignores it.
        """


@dataclass(frozen=True, kw_only=True)
class GaussianModel(Model):
    """A model with a Gaussian prior and a plan. It can replan, and takes real moorings as they are."""

    prior: Prior
    plan: Plan

    @property
    def siting(self) -> Siting:
        return self.plan.siting

    @property
    @abstractmethod
    def array(self) -> Array:
        """The prior, and what the sensors read of it."""

    @abstractmethod
    def replanned(self, weights: np.ndarray, siting: Siting, count: int, seed: int) -> GaussianModel: ...

    @abstractmethod
    def with_plan(self, plan: Plan) -> GaussianModel: ...

    @abstractmethod
    def with_sites(self, sites: np.ndarray) -> GaussianModel: ...

    @abstractmethod
    def relearnt(self, snapshots: np.ndarray) -> Prior: ...

    @abstractmethod
    def choices(self) -> dict[str, str]: ...
