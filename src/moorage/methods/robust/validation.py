"""Tuning and calibration on held-out blocks of the training record.

Each fold places sensors of its own, so its errors include the optimism of having chosen the sites.
Readings are perfect here: what real ones add is the error model's to say.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from moorage.blocks.passes import spread_sample
from moorage.field.area import distance_km
from moorage.gaussian.algebra import condition_on
from moorage.gaussian.covariance import Locality, unresolved_between
from moorage.gaussian.goal import Goal
from moorage.gaussian.learning import Record, Tuning
from moorage.gaussian.operator import Operator
from moorage.gaussian.posterior import INTERVAL_STDS
from moorage.gaussian.prior import Calibration, Prior
from moorage.placement.plan import greedy_readings
from moorage.placement.siting import Siting

FOLDS = 5
MOST_MARGIN = 0.5  # of a block, that is left out on either side of it
PILOT_CELLS, PILOT_CELLS_A_LAYER = 256, 64  # that are scored, in all and at least
SCORED_SNAPSHOTS = 128  # of each fold, at most
MOST_OPTIMISM = 20  # held-out over claimed variance, beyond which the nugget must grow
QUIET_CELL = 0.01  # of the layer's variance: a cell with less has no error to speak of, and an erratic ratio
COVERED = 0.95
LEAST_CALIBRATION = 0.02  # of a variance
CORRELATED = 0.4  # the mean correlation that defines the record's correlation length
FIRST_TAPER, FIRST_KERNEL = 0.3, 0.03  # the shares that are tried first


class Fold:
    """One held-out block, with sensors placed from the rest of the record."""

    def __init__(
        self, validation: Validation, learnt_from: np.ndarray, held: np.ndarray, tuning: Tuning
    ) -> None:
        record, prior = validation.record, validation.prior
        self.record = record.part(learnt_from)
        self.held = record.part(held[:: -(-len(held) // SCORED_SNAPSHOTS)])
        self.seasons = [np.flatnonzero(self.held.season == season) for season in range(record.cycle.seasons)]
        self.counts = np.array(list(map(len, self.seasons)))

        learnt = replace(prior, covariance=self.record.covariance(tuning), locality=tuning.locality)
        operator = greedy_readings(Goal(learnt, validation.weights), validation.siting, validation.count)
        if 2 * len(operator) > len(prior.modes.layer):  # some cells must be left to score
            operator = _half_of_sites(operator, validation.siting.site, np.random.default_rng(int(held[0])))
        rows = np.setdiff1d(validation.pilot, operator.rows[:, 0])
        self.sensors, self.cells = prior.probes(operator), prior.cells(rows)
        self.weights, self.unresolved = validation.weights[rows], prior.modes.unresolved[rows]
        own = self.sensors.operator
        self.noise = unresolved_between(own, own, prior.modes.unresolved)
        self.overlap = unresolved_between(own, own, np.broadcast_to(1.0, len(prior.modes.layer)))
        self._truth = cache(self._held_out)
        self._covariance = cache(
            lambda ridge, seasonality: self.record.covariance(Tuning(ridge, 0, seasonality))
        )
        self._variance = cache(lambda *key: self.cells.variance(self._covariance(*key)))
        self._modal = cache(self._through_modes)

    def _through_modes(self, ridge: float, seasonality: float) -> tuple[np.ndarray, np.ndarray]:
        """The covariance among the sensors, and between them and the cells, before distance is blended in."""
        through = self.sensors.loadings @ self._covariance(ridge, seasonality)
        return through @ self.sensors.loadings.T, through @ self.cells.loadings.T

    def _held_out(self, ridge: float) -> tuple[np.ndarray, np.ndarray]:
        """The anomalies at the sensors and at the cells."""
        anomalies = self.held.scores - self.held.terms @ self.record.moments(ridge).coefficients
        return anomalies @ self.sensors.loadings.T, anomalies @ self.cells.loadings.T

    def _errors(self, tuning: Tuning) -> tuple[np.ndarray, ...]:
        """The held-out errors; and by season, what unresolved variance adds to them and what is explained."""
        among, cross = self._modal(tuning.ridge, tuning.seasonality)
        if locality := tuning.locality:
            own, variance = (
                np.einsum("spp->sp", among).clip(0),
                self._variance(tuning.ridge, tuning.seasonality),
            )
            among = locality.blend(among, self.sensors, self.sensors, (own, own))
            cross = locality.blend(cross, self.sensors, self.cells, (own, variance))
        whiten, seen = condition_on(among + self.noise + tuning.nugget * self.overlap, cross)
        gain = whiten.swapaxes(1, 2) @ seen
        readings, truth = self._truth(tuning.ridge)
        errors = truth.copy()
        for snapshots, own in zip(self.seasons, gain, strict=True):
            errors[snapshots] -= readings[snapshots] @ own
        return errors, np.einsum("spc,spc->sc", self.noise @ gain, gain) + self.unresolved, seen

    def squares(self, tuning: Tuning) -> np.ndarray:
        """[true, claimed][no sensors, all][season]: weighted sums of squared errors."""
        errors, unresolved, seen = self._errors(tuning)
        truth, variance = self._truth(tuning.ridge)[1], self._variance(tuning.ridge, tuning.seasonality)
        true = [
            np.bincount(self.held.season, part**2 @ self.weights, len(self.counts))
            for part in (truth, errors)
        ]
        always, explained = (
            self.unresolved @ self.weights,
            np.einsum("spc,spc->sc", seen, seen) @ self.weights,
        )
        claimed = variance @ self.weights + always
        true = [true[0] + self.counts * always, true[1] + self.counts * (unresolved @ self.weights)]
        return np.array([true, [self.counts * claimed, self.counts * (claimed - explained)]])

    def outcomes(self, tuning: Tuning, rng: np.random.Generator) -> np.ndarray:
        """[squared error, claimed variance][no sensors, all], by snapshot and cell."""
        errors, unresolved, seen = self._errors(tuning)
        season, draws = self.held.season, rng.standard_normal(errors.shape)
        claimed = self._variance(tuning.ridge, tuning.seasonality) + self.unresolved
        left = (claimed - np.square(seen).sum(axis=1)).clip(0)
        unaided = self._truth(tuning.ridge)[1] + draws * np.sqrt(self.unresolved)
        return np.array(
            [
                [unaided**2, (errors + draws * np.sqrt(unresolved[season])) ** 2],
                [claimed[season], left[season]],
            ]
        )


class Validation:
    """`prior` gives the modes and places; its covariance is learnt anew in each fold."""

    def __init__(
        self, prior: Prior, record: Record, weights: np.ndarray, siting: Siting, count: int, seed: int
    ) -> None:
        self.prior, self.record, self.count, self.rng = prior, record, count, np.random.default_rng(seed)
        self.settings, self.siting, layer = record.settings, siting, prior.modes.layer
        layers = np.flatnonzero(np.bincount(layer))
        size = max(PILOT_CELLS // len(layers), PILOT_CELLS_A_LAYER)
        self.pilot = np.sort(
            np.concatenate(
                [spread_sample(np.flatnonzero(layer == index), size, self.rng) for index in layers]
            )
        )
        self.weights = np.zeros(len(weights))
        # A layer's cells count as they do in the field, and never for nothing.
        self.weights[self.pilot] = weights[self.pilot] + 1e-3 / len(weights)
        self.weights /= np.bincount(layer, self.weights).clip(1e-300)[layer] * len(layers)

        snapshots = np.arange(len(record.scores))
        self.blocks = np.array_split(snapshots, min(FOLDS, len(snapshots)))
        self.decorrelation = 1 / (1 - prior.dynamics.local_memory)
        self.tuning = Tuning()
        self._place()
        self._choose(nugget=self.settings.nuggets)
        if record.cycle.seasons > 1:
            self._choose(ridge=self.settings.ridges, seasonality=self.settings.seasonalities)
        self._tune_locality()

    def calibrate(self) -> Calibration:
        """May also raise the nugget: a record shorter than its array seems to be pinned down exactly."""
        settings, layers = self.settings, int(self.prior.modes.layer.max()) + 1
        for nugget in (value for value in settings.nuggets if value >= self.tuning.nugget):
            self.tuning = replace(self.tuning, nugget=nugget)
            outcomes = [fold.outcomes(self.tuning, self.rng) for fold in self.folds]
            squares, claimed = sum(part[:, 1].mean(axis=(1, 2)) for part in outcomes)
            if squares <= MOST_OPTIMISM * claimed + 1e-6:
                break
        independent_states = len(self.record.scores) / (2 * self.decorrelation - 1)
        allowance = settings.allowance + settings.short_allowance / independent_states
        # The whole record overfits less than a fold does, and so claims more, although it errs no more.
        every = np.arange(len(self.record.scores))
        whole = Fold(self, every, every, self.tuning)
        claims = whole.outcomes(self.tuning, self.rng)
        variance, unseen = np.ones((2, layers))
        for layer in range(layers):
            parts = [
                _lively(part[..., fold.cells.layer == layer])
                for part, fold in zip(outcomes, self.folds, strict=True)
            ]
            pooled = np.concatenate(parts, axis=-1)
            if not pooled.size:
                continue
            ratios = _ratios(pooled)
            # The last block is the only one that lies ahead of all that its fold learnt from.
            forward = _ratios(parts[-1]) / ratios if parts[-1].size else 1.0
            if (claimed := _lively(claims[..., whole.cells.layer == layer])[1]).size:
                ratios *= np.minimum(pooled[1].mean(axis=1) / (claimed.mean(axis=1) + 1e-12), 1)
            unaided, sensed = ratios * allowance * np.maximum(forward, 1) ** settings.forward_weight
            left = pooled[1, 1].sum() / pooled[1, 0].sum()
            variance[layer] = (
                max((unaided - sensed * left) / (1 - left), unaided / 2) if left < 0.9 else unaided
            )
            variance[layer] = max(variance[layer], LEAST_CALIBRATION)
            unseen[layer] = max(sensed / variance[layer], LEAST_CALIBRATION)
        return Calibration(variance, unseen)

    def _place(self) -> None:
        self.folds, count = [], len(self.record.scores)
        for held in self.blocks:
            # A block inside the record would be foretold by its neighbours on both sides, as no future is.
            inside = held[0] > 0 and held[-1] < count - 1
            margin = int(min(self.decorrelation, MOST_MARGIN * len(held))) * inside
            rest = np.r_[: max(held[0] - margin, 0), held[-1] + 1 + margin : count]
            self.folds.append(Fold(self, rest, held, self.tuning))
        self._score = cache(self._log_error)

    def _log_error(self, tuning: Tuning) -> float:
        """The log of the held-out variance. It counts for less if the model knows in which seasons that is
        large, and for more if the model overrates what the sensors see.
        """
        counts = sum(fold.counts for fold in self.folds)
        true, claimed = sum(fold.squares(tuning) for fold in self.folds)[..., counts > 0].clip(0) + 1e-9
        counts = counts[counts > 0]
        unaided, sensed = (true / claimed) @ counts / counts.sum()
        score = np.log(sensed) + np.log(claimed[1] / counts) @ counts / counts.sum()
        return float(score + self.settings.optimism_cost * np.log(max(sensed / unaided, 1)) ** 2)

    def _choose(self, **choices: Sequence) -> None:
        """One setting at a time. A tie keeps the value that it has."""
        for name, values in choices.items():
            trials = [replace(self.tuning, **{name: value}) for value in values]
            self.tuning = min(trials, key=lambda trial: (self._score(trial), trial != self.tuning))

    def _tune_locality(self) -> None:
        length, settings, plain = self._correlation_km(), self.settings, self.tuning
        if not length > 0:
            return
        taper_km, kernel_km = (
            [times * length for times in lengths]
            for lengths in (settings.taper_lengths, settings.kernel_lengths)
        )
        # A taper and a kernel are each tried alone first, so that most long records stop here.
        middle = Locality(0.0, taper_km[len(taper_km) // 2], 0.0, kernel_km[len(kernel_km) // 2])
        self._choose(
            locality=(replace(middle, taper_share=FIRST_TAPER), replace(middle, kernel_share=FIRST_KERNEL))
        )
        if self._score(self.tuning) > self._score(plain) - settings.least_local_gain / 4:
            self.tuning = plain
            return
        choices = {
            "taper_share": settings.taper_shares,
            "taper_km": taper_km,
            "kernel_share": settings.kernel_shares,
            "kernel_km": kernel_km,
        }
        self._refine_locality(choices)
        if self._score(self.tuning) > self._score(plain) - settings.least_local_gain:
            self.tuning = plain
            return
        self._place()  # the first sensors stood where the spurious correlations put them
        self._refine_locality(choices)

    def _refine_locality(self, choices: dict[str, Sequence[float]]) -> None:
        for name, values in choices.items():
            self._choose(locality=[replace(self.tuning.locality, **{name: value}) for value in values])
        self._choose(nugget=self.settings.nuggets)

    def _correlation_km(self) -> float:
        """The distance at which the anomalies of one layer's cells stop being alike; NaN if unknown."""
        cells = self.prior.cells(self.pilot)
        covariance = Locality().between(
            cells, cells, self.record.moments(self.tuning.ridge).scatter.sum(axis=0)
        )
        # A basin that rises and falls as a whole would hide the size of its eddies.
        same = cells.layer[:, None] == cells.layer
        centre = np.eye(len(same)) - same / same.sum(axis=1)
        covariance = centre @ covariance @ centre
        std = np.sqrt(covariance.diagonal().clip(1e-30))
        distance = distance_km(cells.points[:, None], cells.points)
        pairs = np.triu(same & (distance > 0))
        if not pairs.any():
            return np.nan
        order = np.argsort(distance[pairs])
        distance, correlation = distance[pairs][order], (covariance / std / std[:, None])[pairs][order]
        edges = np.unique(np.geomspace(1, len(order), 24).astype(int))
        edges = np.r_[0, edges[edges >= min(16, len(order))]]
        apart = np.add.reduceat(correlation, edges[:-1]) / np.diff(edges) < CORRELATED
        return float(
            distance[(edges[:-1] + edges[1:])[apart.argmax()] // 2 if apart.any() else len(order) // 2]
        )


def _half_of_sites(operator: Operator, site: np.ndarray, rng: np.random.Generator) -> Operator:
    own = site[operator.rows[:, 0]]
    return operator[np.isin(own, rng.permutation(np.unique(own))[: max(1, (site[-1] + 1) // 2)])]


def _lively(outcomes: np.ndarray) -> np.ndarray:
    """Those of the cells that vary, with snapshots and cells on one axis."""
    variance = outcomes[1, 0].mean(axis=0)
    lively = (variance > QUIET_CELL * variance.sum() / max(len(variance), 1)) & (variance > 1e-12)
    return outcomes[..., lively].reshape(2, 2, -1)


def _ratios(outcomes: np.ndarray) -> np.ndarray:
    """With no sensors and with all: the factor on the claimed variances that makes the 95% bars hold."""
    squares, claimed = outcomes + 1e-12
    return np.quantile(squares / claimed, COVERED, axis=1) / INTERVAL_STDS**2
