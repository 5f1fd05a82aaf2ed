"""How often the 95% interval of `moorage.compare` holds the true difference, on simulated fields with memory.

    python benchmarks/compare.py [--runs 300]

Two arrays are fitted once. They are then compared on many independent later records, and the true
difference is that of their errors pooled over all of those.
"""

import argparse

import numpy as np
import xarray as xr
from scipy.signal import lfilter
from tables import write_table

import moorage

CASES = [(0.5, 60), (0.8, 120), (0.9, 120)]  # the correlation from month to month, and the months compared
MODES, SPIN_UP = 12, 100
LAT, LON = np.arange(0.0, 30, 5), np.arange(150.0, 190, 5)


def simulate(memory, start, months, rng):
    """Waves whose amplitudes are first-order autoregressive, and a little noise."""
    y, x = np.radians(LAT)[:, None], np.radians(LON)
    waves = [np.sin(2 * k * x + k) * np.cos(3 * k * y - k) / k**0.5 for k in range(1, MODES + 1)]
    shocks = rng.normal(size=(SPIN_UP + months, MODES))
    values = np.tensordot(lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks, axis=0)[SPIN_UP:], waves, 1)
    coords = {"time": xr.date_range(start, periods=months, freq="MS"), "lat": LAT, "lon": LON}
    return xr.DataArray(20 + values + rng.normal(0, 0.05, values.shape), coords, name="sst")


def coverage(memory, months, runs):
    """The true difference, the share of intervals that hold it, and their median width."""
    rng = np.random.default_rng(0)
    planned = moorage.fit(simulate(memory, "1950", 480, rng), 3)
    designs = {"planned": planned, "other": planned.replan(0, existing=[(0, 150), (10, 165), (25, 185)])}
    tables = [moorage.compare(designs, simulate(memory, "2000", months, rng)) for _ in range(runs)]
    first, second = np.sqrt(np.mean([table["rmse"] ** 2 for table in tables], axis=0))
    lower, upper = np.transpose([table.loc["other", ["lower", "upper"]] for table in tables]).astype(float)
    return (
        second - first,
        np.mean((lower <= second - first) & (second - first <= upper)),
        np.median(upper - lower),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    runs = parser.parse_args().runs
    rows = []
    for memory, months in CASES:
        true, held, width = coverage(memory, months, runs)
        rows.append([memory, months, f"{true:.3f}", f"{width:.3f}", f"{held:.1%}"])
    header = [
        "monthly correlation",
        "months",
        "true difference",
        "typical width",
        f"held, of {runs} intervals",
    ]
    write_table("compare", header, rows)


if __name__ == "__main__":
    main()
