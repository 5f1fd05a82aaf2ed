"""The fitted `robust` model: a Gaussian posterior of the field, given the readings that are credible."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from moorage.cleaning.cycle import SEASONS
from moorage.cleaning.modes import Modes
from moorage.errors import InputError
from moorage.field.clock import Clock
from moorage.gaussian.prior import Prior, Tuning
from moorage.gaussian.screen import alike_snapshots, flag_readings
from moorage.methods.base import Estimate, Model
from moorage.methods.robust.validate import Calibration
from moorage.placement.objective import Goal, index_pattern, index_weights, instrument_variance
from moorage.placement.siting import Siting

LEAST_STD = 1e-4  # in units of scale; single precision cannot promise less


@dataclass(frozen=True, kw_only=True)
class RobustModel(Model):
    modes: Modes
    prior: Prior
    tuning: Tuning
    siting: Siting
    goal: Goal
    cell_calibration: Calibration
    goal_calibration: Calibration
    index_calibration: Calibration | None
    variance: np.ndarray  # (seasons, cells) calibrated, with no reading, in units of scale²
    sites: np.ndarray  # the existing sensors, then the new, then further ones that could be bought
    expected_error: np.ndarray  # of the goal, with the first 0, 1, 2... of `sites`
    loss: np.ndarray  # the rise in it without each sensor

    def estimate(self, readings: np.ndarray, clock: Clock, reading_std: np.ndarray | None = None) -> Estimate:
        if self.prior.cycle.seasons > 1 and not clock.dated:
            raise InputError("the readings have no dates, but the design needs them for its seasonal cycle")
        posterior = Posterior(self, readings, clock, reading_std)
        parts = {} if self.siting.index is None else index_weights(self.modes, self.siting.index)
        return Estimate(
            posterior.fields,
            posterior.flagged,
            {layer: posterior.index(part) for layer, part in parts.items()},
        )

    @property
    def array(self) -> np.ndarray:
        """The sites that have a sensor."""
        return self.sites[: len(self.loss)]

    def usual_readings(self) -> np.ndarray:
        """The mean and standard deviation of each sensor's clean record."""
        modes, rows = self.modes, self.sensors
        variance = np.square(modes.loadings[rows]).sum(axis=1) + modes.unresolved[rows]
        return np.stack([modes.offset[rows], modes.scale[rows] * np.sqrt(variance)])

    def yearly_std(self) -> np.ndarray:
        """Each cell's standard deviation with every reading present, over all seasons."""
        posterior = Posterior(self, np.empty((0, len(self.sensors))), self.modes.clock[:0], None)
        everyone = np.arange(len(self.sensors))
        seasons = range(len(self.variance))
        stds = [posterior.std(season, everyone, posterior.seen_by_all(season)) for season in seasons]
        return np.sqrt(np.mean(np.square(stds, dtype=float), axis=0))


class Posterior:
    def __init__(
        self, model: RobustModel, readings: np.ndarray, clock: Clock, reading_std: np.ndarray | None
    ) -> None:
        modes, prior, rows = model.modes, model.prior, model.sensors
        self.model, self.season = model, prior.cycle.season(clock)
        loadings = modes.loadings[rows].astype(float)
        self.noise = (
            instrument_variance(modes, model.siting, rows)
            if reading_std is None
            else (reading_std / modes.scale[rows]) ** 2
        )
        self.cross = loadings @ prior.covariance
        self.covariance = self.cross @ loadings.T + np.diag(
            modes.unresolved[rows] + prior.nugget + self.noise
        )

        self._recent: dict[tuple[int, bytes], np.ndarray] = {}

        self.scores = prior.mean(clock)
        anomalies = (readings - modes.offset[rows]) / modes.scale[rows] - self.scores @ loadings.T
        self.flagged = flag_readings(
            self.covariance, anomalies, self.season, model.cell_calibration.inflation
        )
        self.live = np.isfinite(anomalies) & ~self.flagged
        # A sensor also sees the part of its own cell that the modes miss.
        self.local = np.zeros(anomalies.shape)
        for group, season, live in alike_snapshots(self.season, self.live):
            weights = np.linalg.solve(
                self.covariance[season][np.ix_(live, live)], anomalies[np.ix_(group, live)].T
            ).T
            self.scores[group] += weights @ self.cross[season, live]
            self.local[np.ix_(group, live)] = weights * (modes.unresolved[rows[live]] + prior.nugget)

    def mean(self, span: slice) -> np.ndarray:
        model, modes = self.model, self.model.modes
        mean = self.scores[span].astype(np.float32) @ modes.loadings.T
        mean[:, model.sensors] += self.local[span]
        mean *= modes.scale
        mean += modes.offset.astype(np.float32)
        return mean

    def fields(self, span: slice) -> tuple[np.ndarray, np.ndarray]:
        mean = self.mean(span)
        std = np.empty_like(mean)
        seen_by_all = lru_cache(1)(self.seen_by_all)  # the groups come season by season
        for group, season, live in alike_snapshots(self.season[span], self.live[span]):
            # A large field is made a few snapshots at a time, and most of them share their error bars.
            known = self._recent.get(key := (season, live.tobytes()))
            std[group] = known = self.std(season, live, seen_by_all(season)) if known is None else known
            if len(self._recent) < 2 * SEASONS:
                self._recent[key] = known
        return mean, std

    def seen_by_all(self, season: int) -> np.ndarray:
        """(sensors, cells): each cell's covariance with the whitened readings."""
        return self._seen(season, np.arange(len(self.noise))).astype(np.float32) @ self.model.modes.loadings.T

    def std(self, season: int, live: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """Each cell's standard deviation when the sensors `live` have a reading, from `seen_by_all`."""
        model, rows = self.model, self.model.sensors[live]
        if len(live) < len(self.noise):
            # Fewer readings span a subspace of the whitened ones.
            seen = (
                np.linalg.qr(np.linalg.cholesky(self.covariance[season])[live].T)[0].T.astype(np.float32)
                @ seen
            )
        variance = model.variance[season] - np.float32(model.cell_calibration.slope) * np.einsum(
            "ji,ji->i", seen, seen
        )
        variance[rows] = np.minimum(variance[rows], self.noise[live])
        return np.sqrt(variance.clip(LEAST_STD**2)) * model.modes.scale

    def index(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The index and its standard deviation, which counts the covariance between cells."""
        model, modes = self.model, self.model.modes
        calibration = model.index_calibration or model.goal_calibration
        pattern, scale = index_pattern(modes, weights), modes.scale[weights.argmax()]
        mean = weights @ modes.offset + scale * (self.scores @ pattern + self.local @ weights[model.sensors])
        bare = model.prior.covariance @ pattern @ pattern + weights**2 @ modes.unresolved
        std = np.empty(len(mean))
        for group, season, live in alike_snapshots(self.season, self.live):
            now, full = (
                bare[season] - np.square(self._seen(season, up) @ pattern).sum()
                for up in (live, np.arange(len(model.sensors)))
            )
            std[group] = scale * np.sqrt(
                max(calibration.slope * now + calibration.excess * full, LEAST_STD**2)
            )
        return mean, std

    def _seen(self, season: int, live: np.ndarray) -> np.ndarray:
        """S such that these readings take Sᵀ S off the modes' covariance."""
        return np.linalg.solve(
            np.linalg.cholesky(self.covariance[season][np.ix_(live, live)]), self.cross[season, live]
        )
