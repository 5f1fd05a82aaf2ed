"""Simulated readings for the codec's tests."""

from pathlib import Path

import numpy as np
import pandas as pd

CODEC_FIXTURES = Path(__file__).parent / "codec" / "fixtures"


def stations(rows=400, count=6, seed=0):
    """Hourly temperatures: a daily cycle and weather that all share, and some noise of each station's own."""
    rng = np.random.default_rng(seed)
    shared = np.column_stack(
        [np.sin(np.arange(rows) * np.pi / 12), 0.2 * rng.normal(size=(rows, 2)).cumsum(0)]
    )
    values = 10 + shared @ rng.normal(1, 0.7, (3, count)) + rng.normal(0, 0.05, (rows, count))
    times = pd.date_range("2020-01-01", periods=rows, freq="h", name="time", unit="us")
    return pd.DataFrame(values.round(3), times, [f"s{number}" for number in range(count)])


def assert_within(decoded, table, bound):
    assert list(decoded.index) == list(table.index)
    assert list(decoded.columns) == list(table.columns)
    np.testing.assert_allclose(decoded.to_numpy(), table.to_numpy(), rtol=0, atol=bound, equal_nan=True)
