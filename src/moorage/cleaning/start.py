"""A first look at some rows, from quantiles alone, which holds even if two values in five are false."""

import numpy as np

from moorage.cleaning.model import Cells, Model
from moorage.linalg.gaps import row_quantiles
from moorage.linalg.quantiles import (
    SIGMAS_A_MEDIAN,
    SIGMAS_A_QUARTILE,
    nonzero_sizes,
)

LEAST_SCALE = 0.25  # of the layer's spread
AGREEMENT = 0.1  # two departures that differ by less than this share of their size confirm each other
TWO_SIGMAS = 0.954  # the share of a normal variable within them
NEIGHBOURS = 7  # rows, of which three may mislead
REACH = 2.5  # scales from the neighbours' centre, within which a value agrees with them
OWN_WATERS = 0.15  # a cell with a smaller share of such values is truly apart, as a lake is from the sea


def first_guess(values: np.ndarray, model: Model, snapshots: int) -> Cells:
    """From `values`, which are some or all of a record of so many `snapshots`."""
    centre = row_quantiles(values, 0.5)
    if (empty := np.isnan(centre)).any():  # all its values were false
        others = np.flatnonzero(~empty)
        centre[empty] = np.interp(np.flatnonzero(empty), others, centre[others]) if len(others) else 0
    scale = _robust_scale(values - centre[:, None], model)
    # Most of a short row may be false. Then its good values are those that agree with its neighbours'.
    leaning = np.zeros(len(values), bool)
    if model.odds and not model.along_time and snapshots < model.settings.short_record:
        usual = _running_median(scale)
        agrees = np.abs(values - _running_median(centre)[:, None]) < REACH * usual[:, None]
        leaning = agrees.mean(axis=1) > OWN_WATERS
        centre = np.where(leaning, row_quantiles(np.where(agrees, values, np.nan), 0.5), centre)
        scale = np.where(leaning, usual, scale)

    standardised = (values - centre[:, None]) / scale[:, None]
    across, along = np.zeros((2, len(values)), np.float32)
    if model.along_time:
        along = _correlation(np.diff(standardised, axis=1))
    else:
        across[1:] = _correlation(np.diff(standardised, axis=0) * (values[1:] != values[:-1]))
    if leaning.any():
        across = np.where(leaning & np.roll(leaning, 1), np.maximum(across, _running_median(across)), across)
    return Cells(centre, scale, across, along)


def _robust_scale(departures: np.ndarray, model: Model) -> np.ndarray:
    sizes, least = np.abs(departures), np.float32(LEAST_SCALE * model.spread)
    scale = SIGMAS_A_MEDIAN * row_quantiles(sizes, 0.5)
    # A cell that is mostly ice, or mostly dry, has no median departure. Take those that a neighbour confirms.
    if len(resting := np.flatnonzero(scale < 2 * least)):
        beside = departures[np.where(resting > 0, resting - 1, len(departures) > 1)]
        confirmed = np.abs(departures[resting] - beside) < AGREEMENT * sizes[resting]
        scale[resting] = np.fmax(scale[resting], row_quantiles(sizes[resting] * confirmed, TWO_SIGMAS) / 2)
    return np.fmax(scale, least)


def _correlation(steps: np.ndarray) -> np.ndarray:
    """Of two standardised series, from their smallest differences, which are between good values."""
    size = SIGMAS_A_QUARTILE * row_quantiles(nonzero_sizes(steps), 0.25)
    return np.fmax(1 - size**2 / 2, 0)


def _running_median(values: np.ndarray) -> np.ndarray:
    padded = np.pad(values, NEIGHBOURS // 2, "reflect")
    return row_quantiles(np.lib.stride_tricks.sliding_window_view(padded, NEIGHBOURS), 0.5)
