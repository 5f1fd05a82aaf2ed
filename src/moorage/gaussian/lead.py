"""How the record's last map fades as the lead time grows.

Each step keeps the share ρ of an anomaly. So τ steps after the record's last anomaly a, the field is expected
at ρ^τ a, and varies about that by 1 - ρ^2τ of its whole variance. After a long record both are soon
forgotten. But a few weeks of eddies say far more about the next week than about the next season.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from moorage.gaussian.algebra import square_root

HORIZON_SHARE = 0.25  # of the record's length: about as far ahead as its own folds can test it
MOST_KNOWN = 0.9  # of the last map's variance; the rest is the record's own error, or was guessed


@dataclass(frozen=True)
class Fading:
    """Lead times are in the record's steps. One of 0 is inside the record, whose maps are never used."""

    persistence: float  # ρ
    horizon: int  # the steps after the record over which a plan's errors are stated

    @classmethod
    def after(cls, snapshots: int, persistence: float) -> Fading:
        return cls(persistence, max(round(HORIZON_SHARE * snapshots), 1))

    def carried(self, lead: np.ndarray) -> np.ndarray:
        """The share of the last anomaly that is left."""
        return np.where(lead > 0, self.persistence**lead, 0)

    def growth(self, lead: np.ndarray) -> np.ndarray:
        """The variance about what is carried, as a multiple of its mean over the horizon."""
        usual = self._fresh(np.arange(1, self.horizon + 1)).mean()
        return np.where(lead > 0, self._fresh(lead) / usual, 1)

    def _fresh(self, lead: np.ndarray) -> np.ndarray:
        return 1 - MOST_KNOWN * self.persistence ** (2 * lead)


def lasting_persistence(anomalies: np.ndarray, metric: np.ndarray) -> float:
    """The ρ whose powers add up to what the record's autocorrelation does, until that first falls to 0.

    An oscillation such as El Niño keeps more from one step to the next than it lasts.
    `anomalies` are (snapshots, modes), and a @ `metric` @ a is the mean square of one over the field.
    """
    count, power = len(anomalies), 0.0
    for series in (anomalies @ square_root(metric)).T:
        power += np.abs(np.fft.rfft(series, 2 * count)) ** 2
    lagged = np.fft.irfft(power)[:count]
    total = lagged[1 : np.argmax(np.r_[lagged, 0] <= 0)].sum() / lagged[0]
    return float(total / (1 + total))
