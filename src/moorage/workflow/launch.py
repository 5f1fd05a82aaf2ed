"""What a run needs before its first job: a checked study, and the right Python."""

import json
import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from moorage.errors import InputError
from moorage.files import atomic_path
from moorage.study.config.checks import Extent, check_study
from moorage.study.config.reader import read_study
from moorage.study.config.study import Study
from moorage.template import template_root
from moorage.workflow import SCHEDULER_VARIABLE, fork_server
from moorage.workflow.code import PACKAGE, imported_by
from moorage.workflow.jobs import JOBS
from moorage.workflow.resources import is_short

STATE = Path(".snakemake", "moorage")
_LAST_CONFIG = STATE / "last-config.json"
_IMPORTED_ON_USE = ("dask.array", "zarr", "netCDF4", "scipy.linalg", "moorage.design.store")
_IMPORTED_BY_CODECS = ("sklearn.decomposition", "scipy.optimize", "moorage.study.codec.trial")


def load_study(*_: object) -> NoReturn:
    """The first call of the Snakefile in a folder that moorage 0.1.0 made, whose rules no longer fit."""
    sys.exit("moorage: error: this study's rules are from moorage 0.1.0; run `moorage init --upgrade .` here")


def conda_environment() -> str:
    """The study folder's own, if it has one, or else the one that ships with moorage."""
    own = Path("envs", "moorage.yaml")
    return str(own.absolute() if own.exists() else Path(__file__).parent / own)


def default_config() -> str:
    """With no --configfile, a report is of the study that ran last, and a run is of config/config.yaml."""
    reporting = any(word.split("=")[0] in ("--report", "--reporter") for word in sys.argv)
    own = Path("config", "config.yaml")
    if reporting and _LAST_CONFIG.exists():
        return str(_LAST_CONFIG)
    return str(own if own.exists() else template_root() / own)


def remember_config(config: Mapping[str, Any], study: Study) -> None:
    with atomic_path(_LAST_CONFIG) as draft:
        draft.write_text(json.dumps({**config, "name": study.name}, default=str))


def open_study(config: Mapping[str, Any], files: Sequence[str | Path]) -> tuple[Study, dict[str, Extent]]:
    """The study and the extents of its datasets; a bad one ends the run with one line."""
    try:
        study = read_study(config, files)
        extents = check_study(study, STATE / "extents")
    except InputError as error:
        sys.exit(f"moorage: error: {Path(files[-1]).name}: {' '.join(str(error).split())}")
    if study.dask_scheduler:
        os.environ[SCHEDULER_VARIABLE] = study.dask_scheduler
    return study, extents


def shell_prefix(in_conda: bool) -> str:
    """Makes `python` in a rule the interpreter that runs Snakemake, or else the conda environment's."""
    if sys.platform == "win32":  # the shell is cmd.exe
        prefix = f'set "PATH={Path(sys.executable).parent};%PATH%" && set "PYTHONSAFEPATH=1" && '
    else:
        python = ["env", f"PYTHONPATH={_lone_package()}", "python"] if in_conda else [sys.executable]
        prefix = f'set -euo pipefail; python() ( exec {shlex.join(python)} -P "$@" ); '
    return prefix.replace("{", "{{").replace("}", "}}")


def _lone_package() -> Path:
    """A folder with moorage alone in it, so that every other library is the environment's own."""
    link = (STATE / "lib" / "moorage").absolute()
    if link.resolve() != PACKAGE.resolve():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(PACKAGE, target_is_directory=True)
    return link.parent


def start_fork_server(study: Study, extents: Mapping[str, Extent]) -> None:
    """With the libraries of this study's jobs. Long jobs would gain nothing."""
    if all(is_short(extent.values) for extent in extents.values()):
        methods = sorted({module for entry in study.methods for module in imported_by(entry.name)})
        jobs = [module for module in JOBS.values() if study.codec or ".codec." not in module]
        fork_server.start([*_IMPORTED_ON_USE, *jobs, *methods, *(_IMPORTED_BY_CODECS if study.codec else ())])
