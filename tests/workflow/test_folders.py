"""The real workflow in the folders, and on the files and systems, that users have."""

import base64
import os
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pytest
import xarray as xr
import yaml
import zarr
from study_folder import OSTIA, ROOT, StudyFolder, of_rule

import moorage
from moorage.cli import main
from moorage.study.paths import expand

SMALL = {"methods": ["qr"], "folds": [{"holdout": 42}], "sensors": 3, "figures": False}
CONVERSION = ("--", "results/study/data/d.zarr")


@pytest.fixture(scope="module")
def field():
    return (
        moorage.open_field(expand(OSTIA["path"]), region=OSTIA["region"]).load().rename("sst").drop_encoding()
    )


def snakemake(folder, *arguments):
    command = [sys.executable, "-m", "snakemake", "--cores", "2", *arguments]
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_a_released_folder_gives_the_upgrade_command_and_then_runs_and_reports_its_own_study(tmp_path):
    """The fixture is what `moorage init` of 0.1.0 wrote. Never regenerate it."""
    with tarfile.open(Path(__file__).parent / "fixtures/study-0.1.0.tar.gz") as released:
        released.extractall(tmp_path, filter="data")
    own = {
        "config/mine.yaml": yaml.safe_dump(SMALL | {"datasets": {"my_sea": OSTIA}}),
        "config/config.yaml": (tmp_path / "config/config.yaml").read_text() + "draws: 2\n",
        "workflow/profiles/slurm/config.yaml": "executor: slurm\n",
        "results/demo/summary.csv": "last year's results\n",
    }
    for name, text in own.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    stopped = snakemake(tmp_path, "--configfile", "config/mine.yaml")
    (line,) = [line for line in stopped.stdout.splitlines() if "workflow specific profile" not in line]
    assert stopped.returncode != 0 and "`moorage init --upgrade .`" in line

    for _ in range(2):
        assert main(["init", "--upgrade", str(tmp_path)]) == 0
    assert not list((tmp_path / "workflow").rglob("*.smk"))
    assert (tmp_path / "workflow-0.1.0/workflow/rules/common.smk").exists()
    assert "status-cmd" in (tmp_path / "workflow/profiles/generic/config.yaml").read_text()
    done = snakemake(tmp_path, "--configfile", "config/mine.yaml")
    assert done.returncode == 0, done.stdout
    assert {name: (tmp_path / name).read_text() for name in own} == own

    done = snakemake(tmp_path, "--report", "report.html")
    assert done.returncode == 0, done.stdout
    summary = (tmp_path / "results/mine/summary.csv").read_bytes()
    assert base64.b64encode(summary).decode() in (tmp_path / "report.html").read_text("utf-8")


def test_braces_in_paths_and_a_zarr_store_that_changes_in_place(field, tmp_path):
    field.to_netcdf(tmp_path / "sst {v2}.nc")
    field.to_zarr(tmp_path / "{old} sst.zarr", zarr_format=2)
    config = SMALL | {"datasets": {"file": {"path": "sst {v2}.nc"}, "store": {"path": "{old} sst.zarr"}}}
    study = StudyFolder(tmp_path)
    study.run(config)
    before = study.table("summary").set_index("dataset")["rmse"]
    assert before["store"] == pytest.approx(before["file"], rel=1e-5)

    values = zarr.open_array(tmp_path / "{old} sst.zarr/sst", mode="r+")
    values[:] = 300 + 2 * (values[:] - 300)
    assert of_rule(study.run(config), "convert_to_zarr") == {("store",)}
    assert study.table("baselines/store/holdout42")["rmse"].item() == pytest.approx(
        2 * study.table("baselines/file/holdout42")["rmse"].item(), rel=1e-3
    )


