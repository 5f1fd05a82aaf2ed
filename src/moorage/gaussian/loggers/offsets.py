"""A mooring's lasting offset and its yearly cycle, told from what the field keeps in a long mean."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from moorage.gaussian.algebra import cholesky, precision_of
from moorage.gaussian.observations import alike

OFFSET_SIZES, OFFSET_SPREAD = np.geomspace(0.25, 16, 19), 0.5  # as multiples of the usual offset
SEASONAL_SHARE = 0.25  # of the varying error: the usual size of each of an offset's two yearly terms
SEASONAL_SPREAD = 1.5  # of the log of that size, which differs greatly between a coast and the open sea
SEASONAL_SLOW = 0.02  # of the anomalies' variance, that a climatology has wrong in each of those
SEASONAL_PARTS, SEASONAL_YEARS = 4, 3  # a mooring must have read in each part of the year, in so many years


class LongMean(NamedTuple):
    mean: np.ndarray  # (readings,)
    precision: np.ndarray  # of its difference from the offsets; 0 for a reading that was never seen


def long_mean(
    vectors: np.ndarray,
    term: np.ndarray,
    signal: np.ndarray,
    error: np.ndarray,
    repeats: float,
    slow: np.ndarray,
) -> LongMean:
    """The coefficient on `term` of vectors (snapshots, readings), by generalised least squares for the gaps.

    `repeats` snapshots are worth one independent one, and `slow` is what any mean keeps of the `signal`.
    """
    information, weighed, count = np.zeros_like(signal), np.zeros(len(signal)), 0
    for group in alike(np.zeros(len(vectors)), vectors, np.zeros(vectors.shape)):
        live = np.flatnonzero(~np.isnan(vectors[group[0]]))
        precision = precision_of((signal + error)[live][:, live])
        information[live[:, None], live] += term[group] @ term[group] * precision
        weighed[live] += precision @ (term[group] @ vectors[group][:, live])
        count += len(group) * bool(len(live))
    seen = information.diagonal() > 0
    among, mean, precision = np.ix_(seen, seen), np.zeros(len(signal)), np.zeros_like(signal)
    covariance = precision_of(information[among])
    mean[seen] = covariance @ weighed[seen]
    precision[among] = precision_of(min(repeats, count) * covariance + slow[among])
    return LongMean(mean, precision)


def infer_offsets(
    sources: list[LongMean], usual: np.ndarray, spread: float = OFFSET_SPREAD
) -> tuple[np.ndarray, np.ndarray]:
    """Each reading's offset, and the covariance that is left of them. `usual` is their prior's root."""
    if not usual.any():
        return np.zeros(len(usual)), np.zeros((len(usual), len(usual)))
    information = np.sum([source.precision for source in sources], axis=0)
    weighed = np.sum([source.precision @ source.mean for source in sources], axis=0)
    # Where the offsets are white and of unit size, each direction is a problem of one number.
    strengths, directions = np.linalg.eigh(usual.T @ information @ usual)
    along = directions.T @ usual.T @ weighed
    variances = 1 / (1 / OFFSET_SIZES[:, None] ** 2 + strengths.clip(0))
    evidence = (np.log(variances / OFFSET_SIZES[:, None] ** 2) + variances * along**2).sum(axis=1) / 2
    variance = chances_of(evidence - (np.log(OFFSET_SIZES) / spread) ** 2 / 2) @ variances
    scaled = usual @ directions
    return scaled @ (variance * along), (scaled * variance) @ scaled.T


def yearly_terms(years: np.ndarray) -> np.ndarray:
    return np.nan_to_num(np.column_stack([np.cos(2 * np.pi * years), np.sin(2 * np.pi * years)]))


def seasonal_offsets(
    anomalies: np.ndarray, years: np.ndarray, signal: np.ndarray, error: np.ndarray, repeats: float
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients on `yearly_terms`, and the mean covariance of what is not known of that cycle.

    Near a coast, a mooring's seasons are often stronger or earlier than those of any cell.
    """
    part = (years * SEASONAL_PARTS).astype(int)
    starts = np.flatnonzero(np.diff(part, prepend=part[0] - 1))
    read = np.logical_or.reduceat(~np.isnan(anomalies), starts)
    counts = [read[part[starts] % SEASONAL_PARTS == at].sum(axis=0) for at in range(SEASONAL_PARTS)]
    # Half of such a cycle is common to the whole array, as along one coast.
    root = np.column_stack([cholesky(error), np.sqrt(error.diagonal())]) / np.sqrt(2)
    usual = SEASONAL_SHARE * root * (np.min(counts, axis=0) >= SEASONAL_YEARS)[:, None]
    if not usual.any():
        return np.zeros((2, len(usual))), np.zeros_like(error)
    centred = anomalies - long_mean(anomalies, np.ones(len(years)), signal, error, repeats, 0 * signal).mean
    found = [
        infer_offsets(
            [long_mean(centred, term, signal, error, repeats, SEASONAL_SLOW * signal)], usual, SEASONAL_SPREAD
        )
        for term in yearly_terms(years).T
    ]
    return np.array([mean for mean, _ in found]), (found[0][1] + found[1][1]) / 2


def complete_blocks(vectors: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each set of readings that some snapshots have: their values, and those readings."""
    groups = alike(np.zeros(len(vectors)), vectors, np.zeros(vectors.shape))
    lives = [np.flatnonzero(~np.isnan(vectors[group[0]])) for group in groups]
    return [(vectors[group][:, live], live) for group, live in zip(groups, lives, strict=True) if len(live)]


def chances_of(log_odds: np.ndarray) -> np.ndarray:
    odds = np.exp(log_odds - log_odds.max())
    return odds / odds.sum()
