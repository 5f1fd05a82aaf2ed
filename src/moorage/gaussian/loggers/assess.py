"""From raw readings to `Observations`: refuse nonsense, mend faults, estimate errors, and screen."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from moorage.field.clock import Clock
from moorage.gaussian.errors import (
    ReadingErrors,
)
from moorage.gaussian.kalman import Memory
from moorage.gaussian.loggers.health import Fault
from moorage.gaussian.loggers.learn import KnownErrors, Loggers
from moorage.gaussian.loggers.residuals import (
    LEAST_SURPRISE,
    Residuals,
)
from moorage.gaussian.loggers.screen import weigh_doubts
from moorage.gaussian.observations import Array, Observations

EPOCH_GROWTH = 1.3  # in real time, the loggers are assessed again when the record has grown by this much
UNUSUAL = 2.3  # times its error: a reading that the map misses by more may be of an event
PROVEN_SNAPSHOTS = 48  # in fewer, an event inflates the very error and offset by which it would be judged
UNPROVEN_ERROR = 0.6  # of the usual error, by which it is judged until then
SPIKY_SHARE = 0.05


@dataclass(frozen=True)
class Assessment:
    observations: Observations
    flagged: np.ndarray  # (snapshots, readings) that were set aside
    error: np.ndarray  # by reading, in the field's units
    offset: np.ndarray  # likewise: what was taken off, on average
    status: list[str]


def assess(
    array: Array,
    values: np.ndarray,
    clock: Clock,
    known: KnownErrors,
    names: list[str],
    memory: Memory = "both",
    screen: bool = True,
) -> Assessment:
    """`values` are (snapshots, readings) in the field's units. With `screen` off, every one is believed."""
    loggers = Loggers(array, values, clock, known, screen)
    stuck = np.zeros(values.shape, bool)
    if screen:
        loggers.refuse_nonsense(names)
        stuck = loggers.stuck(causal=memory == "past")
    raw = replace(loggers.series, anomalies=np.where(stuck, np.nan, loggers.series.anomalies))

    epochs, residuals = {}, []
    anomalies, noise, read, tolerance = np.empty((4, *values.shape))
    for rows, seen in _epochs(len(values), memory):
        faults, errors = loggers.learn(raw[:seen])
        epochs[rows.start], mended = loggers.with_unseen(errors), raw[rows].mended(faults)
        offset = loggers.offset_at(errors, rows)
        heard = (~np.isnan(values[:seen])).any(axis=1).sum()  # a forecast's steps prove nothing
        variance, proven = errors.covariance.diagonal(), min(heard / PROVEN_SNAPSHOTS, 1)
        least = (known.least / loggers.slope[rows]) ** 2 * np.isnan(known.stated)
        anomalies[rows], noise[rows] = (
            mended.anomalies - offset,
            mended.noise + (least - variance).clip(0),
        )
        read[rows] = mended.anomalies - proven * offset
        variance = np.minimum(
            variance, proven * variance + (1 - proven) * (UNPROVEN_ERROR * loggers.usual) ** 2
        )
        tolerance[rows] = UNUSUAL * np.sqrt(variance + noise[rows] + LEAST_SURPRISE**2)
        if screen:
            mended = replace(mended, anomalies=anomalies[rows], noise=noise[rows])
            residuals.append(list(loggers.residuals(mended, errors.covariance, rows)))

    aside, maybe = np.zeros((2, *values.shape), bool)
    for at, parts in enumerate(zip(*residuals, strict=True)):
        if any(part.doubtful.any() for part in parts):
            verdicts = weigh_doubts(Residuals.joined(list(parts)), loggers.persistence[at], raw.steps, memory)
            aside, maybe = aside | verdicts[0], maybe | verdicts[1]
    tolerance[aside | ~np.isnan(known.stated) | (not screen)] = np.inf
    tolerance[maybe] = 0

    present = ~np.isnan(anomalies)
    counts, slope = present.sum(axis=0).clip(1), loggers.slope.mean(axis=0)
    unswapped = raw.mended([fault for fault in faults if fault.kind == "swapped"]).anomalies
    return Assessment(
        Observations(np.where(aside, np.nan, anomalies), noise, clock, epochs, read, tolerance),
        flagged=aside | stuck,
        error=np.sqrt(
            _own_variance(errors, faults, known, slope) + (known.added**2 * present).sum(axis=0) / counts
        ),
        offset=np.nansum(unswapped - anomalies, axis=0) / counts * slope,
        status=_statuses(faults, stuck, aside, ~np.isnan(values)),
    )


def _own_variance(
    errors: ReadingErrors, faults: list[Fault], known: KnownErrors, slope: np.ndarray
) -> np.ndarray:
    """Of each reading's error, in the field's units."""
    variance = errors.covariance.diagonal() + errors.seasonal_variance
    for fault in faults:
        variance[fault.reading] += fault.uncertainty**2 * (fault.kind == "noisy")
    return np.where(np.isnan(known.stated), np.maximum(variance * slope**2, known.least**2), known.stated**2)


def _epochs(count: int, memory: Memory) -> list[tuple[slice, int]]:
    """Stretches of snapshots, and how many of the record's first snapshots each may learn from."""
    if memory != "past":
        return [(slice(0, count), count)]
    starts = [0]
    while (following := int(starts[-1] * EPOCH_GROWTH) + 2) < count:
        starts.append(following)
    return [(slice(start, stop), start + 1) for start, stop in pairwise([*starts, count])]


def _statuses(
    faults: list[Fault],
    stuck: np.ndarray,
    aside: np.ndarray,
    present: np.ndarray,
) -> list[str]:
    """Each logger's worst trouble."""
    status = np.full(present.shape[1], "ok", object)
    status[aside.sum(axis=0) > np.maximum(SPIKY_SHARE * present.sum(axis=0), 2)] = "spiky"
    for fault in reversed(faults):
        status[[fault.reading, fault.partner] if fault.kind == "swapped" else fault.reading] = fault.kind
    status[stuck.any(axis=0)] = "stuck"
    status[~present.any(axis=0)] = "silent"
    return status.tolist()
