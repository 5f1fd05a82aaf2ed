"""What a study ran on, and how long it took."""

import platform
import re
from importlib import metadata
from pathlib import Path

import pandas as pd

from moorage import __version__
from moorage.data.tables import write_table
from moorage.study.tables import TRIAL_KEYS

TABLES_FORMAT = 1
PACKAGES = ("numpy", "scipy", "pandas", "xarray", "dask", "zarr", "numba", "netCDF4", "matplotlib")
_JOB_USE = re.compile(r"done: ([\d.]+) s of CPU, (\d+) MB")


def record_run(*trials: str, snakemake: str, benchmarks: str, logs: str, timings: str, versions: str) -> None:
    """Each trial's folder ends in dataset/method/noise/fold, and so do its benchmark and its log."""
    used = {"moorage": __version__, "results format": TABLES_FORMAT, "python": platform.python_version()}
    used |= {"snakemake": snakemake, **{name: metadata.version(name) for name in PACKAGES}}
    write_table(pd.DataFrame(used.items(), columns=["name", "version"]), versions, index=False)
    rows = []
    for *folders, fold in (Path(trial).parts[-4:] for trial in trials):
        benchmark, log = Path(benchmarks, *folders, f"{fold}.tsv"), Path(logs, *folders, f"{fold}.log")
        # Logs may have been cleared away, and a run killed just as a job ends leaves no benchmark.
        seconds = pd.read_csv(benchmark, sep="\t").loc[0, "s"] if benchmark.exists() else None
        own = _JOB_USE.search(log.read_text(errors="replace")) if log.exists() else None
        rows.append((*folders, fold, seconds, *(own.groups() if own else (None, None))))
    columns = [*TRIAL_KEYS, "seconds", "cpu_seconds", "peak_mb"]
    write_table(pd.DataFrame(rows, columns=columns), timings, index=False)


def record_checksums(*files: str, out: str) -> None:
    from moorage.data.download import checksums

    write_table(checksums(files), out, index=False)
