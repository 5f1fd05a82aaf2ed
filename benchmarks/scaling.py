"""Time and peak memory of `moorage fit`, with its report, against the size of a simulated field.

    python benchmarks/scaling.py [CELLSxSNAPSHOTS ...] [--fault uniform] [--repeats 2] [--cpu]

Each step is a process of its own, timed with its start-up. The table has its best time and its worst peak. A
field needs twice its size under TMPDIR, and PySensors needs three times its size in memory. The default sizes
take about four minutes on two cores.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from command_line import compile_package, measure
from tables import write_table

SIZES = ["100000x1000", "1000000x1000", "10000x15000", "1000x60000"]
WARM_UP = "1000x1000"
SOURCES = 40
STEPS = {
    "start": "import moorage.data.open, xarray",
    "read": "import xarray; xarray.open_zarr('train.zarr').sst.data.sum().compute()",
    "pysensors": """
import pysensors, xarray
values = xarray.load_dataset('train.zarr').sst.values
pysensors.SSPOR(pysensors.basis.SVD(10), n_sensors=10).fit(values.reshape(len(values), -1), quiet=True)
""",
}


def simulated(cells, snapshots):
    """Daily temperatures: a mean, a season, 40 waves that wax and wane, and noise."""
    import dask.array as da
    import numpy as np
    import pandas as pd
    import xarray as xr
    from scipy.signal import lfilter

    rows = round((cells / 2.5) ** 0.5 / 10) * 10
    rows = next(count for count in range(rows, 0, -1) if cells % count == 0)
    lat, lon = np.linspace(-70, 70, rows), np.linspace(0, 360, cells // rows, endpoint=False)
    rng = np.random.default_rng(0)
    order = np.arange(1, SOURCES + 1)[:, None]
    north, east = (
        np.cos(rng.integers(1, 3 + order // 4) * np.radians(axis) + rng.uniform(0, 7, order.shape)).astype(
            "f"
        )
        for axis in (2 * lat, lon)
    )
    strengths = lfilter([0.44], [1, -0.9], rng.normal(size=(snapshots, SOURCES)), axis=0) * 2 / order.T

    def maps(days):
        values = (north.T * strengths[days, None].astype("f")) @ east
        season = np.cos(2 * np.pi * days / 365.25)[:, None] * 4 * np.sin(np.radians(lat))
        values += (28 * np.cos(np.radians(lat)) + season)[..., None].astype("f")
        return values + 0.1 * np.random.default_rng(days[0]).standard_normal(values.shape, "f")

    days = da.arange(snapshots, chunks=max(1, 2**22 // cells))
    chunks = (*days.chunks, len(lat), len(lon))
    values = days.map_blocks(maps, new_axis=(1, 2), chunks=chunks, meta=np.empty((0, 0, 0), "f"))
    coords = {"time": pd.date_range("1980", periods=snapshots), "lat": lat, "lon": lon}
    return xr.DataArray(values, coords, name="sst", attrs={"units": "degC"})


def simulate(size, fault):
    from moorage.data.zarr_store import write_zarr
    from moorage.study.noise import corrupt

    write_zarr(corrupt(simulated(*map(int, size.split("x"))), fault, 0.2), "train.zarr")


def row(size, fault, repeats, cpu):
    cells, snapshots = map(int, size.split("x"))
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, since a child starts with its parent's peak memory.
        measure([sys.executable, Path(__file__).absolute(), "simulate", size, fault], folder, cpu)
        os.sync()  # or the first step would share the machine with the writing of the field
        commands = [[Path(sys.executable).with_name("moorage"), "fit", "train.zarr", "--force"]]
        commands += [[sys.executable, "-c", code] for code in STEPS.values()]
        runs = [[measure(command, folder, cpu) for command in commands] for _ in range(repeats)]
    fit, start, read, peer = (
        (min(seconds for seconds, _ in results), max(peak for _, peak in results))
        for results in zip(*runs, strict=True)
    )
    megabytes = 4 * cells * snapshots / 2**20
    return [
        f"{cells:,} × {snapshots:,}",
        f"{megabytes:,.0f} MB",
        *(f"{seconds:.1f} s, {peak:,.0f} MB" for seconds, peak in (fit, peer)),
        f"{fit[0] / peer[0]:.2f}",
        f"{fit[0] / read[0]:.1f}",
        f"{(fit[1] - start[1]) / megabytes:.2f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sizes", nargs="*", default=SIZES)
    parser.add_argument("--fault", default="zero", help="on a fifth of the values")
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    args = parser.parse_args()
    compile_package()
    row(WARM_UP, args.fault, 1, args.cpu)  # numba compiles once, and keeps the result
    header = [
        "cells × snapshots",
        "size",
        "`moorage fit`",
        "PySensors",
        "× PySensors",
        "× one read",
        "memory × size",
    ]
    write_table("scaling", header, [row(size, args.fault, args.repeats, args.cpu) for size in args.sizes])


if __name__ == "__main__":
    simulate(*sys.argv[2:]) if sys.argv[1:2] == ["simulate"] else main()
