"""How a real reading differs from the field: representation error and the instrument's own."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from moorage.field.area import EARTH_RADIUS_KM
from moorage.gaussian.covariance import Probes
from moorage.gaussian.prior import Prior

# What moorings show against SST analyses. It is assumed until readings say otherwise.
GRID_REPRESENTATION = 0.5  # their error, as a share of the anomalies about them
STATION_REPRESENTATION = 0.05  # the same where the record is the stations' own
OFFSET_SHARE = 0.5  # a mooring's lasting offset, as a share of its varying error
SHARED_SHARE = 0.65  # of the varying error's variance, that close neighbours have in common
SHARED_KM = (500.0, 3000.0)  # over which each half of that falls by a factor of e
FIELD_LIKE = 0.55  # a further error with the field's patterns, which no reading can show, as a share of it
MEMORY = 0.4  # its correlation from one step to the next


@dataclass(frozen=True)
class ReadingErrors:
    """Of each reading, in the units of its anomalies."""

    covariance: np.ndarray  # (readings, readings)
    memory: float  # its correlation from one step to the next
    offset: np.ndarray  # what is taken off each reading first
    seasonal: np.ndarray | None = None  # (2, readings) and the yearly cosine and sine of that

    @property
    def seasonal_variance(self) -> np.ndarray:
        return np.zeros(len(self.offset)) if self.seasonal is None else np.square(self.seasonal).mean(axis=0)

    @classmethod
    def none(cls, readings: int) -> ReadingErrors:
        return cls(np.zeros((readings, readings)), 0.0, np.zeros(readings))


def usual_error(prior: Prior, probes: Probes) -> np.ndarray:
    """The standard deviation of the varying error. A calm place has less of it, but not none."""
    variance = probes.variance(prior.year_round) + probes.operator(prior.modes.unresolved)
    return prior.representation * np.sqrt((variance + 1) / 2)


def shared_correlation(first: Probes, second: Probes) -> np.ndarray:
    """Of the part of the error that readings of one layer share; none where positions are unknown."""
    chord = EARTH_RADIUS_KM * np.sqrt(2 * (1 - first.points @ second.points.T).clip(0))
    correlation = sum(np.exp(-chord / km) for km in SHARED_KM) / len(SHARED_KM)
    return np.nan_to_num(correlation) * (first.layer[:, None] == second.layer)


def error_correlation(probes: Probes) -> np.ndarray:
    correlation = SHARED_SHARE * shared_correlation(probes, probes)
    np.fill_diagonal(correlation, 1)
    return correlation
