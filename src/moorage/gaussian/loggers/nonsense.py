"""Refusing a table in which most readings cannot be of this field, with the likely cause."""

from __future__ import annotations

import numpy as np

from moorage.errors import InputError
from moorage.gaussian.loggers.health import Series
from moorage.gaussian.loggers.residuals import leave_one_out, mostly

FAR = 4.0  # standard deviations from the climatology, for half of a sensor's readings
ABSURD = 12.0  # the same, where there are too few readings to rule out a true extreme
FEWEST_SENSORS, FEWEST_SNAPSHOTS = 3, 12  # either is enough to rule one out
NEAR = 2.0  # the same, for readings that an explanation has put right
MOVED_GAIN = 3.0  # by which a column's squared misfit must fall at another sensor
SHIFTED_SNAPSHOTS, SHIFTED_MISFIT, SHIFTED_GAIN = 12, 0.75, 0.7  # sound readings have a misfit of 0.53
MANY_SENSORS, SHUFFLED_RANK = 20, 0.3  # the share of the other sensors that a column fits better
SEASON_EVIDENCE = 50.0  # the squared size of a sensor's seasonal cycle, summed over its readings
SHIFTED_READINGS = 30  # fewer may fit a shift by luck
SURVEYED_SNAPSHOTS = 200
PRACTICAL_SALINITY = (28.0, 41.0)


def refuse_nonsense(
    values: np.ndarray, usual: np.ndarray, std: np.ndarray, names: list[str], sure: bool = True
) -> None:
    """`values` and their climatology `usual` are (snapshots, readings); `std` is the anomalies'.

    If that climatology is not `sure`, readings far from it are refused only when a cause explains them.
    """
    rows = np.flatnonzero(~np.isnan(values).all(axis=1))
    rows = rows[:: len(rows) // SURVEYED_SNAPSHOTS + 1]
    read = ~np.isnan(values[rows]).all(axis=0)
    values, usual, std = values[rows][:, read], usual[rows][:, read], std[read]
    names = [name for name, is_read in zip(names, read, strict=True) if is_read]
    if not values.size:
        return

    def share_beyond(limit: float, tried: np.ndarray) -> float:
        """Of the sensors, for half of their readings."""
        beyond = (np.abs(tried - usual) > limit * std).sum(axis=0)
        return float(np.mean(2 * beyond > np.count_nonzero(~np.isnan(values), axis=0)))

    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    one_value = counts.max() > max(counts.sum() / 3, 2)
    if sure and not one_value and len(names) >= FEWEST_SENSORS and share_beyond(1, values) > 0.5:
        _refuse_moved_columns(values, usual, std, names)
    if sure:
        _refuse_reversed_seasons(values, usual, std)
    enough = len(names) >= FEWEST_SENSORS or len(values) >= FEWEST_SNAPSHOTS
    if share_beyond(FAR if enough else ABSURD, values) <= 0.5:
        return
    low, typical, high = np.nanquantile(values, [0.1, 0.5, 0.9])
    explanations = {
        "they look like anomalies: give the full values": values + usual,
        "they look like anomalies from a mean: give the full values": values + usual.mean(axis=0),
        "they look like tenths: divide them by 10": values / 10,
        "they look like hundredths: divide them by 100": values / 100,
        "they look like thousandths: divide them by 1000": values / 1000,
        "they look ten times too small": values * 10,
        "they look like shares of 1, not percentages": values * 100,
    }
    causes = [cause for cause, tried in explanations.items() if share_beyond(NEAR, tried) < 0.5]
    if one_value:
        causes = [
            f"many are {levels[counts.argmax()]:g}, which looks like a fill value or zeros: leave gaps empty"
        ]
    if sure and PRACTICAL_SALINITY[0] < low and high < PRACTICAL_SALINITY[1]:
        causes.append("they look like salinity: choose the right variable")
    if not (causes or sure):
        return
    cause = causes[0] if causes else "check their variable, their units and the order of their columns"
    raise InputError(
        f"most readings (about {typical:.4g}) are far from anything that the design learnt at those sensors "
        f"(about {np.median(usual):.4g}); {cause}"
    )


def refuse_shifted_columns(series: Series, covariance: np.ndarray, names: list[str]) -> None:
    """Columns may have slipped by one under their header, in the design's order or in that of the names."""
    counts = np.count_nonzero(~np.isnan(series.anomalies), axis=1)
    rows = np.flatnonzero(counts >= max(FEWEST_SENSORS, counts.max() / 2))
    if counts[rows].sum() < SHIFTED_READINGS:
        return
    series = series[rows[:: len(rows) // SHIFTED_SNAPSHOTS + 1]]
    values = series.usual + series.scale * series.anomalies

    def misfit(tried: np.ndarray) -> float:
        anomalies, season = (tried - series.usual) / series.scale, np.zeros(len(tried), int)
        found = leave_one_out(covariance[None], season, anomalies, series.noise)
        return float(np.nanmean(np.log1p(found.surprise**2)))

    if (as_given := misfit(values)) < SHIFTED_MISFIT:
        return
    for order in (np.arange(len(names)), np.argsort(names)):
        for shift in (1, -1):
            source = np.roll(order, shift)[np.argsort(order)]
            if misfit(values[:, source]) < SHIFTED_GAIN * min(as_given, 2 * SHIFTED_MISFIT):
                raise InputError(
                    f"the columns seem shifted by one: {names[source[0]]} holds what {names[0]} would read, "
                    "and so on; check the header"
                )


def _refuse_reversed_seasons(values: np.ndarray, usual: np.ndarray, std: np.ndarray) -> None:
    usual = np.where(np.isnan(values), np.nan, usual)
    read, cycle = (np.nan_to_num(part - np.nanmean(part, axis=0)) / std for part in (values, usual))
    strength = np.square(cycle).sum(axis=0)
    plain = strength > SEASON_EVIDENCE
    if mostly(((read * cycle).sum(axis=0) < -strength / 2) & plain, plain.sum()):
        raise InputError(
            "the readings' seasons are the reverse of the field's; check their dates and their sign"
        )


def _refuse_moved_columns(values: np.ndarray, usual: np.ndarray, std: np.ndarray, names: list[str]) -> None:
    # A cold spell moves every column at once, and may make each resemble a colder place.
    values = values - np.nanmean(values - usual)
    present, values = (~np.isnan(values)).astype(float), np.nan_to_num(values)
    squares = (values**2).sum(axis=0)[:, None] - 2 * values.T @ usual + present.T @ usual**2
    misfit = squares / present.sum(axis=0)[:, None] / std**2 + 1  # (column, sensor)
    home = misfit.argmin(axis=1)
    least = misfit.min(axis=1)
    moved = np.flatnonzero((misfit.diagonal() > MOVED_GAIN * least) & (least < 1 + NEAR**2))
    # Two columns that changed places are mended later. Columns that all resemble one sensor have not moved.
    distinct = len(moved) > max(len(names) / 2, 2) and len(set(home[moved])) > len(moved) * 2 / 3
    # In a large array neighbours are alike, but a column should still fit its own sensor better than most.
    rank = np.median((misfit < misfit.diagonal()[:, None]).mean(axis=1))
    if distinct or (len(names) >= MANY_SENSORS and rank > SHUFFLED_RANK and len(moved) > len(names) / 4):
        worst = moved[(misfit.diagonal() / least)[moved].argmax()]
        raise InputError(
            f"the columns seem shifted or out of order: {len(moved)} of the {len(names)} fit another sensor "
            f"far better than their own, as {names[worst]} fits {names[home[worst]]}; check the header"
        )
