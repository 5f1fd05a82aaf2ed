"""What a run needs before its first job: a checked study, the right Python, and no dead run's lock."""

import atexit
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from moorage.errors import InputError
from moorage.methods import find_method
from moorage.study.config.checks import Extent, check_study
from moorage.study.config.reader import read_study
from moorage.study.config.study import Study
from moorage.workflow import SCHEDULER_VARIABLE, WARM_VARIABLE
from moorage.workflow.code import PACKAGE
from moorage.workflow.jobs import JOBS
from moorage.workflow.resources import is_short

STATE = Path(".snakemake", "moorage")
_RUNS = STATE / "runs"
_LONGEST_SOCKET_PATH = 107
_IMPORTED_ON_USE = ("dask.array", "zarr", "netCDF4", "scipy.linalg", "moorage.design.store")
_IMPORTED_BY_CODECS = ("sklearn.decomposition", "scipy.optimize", "moorage.study.codec.trial")


def load_study(config: Mapping[str, Any], files: Sequence[str | Path]) -> tuple[Study, dict[str, Extent]]:
    """The study and the extents of its datasets; a bad one ends the run with one line."""
    try:
        study = read_study(config, files)
        return study, check_study(study, STATE / "extents")
    except InputError as error:
        sys.exit(f"moorage: error: {Path(files[-1]).name}: {' '.join(str(error).split())}")


def shell_prefix(study: Study, in_conda: bool) -> str:
    """Makes `python` in a rule the interpreter that runs Snakemake, or else the conda environment's."""
    lines = ["set -euo pipefail"]
    if study.dask_scheduler:
        lines.append(f"export {SCHEDULER_VARIABLE}={shlex.quote(study.dask_scheduler)}")
    if in_conda:
        lines.append(f"export PYTHONPATH={shlex.quote(str(_lone_package()))}")
    interpreter = "python" if in_conda else shlex.quote(sys.executable)
    lines.append(f'python() ( exec {interpreter} -P "$@" )')
    return "; ".join([*lines, ""]).replace("{", "{{").replace("}", "}}")


def _lone_package() -> Path:
    """A folder with moorage alone in it, so that every other library is the environment's own."""
    link = (STATE / "lib" / "moorage").absolute()
    if link.resolve() != PACKAGE.resolve():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(PACKAGE, target_is_directory=True)
    return link.parent


def start_warm_process(study: Study, extents: Mapping[str, Extent]) -> None:
    """Jobs that this process starts from now on are forked from one that has imported their libraries."""
    # Long jobs gain nothing, and elsewhere the system's libraries are not safe to fork.
    if sys.platform != "linux" or not all(is_short(extent.values) for extent in extents.values()):
        return
    folder = tempfile.TemporaryDirectory(prefix="moorage-")  # only this user can enter it
    atexit.register(folder.cleanup)
    address = os.path.join(folder.name, "jobs")
    if len(os.fsencode(address)) > _LONGEST_SOCKET_PATH:
        return
    os.environ[WARM_VARIABLE] = address
    methods = [f"moorage.methods.{find_method(entry.name).module}" for entry in study.entries.values()]
    jobs = [module for module in JOBS.values() if study.codec or ".codec." not in module]
    modules = [*_IMPORTED_ON_USE, *jobs, *methods, *(_IMPORTED_BY_CODECS if study.codec else ())]
    threads = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
    command = [sys.executable, "-P", "-m", "moorage.workflow.warm", address, *modules]
    server = subprocess.Popen(
        command, stdin=subprocess.PIPE, env=os.environ | threads | {"DASK_NUM_WORKERS": "1"}
    )
    atexit.register(server.communicate)


def clear_dead_locks() -> None:
    """Snakemake leaves its lock behind when it is killed, and then refuses to start. Take it away."""
    runs = [note.name.split("@") for note in _RUNS.glob("*")]
    if runs and all(host == socket.gethostname() and _born(int(pid)) != born for host, pid, born in runs):
        shutil.rmtree(Path(".snakemake", "locks"), ignore_errors=True)
        shutil.rmtree(_RUNS, ignore_errors=True)


def note_run() -> None:
    """Say that this process holds a lock on the folder, until it exits in good order."""
    note = (_RUNS / f"{socket.gethostname()}@{os.getpid()}@{_born(os.getpid())}").absolute()
    note.parent.mkdir(parents=True, exist_ok=True)
    note.touch()
    atexit.register(note.unlink, missing_ok=True)


def _born(pid: int) -> str:
    """When a live process began, which tells it from a later one with the same id."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            return f"{process.create_time() - psutil.boot_time():.0f}"
    return ""
