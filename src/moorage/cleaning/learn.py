"""Learning a layer's `Model` from a sample of its rows, by alternating rounds of `fit` with power steps."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from moorage.cleaning.fit import Fit, fit_to_neighbours
from moorage.cleaning.model import Model
from moorage.cleaning.settings import Fitting
from moorage.cleaning.survey import RANGE_LEVELS
from moorage.linalg.gaps import row_quantiles
from moorage.linalg.quantiles import (
    SIGMAS_A_MEDIAN,
    SIGMAS_A_QUARTILE,
    nonzero_sizes,
    quantiles,
    some_of,
)

LEAST_RATE = 1e-6  # of false values
WIDEST_RANGE = 10  # interquartile ranges; gross faults must not thin out the density of moderate ones
LEAST_SPREAD = 1e-8  # in the layer's unit, so that no standardised value overflows
REPEATS_A_LEVEL = 20  # values that repeat this often were rounded
LEAST_ANOMALY = 0.01  # of a cell's variance
MOST_VARIANCE = 4  # times the cells' top decile; the few rows that cleaning failed on must not count for more
MOST_SCALE = 2  # times the median; a noisier cell is weighed down, so that it earns no pattern of its own
NO_GAPS_POWER_STEPS = 2


def learn_to_judge(sample: np.ndarray, harmonics: np.ndarray, settings: Fitting) -> Fit:
    """The sample's fit, whose `model` can judge the layer's other rows. `harmonics` are orthonormal."""
    model, span, rounding = _first_model(sample, settings)

    def odds(rate: float) -> float:
        return rate / (1 - rate) / span

    fit = fit_to_neighbours(sample, replace(model, odds=odds(settings.first_rate)))
    without_patterns = fit.repaired.copy()
    for rank in _ranks(sample, settings):
        for _ in range(settings.pattern_rounds):
            model = _improved(fit.model, fit.repaired, fit.cells.scale, harmonics, rounding)
            least = settings.first_rate / 2 if 2 * rank < len(model.strengths) else LEAST_RATE
            fit.model = replace(model, odds=odds(float(np.clip(fit.doubt(), least, settings.most_rate))))
            change = fit.refit(rank)
            fit.judge()
            if change < settings.settled:
                break
    gain = np.sqrt(np.square(fit.repaired - without_patterns).mean())
    fit.model = replace(fit.model, needs_patterns=bool(gain > settings.tolerance * fit.model.anomaly))
    return fit


def learn_to_fill(sample: np.ndarray, harmonics: np.ndarray, settings: Fitting) -> Model:
    """A model that trusts every value, and fills gaps."""
    model, _, rounding = _first_model(sample, settings)
    if not np.isnan(sample).any():
        for _ in range(NO_GAPS_POWER_STEPS):
            model = _improved(model, sample, sample.std(axis=1), harmonics, rounding)
        return model
    fit = fit_to_neighbours(sample, model)
    for rank in _ranks(sample, settings):
        for _ in range(settings.pattern_rounds):
            fit.model = _improved(fit.model, fit.repaired, fit.cells.scale, harmonics, rounding)
            change = fit.refit(rank)
            fit.judge(both_axes=True)
            if change < settings.settled:
                break
    return fit.model


def anomaly_variances(departures: np.ndarray, harmonics: np.ndarray) -> tuple[np.ndarray, float]:
    """What `harmonics` leave of each centred row's variance; and the most that a row should count for."""
    total, seasonal = np.vecdot(departures, departures), departures @ harmonics
    left = np.maximum(total - np.vecdot(seasonal, seasonal), LEAST_ANOMALY * total) / departures.shape[1]
    return left, MOST_VARIANCE * quantiles(left, 0.9)[0] or np.inf


def _ranks(sample: np.ndarray, settings: Fitting) -> list[int]:
    most = min(sample.shape[1] // settings.snapshots_a_pattern, len(sample) // settings.cells_a_pattern)
    return sorted({min(rank, most) for rank in settings.ranks})


def _first_model(sample: np.ndarray, settings: Fitting) -> tuple[Model, float, float]:
    """A trusting model with random patterns, the range of the values, and their step of rounding."""
    times = some_of(sample.shape[1] - 1, settings.settling_snapshots)
    values = sample[:, times]
    departures = values - row_quantiles(values, 0.5)[:, None]
    spread = max(SIGMAS_A_MEDIAN * quantiles(nonzero_sizes(departures), 0.5)[0], LEAST_SPREAD)
    across, along = (
        SIGMAS_A_QUARTILE * quantiles(nonzero_sizes(steps), 0.25)[0] or np.inf
        for steps in (np.diff(departures, axis=0), sample[:, times + 1] - values)
    )
    # Adjacent cells are preferred, since only they expose a fault that lasts.
    along_time = across > settings.close_neighbours * spread and along < settings.closer_in_time * across

    levels = np.unique(values[values == values])
    rounding = quantiles(np.diff(levels), 0.5)[0] if REPEATS_A_LEVEL * len(levels) < values.size else 0.0
    low, high, lower, upper = quantiles(values, *RANGE_LEVELS, 0.25, 0.75)
    span = max(min(high - low, WIDEST_RANGE * max(upper - lower, spread)), spread)
    patterns = np.random.default_rng(0).standard_normal(
        (sample.shape[1], _ranks(sample, settings)[-1]), np.float32
    )
    negligible = max(settings.first_negligible * spread, rounding / 2)
    return (
        Model(settings, spread, negligible, 0.0, along_time, len(sample), patterns=patterns),
        span,
        rounding,
    )


def _improved(
    model: Model, repaired: np.ndarray, scale: np.ndarray, harmonics: np.ndarray, rounding: float
) -> Model:
    """The model after one step of subspace iteration towards the EOFs of `repaired`."""
    departures = repaired - repaired.mean(axis=1, keepdims=True)
    anomaly = float(np.sqrt(np.minimum(*anomaly_variances(departures, harmonics)).mean()))
    anomaly = max(anomaly, LEAST_SPREAD)
    most = MOST_SCALE * quantiles(scale, 0.5)[0] or 1.0
    weight = most / np.maximum(scale, most)
    departures *= weight[:, None]
    basis = np.linalg.qr(departures.T @ (departures @ model.patterns))[0]
    coefficients = (departures @ basis).astype(float)
    strengths, rotation = np.linalg.eigh(coefficients.T @ coefficients / (weight @ weight))
    return replace(
        model,
        anomaly=anomaly,
        negligible=max(model.settings.negligible * anomaly, rounding / 2),
        patterns=basis @ rotation[:, ::-1].astype(np.float32),
        strengths=strengths[::-1].clip(0).astype(np.float32),
    )
