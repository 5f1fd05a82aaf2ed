"""One held-out block of the training record, and the errors that a tuning makes on it."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from moorage.gaussian.algebra import condition_on, residual_share
from moorage.gaussian.covariance import unresolved_between
from moorage.gaussian.learning import Record, Tuning
from moorage.gaussian.liveliness import precision_by_layer, squared_surprises
from moorage.gaussian.operator import Operator
from moorage.gaussian.prior import Prior

SCORED_SNAPSHOTS = 128  # of each fold, at most


def remembered(method: Callable[..., Any]) -> Callable[..., Any]:
    """Keeps a method's results in its object's `known`, so that they are freed as soon as that is."""

    @wraps(method)
    def look_up(self: Any, *key: Any) -> Any:
        if (method, key) not in self.known:
            self.known[method, key] = method(self, *key)
        return self.known[method, key]

    return look_up


def _modal_part(tuning: Tuning) -> Tuning:
    """What bears on the covariance of the modes, so that tunings which differ in the rest share it."""
    return Tuning(tuning.ridge, seasonality=tuning.seasonality, shift=tuning.shift)


class Fold:
    """The model of `record` rebuilds the snapshots `held` from perfect readings through `operator`.

    It is scored at the cells that have `weights` and no sensor.
    """

    def __init__(
        self, prior: Prior, record: Record, held: Record, operator: Operator, weights: np.ndarray
    ) -> None:
        self.prior, self.record, self.operator, self.all_weights = prior, record, operator, weights
        self.held = held.part(np.arange(0, len(held), -(-len(held) // SCORED_SNAPSHOTS)))
        # The seasons that are scored, and each snapshot's place among them.
        self.seasons, self.season = np.unique(self.held.season, return_inverse=True)
        self.counts = np.bincount(self.season)
        # Each is foretold by the nearest snapshot of the record, as later times are by its last.
        nearest = np.searchsorted((record.steps[1:] + record.steps[:-1]) / 2, self.held.steps)
        self.anchors, self.lead = record.part(nearest), np.abs(self.held.steps - record.steps[nearest])

        rows = np.setdiff1d(np.flatnonzero(weights), operator.rows[:, 0])
        self.sensors, self.cells = prior.probes(operator), prior.cells(rows)
        self.weights, self.unresolved = weights[rows], prior.modes.unresolved[rows]
        own = self.sensors.operator
        self.noise = unresolved_between(own, own, prior.modes.unresolved)
        self.overlap = unresolved_between(own, own, np.broadcast_to(1.0, len(prior.modes.layer)))
        self.known: dict[tuple, Any] = {}

    def in_seasons(self, count: int, phase: float) -> Fold:
        """With only `count` of its seasons, evenly spaced from the share `phase` of the first step."""
        if count >= len(self.seasons):
            return self
        picked = ((np.arange(count) + phase) * len(self.seasons) / count).astype(int)
        held = self.held.part(np.flatnonzero(np.isin(self.season, picked)))
        return Fold(self.prior, self.record, held, self.operator, self.all_weights)

    @remembered
    def _covariance(self, modal: Tuning) -> np.ndarray:
        return self.record.covariance(modal, self.seasons)

    @remembered
    def _variance(self, modal: Tuning) -> np.ndarray:
        return self.cells.variance(self._covariance(modal))

    @remembered
    def _modal(self, modal: Tuning) -> tuple[np.ndarray, np.ndarray]:
        """The covariance among the sensors, and between them and the cells, before distance is blended in."""
        through = self.sensors.loadings @ self._covariance(modal)
        return through @ self.sensors.loadings.T, through @ self.cells.loadings.T

    @remembered
    def _truth(self, ridge: float) -> tuple[np.ndarray, np.ndarray]:
        """The anomalies at the sensors and at the cells, less what the record foretold, at a usual lead."""
        coefficients, fading = self.record.moments(ridge).coefficients, self.prior.fading
        anomalies = self.held.anomalies(coefficients)
        anomalies -= fading.carried(self.lead)[:, None] * self.anchors.anomalies(coefficients)
        anomalies /= np.sqrt(fading.growth(self.lead))[:, None]
        return anomalies @ self.sensors.loadings.T, anomalies @ self.cells.loadings.T

    def _covariances(self, tuning: Tuning) -> tuple[np.ndarray, np.ndarray]:
        """By season: among the readings, and between them and the cells."""
        among, cross = self._modal(_modal_part(tuning))
        if locality := tuning.locality:
            own, variance = (
                np.einsum("spp->sp", among).clip(0),
                self._variance(_modal_part(tuning)),
            )
            among = locality.blend(among, self.sensors, self.sensors, (own, own))
            cross = locality.blend(cross, self.sensors, self.cells, (own, variance))
        return among + self.noise + tuning.nugget * self.overlap, cross

    def _errors(self, tuning: Tuning) -> tuple[np.ndarray, ...]:
        """The held-out errors; and by season, what unresolved variance adds to them and what is explained."""
        whiten, seen = condition_on(*self._covariances(tuning))
        gain = whiten.swapaxes(1, 2) @ seen
        readings, truth = self._truth(tuning.ridge)
        errors = truth.copy()
        for season, own in enumerate(gain):
            snapshots = self.season == season
            errors[snapshots] -= readings[snapshots] @ own
        return errors, np.einsum("spc,spc->sc", self.noise @ gain, gain) + self.unresolved, seen

    def squares(self, tuning: Tuning) -> np.ndarray:
        """[true, claimed][no sensors, all][season]: weighted sums of squared errors."""
        errors, unresolved, seen = self._errors(tuning)
        truth, variance = self._truth(tuning.ridge)[1], self._variance(_modal_part(tuning))
        true = [np.bincount(self.season, part**2 @ self.weights) for part in (truth, errors)]
        always, explained = (
            self.unresolved @ self.weights,
            np.einsum("spc,spc->sc", seen, seen) @ self.weights,
        )
        claimed = variance @ self.weights + always
        true = [true[0] + self.counts * always, true[1] + self.counts * (unresolved @ self.weights)]
        by_season = np.zeros((2, 2, self.record.cycle.seasons))
        by_season[..., self.seasons] = true, [self.counts * claimed, self.counts * (claimed - explained)]
        return by_season

    def surprises(self, tuning: Tuning) -> np.ndarray:
        """(snapshots, readings): the expected square of each less what the others predict, over the claim."""
        readings = self._truth(tuning.ridge)[0]
        squares = np.empty_like(readings)
        for season, among in enumerate(self._covariances(tuning)[0]):
            precision = precision_by_layer(among, self.sensors.layer)
            unresolved = residual_share(precision, self.noise)
            snapshots = self.season == season
            squares[snapshots] = squared_surprises(precision, readings[snapshots]) + unresolved
        return squares

    def outcomes(self, tuning: Tuning, rng: np.random.Generator) -> np.ndarray:
        """[squared error, claimed variance][no sensors, all], by snapshot and cell."""
        errors, unresolved, seen = self._errors(tuning)
        season, draws = self.season, rng.standard_normal(errors.shape)
        claimed = self._variance(_modal_part(tuning)) + self.unresolved
        left = (claimed - np.square(seen).sum(axis=1)).clip(0)
        unaided = self._truth(tuning.ridge)[1] + draws * np.sqrt(self.unresolved)
        return np.array(
            [
                [unaided**2, (errors + draws * np.sqrt(unresolved[season])) ** 2],
                [claimed[season], left[season]],
            ]
        )
