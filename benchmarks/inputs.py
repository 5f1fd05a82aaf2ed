"""The readers, beside pandas and xarray reading the same files with no checks. Times are CPU times.

MOORAGE_DATA=folder python benchmarks/inputs.py
"""

import os
import shutil
import tempfile
import time
import timeit
import warnings
from pathlib import Path

import netCDF4
import pandas as pd
import xarray as xr
from tables import write_table

import moorage
from moorage.data.tables import read_table


def compare(task, ours, theirs, peer, repeat=3):
    own, other = (
        min(timeit.repeat(w, timer=time.process_time, number=1, repeat=repeat)) for w in (ours, theirs)
    )
    return task, f"{own:.3f} s", f"`{peer}`", f"{own / other:.2f}"


def tao(folder, repeat):
    files = sorted(folder.glob("*.cdf"))
    return compare(
        f"{len(files)} TAO files",
        lambda: moorage.open_field(folder),
        lambda: [xr.load_dataset(file, decode_times=False) for file in files],
        "xarray.load_dataset",
        repeat,
    )


def ndbc(path):
    return compare(
        f"NDBC text, {len(path.read_text().splitlines()) - 2:,} rows",
        lambda: moorage.open_field(path, "WTMP"),
        lambda: pd.read_csv(path, sep=r"\s+", skiprows=[1], na_values="MM"),
        "pandas.read_csv",
        repeat=9,
    )


def tenfold_tao(source, folder):
    """Each mooring ten times, under other names."""
    for file in source.glob("*.cdf"):
        for copy in range(10):
            with netCDF4.Dataset(shutil.copyfile(file, folder / f"{copy}{file.name}"), "a") as data:
                data.platform_code = f"{copy}{data.platform_code}"
    return folder


def tenfold_ndbc(source, path):
    """The same rows in ten years."""
    names, units, *rows = source.read_text().splitlines(keepends=True)
    path.write_text(
        "".join([names, units, *(f"{year}{row[4:]}" for year in range(2022, 2012, -1) for row in rows)])
    )
    return path


def main(data, scratch):
    cobe, table = data / "cobe_sst2_npac.nc", data / "sensorscope_surface_temp_2min.csv"
    buoy, months = data / "archives" / "44013.txt", scratch / "months"
    months.mkdir()
    sst = xr.load_dataset(cobe).sst.drop_encoding()
    for month in range(120):
        sst[month : month + 1].to_netcdf(months / f"{month}.nc")
    rows = [
        tao(data / "tao", repeat=3),
        tao(tenfold_tao(data / "tao", scratch), repeat=1),
        ndbc(buoy),
        ndbc(tenfold_ndbc(buoy, scratch / "44013.txt")),
        compare(
            "the Sensorscope table",
            lambda: read_table(table),
            lambda: pd.read_csv(table, index_col=0, parse_dates=True),
            "pandas.read_csv",
        ),
        compare(
            "COBE-SST2",
            lambda: moorage.open_field(cobe).load(),
            lambda: xr.load_dataset(cobe),
            "xarray.load_dataset",
        ),
        compare(
            "120 files of a month each",
            lambda: moorage.open_field(months).load(),
            lambda: xr.open_mfdataset(f"{months}/*.nc").load().close(),
            "xarray.open_mfdataset",
        ),
    ]
    write_table("inputs", ["reading", "time", "peer", "ratio to the peer"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, warnings.catch_warnings(action="ignore"):
        main(Path(os.environ["MOORAGE_DATA"]), Path(temporary))
