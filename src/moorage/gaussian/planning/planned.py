"""Readings that a plan has yet to take: their covariance, and the error that they would leave."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from moorage.field.clock import Clock
from moorage.gaussian.covariance import unresolved_between
from moorage.gaussian.errors import (
    ALL,
    DEEP_SHARE,
    OFFSET_SHARE,
    SHARED_SHARE,
    ReadingErrors,
    Some,
    usual_error,
)
from moorage.gaussian.observations import Array, Observations
from moorage.gaussian.operator import Operator
from moorage.gaussian.posterior import condition


class Hedge(NamedTuple):
    """How a search departs from the errors that a plan states."""

    error_share: float = 1.0  # of the usual error of real moorings
    # A guess agrees with its neighbours better than the truth would. A cell with the share e of its record
    # guessed, beyond what is usual, is read with a further error of this × e / (1 - e)² times its variance.
    guess_doubt: float = 0.0


NO_HEDGE = Hedge()
MOST_GUESSED = 0.99
SLOPES_AT_ONCE = 3 * 2**23  # of cells on readings; a large field takes its seasons a few at a time


class PlannedReadings:
    """The year-round covariance of readings that might be taken, with their errors.

    `instrument_std` is each cell's independent error, in the field's units. None stands for real moorings.
    """

    def __init__(self, array: Array, instrument_std: np.ndarray | None, hedge: Hedge = NO_HEDGE) -> None:
        prior, operator = array.prior, array.operator
        self.prior, self.probes, self._correlation = prior, array.probes, array.error_correlation
        real = operator.weights.any(axis=1)
        self._usual, self._noise = np.zeros((2, len(array)))  # a mooring's error, and independent variance
        if instrument_std is None:
            self._usual = hedge.error_share * usual_error(prior, self.probes) * real
        else:
            slope = prior.transform.slope(operator(prior.modes.offset), self.probes.layer)
            self._noise = (operator(instrument_std) / (array.scale * slope)) ** 2
        self._noise += ~real  # padding sees nothing, and so changes nothing
        self._through = self.probes.loadings @ prior.year_round
        self._resolved = np.einsum("pk,pk->p", self._through, self.probes.loadings).clip(0)
        if hedge.guess_doubt and (guessed := prior.modes.cell_guessed) is not None:
            usual_share = min(np.median(guessed[operator.rows[real, 0]]), MOST_GUESSED)
            excess = ((operator(guessed) - usual_share) / (1 - usual_share)).clip(0, MOST_GUESSED)
            variance = self._resolved + operator(prior.modes.unresolved)
            self._noise += hedge.guess_doubt * excess / (1 - excess) ** 2 * variance

    def __len__(self) -> int:
        return len(self.probes)

    def between(self, first: np.ndarray, second: Some = ALL) -> np.ndarray:
        """(first, second), which are positions among the readings."""
        prior, one, other = self.prior, self.probes[first], self.probes[second]
        covariance = self._through[first] @ other.loadings.T
        if prior.locality:
            covariance = prior.locality.blend(
                covariance, one, other, (self._resolved[first], self._resolved[second])
            )
        covariance += unresolved_between(one.operator, other.operator, prior.sensed_variance)
        return covariance + self.errors(first, second)

    def errors(self, first: Some = ALL, second: Some = ALL) -> np.ndarray:
        """The covariance of the errors alone."""
        numbers = np.arange(len(self))
        covariance = (numbers[first, None] == numbers[second]) * self._noise[first, None]
        if self._usual.any():
            shared, own = self._correlation.parts(DEEP_SHARE, first, second)
            correlation = SHARED_SHARE * shared + (1 - SHARED_SHARE + OFFSET_SHARE**2) * own
            covariance += correlation * self._usual[first, None] * self._usual[second]
        return covariance

    def within(self, size: int) -> np.ndarray:
        """(groups, size, size) among each run of `size` readings, which are the layers of one site."""
        probes, locality, count = self.probes, self.prior.locality, len(self) // size

        def products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
            return left.reshape(count, size, -1) @ right.reshape(count, size, -1).swapaxes(1, 2)

        blocks = (1 - locality.kernel_share) * products(self._through, probes.loadings)
        errors = (1 + OFFSET_SHARE**2) * self._usual**2
        for variance in (DEEP_SHARE * errors, locality.kernel_deep * locality.kernel_share * self._resolved):
            deep = np.sqrt(variance)[:, None] * probes.vertical
            blocks += products(deep, deep)
        alone = Operator(probes.operator.rows, probes.operator.weights**2)(self.prior.sensed_variance)
        np.einsum("gii->gi", blocks)[:] = (self._resolved + alone + errors + self._noise).reshape(-1, size)
        return blocks


def planned_std(array: Array, instrument_std: np.ndarray | None) -> np.ndarray:
    """Each cell's RMSE over the seasons, from snapshots that have every reading."""
    prior, count = array.prior, len(array)
    clock: Clock = prior.modes.clock
    last = len(clock) - 1 - np.unique(prior.cycle.season(clock)[::-1], return_index=True)[1]
    errors = ReadingErrors(PlannedReadings(array, instrument_std).errors(), 0.0, np.zeros(count))
    squares = np.zeros(len(prior.points))
    for some in np.array_split(last, min(len(last), 1 + len(last) * count * len(squares) // SLOPES_AT_ONCE)):
        readings = Observations.of(np.zeros((len(some), count)), clock[some], errors)
        squares += np.square(condition(array, readings, "none").fields(slice(None))[1], dtype=float).sum(
            axis=0
        )
    return np.sqrt(squares / len(last))
