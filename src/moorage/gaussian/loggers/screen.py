"""Whether a reading that the others contradict is a fault, or a true extreme.

A true extreme grows, lasts and fades, with the heavy tails of Student's t. A fault jumps to any value:
for one reading, or as an offset that a run of readings shares.
"""

from __future__ import annotations

from math import lgamma, log, pi

import numpy as np

from moorage.gaussian.dynamics import decorrelation
from moorage.gaussian.kalman import Memory
from moorage.gaussian.loggers.residuals import Residuals, mostly

FREEDOM = 5.0  # degrees of freedom of a true residual
FAULT_RANGE = 40.0  # standard deviations over which a false value may fall
LEAST_RATE = 0.003  # of false readings, however few the record shows
RUN_SHARE = 0.3  # of faults, that begin a run
BELIEVED = log(4)  # the odds of being true at which a reading is used
UNTHINKABLE = log(1e-3)  # those below which the error bars need not reach it
LONGEST_EVENT = 10  # decorrelation times; a run that lasts longer is the logger's


def weigh_doubts(
    residuals: Residuals, persistence: np.ndarray, steps: np.ndarray, memory: Memory
) -> tuple[np.ndarray, np.ndarray]:
    """The readings to set aside, and the doubtful ones that may be true, set aside or not."""
    doubtful, surprise = residuals.doubtful, residuals.surprise
    aside, maybe = doubtful.copy(), np.zeros_like(doubtful)
    present = ~np.isnan(surprise)
    rate = _fault_rate(doubtful, present, memory)
    for sensor in np.flatnonzero(doubtful.any(axis=0)):
        read = np.flatnonzero(~np.isnan(surprise[:, sensor]))
        series, suspect = surprise[read, sensor], doubtful[read, sensor]
        # Each residual's correlation with the one before.
        link = np.r_[0, persistence[sensor] ** np.diff(steps[read])] * (memory != "none")
        longest = LONGEST_EVENT * decorrelation(persistence[sensor])
        for run in _runs(suspect, joined=memory != "none"):
            odds, coherent = _log_odds_true(series, link, run, rate[read[run]], look_ahead=memory == "both")
            if memory != "past":
                odds, coherent = (np.full(len(part), part[-1]) for part in (odds, coherent))
            length = np.arange(1, len(odds) + 1) if memory == "past" else len(odds)
            possible = ~residuals.impossible[read[run], sensor] & (length < longest)
            aside[read[run], sensor] = ~((odds > BELIEVED) & possible)
            maybe[read[run], sensor] = (odds > UNTHINKABLE) | (coherent & possible)
    return aside, maybe & ~mostly(residuals.impossible, present.sum(axis=1))[:, None]


def _fault_rate(doubtful: np.ndarray, present: np.ndarray, memory: Memory) -> np.ndarray:
    """For each snapshot, the share of readings that are sudden faults, in as much of the record as counts."""
    onsets = (doubtful & ~np.vstack([np.zeros_like(doubtful[:1]), doubtful[:-1]])).sum(axis=1).cumsum()
    rate = np.maximum(onsets / (present.sum(axis=1).cumsum() + 1 / LEAST_RATE), LEAST_RATE)
    return rate if memory == "past" else np.full(len(rate), rate[-1])


def _runs(suspect: np.ndarray, joined: bool) -> list[slice]:
    """Of successive suspect readings."""
    at = np.flatnonzero(suspect)
    apart = (np.diff(at) > 1) | (not joined)
    return [slice(run[0], run[-1] + 1) for run in np.split(at, np.flatnonzero(apart) + 1)]


def _log_odds_true(
    series: np.ndarray, link: np.ndarray, run: slice, rate: np.ndarray, look_ahead: bool
) -> tuple[np.ndarray, np.ndarray]:
    """After each reading of the run. The reading that follows it counts toward the last.

    And whether its readings agree too well for spikes: a front that passes is as sudden as a logger's offset.
    """
    now, link_now = series[run], link[run]
    before = np.r_[series[run.start - 1] if run.start else 0, now[:-1]]
    true = _log_step(now, before, link_now).cumsum()
    spikes = np.log(rate / FAULT_RANGE).cumsum()
    # Under a shared offset, the readings still move as much as ordinary ones do.
    moves = _log_student(now - before, np.sqrt(2 * (1 - link_now)))
    offset = log(RUN_SHARE * rate[0] / FAULT_RANGE) + np.r_[0, moves[1:].cumsum()]
    odds = true - np.logaddexp(spikes, offset)
    if look_ahead and run.stop < len(series):
        after, link_after = series[run.stop], link[run.stop]
        odds[-1] += _log_step(after, now[-1], link_after) - _log_student(after, 1.0)
    return odds, offset > spikes


def _log_step(now: np.ndarray, before: np.ndarray, link: np.ndarray) -> np.ndarray:
    """The density of a true residual given the one before, after which a wider range is to be expected."""
    unrest = (FREEDOM + (link > 0) * before**2 + (link == 0)) / (FREEDOM + 1)
    return _log_student(now - link * before, np.sqrt((1 - link**2) * unrest))


def _log_student(value: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
    peak = lgamma((FREEDOM + 1) / 2) - lgamma(FREEDOM / 2) - log(FREEDOM * pi) / 2
    return peak - np.log(scale) - (FREEDOM + 1) / 2 * np.log1p((value / scale) ** 2 / FREEDOM)
