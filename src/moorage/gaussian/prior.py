"""What to expect of a field before any reading."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from moorage.blocks.passes import stack_rows
from moorage.cleaning.cycle import Cycle
from moorage.cleaning.modes import Modes
from moorage.field.clock import DAYS_IN_YEAR, Clock
from moorage.gaussian.covariance import Locality, Probes, unresolved_between
from moorage.gaussian.dynamics import Dynamics
from moorage.gaussian.layers import layer_patterns
from moorage.gaussian.lead import Fading
from moorage.gaussian.operator import Operator
from moorage.gaussian.transform import Transform

STRETCH_STEP = 1.05  # so that most snapshots share a unit, and with it their error maps


@dataclass(frozen=True)
class Calibration:
    """By layer: what held-out blocks showed of the model's claims. It scales the covariance itself."""

    variance: np.ndarray  # multiplies all of it
    unseen: np.ndarray  # further multiplies the part that perfect readings would leave
    surprise: np.ndarray | None = None  # the readings' mean squared surprise when those claims hold

    @classmethod
    def none(cls, layers: int) -> Calibration:
        return cls(np.ones(layers), np.ones(layers))


@dataclass(frozen=True)
class Prior:
    """Anomalies are in units of `modes.scale`, the usual size of those of their layer."""

    modes: Modes
    points: np.ndarray  # (cells, 3) on the unit sphere; NaN for a field with no positions
    transform: Transform
    cycle: Cycle
    coefficients: np.ndarray  # (terms of the cycle, modes) of the mean
    covariance: np.ndarray  # (seasons, modes, modes)
    locality: Locality
    nugget: float  # more unresolved variance under each sensor, so that no reading is over-read
    dynamics: Dynamics
    calibration: Calibration
    representation: float  # a real reading's usual error, as a share of the anomalies about it
    persistence: float = 0.0  # of the record's last map; see `lead`

    @cached_property
    def year_round(self) -> np.ndarray:
        return self.covariance.mean(axis=0)

    @cached_property
    def gain(self) -> np.ndarray:
        """(cells,) the calibration of each one's anomalies."""
        return np.sqrt(self.calibration.variance)[self.modes.layer]

    @cached_property
    def resolved_variance(self) -> np.ndarray:
        """(seasons, cells) of the part that the modes resolve, before calibration."""
        (variance,) = stack_rows(_variances, self.modes.loadings, forms=self.covariance.astype(np.float32))
        return np.ascontiguousarray(variance.T)

    @cached_property
    def sensed_variance(self) -> np.ndarray:
        """(cells,) what each cell has alone when a sensor reads it."""
        return self.modes.unresolved.astype(float) + self.nugget

    @cached_property
    def layer_patterns(self) -> np.ndarray:
        if not self.modes.layer.any():
            return np.ones((1, 1))
        lagged = self.dynamics.lag_covariance
        return layer_patterns(self.modes, 2 * self.year_round - lagged - lagged.T)

    def scale_of(self, operator: Operator) -> np.ndarray:
        """The unit of each reading's anomaly."""
        scale = operator(self.modes.scale).astype(float)
        return np.where(scale > 0, scale, 1.0)

    def layer_of(self, operator: Operator) -> np.ndarray:
        return self.modes.layer[operator.rows[:, 0]]

    def probes(self, operator: Operator) -> Probes:
        rows = operator.rows
        weights = (
            operator.weights * self.modes.scale[rows] * self.gain[rows] / self.scale_of(operator)[:, None]
        )
        points = operator(self.points)
        points /= np.linalg.norm(points, axis=1, keepdims=True).clip(1e-30)
        scaled = Operator(rows, weights)
        vertical = np.einsum("rj,rjk->rk", operator.weights, self.layer_patterns[self.modes.layer[rows]])
        vertical /= np.linalg.norm(vertical, axis=1, keepdims=True).clip(1e-30)
        return Probes(scaled, scaled(self.modes.loadings), points, self.layer_of(operator), vertical)

    def cells(self, rows: np.ndarray) -> Probes:
        return self.probes(Operator.at_cells(rows))

    @cached_property
    def fading(self) -> Fading:
        return Fading.after(len(self.modes.clock), self.persistence)

    def lead(self, clock: Clock) -> np.ndarray:
        """The steps since the record's end; 0 inside it, and infinite before it or without dates."""
        trained = self.modes.clock
        steps = (clock.years - self.cycle.end) * DAYS_IN_YEAR / trained.step_days
        inside = (clock.years >= self.cycle.start - trained.step_days / DAYS_IN_YEAR / 2) & (steps < 0.5)
        return np.where(inside, 0, np.where(steps >= 0.5, steps, np.inf))

    def narrowing(self, clock: Clock) -> np.ndarray:
        """(snapshots, 1) the share of the variance that is open while the record's last map is fresh."""
        return self.fading.growth(self.lead(clock)).clip(max=1)[:, None]

    def stretch(self, clock: Clock) -> np.ndarray:
        """(snapshots, 1) how much larger anomalies are once it has faded. Their unit grows with them."""
        steps = np.log(self.fading.growth(self.lead(clock)).clip(1)) / 2 / np.log(STRETCH_STEP)
        return STRETCH_STEP ** np.rint(steps)[:, None]

    def expected_scores(self, clock: Clock) -> np.ndarray:
        """(snapshots, modes): the cycle, and what is left of the record's last anomaly."""
        last = self.modes.scores[-1:] - self.cycle.terms(self.modes.clock[-1:]) @ self.coefficients
        return (
            self.cycle.terms(clock) @ self.coefficients
            + self.fading.carried(self.lead(clock))[:, None] * last
        )

    def mean_at(self, operator: Operator, clock: Clock) -> np.ndarray:
        """(snapshots, readings) in the model's variable."""
        return self.values_at(operator, self.expected_scores(clock))

    def usual_field(self, clock: Clock) -> np.ndarray:
        """(snapshots, cells) the field's median for those seasons, in its own units."""
        modes, scores = self.modes, (self.cycle.terms(clock) @ self.coefficients).astype(np.float32)
        return self.transform.inverse(modes.offset + modes.scale * (scores @ modes.loadings.T), modes.layer)

    def values_at(self, operator: Operator, scores: np.ndarray) -> np.ndarray:
        """(snapshots, readings) of the field that has these `scores` on the modes."""
        scaled = Operator(operator.rows, operator.weights * self.modes.scale[operator.rows])
        return operator(self.modes.offset) + scores @ scaled(self.modes.loadings).T

    def between_readings(self, first: Probes, second: Probes, covariance: np.ndarray) -> np.ndarray:
        """The covariance of perfect readings, for the modes' `covariance` or a stack of them."""
        return self.locality.between(first, second, covariance) + unresolved_between(
            first.operator, second.operator, self.sensed_variance
        )

    def lag_among(self, probes: Probes) -> np.ndarray:
        """The covariance of perfect readings (rows) with those one step before (columns)."""
        memory = self.dynamics.local_memory
        lagged = probes.loadings @ self.dynamics.lag_covariance @ probes.loadings.T
        if self.locality:
            variance = memory * probes.variance(self.year_round)
            lagged = self.locality.blend(lagged, probes, probes, (variance, variance))
        return lagged + memory * unresolved_between(probes.operator, probes.operator, self.sensed_variance)

    def averaged(self, steps: int) -> Prior:
        """The prior of the field's means over `steps` steps."""
        covariance, dynamics, local_share = self.dynamics.averaged(steps)
        return replace(
            self,
            modes=replace(self.modes, unresolved=self.modes.unresolved * np.float32(local_share)),
            coefficients=self.coefficients * self.cycle.damping(steps, self.modes.clock.step_days)[:, None],
            covariance=np.broadcast_to(covariance, self.covariance.shape),
            nugget=self.nugget * local_share,
            dynamics=dynamics,
        )


def _variances(loadings: np.ndarray, forms: np.ndarray) -> tuple[np.ndarray]:
    return (np.stack([np.einsum("ik,ik->i", loadings @ form, loadings) for form in forms], axis=1).clip(0),)
