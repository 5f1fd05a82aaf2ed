"""How anomalies carry over from one step to the next: a linear inverse model (Penland and Sardeshmukh 1995).

The EOF amplitudes, each in units of its standard deviation, obey a(t + 1) = B a(t) + noise.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from moorage.gaussian.algebra import eofs_of, square_root
from moorage.gaussian.settings import Settings

MOST_PERSISTENCE = 0.998  # from step to step; at 1 the model would never forget
MOST_MOMENTUM = 0.6
# Pairs of successive snapshots that the record needs for each coupled EOF, and for each beyond the usual.
PAIRS_A_COUPLING, PAIRS_A_FURTHER = 5, 25
PAIRS_AT_ONCE = 4096  # so that a long record is not copied


@dataclass(frozen=True)
class Dynamics:
    patterns: np.ndarray  # (modes, EOFs): whole-layer shifts, then the EOFs by strength; covariance P P'
    transition: np.ndarray  # (EOFs, EOFs) B
    tracked: int  # how many of the amplitudes the smoother carries
    local_memory: float  # the persistence of all that the EOFs miss

    @property
    def lag_covariance(self) -> np.ndarray:
        """Of the modes: E[z(t + 1) z(t)']."""
        return self.patterns @ self.transition @ self.patterns.T

    def averaged(self, steps: int) -> tuple[np.ndarray, Dynamics, float]:
        """Of means over `steps` steps: the modes' covariance and dynamics, and the local variance's share."""
        within, across = _mean_correlations(self.transition, steps)
        local_within, local_across = (
            float(part[0, 0]) for part in _mean_correlations(np.array([[self.local_memory]]), steps)
        )
        root = np.linalg.cholesky(within)
        patterns, transition = self.patterns @ root, np.linalg.solve(root, np.linalg.solve(root, across.T).T)
        dynamics = Dynamics(patterns, transition, self.tracked, local_across / local_within)
        return patterns @ patterns.T, dynamics, local_within


def decorrelation(persistence: Any) -> Any:
    """How many snapshots are worth one independent one."""
    return (1 + persistence) / (1 - persistence)


def learn_dynamics(
    anomalies: np.ndarray,
    steps: np.ndarray,
    covariance: np.ndarray,
    metric: np.ndarray,
    shifts: int,
    settings: Settings,
) -> Dynamics:
    """From the modes' `anomalies` (snapshots, modes) at these step numbers.

    `covariance` is their year-round prior, whose last `shifts` modes move a whole layer, and `metric`
    gives an anomaly's mean square over the field.
    """
    own = len(covariance) - shifts
    eofs, to_amplitudes = eofs_of(covariance[:own, :own], metric[:own, :own])
    persistence, coupling = _regress_on_step_before(
        anomalies[:, :own] @ to_amplitudes, steps, settings.coupled_eofs
    )

    moving = np.pad(square_root(covariance[own:, own:]), [(own, 0), (0, 0)])
    first = moving.shape[1]
    # A shift that the record never showed is at least as slow as the record is long.
    transition = np.diag(np.r_[np.full(first, np.exp(-1 / len(steps))), persistence])
    transition[first : first + len(coupling), first : first + len(coupling)] = coupling
    return Dynamics(
        patterns=np.hstack([moving, np.pad(eofs, [(0, shifts), (0, 0)])]),
        transition=transition,
        tracked=first + min(settings.tracked_eofs, len(persistence)),
        local_memory=float(np.median(persistence[: 2 * settings.tracked_eofs])) if len(persistence) else 0.0,
    )


def _regress_on_step_before(
    amplitudes: np.ndarray, steps: np.ndarray, coupled: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each EOF's own persistence, and the transition among the leading ones."""
    successive = np.flatnonzero(np.diff(steps) == 1)
    pairs, products = len(successive), np.zeros((3, amplitudes.shape[1], amplitudes.shape[1]))
    for some in np.array_split(successive, pairs // PAIRS_AT_ONCE + 1):
        before, after = amplitudes[some], amplitudes[some + 1]
        products += before.T @ before, after.T @ before, after.T @ after
    stds = np.sqrt(np.einsum("tk,tk->k", amplitudes, amplitudes) / len(amplitudes) + 1e-30)
    earlier, lagged, later = products / np.outer(stds, stds)
    persistence = (2 * lagged.diagonal() / ((earlier + later).diagonal() + 1e-30)).clip(0, MOST_PERSISTENCE)

    count = min(max(coupled, pairs // PAIRS_A_FURTHER), amplitudes.shape[1], pairs // PAIRS_A_COUPLING)
    own = persistence[:count]
    if count < 2:
        return persistence, np.diag(own)
    # Couplings shrink by the share of their size that sampling noise explains (James and Stein).
    coupling = (lagged[:count, :count] - own[:, None] * earlier[:count, :count]) / pairs
    np.fill_diagonal(coupling, 0)
    signal = (coupling**2 / ((1 - own**2)[:, None] / pairs)).sum() / (count * (count - 1))
    coupling *= max(0.0, 1 - 1 / max(signal, 1e-30))
    left, gains, right = np.linalg.svd(np.diag(own) + coupling)
    return persistence, (left * gains.clip(max=MOST_PERSISTENCE)) @ right


def momentum_of(series: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Each column's partial autocorrelation at two steps (Burg 1975). Below 0, a change tends to carry on."""
    middle = 1 + np.flatnonzero(steps[2:] - steps[:-2] == 2)
    before, now, after = (series[middle + lag] for lag in (-1, 0, 1))
    persistence = _correlation(now, after)
    return _correlation(after - persistence * now, before - persistence * now).clip(
        -MOST_MOMENTUM, MOST_MOMENTUM
    )


def _correlation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return 2 * (first * second).sum(axis=0) / ((first**2 + second**2).sum(axis=0) + 1e-30)


def _mean_correlations(transition: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """The covariance of a mean over `steps` steps with itself, and of the next such mean with it."""
    power = np.eye(len(transition))
    within, across = power / steps, np.zeros_like(power)
    for lag in range(1, 2 * steps):
        power = power @ transition
        within += max(steps - lag, 0) / steps**2 * (power + power.T)
        across += min(lag, 2 * steps - lag) / steps**2 * power
    return within, across
