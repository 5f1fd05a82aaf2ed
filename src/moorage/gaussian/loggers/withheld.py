"""Each mooring's readings, beside the map that the other moorings give at its place."""

from __future__ import annotations

import numpy as np

from moorage.gaussian.algebra import precision_of
from moorage.gaussian.liveliness import spread_by
from moorage.gaussian.observations import Array, Observations, alike


def withhold_each(array: Array, observations: Observations) -> tuple[np.ndarray, np.ndarray]:
    """The map's anomaly at every reading with its mooring withheld, and the variance of their difference.

    That variance lacks the reading's own error, but allows for the part of it that the others share.

    Each snapshot stands alone, since a withheld mooring's own past and future are withheld too.
    """
    prior, anomalies = array.prior, observations.anomalies
    (errors,) = observations.errors.values()
    season = prior.cycle.season(observations.clock)
    same = array.mooring[:, None] == array.mooring
    # What perfect readings of the others would leave is calibrated, as it is between the sensors.
    perfect = np.array([_left(signal, signal, same)[1] for signal in array.covariance])[season]
    unseen = prior.calibration.unseen[array.probes.layer]
    mean, variance = np.empty((2, *anomalies.shape))
    for group in alike(season, anomalies, observations.noise):
        signal, live = array.covariance[season[group[0]]], ~np.isnan(anomalies[group[0]])
        among = signal + errors.covariance + np.diag(observations.noise[group[0]])
        slopes, left = _left(signal, among, same, live)
        left -= 2 * (slopes * errors.covariance[:, live]).sum(axis=1)
        mean[group], variance[group] = anomalies[group][:, live] @ slopes.T, left
    narrowing = prior.narrowing(observations.clock)
    return mean, spread_by(narrowing, variance + (unseen - 1) * perfect, unseen * perfect)


def _left(
    signal: np.ndarray, among: np.ndarray, same: np.ndarray, live: np.ndarray | slice = slice(None)
) -> tuple[np.ndarray, np.ndarray]:
    """Each signal regressed on the live readings of other moorings, and the variance that is left."""
    precision, cross = precision_of(among[live][:, live]), signal[:, live]
    slopes = cross @ precision
    # Dropping some readings from a regression takes off what their own block of the precision explains.
    slopes -= (slopes * same[:, live]) @ np.linalg.solve(precision * same[live][:, live], precision)
    return slopes, signal.diagonal() - (slopes * cross).sum(axis=1)
