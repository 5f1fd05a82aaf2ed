"""Tuning and calibration on held-out blocks of the training record.

Each fold places sensors of its own, so its errors include the optimism of having chosen the sites.
Readings are perfect here: what real ones add is the error model's to say.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from moorage.blocks.passes import map_threads, spread_sample
from moorage.field.area import distance_km
from moorage.gaussian.covariance import Locality
from moorage.gaussian.learning import Record, Tuning
from moorage.gaussian.operator import Operator
from moorage.gaussian.planning.goal import Goal
from moorage.gaussian.prior import Calibration, Prior
from moorage.methods.robust.calibration import Trial, calibrate
from moorage.methods.robust.fold import Fold, remembered
from moorage.methods.robust.splits import splits_of
from moorage.placement.plan import greedy_readings
from moorage.placement.siting import Siting

PILOT_CELLS, PILOT_CELLS_A_LAYER = 256, 64  # that are scored, in all and at least
FEW_STATES_CELLS = 1024  # in all, where the few held-out states must be made up for in space
MOST_OPTIMISM = 20  # held-out over claimed variance, beyond which the nugget must grow
CORRELATED = 0.4  # the mean correlation that defines the record's correlation length
FIRST_TAPER, FIRST_KERNEL = 0.3, 0.03  # the shares that are tried first

# Each season of each fold costs the cube of the readings. But many readings leave errors that are small in
# extent, so a few snapshots say as much as all would for a small array.
MANY = 64  # readings, beyond which tuning is quick; and sensors, beyond which calibration is too
QUICK_TUNING_SEASONS, QUICK_CALIBRATION_SEASONS = 1, 3  # of each fold


class Validation:
    """`prior` gives the modes and places; its covariance is learnt anew in each fold."""

    def __init__(
        self, prior: Prior, record: Record, weights: np.ndarray, siting: Siting, count: int, seed: int
    ) -> None:
        self.prior, self.record, self.count, self.rng = prior, record, count, np.random.default_rng(seed)
        self.settings, self.siting, layer = record.settings, siting, prior.modes.layer
        layers = np.flatnonzero(np.bincount(layer))
        cells = FEW_STATES_CELLS if record.has_few_states else PILOT_CELLS
        size = max(cells // len(layers), PILOT_CELLS_A_LAYER)
        self.pilot = np.sort(
            np.concatenate(
                [spread_sample(np.flatnonzero(layer == index), size, self.rng) for index in layers]
            )
        )
        self.field_weights, self.weights = weights, np.zeros(len(weights))
        # A layer's cells count as they do in the field, and never for nothing.
        self.weights[self.pilot] = weights[self.pilot] + 1e-3 / len(weights)
        self.weights /= np.bincount(layer, self.weights).clip(1e-300)[layer] * len(layers)

        self.splits = splits_of(record, 1 / (1 - prior.dynamics.local_memory))
        self.tuning = Tuning()
        sensors = len(siting.fixed) + count
        self.many_sensors, self.many_readings = sensors > MANY, sensors * siting.most_layers > MANY
        self._place()
        self._choose(nugget=self.settings.nuggets)
        if record.cycle.seasons > 1:
            if not self.many_sensors:  # which would see any error in the mean for themselves
                self._choose(ridge=self.settings.ridges)
            self._choose(seasonality=self.settings.seasonalities)
        self._tune_locality()

    def calibrate(self) -> Calibration:
        """May also raise the nugget: a record shorter than its array seems to be pinned down exactly."""
        for nugget in (value for value in self.settings.nuggets if value >= self.tuning.nugget):
            self.tuning = replace(self.tuning, nugget=nugget)
            trials = [Trial(fold, fold.outcomes(self.tuning, self.rng)) for fold in self.folds]
            squares, claimed = np.sum([trial.outcomes[:, 1].mean(axis=(1, 2)) for trial in trials], axis=0)
            if squares <= MOST_OPTIMISM * claimed + 1e-6:
                break
        operator = self.folds[-1].operator if self.many_sensors else self._sensors(self.record, 0)
        whole = Fold(self.prior, self.record, self.record, operator, self.weights)
        whole = whole.in_seasons(QUICK_CALIBRATION_SEASONS, 0.5) if self.many_sensors else whole
        return calibrate(trials, Trial(whole, whole.outcomes(self.tuning, self.rng)), self.tuning)

    def _place(self) -> None:
        """Make the folds. Those of a large array share the sensors of the last, which looks forward."""
        parts = [(self.record.part(learnt), self.record.part(held)) for learnt, held in self.splits]
        shared = self._sensors(parts[-1][0], 0) if self.many_sensors else None
        self.folds = [
            Fold(self.prior, part, held, shared or self._sensors(part, int(held.snapshots[0])), self.weights)
            for part, held in parts
        ]
        self._tuned_on = _in_seasons(self.folds, QUICK_TUNING_SEASONS) if self.many_readings else self.folds
        if self.many_sensors:
            self._tuned_on = _in_seasons(self.folds[::2], QUICK_TUNING_SEASONS)
            self.folds = _in_seasons(self.folds, QUICK_CALIBRATION_SEASONS)
        self.known: dict[tuple, float] = {}  # the scores of other folds no longer hold

    def _sensors(self, record: Record, seed: int) -> Operator:
        """What an array reads that is placed from this record alone."""
        prior = replace(self.prior, covariance=record.covariance(self.tuning), locality=self.tuning.locality)
        # A large array would crowd about the few cells that are scored.
        goal = Goal(prior, self.field_weights if self.many_sensors else self.weights)
        operator = greedy_readings(goal, self.siting, self.count)
        if 2 * len(operator) > len(prior.modes.layer):  # some cells must be left to score
            return _half_of_sites(operator, self.siting.site, np.random.default_rng(seed))
        return operator

    @remembered
    def _score(self, tuning: Tuning) -> float:
        """The log of the held-out variance. It counts for less if the model knows in which seasons that is
        large, and for more if the model overrates what the sensors see.
        """
        folds = self._tuned_on
        scored = np.concatenate([fold.held.season for fold in folds])
        counts = np.bincount(scored, minlength=self.record.cycle.seasons)
        squares = (map_threads if self.many_readings else map)(lambda fold: fold.squares(tuning), folds)
        true, claimed = np.sum(list(squares), axis=0)[..., counts > 0].clip(0) + 1e-9
        counts = counts[counts > 0]
        unaided, sensed = (true / claimed) @ counts / counts.sum()
        score = np.log(sensed) + np.log(claimed[1] / counts) @ counts / counts.sum()
        score += self.settings.unaided_weight * np.log(true[0].sum())
        return float(score + self.settings.optimism_cost * np.log(max(sensed / unaided, 1)) ** 2)

    def _choose(self, **choices: Sequence) -> None:
        """One setting at a time. A tie keeps the value that it has."""
        for name, values in choices.items():
            trials = [replace(self.tuning, **{name: value}) for value in values]
            before = None
            while before != self.tuning:
                near, before = trials, self.tuning
                if before in trials:  # downhill from here, and not every value
                    near = trials[max(trials.index(before) - 1, 0) : trials.index(before) + 2]
                self.tuning = min(near, key=lambda trial: (self._score(trial), trial != before))

    def _tune_locality(self) -> None:
        length, settings, plain = self._correlation_km(), self.settings, self.tuning
        if not length > 0:
            return
        taper_km, kernel_km = (
            [times * length for times in lengths]
            for lengths in (settings.taper_lengths, settings.kernel_lengths)
        )
        least_kernel = settings.few_states_kernel * self.record.has_few_states
        least_gain = -np.inf if least_kernel else settings.least_local_gain
        # A taper and a kernel are each tried alone first, so that most long records stop here.
        middle = Locality(
            0.0,
            taper_km[len(taper_km) // 2],
            least_kernel,
            kernel_km[len(kernel_km) // 2],
            settings.deep_share,
        )
        with_kernel = replace(middle, kernel_share=max(FIRST_KERNEL, least_kernel))
        self._choose(locality=(replace(middle, taper_share=FIRST_TAPER), with_kernel))
        if self._score(self.tuning) > self._score(plain) - least_gain / 4:
            self.tuning = plain
            return
        choices = {
            "taper_share": settings.taper_shares,
            "taper_km": taper_km,
            "kernel_share": [share for share in settings.kernel_shares if share >= least_kernel],
            "kernel_km": kernel_km,
        }
        self._refine_locality(choices)
        if self._score(self.tuning) > self._score(plain) - least_gain:
            self.tuning = plain
            return
        if not self.many_sensors:  # which stand everywhere in any case
            self._place()  # the first sensors stood where the spurious correlations put them
            self._refine_locality(choices)

    def _refine_locality(self, choices: dict[str, Sequence[float]]) -> None:
        for name, values in choices.items():
            self._choose(locality=[replace(self.tuning.locality, **{name: value}) for value in values])
        self._choose(nugget=self.settings.nuggets)
        if self.record.has_few_states:  # whose EOFs mix a change of the whole level with passing eddies
            self._choose(shift=self.settings.shifts)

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


def _in_seasons(folds: list[Fold], count: int) -> list[Fold]:
    """Each fold in other seasons, so that together they cover the year."""
    return [fold.in_seasons(count, (at + 0.5) / len(folds)) for at, fold in enumerate(folds)]


def _half_of_sites(operator: Operator, site: np.ndarray, rng: np.random.Generator) -> Operator:
    own = site[operator.rows[:, 0]]
    return operator[np.isin(own, rng.permutation(np.unique(own))[: max(1, (site[-1] + 1) // 2)])]
