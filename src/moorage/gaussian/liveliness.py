"""What the readings say of the size of the map's errors.

Some years are livelier than the record, and some calmer. When the sensors foretell each other worse than they
did in validation, they foretell the rest of the field worse too. Each layer has a lasting level of surprise,
and each snapshot a passing one about it. Both are shrunk toward 1, as the scale of a Student's t is.

Only readings of one layer foretell each other. The level just above would hide any surprise.
"""

from __future__ import annotations

import numpy as np

from moorage.gaussian.algebra import precision_of, residual_share
from moorage.gaussian.dynamics import decorrelation
from moorage.gaussian.kalman import Memory
from moorage.gaussian.observations import Array, Observations, alike
from moorage.gaussian.settings import Settings

MOST_SURPRISE = 20.0  # times the usual square, so that a spike that was believed counts as one large value
LEAST_LEVEL = 0.1


def precision_by_layer(covariance: np.ndarray, layer: np.ndarray) -> np.ndarray:
    """Of each layer's readings, as if no other layer were read."""
    return precision_of(covariance * (layer[:, None] == layer))


def squared_surprises(precision: np.ndarray, anomalies: np.ndarray) -> np.ndarray:
    """Of (snapshots, readings): each less what the others predict, in standard deviations, and squared."""
    return np.square(anomalies @ precision) / precision.diagonal()


def usual_surprise(squares: np.ndarray) -> float:
    return float(np.minimum(squares, MOST_SURPRISE * squares.mean()).mean())


def liveliness(array: Array, observations: Observations, memory: Memory, settings: Settings) -> np.ndarray:
    """(snapshots, layers): the factor on the variance that the prior expects."""
    excess, worth = _evidence(array, observations)
    own = np.array([excess, worth, worth > 0])
    pooled = {"both": own.sum(axis=1, keepdims=True), "past": own.cumsum(axis=1), "none": own}
    all_excess, all_worth, snapshots = pooled[memory]
    repeats = snapshots.clip(1, decorrelation(array.prior.persistence))  # that are worth one independent one
    level = (1 + all_excess / (repeats * settings.level_readings + all_worth)).clip(LEAST_LEVEL)
    passing = 1 + ((excess + worth) / level - worth) / (settings.snapshot_readings + worth)
    return level**settings.level_weight * passing.clip(LEAST_LEVEL)


def _evidence(array: Array, observations: Observations) -> np.ndarray:
    """[excess, worth] by snapshot and layer: the squared surprises beyond 1, and how many readings show it.

    A reading counts as far as its surprise comes from the field and not from the errors (Fisher scoring).
    """
    prior, layer, anomalies = array.prior, array.probes.layer, observations.anomalies
    evidence = np.zeros((2, len(anomalies), len(prior.calibration.variance)))
    if prior.calibration.surprise is None:
        return evidence
    usual = prior.narrowing(observations.clock) * prior.calibration.surprise[layer]
    season, epoch = prior.cycle.season(observations.clock), observations.epoch
    errors, in_layer = list(observations.errors.values()), np.eye(evidence.shape[2])[layer]
    for group in alike(season + prior.cycle.seasons * epoch, anomalies, observations.noise):
        first, live = group[0], ~np.isnan(anomalies[group[0]])
        noise = errors[epoch[first]].covariance[live][:, live] + np.diag(observations.noise[first, live])
        precision = precision_by_layer(array.covariance[season[first]][live][:, live] + noise, layer[live])
        from_errors = residual_share(precision, noise)
        from_field = usual[group][:, live] * (1 - from_errors).clip(0)
        expected = from_field + from_errors + 1e-30
        squares = (squared_surprises(precision, anomalies[group][:, live]) / expected).clip(max=MOST_SURPRISE)
        share = from_field / expected
        evidence[:, group] = np.array([share * (squares - 1), share**2]) @ in_layer[live]
    return evidence


def spread_by(factor: np.ndarray, variance: np.ndarray, perfect: np.ndarray) -> np.ndarray:
    """A posterior's `variance` when the field's is `factor` times the prior's.

    Only what `perfect` readings would leave is scaled, since the readings' own errors stay as they are.
    """
    spread = (factor - 1) * np.minimum(perfect, variance)
    spread += variance
    return spread
