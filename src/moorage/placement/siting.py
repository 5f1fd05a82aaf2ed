"""Where sensors may stand, what they cost, and which error matters: the constraints, as arrays."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from moorage.field.area import distance_km
from moorage.gaussian.operator import Operator


@dataclass(frozen=True)
class Siting:
    """Sites are numbered from 0 in the order of their rows. None means that a constraint is not set."""

    site: np.ndarray  # (cells,) ascending
    existing: np.ndarray | None = None  # sites that have a sensor already
    existing_points: np.ndarray | None = None  # where those really stand, on the unit sphere
    existing_stencil: np.ndarray | None = None  # (existing, sites each) that they are interpolated from
    existing_weights: np.ndarray | None = None
    allowed: np.ndarray | None = None  # (sites,) where a new one may go
    points: np.ndarray | None = None  # (sites, 3) on the unit sphere; only with a spacing
    min_spacing_km: float = 0.0
    cost: np.ndarray | None = None  # (sites,); 1 each when not set
    budget: float = np.inf
    target: np.ndarray | None = None  # (cells,) weights of the error that matters, in place of the field's
    index: np.ndarray | None = None  # (cells,) weights of a mean to rebuild in each layer
    outage: float = 0.0
    instrument_std: np.ndarray | None = None  # (cells,) in the field's units; None for real moorings

    @property
    def sites(self) -> int:
        return int(self.site[-1]) + 1

    @cached_property
    def most_layers(self) -> int:
        return int(np.bincount(self.site).max())

    def affordable(self, sites: int) -> int:
        """How many sites can be scored for the price of `sites` of one layer; at least an eighth."""
        return max(2 * sites // (self.most_layers + 1), sites // 8)

    @property
    def fixed(self) -> np.ndarray:
        return np.empty(0, int) if self.existing is None else self.existing

    def cost_of(self, sites: np.ndarray) -> np.ndarray:
        """Existing sensors cost nothing."""
        return np.where(np.isin(sites, self.fixed), 0.0, 1.0 if self.cost is None else self.cost[sites])

    def free_sites(self) -> np.ndarray:
        """Where the first new sensor may go."""
        free = np.ones(self.sites, bool) if self.allowed is None else self.allowed.copy()
        free[self.fixed] = False
        free &= self.budget >= 1 if self.cost is None else np.isfinite(self.cost) & (self.cost <= self.budget)
        if self.points is not None:
            for point in [
                *self.points[self.fixed],
                *(() if self.existing_points is None else self.existing_points),
            ]:
                free &= distance_km(self.points, point) >= self.min_spacing_km
        return free

    def row_table(self, sites: np.ndarray) -> np.ndarray:
        """(sites, most layers at a site): the rows that each site measures, padded with -1."""
        first, stop = np.searchsorted(self.site, sites), np.searchsorted(self.site, sites, side="right")
        rows = first[:, None] + np.arange((stop - first).max(initial=1))
        return np.where(rows < stop[:, None], rows, -1)

    def rows_of(self, sites: np.ndarray) -> np.ndarray:
        rows = self.row_table(sites)
        return rows[rows >= 0]

    def operator(self, sites: np.ndarray, layer: np.ndarray, padded: bool = False) -> Operator:
        """What sensors at `sites` read, in the order of `row_table`. Existing ones come first, in order."""
        table = self.row_table(sites)
        rows = table.clip(0).ravel()
        operator = Operator.at_cells(rows)
        if self.existing_stencil is not None and self.existing_weights is not None:
            stencil = np.repeat(sites[:, None], self.existing_stencil.shape[1], axis=1)
            weights = np.zeros(stencil.shape) + np.eye(1, stencil.shape[1])
            stencil[: len(self.fixed)], weights[: len(self.fixed)] = (
                self.existing_stencil,
                self.existing_weights,
            )
            rows = np.where(table < 0, table[:, :1], table).ravel()
            stencil, weights = (np.repeat(part, table.shape[1], axis=0) for part in (stencil, weights))
            operator = Operator.between_sites(rows, stencil, weights, self.site, layer)
        real = table.ravel() >= 0
        return Operator(operator.rows, operator.weights * real[:, None]) if padded else operator[real]

    def reordered(self, slots: np.ndarray) -> Siting:
        """With these of the existing sensors, in this order."""
        parts = ("existing", "existing_points", "existing_stencil", "existing_weights")
        return replace(
            self, **{part: getattr(self, part)[slots] for part in parts if getattr(self, part) is not None}
        )

    def instrument_std_at(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self.instrument_std is None else self.instrument_std[rows]
