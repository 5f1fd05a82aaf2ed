"""The command that rules run: `python -m moorage.workflow JOB SETTINGS [--name=FILE ...] [FILE ...]`.

SETTINGS is JSON. It and the named files become the job's keyword arguments, and the other files its
positional ones.
"""

import json
import os
import sys
import time
from contextlib import ExitStack
from importlib import import_module

from moorage.errors import InputError
from moorage.workflow import SCHEDULER_VARIABLE

# Each job is the function of that name in this module.
JOBS = {
    "fetch_month": "moorage.data.download",
    "record_checksums": "moorage.study.jobs.provenance",
    "convert_to_zarr": "moorage.study.jobs.convert",
    "inject_noise": "moorage.study.records",
    "score_baseline": "moorage.study.jobs.baseline",
    "compile_method": "moorage.study.jobs.warm_up",
    "search_parameters": "moorage.study.jobs.search",
    "select_sensors": "moorage.study.jobs.trial",
    "reconstruct": "moorage.study.jobs.cell_maps",
    "plan_array": "moorage.study.jobs.plan",
    "compare_designs": "moorage.study.jobs.comparison",
    "aggregate": "moorage.study.tables",
    "judge_claims": "moorage.study.verdicts",
    "record_run": "moorage.study.jobs.provenance",
    "plot_errors": "moorage.study.figures.errors",
    "plot_maps": "moorage.study.figures.maps",
    **dict.fromkeys(
        ("prepare_stations", "try_codec", "compare_codecs", "judge_codecs", "plot_codecs"),
        "moorage.study.codec.jobs",
    ),
}


def run_job(words: list[str]) -> int:
    job, settings, *paths = words
    named = dict(path[2:].split("=", 1) for path in paths if path.startswith("--"))
    files = [path for path in paths if not path.startswith("--")]
    limit_threads()
    try:
        with ExitStack() as stack:
            if os.environ.get(SCHEDULER_VARIABLE) and job == "select_sensors":
                from moorage.blocks.cluster import use_scheduler

                stack.enter_context(use_scheduler(os.environ[SCHEDULER_VARIABLE]))
            work, started = getattr(import_module(JOBS[job]), job), time.process_time()
            work(*files, **json.loads(settings), **named)
    except (InputError, OSError) as error:
        print(f"moorage: error: {error}", file=sys.stderr)
        return 1
    print(f"done: {time.process_time() - started:.2f} s of CPU, {_peak_bytes() / 1e6:.0f} MB at the peak")
    return 0


def limit_threads() -> None:
    """Snakemake states a job's threads for BLAS, but not for Dask or numba."""
    if threads := os.environ.get("OMP_NUM_THREADS"):
        os.environ.update(DASK_NUM_WORKERS=threads, NUMBA_NUM_THREADS=threads)


def _peak_bytes() -> int:
    try:
        import resource
    except ImportError:  # Windows, where psutil has the peak
        import psutil

        memory = psutil.Process().memory_info()
        return getattr(memory, "peak_wset", memory.rss)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
