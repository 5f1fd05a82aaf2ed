"""Readings as the model takes them: anomalies, and what is known of their errors."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from moorage.field.clock import Clock
from moorage.gaussian.covariance import Probes
from moorage.gaussian.errors import ErrorCorrelation, ReadingErrors
from moorage.gaussian.operator import Operator
from moorage.gaussian.prior import Prior


@dataclass(frozen=True)
class Array:
    """The sensors' places in a prior, and the covariance of perfect readings there."""

    prior: Prior
    operator: Operator
    mooring: np.ndarray  # (readings,) the number of the one that each hangs on

    def __len__(self) -> int:
        return len(self.operator)

    @cached_property
    def probes(self) -> Probes:
        return self.prior.probes(self.operator)

    @cached_property
    def error_correlation(self) -> ErrorCorrelation:
        return ErrorCorrelation(self.probes, self.mooring)

    @cached_property
    def scale(self) -> np.ndarray:
        return self.prior.scale_of(self.operator)

    def unit(self, clock: Clock) -> np.ndarray:
        """(snapshots, readings) of their anomalies at those times."""
        return self.prior.stretch(clock) * self.scale

    @cached_property
    def covariance(self) -> np.ndarray:
        """(seasons, readings, readings)"""
        return self.prior.between_readings(self.probes, self.probes, self.prior.covariance)

    @cached_property
    def year_round(self) -> np.ndarray:
        return self.prior.between_readings(self.probes, self.probes, self.prior.year_round)

    @cached_property
    def lag_covariance(self) -> np.ndarray:
        return self.prior.lag_among(self.probes)

    @cached_property
    def history(self) -> np.ndarray:
        """(snapshots, readings): the anomalies at the sensors in the training record."""
        prior, modes = self.prior, self.prior.modes
        return (
            prior.values_at(self.operator, modes.scores) - prior.mean_at(self.operator, modes.clock)
        ) / self.scale

    def anomaly_std(self) -> np.ndarray:
        """Of each reading, in the field's units."""
        usual, std = self.operator(self.prior.modes.offset), self.scale * np.sqrt(self.year_round.diagonal())
        return self.prior.transform.moments(usual, std, self.probes.layer)[1]

    def averaged(self, steps: int) -> Array:
        """The same sensors, reading means over `steps` time steps."""
        return replace(self, prior=self.prior.averaged(steps))


@dataclass(frozen=True)
class Observations:
    anomalies: np.ndarray  # (snapshots, readings), less their offsets; NaN where there is none
    noise: np.ndarray  # likewise: the variance of any further error that is the reading's alone
    clock: Clock
    errors: dict[int, ReadingErrors]  # that hold from each of these snapshots on, the first being 0
    read: np.ndarray  # the anomalies again, with those that were set aside
    # How far the map may miss each of those before it may be a true extreme, which the bars must reach
    tolerance: np.ndarray

    @property
    def epoch(self) -> np.ndarray:
        """Each snapshot's place in `errors`."""
        return np.searchsorted(list(self.errors), np.arange(len(self.anomalies)), "right") - 1

    @classmethod
    def of(cls, anomalies: np.ndarray, clock: Clock, errors: ReadingErrors) -> Observations:
        return cls(
            anomalies,
            np.zeros(anomalies.shape),
            clock,
            {0: errors},
            anomalies,
            np.full(anomalies.shape, np.inf),
        )


def alike(season: np.ndarray, anomalies: np.ndarray, noise: np.ndarray) -> list[np.ndarray]:
    """Snapshots that share a season, a set of readings and their noise, and so a posterior covariance."""
    keys = np.ascontiguousarray(np.column_stack([season, np.where(np.isnan(anomalies), -1, noise)]), float)
    _, kind, counts = np.unique(
        keys.view(f"V{8 * keys.shape[1]}")[:, 0], return_inverse=True, return_counts=True
    )
    return np.split(np.argsort(kind, kind="stable"), np.cumsum(counts)[:-1]) if len(keys) else []
