"""Each reading beside what the other readings of its snapshot predict."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from moorage.gaussian.algebra import residual_share
from moorage.gaussian.observations import alike

IMPOSSIBLE = 12.0  # standard deviations from the climatology: many such readings cannot outvote the rest
FEWEST_VOTES = 3
ORDINARY = 3.0  # likewise: what a reading must be, to be believed among impossible ones
LEAST_SURPRISE = 0.05  # in units of scale: a smaller difference is never a fault


@dataclass(frozen=True)
class Limits:
    """In standard deviations."""

    doubtful: float = 4.5  # from what the others predict
    far: float = 6.0  # from the climatology: most of a snapshot cannot be, however well its readings agree


USUAL_LIMITS = Limits()


@dataclass(frozen=True)
class Residuals:
    """(snapshots, readings). Doubtful readings take no part in the predictions."""

    miss: np.ndarray  # the reading less its prediction; NaN where there is no reading
    std: np.ndarray
    doubtful: np.ndarray
    impossible: np.ndarray  # the doubtful ones that no event could explain

    @classmethod
    def joined(cls, parts: list[Residuals]) -> Residuals:
        return cls(*map(np.vstack, zip(*(vars(part).values() for part in parts), strict=True)))

    @property
    def surprise(self) -> np.ndarray:
        return self.miss / self.std


def mostly(holds: np.ndarray, readings: np.ndarray | int) -> np.ndarray:
    """Whether it holds for most of a snapshot's readings, and they are enough to say."""
    return (2 * holds.sum(axis=-1) > readings) & (readings >= FEWEST_VOTES)


def leave_one_out(
    covariance: np.ndarray,
    season: np.ndarray,
    anomalies: np.ndarray,
    noise: np.ndarray,
    limits: Limits = USUAL_LIMITS,
) -> Residuals:
    """`covariance` (seasons, readings, readings) includes the errors, but for `noise`."""
    miss, std = np.full((2, *anomalies.shape), np.nan)
    doubtful, impossible = np.zeros((2, *anomalies.shape), bool)
    for group in alike(season, anomalies, noise):
        live = np.flatnonzero(~np.isnan(anomalies[group[0]]))
        among = covariance[season[group[0]]][live][:, live] + np.diag(
            noise[group[0], live] + LEAST_SURPRISE**2
        )
        precision, values = np.linalg.inv(among), anomalies[group][:, live]
        variance = 1 / precision.diagonal()
        misses = values @ precision * variance
        miss[group[:, None], live], std[group[:, None], live] = misses, np.sqrt(variance)
        suspect = (misses**2 > limits.doubtful**2 * variance).any(axis=1)
        for row in np.flatnonzero(suspect | mostly(values**2 > limits.far**2 * among.diagonal(), len(live))):
            found = _set_aside(among, precision, values[row], limits)
            for whole, part in zip((miss, std, doubtful, impossible), found, strict=True):
                whole[group[row], live] = part
    return Residuals(miss, std, doubtful, impossible)


def _set_aside(
    among: np.ndarray, precision: np.ndarray, values: np.ndarray, limits: Limits
) -> tuple[np.ndarray, ...]:
    """Take the worst readings out of one snapshot until the rest agree."""
    precision, kept = precision.copy(), np.ones(len(values), bool)

    def surprises() -> np.ndarray:
        return np.abs(precision @ values) * kept / np.sqrt(np.where(kept, precision.diagonal(), 1))

    def remove(reading: int) -> None:
        precision[:] -= np.outer(precision[reading], precision[reading] / precision[reading, reading])
        kept[reading] = False

    size = np.abs(values) / np.sqrt(among.diagonal())
    while (wild := (size > IMPOSSIBLE) & (surprises() > limits.doubtful)).any():
        for reading in np.flatnonzero(wild).tolist():
            remove(reading)
    if mostly(~kept | (size > limits.far), len(kept)):
        for reading in np.flatnonzero(kept & (size > ORDINARY)).tolist():
            remove(reading)
    impossible = ~kept
    for _ in range((kept.sum() + 1) // 2):
        if (now := surprises()).max() <= limits.doubtful:
            break
        # Several faults together can make a sound reading look the worst, but not look rare on its own.
        rare = (now > limits.doubtful) & (size > limits.doubtful)
        remove(int((now * rare if rare.any() else now).argmax()))

    slopes = among[~kept] @ precision
    variance = 1 / np.where(kept, precision.diagonal(), 1)
    miss = precision @ values * variance
    miss[~kept] = values[~kept] - slopes @ values
    variance[~kept] = among.diagonal()[~kept] - (slopes * among[~kept]).sum(axis=1)
    return miss, np.sqrt(variance.clip(LEAST_SURPRISE**2)), ~kept, impossible


def residual_memory(covariance: np.ndarray, lag_covariance: np.ndarray) -> np.ndarray:
    """Each reading's residual's correlation from one step to the next, when all have a value."""
    precision = np.linalg.inv(covariance + LEAST_SURPRISE**2 * np.eye(len(covariance)))
    return residual_share(precision, lag_covariance).clip(0, 0.995)
