"""What the real workflow runs again, and that its results do not depend on how it ran."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from study_folder import OSTIA, StudyFolder, of_rule

import moorage
from moorage.field.units import to_celsius
from moorage.study.paths import expand

CONFIG = {
    "datasets": {"d": OSTIA},
    "methods": ["robust", {"name": "mcc_rss", "options": {"max_iter": 10}}, "qr", "pod"],
    "noises": {"z": {"kind": "zero", "fraction": 0.2, "snr_db": 60}},
    "folds": [{"holdout": 42}],
    "sensors": 4,
    "sweep": [2],
    "draws": 3,
}
AGGREGATION = {"aggregate", "record_run", "plot_errors", "plot_maps", "default"}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    study = StudyFolder(tmp_path_factory.mktemp("a folder's {name}"))
    study.run(CONFIG, "--cores", "1")
    return study


def work_in(jobs):
    return {job for job in jobs if job[0] not in AGGREGATION}


def trial_jobs(method, noise="z", fold="holdout42"):
    return {(rule, "d", method, noise, fold) for rule in ("select_sensors", "reconstruct")}


def test_the_summary_is_this_study_alone_with_its_figures(finished):
    summary = finished.table("summary")
    assert list(summary)[:7] == ["dataset", "method", "noise", "fold", "sensors", "rel_error", "rmse"]
    assert list(summary["method"]) == [name for name in ("robust", "mcc_rss", "qr", "pod") for _ in range(2)]
    assert summary.loc[summary["rel_error"].idxmin(), "method"] == "robust"
    figures = {file.stem for file in finished.result("figures/d").iterdir()}
    assert figures == {"snapshots", "folds", "sensors", "objective", "maps_z", "cells_z"}
    draws = finished.table("trials/d/pod/z/holdout42/scores").query("sensors == 4")["rel_error"]
    assert draws.nunique() == 3
    assert summary.query("method == 'pod' and sensors == 4")["rel_error"].item() == pytest.approx(
        draws.median()
    )


def test_the_error_is_the_saved_designs_on_the_clean_test_months_in_celsius(finished):
    design = moorage.load(finished.result("trials/d/qr/z/holdout42/design.nc"))
    test = to_celsius(moorage.open_field(expand(OSTIA["path"]), region=OSTIA["region"]))[42:].load()
    miss = design.reconstruct(design.sample(test))[test.name] - test
    expected = np.sqrt((miss**2).sum(test.dims[1:]) / (test**2).sum(test.dims[1:])).mean()
    row = finished.table("summary").query("method == 'qr' and sensors == 4")
    assert row["rel_error"].item() == pytest.approx(float(expected), rel=1e-4)
    assert len(design.times) == 42


def test_a_second_run_does_nothing(finished):
    assert not finished.run(CONFIG)


def test_a_new_noise_or_fold_runs_only_its_own_jobs(finished):
    methods = ("robust", "mcc_rss", "qr", "pod")
    jobs = finished.run(CONFIG | {"noises": {"clean": {}} | CONFIG["noises"]}, "--dry-run")
    new = {("inject_noise", "d", "clean", "holdout42")}.union(
        *(trial_jobs(name, "clean") for name in methods)
    )
    assert work_in(jobs) == new
    jobs = finished.run(CONFIG | {"folds": [{"blocked": 2}, *CONFIG["folds"]]}, "--dry-run")
    assert {job[-1] for job in work_in(jobs)} == {"block1of2", "block2of2"}
    assert len(of_rule(jobs, "select_sensors")) == 8


def test_one_methods_options_rerun_only_that_method(finished):
    methods = [*CONFIG["methods"][:2], {"name": "qr", "options": {"modes": 2}}, "pod"]
    assert work_in(finished.run(CONFIG | {"methods": methods}, "--dry-run")) == trial_jobs("qr")


@pytest.mark.parametrize(
    ("file", "rerun"),
    [("methods/qr.py", ["qr"]), ("methods/robust/fit.py", ["robust"]), ("plots/maps.py", [])],
)
def test_one_methods_code_reruns_only_that_method(file, rerun, finished, tmp_path):
    shutil.copytree(Path(moorage.__file__).parent, tmp_path / "moorage")
    with open(tmp_path / "moorage" / file, "a") as code:
        code.write("EDITED = True\n")
    jobs = finished.run(CONFIG, "--dry-run", PYTHONPATH=str(tmp_path))
    assert work_in(jobs) - {("compile_method", *rerun)} == set().union(*map(trial_jobs, rerun))
    assert ("plot_maps", "d", "z") in jobs


def test_eight_cores_a_kill_and_a_rerun_give_the_same_tables(finished, tmp_path):
    study, config = StudyFolder(tmp_path), CONFIG | {"warm_start": False}
    study.kill_when(config, lambda: any(study.result("trials").glob("d/*/z/holdout42")), "--cores", "8")
    assert not study.result("summary.csv").exists()
    assert not of_rule(study.run(config, "--cores", "8"), "convert_to_zarr")
    for table in ("summary.csv", "snapshots.csv", "sensors.csv", "history.csv"):
        assert study.result(table).read_bytes() == finished.result(table).read_bytes()


def test_a_new_method_runs_only_its_own_jobs_and_a_dropped_one_leaves_the_table(finished):
    """Last, since it changes the folder."""
    before = finished.table("summary").query("method != 'pod'")
    jobs = finished.run(CONFIG | {"methods": [*CONFIG["methods"][:3], "rs"]})
    assert work_in(jobs) == trial_jobs("rs")
    assert finished.table("summary").query("method != 'rs'").equals(before)


def test_bad_input_stops_before_any_job_with_one_line(tmp_path):
    done = StudyFolder(tmp_path).start(CONFIG | {"methods": ["qqr"]}, "--workflow-profile", "none")
    assert done.returncode != 0
    assert done.stdout.startswith("moorage: error: study.yaml: methods[0]: unknown method 'qqr'")
    assert len(done.stdout.splitlines()) == 1
    assert not (tmp_path / "results").exists()
