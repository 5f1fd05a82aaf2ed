"""From a record's modes to the mean and covariance of a `Prior`, for any tuning."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np

from moorage.blocks.passes import spread_sample
from moorage.cleaning.cycle import Cycle
from moorage.cleaning.modes import Modes
from moorage.gaussian.algebra import cholesky, eofs_of
from moorage.gaussian.covariance import Locality
from moorage.gaussian.dynamics import MOST_PERSISTENCE, PAIRS_AT_ONCE, Dynamics, decorrelation, learn_dynamics
from moorage.gaussian.layers import layer_patterns
from moorage.gaussian.lead import lasting_persistence
from moorage.gaussian.settings import Settings

METRIC_CELLS = 2048  # that stand for the whole field in a mean square
FEWEST_OBSERVED = 10  # EOFs that count as observed, however few the sensors
TREND_RIDGE = 1.0


@dataclass(frozen=True)
class Tuning:
    """What validation chooses on held-out blocks."""

    ridge: float = 0.3  # on the harmonics, times their order to the fourth
    nugget: float = 0.03  # see `Prior`
    seasonality: float = 0.5  # the share of the covariance that comes from the season's own snapshots
    locality: Locality = field(default_factory=Locality)
    shift: float = 0.0  # further variance of each layer as a whole


@dataclass(frozen=True)
class Moments:
    """Of the modes, about the mean that one ridge gives."""

    coefficients: np.ndarray
    scatter: np.ndarray  # (seasons, modes, modes)
    counts: np.ndarray  # of each season's snapshots


@dataclass
class Record:
    """Some snapshots' scores on the modes. The parts of a record share its arrays, which may be long."""

    cycle: Cycle
    table: np.ndarray  # of the whole record: each snapshot's terms of the cycle, and then its scores
    seasons: np.ndarray  # likewise
    all_steps: np.ndarray
    snapshots: np.ndarray  # those of this part
    shifts: int  # how many of the last modes are shifts of a whole layer
    metric: np.ndarray  # an anomaly a in the modes has the mean square a @ metric @ a over the field
    unobserved: float  # the variance of the strongest EOF that the sensors are too few to observe
    settings: Settings
    shift_correlation: np.ndarray  # (shifts, shifts)
    _moments: dict[float, Moments] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, modes: Modes, sensors: int, settings: Settings) -> Record:
        some = spread_sample(np.arange(len(modes.offset)), METRIC_CELLS, np.random.default_rng(0))
        loadings = modes.loadings[some].astype(float)
        metric, cycle, clock = loadings.T @ loadings / len(some), Cycle.of(modes.clock), modes.clock
        whole = (np.hstack([cycle.terms(clock), modes.scores]), cycle.season(clock), clock.steps)
        record = cls(
            cycle, *whole, np.arange(len(clock)), modes.shifts, metric, 0.0, settings, np.eye(modes.shifts)
        )
        root, scatter = cholesky(metric), record._usual[0]
        variances = np.append(np.linalg.eigvalsh(root.T @ scatter @ root)[::-1] / len(clock), 0)
        first = min(max(sensors, FEWEST_OBSERVED), len(variances) - 1)
        record.unobserved = float(variances[first].clip(0))
        if modes.shifts > 1:  # one for each layer that varies
            patterns, deep = (
                layer_patterns(modes, record._usual[1])[np.unique(modes.layer)],
                settings.deep_share,
            )
            record.shift_correlation = deep * patterns @ patterns.T + (1 - deep) * np.eye(modes.shifts)
        return record

    def __len__(self) -> int:
        return len(self.snapshots)

    @property
    def season(self) -> np.ndarray:
        return self.seasons[self.snapshots]

    @property
    def steps(self) -> np.ndarray:
        return self.all_steps[self.snapshots]

    @cached_property
    def memory(self) -> float:
        """The correlation of the anomalies from one step to the next, over the whole field."""
        total, change = (np.vdot(part, self.metric) for part in self._usual)
        return (
            float(np.clip(1 - len(self) * change / (2 * total), 0, MOST_PERSISTENCE))
            if min(change, total) > 0
            else 0.0
        )

    @property
    def states(self) -> float:
        """How many independent states it holds."""
        return max(1.0, len(self) / decorrelation(self.memory))

    @property
    def has_few_states(self) -> bool:
        """A record that shows the yearly cycle is taken to have enough: its folds need every season."""
        return self.states < self.settings.few_states and not self.cycle.yearly

    @cached_property
    def persistence(self) -> float:
        """Of its last map; see `lead`. Without dates, nothing says how much later a reading is."""
        if not np.isfinite(self.cycle.end):
            return 0.0
        by_step = self.memory ** (1 / (1 + self.settings.hidden_memory / self.states))
        if self.has_few_states or not by_step:
            return by_step
        return min(by_step, lasting_persistence(self.anomalies(self._regress(Tuning().ridge)), self.metric))

    def part(self, snapshots: np.ndarray) -> Record:
        return replace(self, snapshots=self.snapshots[snapshots])

    def covariance(self, tuning: Tuning, seasons: np.ndarray | slice = slice(None)) -> np.ndarray:
        """(seasons, modes, modes)"""
        moments = self.moments(tuning.ridge)
        window = _window(len(moments.counts), self.settings.season_sharpness)
        mix = tuning.seasonality * window + 1 - tuning.seasonality
        mix /= (mix @ moments.counts)[:, None]
        scatter = moments.scatter.reshape(len(mix), -1)
        sizes = mix @ (scatter @ self.metric.ravel()) + 1e-30
        mixed = (mix[seasons] @ scatter).reshape(-1, *self.metric.shape)
        own = len(self.metric) - self.shifts
        shift_variance = self.settings.shift_variance * self.unobserved * self.shifts + tuning.shift
        mixed[:, own:, own:] += np.multiply.outer(
            shift_variance * (sizes / sizes.mean())[seasons], self.shift_correlation
        )
        return mixed

    def anomalies(self, coefficients: np.ndarray) -> np.ndarray:
        """(snapshots, modes) about the mean that has these coefficients."""
        return self.table[self.snapshots] @ _removing(coefficients)

    def dynamics(self, tuning: Tuning, year_round: np.ndarray) -> Dynamics:
        anomalies = self.anomalies(self.moments(tuning.ridge).coefficients)
        learnt = learn_dynamics(anomalies, self.steps, year_round, self.metric, self.shifts, self.settings)
        if not self.has_few_states:
            return learnt
        # Its EOFs are sorted by how they happened to vary in time, which later ones will not repeat.
        return replace(
            learnt, transition=self.memory * np.eye(len(learnt.transition)), local_memory=self.memory
        )

    def moments(self, ridge: float) -> Moments:
        if ridge not in self._moments:
            coefficients = self._regress(ridge)
            removing = _removing(coefficients)
            restored = removing @ self._restoring.T
            scatter = restored.T @ self._blend(self._products, removing) @ restored
            counts = np.bincount(self.season, minlength=self.cycle.seasons)
            self._moments[ridge] = Moments(coefficients, scatter, counts)
        return self._moments[ridge]

    @cached_property
    def _products(self) -> np.ndarray:
        """Each season's sums of products of the table's columns, which give the moments for any ridge."""
        parts = (self.table[self.snapshots[self.season == season]] for season in range(self.cycle.seasons))
        return np.stack([part.T @ part for part in parts])

    @cached_property
    def _change_products(self) -> np.ndarray:
        """The mean products of the columns' changes between successive snapshots, all year round."""
        later = self.snapshots[1:][np.diff(self.steps) == 1]
        products = np.zeros_like(self._products[0])
        for some in np.array_split(later, len(later) // PAIRS_AT_ONCE + 1):
            changes = self.table[some] - self.table[some - 1]
            products += changes.T @ changes / max(len(later), 1)
        return products

    @cached_property
    def _usual(self) -> tuple[np.ndarray, np.ndarray]:
        """About the usual mean: the anomalies' year-round scatter, and the covariance of their changes."""
        removing, products = _removing(self._regress(Tuning().ridge)), self._products.sum(axis=0)
        return removing.T @ products @ removing, removing.T @ self._change_products @ removing

    def _blend(self, products: np.ndarray, removing: np.ndarray) -> np.ndarray:
        """With some of the changes' patterns mixed into each season's `products`, which keep their size."""
        metric = removing @ self.metric @ removing.T
        if not (size := np.vdot(self._change_products, metric)) > 0:
            return products
        sizes, share = np.einsum("...ij,ij->...", products, metric), self.settings.change_share
        return (1 - share) * products + np.multiply.outer(share * sizes / size, self._change_products)

    @cached_property
    def _restoring(self) -> np.ndarray:
        """The map that gives each EOF of the blend the record's own variance, as far as its states show it.

        Changes overstate the quick, small patterns, which real readings' errors would then pass for.
        """
        removing = _removing(self._regress(Tuning().ridge))
        blend = removing.T @ self._blend(self._products.sum(axis=0), removing) @ removing
        eofs, to_amplitudes = eofs_of(blend, self.metric)
        own = np.einsum("ik,ik->k", to_amplitudes, self._usual[0] @ to_amplitudes)
        trust = self.states / (self.states + self.settings.variance_states)
        return np.eye(len(eofs)) + (eofs * (own.clip(0) ** (trust / 2) - 1)) @ to_amplitudes.T

    def _regress(self, ridge: float) -> np.ndarray:
        products, kept = self._products.sum(axis=0), self.settings.trend_kept
        penalty = np.diag(np.r_[0, TREND_RIDGE, ridge * self.cycle.orders**4.0])
        terms = len(penalty)
        coefficients = np.linalg.solve(products[:terms, :terms] + penalty, products[:terms, terms:])
        coefficients[0] += (1 - kept) * self.table[self.snapshots, 1].mean() * coefficients[1]
        coefficients[1] *= kept
        return coefficients


def _removing(coefficients: np.ndarray) -> np.ndarray:
    """The matrix that turns a record's table into its anomalies."""
    return np.vstack([-coefficients, np.eye(coefficients.shape[1])])


@cache
def _window(seasons: int, sharpness: float) -> np.ndarray:
    """How much each season learns from each other one; 1 on average."""
    phase = 2 * np.pi * np.arange(seasons) / seasons
    window = np.exp(sharpness * np.cos(phase[:, None] - phase))
    return window / window.mean()
