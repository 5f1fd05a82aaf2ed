"""The scores themselves, on plain arrays of (snapshots, cells). A NaN on either side is skipped."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from moorage.gaussian.posterior import INTERVAL_STDS

MEDIAN_CELLS = 400  # enough for a median to within about 6%, at no cost on a large field
Interval = Sequence[np.ndarray] | None  # its lower and its upper end


def interval_of(mean: np.ndarray, std: np.ndarray | None) -> Interval:
    if std is None:
        return None
    reach = INTERVAL_STDS * std
    return mean - reach, mean + reach


def snapshot_scores(
    truth: np.ndarray, mean: np.ndarray, interval: Interval, weights: np.ndarray, zero: float = 0.0
) -> pd.DataFrame:
    """A row a snapshot.

    `rel_error` is ‖mean − truth‖ / ‖truth − zero‖, `rmse` and `median_error` are weighted, and `coverage`,
    given an interval, is the share of the cells that lie within it.
    """
    error, size = np.subtract(mean, truth, dtype=float), np.subtract(truth, zero, dtype=float)
    median = _weighted_median(error, weights)
    count, weight = np.full(len(error), error.shape[1]), weights.sum()
    if (absent := np.isnan(error)).any():
        error[absent] = size[absent] = 0
        count, weight = np.count_nonzero(~absent, axis=1), ~absent @ weights
    squared = np.square(error, out=error)
    with np.errstate(invalid="ignore", divide="ignore"):
        scores = {
            "rel_error": np.sqrt(squared.sum(axis=1) / np.einsum("tc,tc->t", size, size)),
            "rmse": np.sqrt(squared @ weights / weight),
        }
        if interval is not None:
            scores["coverage"] = np.count_nonzero(_within(truth, interval), axis=1) / count
    return pd.DataFrame(scores | {"median_error": median})


def summarise(scores: pd.DataFrame) -> dict[str, float]:
    """One figure for each of `snapshot_scores`' columns: pooled for `rmse`, and else the mean or median."""
    pooled = {"snapshots": scores["rmse"].count(), "rmse": float((scores["rmse"] ** 2).mean() ** 0.5)}
    means = {name: float(scores[name].mean()) for name in ("rel_error", "coverage") if name in scores}
    return pooled | means | {"median_error": float(scores["median_error"].median())}


def skill(rmse: Any, baseline_rmse: Any) -> Any:
    """The share of the baseline's squared error that is removed: 1 is perfect, and below 0 is worse."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return 1 - np.divide(rmse, baseline_rmse) ** 2


class CellSums:
    """Running sums over snapshots, from which each cell's scores follow."""

    def __init__(self, cells: int) -> None:
        self.count = np.zeros(cells)
        self.sums: dict[str, np.ndarray] = {}

    def add(self, truth: np.ndarray, mean: np.ndarray, interval: Interval, usual: np.ndarray | None) -> None:
        """`usual` is what anomalies depart from."""
        error = np.subtract(mean, truth, dtype=float)
        present = ~np.isnan(error)
        terms = {"error": error, "squared": error**2}
        if interval is not None:
            terms["covered"] = _within(truth, interval)
        if usual is not None:
            x, y = (np.subtract(values, usual, dtype=float) for values in (truth, mean))
            terms |= {"x": x, "y": y, "xx": x * x, "yy": y * y, "xy": x * y}
        self.count += present.sum(axis=0)
        for name, term in terms.items():
            self.sums[name] = self.sums.get(name, 0) + term.sum(axis=0, where=present)

    def scores(self) -> dict[str, np.ndarray]:
        with np.errstate(invalid="ignore", divide="ignore"):
            mean = {name: total / self.count for name, total in self.sums.items()}
            scores = {"bias": mean["error"], "rmse": np.sqrt(mean["squared"])}
            if "xy" in mean:
                variances = (mean["xx"] - mean["x"] ** 2) * (mean["yy"] - mean["y"] ** 2)
                correlation = (mean["xy"] - mean["x"] * mean["y"]) / np.sqrt(variances)
                scores["anomaly_correlation"] = np.where(variances > 0, correlation, np.nan).clip(-1, 1)
        return scores | ({"coverage": mean["covered"]} if "covered" in mean else {})


def _within(truth: np.ndarray, interval: Sequence[np.ndarray]) -> np.ndarray:
    return (interval[0] <= truth) & (truth <= interval[1])


def _weighted_median(error: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each snapshot's median absolute error, over cells picked in proportion to their weights."""
    count = min(MEDIAN_CELLS, len(weights))
    picks = np.searchsorted(np.cumsum(weights) / weights.sum(), (np.arange(count) + 0.5) / count)
    ordered = np.sort(np.abs(error[:, picks]), axis=1)  # gaps sort last
    known, rows = np.count_nonzero(ordered == ordered, axis=1), np.arange(len(error))
    return (ordered[rows, (known - 1) // 2] + ordered[rows, known // 2]) / 2
