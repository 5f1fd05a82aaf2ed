"""Where sensors may stand, what they cost, and which error matters: the constraints, as arrays."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from moorage.field.area import distance_km
from moorage.gaussian.operator import Operator

BUDGET_ROUNDING = 1e-12  # relative, so that three sensors at 0.1 fit a budget of 0.3
SAME_MOORING_KM = 0.05  # a candidate this near an existing sensor is that sensor


@dataclass(frozen=True)
class Siting:
    """The field's sites are numbered from 0 in the order of their rows, and named candidates after them.

    An array is a list of those numbers, the existing sensors first. None is a constraint that is not set.
    """

    site: np.ndarray  # (cells,) ascending
    existing: np.ndarray | None = None  # the nearest site to each sensor that is in the water already
    existing_points: np.ndarray | None = None  # where those really stand, on the unit sphere
    existing_stencil: np.ndarray | None = None  # (existing, sites each) that they are interpolated from
    existing_weights: np.ndarray | None = None
    candidates: np.ndarray | None = None  # the same four for the only places that may take a new sensor
    candidate_points: np.ndarray | None = None
    candidate_stencil: np.ndarray | None = None
    candidate_weights: np.ndarray | None = None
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
        """How many the field has."""
        return int(self.site[-1]) + 1

    @cached_property
    def most_layers(self) -> int:
        return int(np.bincount(self.site).max())

    @property
    def fixed(self) -> np.ndarray:
        return np.empty(0, int) if self.existing is None else self.existing

    @property
    def least_km(self) -> float:
        """From a new sensor to any other. Two candidates in one cell are both open, unless they coincide."""
        return self.min_spacing_km if self.candidates is None else max(self.min_spacing_km, SAME_MOORING_KM)

    def candidate_of(self, sites: np.ndarray) -> np.ndarray:
        """Each one's place in `candidates`, or -1."""
        return np.maximum(sites - self.sites, -1)

    def cell_of(self, sites: np.ndarray) -> np.ndarray:
        """The field's own site that is nearest to each."""
        if self.candidates is None:
            return sites
        return np.where(sites < self.sites, sites, self.candidates[self.candidate_of(sites)])

    def points_of(self, array: np.ndarray) -> np.ndarray:
        """(sensors, 3) where they stand. At the field's own sites, NaN unless there is a spacing."""
        points = np.full((len(array), 3), np.nan) if self.points is None else self.points[self.cell_of(array)]
        return self._true_places(array, points, self.existing_points, self.candidate_points)

    def price_of(self, sites: np.ndarray) -> np.ndarray:
        """Of a new sensor at each."""
        return np.ones(len(sites)) if self.cost is None else self.cost[self.cell_of(sites)]

    def cost_of(self, array: np.ndarray) -> np.ndarray:
        """Existing sensors cost nothing."""
        return np.where(np.arange(len(array)) < len(self.fixed), 0.0, self.price_of(array))

    def offered_sites(self) -> np.ndarray:
        """The sites that could take a new sensor, if there were no other sensor and no budget."""
        sites = np.arange(self.sites) if self.candidates is None else np.arange(len(self.candidates))
        sites += 0 if self.candidates is None else self.sites
        sites = sites if self.allowed is None else sites[self.allowed[self.cell_of(sites)]]
        return sites[np.isfinite(self.price_of(sites))]

    def free_sites(self) -> np.ndarray:
        """A mask of the sites, and then the candidates: where the first new sensor may go."""
        sites = self.offered_sites()
        sites = sites[~self.crowded_by(self.fixed, sites).any(axis=0)]
        free = np.zeros(self.sites + (0 if self.candidates is None else len(self.candidates)), bool)
        free[sites] = affordable(self.price_of(sites), self.budget)
        return free

    def crowded_by(self, array: np.ndarray, sites: np.ndarray) -> np.ndarray:
        """(sensors, sites): whether that sensor of the array leaves no room for a new one at that site."""
        crowded, least_km = array[:, None] == sites, self.least_km
        points = self.points_of(np.concatenate([self.fixed, sites]))[len(self.fixed) :]
        for own, site, point in zip(crowded, array, self.points_of(array), strict=True):
            if least_km and np.isfinite(point).all():
                own |= distance_km(points, point) < least_km
            elif self.candidates is not None and site < self.sites:  # a station that has only a name
                own |= self.cell_of(sites) == site
        return crowded

    def row_table(self, sites: np.ndarray) -> np.ndarray:
        """(sites, most layers at a site): the rows that each site measures, padded with -1."""
        cells = self.cell_of(sites)
        first, stop = np.searchsorted(self.site, cells), np.searchsorted(self.site, cells, side="right")
        rows = first[:, None] + np.arange((stop - first).max(initial=1))
        return np.where(rows < stop[:, None], rows, -1)

    def rows_of(self, sites: np.ndarray) -> np.ndarray:
        rows = self.row_table(sites)
        return rows[rows >= 0]

    def operator(self, array: np.ndarray, layer: np.ndarray, padded: bool = False) -> Operator:
        """What the sensors read, in the order of `row_table`. Padding reads nothing."""
        table = self.row_table(array)
        rows = np.where(table < 0, table[:, :1], table).ravel()
        operator = Operator.at_cells(rows)
        known = self.candidate_stencil if self.existing_stencil is None else self.existing_stencil
        if known is not None:
            stencil = np.repeat(self.cell_of(array)[:, None], known.shape[1], axis=1)
            weights = np.zeros(stencil.shape) + np.eye(1, stencil.shape[1])
            stencil = self._true_places(array, stencil, self.existing_stencil, self.candidate_stencil)
            weights = self._true_places(array, weights, self.existing_weights, self.candidate_weights)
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

    def _true_places(
        self, array: np.ndarray, values: np.ndarray, existing: np.ndarray | None, named: np.ndarray | None
    ) -> np.ndarray:
        """Overwrite the cells' `values` for the sensors that stand between cells."""
        if existing is not None:
            values[: len(existing)] = existing
        if named is not None:
            candidate = self.candidate_of(array)
            values[candidate >= 0] = named[candidate[candidate >= 0]]
        return values


def affordable(price: np.ndarray | float, budget: float, spent: float | np.ndarray = 0.0) -> np.ndarray:
    return np.less_equal(price + spent, budget * (1 + BUDGET_ROUNDING))
