"""The model of every method whose rebuilt field is a linear map of the readings."""

from dataclasses import dataclass

import numpy as np

from moorage.field.clock import Clock
from moorage.linalg.gaps import gap_patterns
from moorage.methods.base import Estimate, Model

# Singular values below this share of the largest are float32 rounding.
RCOND = 1e-6


@dataclass(frozen=True, kw_only=True)
class LinearModel(Model):
    """field = offset + gain @ (readings - offset at the sensors).

    An absent reading is first predicted from those present. With none present, the field is `mean`.
    """

    gain: np.ndarray  # (cells, sensors)
    offset: np.ndarray  # (cells,)
    mean: np.ndarray  # (cells,), of the training data
    covariance: np.ndarray  # (sensors, sensors), of the training data

    def estimate(self, readings: np.ndarray, clock: Clock, reading_std: np.ndarray | None = None) -> Estimate:
        inputs = (self._completed(readings) - self.offset[self.sensors]).astype(np.float32)
        silent = ~np.isfinite(readings).any(axis=1)

        def fields(span: slice) -> tuple[np.ndarray, None]:
            rebuilt = inputs[span] @ self.gain.T
            rebuilt += self.offset
            rebuilt[silent[span]] = self.mean
            return rebuilt, None

        return Estimate(fields, np.zeros(readings.shape, bool))

    def _completed(self, readings: np.ndarray) -> np.ndarray:
        usual = self.mean[self.sensors]
        anomalies = readings - usual
        for rows, present in gap_patterns(readings):
            if not present.all():
                inverse = np.linalg.pinv(self.covariance[np.ix_(present, present)], RCOND, hermitian=True)
                slopes = inverse @ self.covariance[np.ix_(present, ~present)]
                anomalies[np.ix_(rows, ~present)] = anomalies[np.ix_(rows, present)] @ slopes
        return anomalies + usual


def covariance_of(series: np.ndarray) -> np.ndarray:
    """Of the rows of `series`, which has no gaps."""
    return np.atleast_2d(np.cov(series, bias=True))