def test_an_edit_to_a_kernel_in_another_file_reaches_the_results(tmp_path):
    """numba's own cache watches only the file of the function that is called."""
    package = tmp_path / "lib/moorage"
    shutil.copytree(Path(moorage.__file__).parent, package, ignore=shutil.ignore_patterns("*.nb?"))
    kernel = "from moorage.blocks.compiled import compiled\n{}\n@compiled\ndef {}():\n    return {}\n"
    (package / "linalg/outer.py").write_text(
        kernel.format("from moorage.linalg.inner import inner", "outer", "inner()")
    )
    with open(package / "methods/qr.py", "a") as method:
        method.write("from moorage.linalg.outer import outer\nprint('the kernel says', outer())\n")
    study, config = StudyFolder(tmp_path), SMALL | {"datasets": {"d": OSTIA}, "warm_start": False}
    for value in (1, 2):
        (package / "linalg/inner.py").write_text(kernel.format("", "inner", value))
        study.run(config, "--", "results/study/trials/d/qr/clean/holdout42", PYTHONPATH=str(package.parent))
        log = tmp_path / "logs/study/select_sensors/d/qr/clean/holdout42.log"
        assert f"the kernel says {value}" in log.read_text()


def test_the_generic_profile_retries_a_job_that_the_scheduler_kills(tmp_path):
    """The scheduler is a stand-in, whose first job dies without a trace."""
    pytest.importorskip("snakemake_executor_plugin_cluster_generic")
    scripts = {
        "sbatch": 'for job; do :; done; if mkdir killed; then echo 1; else sh "$job" >&2; echo 2; fi',
        "squeue": 'case "$*" in *jobs=1) echo TIMEOUT ;; *) echo COMPLETED ;; esac',
    }
    (tmp_path / "bin").mkdir()
    for name, script in scripts.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    study = StudyFolder(tmp_path)
    profile = ("--profile", ROOT / "workflow/profiles/generic", "--seconds-between-status-checks", "1")
    path = f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"
    done = study.start(SMALL | {"datasets": {"d": OSTIA}}, *profile, *CONVERSION, PATH=path)
    assert done.returncode == 0 and "Trying to restart" in done.stdout, done.stdout
    assert xr.open_zarr(study.result("data/d.zarr")).sizes["time"] == 54


def test_a_live_runs_lock_outlasts_the_clearing_of_a_dead_runs(tmp_path):
    """The live run is another workflow in the same folder, of which moorage has no note."""
    (tmp_path / "other.smk").write_text(
        "rule wait:\n  output: 'other'\n  shell: 'touch started; until mv go other; do sleep 0.1; done'"
    )
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": tmp_path}
    study, config, locks = (
        StudyFolder(tmp_path),
        SMALL | {"datasets": {"d": OSTIA}},
        tmp_path / ".snakemake/locks",
    )
    with subprocess.Popen([sys.executable, "-m", "snakemake", "-s", "other.smk", "-c1"], **quiet) as other:
        try:
            while other.poll() is None and not (tmp_path / "started").exists():
                time.sleep(0.02)
            live = set(locks.iterdir())
            study.kill_when(config, lambda: (tmp_path / "logs").exists())
            assert live and set(locks.iterdir()) > live
            study.run(config, "--dry-run")
            assert set(locks.iterdir()) == live
        finally:
            (tmp_path / "go").touch()


def test_a_study_runs_without_the_calls_that_windows_lacks(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import functools, os, psutil, socket, sys\n"
        "if 'moorage.workflow' in sys.orig_argv:\n"
        "    sys.modules['resource'] = None\n"
        "socket.socketpair = functools.partial(socket.socketpair, socket.AF_UNIX)  # for asyncio\n"
        "del os.pwrite, socket.AF_UNIX\n"
    )
    study, path = StudyFolder(tmp_path), os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    study.run(SMALL | {"datasets": {"d": OSTIA}}, *CONVERSION, PYTHONPATH=path)
    assert "MB at the peak" in (tmp_path / "logs/study/convert_to_zarr/d.log").read_text()
