"""The rows that codecs are compared on: one rule for faults, and one set of splits, for every method."""

from __future__ import annotations

import warnings

import numpy as np
import pandas as pd

from moorage.errors import InputError
from moorage.field.fills import without_fills
from moorage.field.units import split_units

TEST_SHARE = 0.2
LEAST_ROWS = 25
SPLITS = ("shuffled", "chronological")


def fills_as_gaps(values: np.ndarray, headings: list[str]) -> np.ndarray:
    columns = zip(values.T, headings, strict=True)
    return np.column_stack([without_fills(column, split_units(heading)[1]) for column, heading in columns])


def without_faults(table: pd.DataFrame) -> pd.DataFrame:
    """Fill values and faults become gaps.

    A fault lies outside its station's 5th to 95th percentile by more than the width of that range.
    """
    values = fills_as_gaps(table.to_numpy(), list(table.columns))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # stations with no readings
        low, high = np.nanpercentile(values, [5, 95], axis=0)
    width = np.where(high > low, high - low, np.inf)
    faults = (values < low - width) | (values > high + width)
    return pd.DataFrame(np.where(faults, np.nan, values), table.index, table.columns)


def complete_rows(table: pd.DataFrame) -> pd.DataFrame:
    return without_faults(table).dropna()


def rows_to_compare(table: pd.DataFrame) -> pd.DataFrame:
    """The complete rows in time order. If they are too few, the stations with most gaps are left out."""
    if table.shape[1] < 2 or len(table) < LEAST_ROWS:
        raise InputError(
            f"a comparison needs 2 stations and {LEAST_ROWS} rows, and the table has {table.shape[1]} and "
            f"{len(table)}; the predictive codec itself works on any table"
        )
    table = without_faults(table).sort_index()
    best_first = np.argsort(-table.count().to_numpy(), kind="stable")
    complete = np.logical_and.accumulate(table.notna().to_numpy()[:, best_first], axis=1).sum(axis=0)
    kept = np.count_nonzero(complete >= LEAST_ROWS)
    if kept < max(2, table.shape[1] / 2):
        raise InputError(
            f"the paper's methods need rows without gaps, and the table has {complete[-1]}; even half its "
            f"stations do not share {LEAST_ROWS}. Compare fewer stations; predictive itself takes gaps"
        )
    if kept < table.shape[1]:
        dropped = table.columns[np.sort(best_first[kept:])]
        warnings.warn(
            f"only {complete[-1]} rows have no gaps, so these stations are left out: {', '.join(dropped)}",
            stacklevel=3,
        )
        table = table.drop(columns=dropped)
    return table.dropna()


def split_rows(count: int, split: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Training and test rows, each in time order."""
    order = np.random.default_rng(seed).permutation(count) if split == "shuffled" else np.arange(count)
    train, test = np.split(order, [count - round(TEST_SHARE * count)])
    return np.sort(train), np.sort(test)
