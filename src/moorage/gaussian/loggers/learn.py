"""Learning the loggers' faults and errors from a record of their readings."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from math import gcd

import numpy as np

from moorage.field.clock import DAYS_IN_YEAR, Clock
from moorage.gaussian.dynamics import decorrelation
from moorage.gaussian.errors import (
    FIELD_LIKE,
    MEMORY,
    OFFSET_SHARE,
    ReadingErrors,
    usual_error,
)
from moorage.gaussian.liveliness import precision_by_layer
from moorage.gaussian.loggers.error_sizes import Sample, estimate_errors
from moorage.gaussian.loggers.health import Fault, Series, find_faults
from moorage.gaussian.loggers.nonsense import refuse_nonsense, refuse_shifted_columns
from moorage.gaussian.loggers.offsets import seasonal_offsets, yearly_terms
from moorage.gaussian.loggers.residuals import (
    LEAST_SURPRISE,
    Limits,
    Residuals,
    leave_one_out,
    mostly,
    residual_memory,
)
from moorage.gaussian.loggers.stuck import stuck_readings
from moorage.gaussian.observations import Array

SAMPLED_WORK = 5e7  # snapshots × readings³, that errors and faults are learnt from
SAMPLED_SNAPSHOTS = (24, 400)  # at least and at most
# Doubts hide large errors, so they are weighed again if those prove this many times the usual variance.
LOOK_AGAIN = 2.0
SEASONAL_LEEWAY = 0.35  # of a sensor's whole variability: the least spread by which nonsense is judged
MONTHS = 12  # in a year; also the fewest snapshots that make a climatology
LEAST_SEASONAL = 0.03  # of the errors' variance
GROSS, RIFE, DOUBTFUL_IF_RIFE = 7.0, 0.05, 3.5  # standard deviations, a share of the readings, deviations
AT_BOUND = 0.5  # in units of scale


@dataclass(frozen=True)
class KnownErrors:
    """Standard deviations in the field's units, by reading."""

    stated: np.ndarray  # independent, and in place of an estimate; NaN where it is to be estimated
    least: np.ndarray  # that an estimate can be
    added: np.ndarray  # (snapshots, readings) on top of either, from a codec or a span covered in part

    @classmethod
    def of(
        cls, shape: tuple[int, ...], stated: np.ndarray | None = None, least: np.ndarray | None = None
    ) -> KnownErrors:
        stated = np.full(shape[1], np.nan) if stated is None else stated
        return cls(stated, np.zeros(shape[1]) if least is None else least, np.zeros(shape))


