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
DEEP_SHARE = 0.8  # of its variance, that a mooring's depths have in common as far as the field's do

Some = np.ndarray | slice  # positions among the readings
ALL = slice(None)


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


class ErrorCorrelation:
    """Between the errors of readings, each of which hangs on its `mooring`.

    An eddy that the analysis lacks passes a mooring's neighbouring depths together. So a share of the error
    is `deep`: as alike between layers as the field's own changes are. The rest is each layer's alone.
    """

    def __init__(self, probes: Probes, mooring: np.ndarray) -> None:
        self.probes, self.mooring, self.layered = probes, mooring, probes.vertical.shape[1] > 1

    def parts(self, deep: float, first: Some = ALL, second: Some = ALL) -> tuple[np.ndarray, np.ndarray]:
        """(first, second) of the part that neighbours share, and of the part that is a mooring's own."""
        points, numbers = self.probes.points, np.arange(len(self.mooring))
        chord = EARTH_RADIUS_KM * np.sqrt(2 * (1 - points[first] @ points[second].T).clip(0))
        near = np.nan_to_num(sum(np.exp(-chord / km) for km in SHARED_KM) / len(SHARED_KM))
        same_mooring = self.mooring[first, None] == self.mooring[second]
        near[same_mooring] = 1  # even if its position is unknown
        same_reading = numbers[first, None] == numbers[second]
        if not self.layered:
            return near, same_reading
        one, other = self.probes[first], self.probes[second]
        own = deep * same_mooring * one.through_layers(other, deep=1) + (1 - deep) * same_reading
        return near * one.through_layers(other, deep), own

    def varying(self, deep: float) -> np.ndarray:
        shared, own = self.parts(deep)
        return SHARED_SHARE * shared + (1 - SHARED_SHARE) * own

    @property
    def repeats(self) -> float:
        """How many of a mooring's layers are worth one independent one."""
        return float(np.square(self.parts(1.0)[1]).sum(axis=1).mean())