class Loggers:
    """One record of readings beside the prior. With `screen` off, no reading is doubted."""

    def __init__(
        self, array: Array, values: np.ndarray, clock: Clock, known: KnownErrors, screen: bool
    ) -> None:
        prior, layer = array.prior, array.probes.layer
        self.array, self.values, self.clock, self.screen = array, values, clock, screen
        mean, unit = prior.mean_at(array.operator, clock), array.unit(clock)
        gaussian = prior.transform.forward(values, layer)
        self.slope = unit * prior.transform.slope(np.where(np.isnan(gaussian), mean, gaussian), layer)
        noise = (np.nan_to_num(known.stated) ** 2 + known.added**2) / self.slope**2
        self.series = Series((gaussian - mean) / unit, noise, clock.steps, mean, unit)
        # A record of some weeks cannot say what another season may bring.
        trained = prior.modes.clock
        self.knows_year = len(trained) >= MONTHS and not (trained.dated and np.ptp(trained.years) < 1)
        self.limits = Limits() if self.knows_year else Limits(far=np.inf)
        self.season = prior.cycle.season(clock)
        self.usual = usual_error(prior, array.probes) * np.isnan(known.stated)
        # Until the readings show how alike their depths' errors are, no difference between them is suspect.
        self.usual_covariance = array.error_correlation.varying(deep=0) * np.outer(self.usual, self.usual)
        self.usual_covariance += np.diag((OFFSET_SHARE * self.usual) ** 2)
        # Where validation showed the model to overrate its correlations, loggers must not take the blame.
        calibration = prior.calibration
        surprise = calibration.unseen if calibration.surprise is None else calibration.surprise
        overrated = (surprise[layer] - 1).clip(0)
        misfit = np.sqrt(overrated / precision_by_layer(array.year_round, layer).diagonal())
        self.misfit = np.outer(misfit, misfit) * array.error_correlation.parts(deep=1)[1]
        self.signal = array.year_round + self.misfit
        # A mooring's depths would vouch for a fault that they share, so each layer is first judged apart.
        same_layer = layer[:, None] == layer
        self.witnesses: list[np.ndarray | bool] = [True] if same_layer.all() else [same_layer, True]

    @cached_property
    def lagged(self) -> np.ndarray:
        return self.array.lag_covariance + self.array.prior.dynamics.local_memory * self.misfit

    @cached_property
    def recorded(self) -> np.ndarray:
        """The training record's anomalies at the readings' own times; NaN outside it."""
        trained, clock = self.array.prior.modes.clock, self.clock
        if not (clock.dated and trained.dated and clock.step_days < 1.5 * trained.step_days):
            return np.full(self.values.shape, np.nan)
        reach = clock.step_days / DAYS_IN_YEAR / 4
        at = np.searchsorted(trained.years, clock.years - reach).clip(max=len(trained) - 1)
        return np.where(
            (np.abs(trained.years[at] - clock.years) < reach)[:, None], self.array.history[at], np.nan
        )

    @cached_property
    def persistence(self) -> list[np.ndarray]:
        """Of each reading's residual, before each of the `witnesses`."""
        errors = self.usual_covariance
        covariance, lagged = self.signal + errors, self.lagged + MEMORY * errors
        return [residual_memory(covariance * heard, lagged) for heard in self.witnesses]

    def refuse_nonsense(self, names: list[str]) -> None:
        array, transform, layer = self.array, self.array.prior.transform, self.array.probes.layer
        spread = np.sqrt(array.year_round.diagonal() + self.usual_covariance.diagonal() + LEAST_SURPRISE**2)
        # A coastal mooring's summer may be off by a good part of the yearly cycle.
        spread = np.maximum(
            spread, SEASONAL_LEEWAY * np.linalg.norm(array.operator(array.prior.modes.loadings), axis=1)
        )
        usual, std = transform.moments(self.series.usual.copy(), spread * self.series.scale, layer)
        if self.knows_year:
            refuse_shifted_columns(self.series, self.signal + self.usual_covariance, names)
        refuse_nonsense(self.values, usual, std.mean(axis=0), names, self.knows_year)

    def stuck(self, causal: bool) -> np.ndarray:
        array, transform, layer = self.array, self.array.prior.transform, self.array.probes.layer
        change = np.sqrt(2 * (array.year_round - array.lag_covariance).diagonal().clip(0))
        margin = np.minimum(self.values - transform.lower[layer], transform.upper[layer] - self.values)
        resting = (margin < AT_BOUND * self.slope) | (self.array.history.std(axis=0) < LEAST_SURPRISE)
        return stuck_readings(transform.forward(self.values, layer) / array.scale, change, resting, causal)

    def residuals(self, series: Series, errors: np.ndarray, rows: slice | np.ndarray) -> Iterator[Residuals]:
        """Before each of the `witnesses` in turn. A reading that was doubted is not heard again."""
        covariance, anomalies = self.array.covariance + self.misfit + errors, series.anomalies
        for heard in self.witnesses:
            found = leave_one_out(covariance * heard, self.season[rows], anomalies, series.noise, self.limits)
            yield found
            anomalies = np.where(found.doubtful, np.nan, anomalies)

    def _undoubted(self, series: Series, errors: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The anomalies of these rows, without any that are doubtful under these errors."""
        found = self.residuals(series[rows], errors, rows) if self.screen else []
        return np.where(np.any([part.doubtful for part in found], axis=0), np.nan, series.anomalies[rows])

    def learn(self, series: Series) -> tuple[list[Fault], ReadingErrors]:
        """From an even sample of the record's snapshots."""
        rows = np.flatnonzero(~np.isnan(series.anomalies).all(axis=1))
        most = int(np.clip(SAMPLED_WORK / len(self.array) ** 3, *SAMPLED_SNAPSHOTS))
        # A stride that divides the year would see only some of its seasons.
        rows = rows[:: next(n for n in count(len(rows) // most + 1) if gcd(n, MONTHS) == 1)]
        assumed = self.usual_covariance
        if self.screen and len(rows):
            # Where gross faults are rife, a lesser surprise is more likely a fault than not.
            surprise = np.abs(next(self.residuals(series[rows], assumed, rows)).surprise)
            rife = (surprise > GROSS).sum() > RIFE * np.isfinite(surprise).sum() + 2
            self.limits = replace(self.limits, doubtful=DOUBTFUL_IF_RIFE if rife else Limits().doubtful)
        errors = self._errors(series, rows, assumed)
        faults = []
        if self.screen:
            if (size := self._size(errors)) > LOOK_AGAIN:
                errors = self._errors(series, rows, assumed := size * assumed)
            if faults := self._faults(series[rows], errors):
                series = series.mended(faults)
                errors = self._errors(series, rows, assumed)
        return faults, self._with_seasons(series, rows, assumed, errors)

    def offset_at(self, errors: ReadingErrors, rows: slice) -> np.ndarray:
        if errors.seasonal is None:
            return errors.offset
        return errors.offset + yearly_terms(self.clock.years[rows]) @ errors.seasonal

    def _faults(self, series: Series, errors: ReadingErrors) -> list[Fault]:
        """Each logger is judged as if it were as good as the rest, whose errors a fault may have inflated."""
        size = self._size(errors)
        sound = self.usual_covariance * min(size, np.sqrt(size))
        if size > 1:
            found = leave_one_out(
                (self.signal + sound)[None], np.zeros(len(series.steps), int), series.anomalies, series.noise
            )
            large = (np.abs(found.surprise) > 1).sum(axis=0) > np.isfinite(found.miss).sum(axis=0) / 2
            if mostly(large, np.isfinite(found.miss).any(axis=0).sum()):  # then the rest really are that poor
                sound = self.usual_covariance * size
        lasting = np.diag(OFFSET_SHARE**2 * sound.diagonal())
        covariance, lagged = self.signal + sound + lasting, self.lagged + errors.memory * sound + lasting
        faults: list[Fault] = []
        history, layer = self.array.history, self.array.probes.layer
        for heard in self.witnesses:
            faults += find_faults(series.mended(faults), covariance * heard, lagged, history, layer)
        return faults

    def _with_seasons(
        self, series: Series, rows: np.ndarray, assumed: np.ndarray, errors: ReadingErrors
    ) -> ReadingErrors:
        """A yearly cycle in the offsets is taken out, if it is much of what passed for varying error."""
        if not (len(rows) and errors.covariance.any() and self.array.prior.cycle.yearly):
            return errors
        years, stride = (
            self.clock.years[: len(series.steps)],
            np.median(np.diff(series.steps[rows], prepend=-1)),
        )
        anomalies = self._undoubted(series, assumed, rows)
        noisy = self.signal + np.diag(series.noise[rows].mean(axis=0))
        repeats = decorrelation(np.median(self.persistence[0]) ** stride)
        seasonal, uncertain = seasonal_offsets(anomalies, years[rows], noisy, errors.covariance, repeats)
        if np.square(seasonal).sum() / 2 < LEAST_SEASONAL * errors.covariance.trace():
            return errors
        series = replace(series, anomalies=series.anomalies - yearly_terms(years) @ seasonal)
        # A mooring whose seasons are its own is as likely to have a mean of its own.
        errors = self._errors(
            series, rows, assumed, np.sqrt(np.square(seasonal[:, seasonal.any(axis=0)]).mean())
        )
        return replace(errors, covariance=errors.covariance + uncertain, seasonal=seasonal)

    def with_unseen(self, errors: ReadingErrors) -> ReadingErrors:
        """What a mooring sees more sharply than the analysis does looks just like the field."""
        share = (
            FIELD_LIKE
            * self.array.prior.representation
            * min(np.sqrt(self._size(errors)), 1)
            * (self.usual > 0)
        )
        return replace(errors, covariance=errors.covariance + np.outer(share, share) * self.array.year_round)

    def _size(self, errors: ReadingErrors) -> float:
        """The typical error variance, as a multiple of the usual one."""
        estimated = self.usual > 0
        sizes = errors.covariance.diagonal()[estimated] / self.usual_covariance.diagonal()[estimated]
        return float(np.median(sizes)) if estimated.any() else 0.0

    def _errors(
        self, series: Series, rows: np.ndarray, assumed: np.ndarray, cycle_size: float = 0.0
    ) -> ReadingErrors:
        """Readings that are doubtful under the `assumed` errors take no part."""
        if not self.usual.any():
            return ReadingErrors.none(len(self.array))
        if not len(rows):
            return ReadingErrors(self.usual_covariance, MEMORY, np.zeros(len(self.array)))
        follows = rows[np.diff(series.steps, prepend=-2)[rows] == 1]
        looked, anomalies = np.union1d(rows, follows - 1), series.anomalies.copy()
        anomalies[looked] = self._undoubted(series, assumed, looked)
        present = ~np.isnan(anomalies[rows])
        sample = Sample(
            anomalies=anomalies[rows],
            changes=anomalies[follows] - anomalies[follows - 1],
            against_record=anomalies[rows] - self.recorded[rows],
            noise=(series.noise[rows] * present).sum(axis=0) / present.sum(axis=0).clip(1),
            stride=float(np.median(np.diff(series.steps[rows]))) if len(rows) > 1 else 1.0,
        )
        return estimate_errors(self.array, self.signal, self.lagged, sample, self.usual, cycle_size)
