"""The paper's study, shortened, from a loopback copy of the archive to the figures."""

import hashlib
import os
from pathlib import Path

import pytest
import yaml
from iap_archive import IapArchive
from study_folder import ROOT, StudyFolder, of_rule

from moorage.data.iap import months

MONTHS = months("1950-01", "1951-04")


def paper_config():
    return yaml.safe_load((ROOT / "config/paper.yaml").read_text("utf-8")) | {"name": "study"}


def shortened(root):
    config = paper_config()
    for dataset in config["datasets"].values():
        dataset["iap"] |= {"root": root, "first": MONTHS[0], "last": MONTHS[-1], "retries": 0}
        dataset["region"] = [20, 40, 170, -170]
    for method in config["methods"][:4]:
        method["options"] |= {"max_iter": 5, "rank": 3, "alpha": None}
    config["methods"] = [method for method in config["methods"] if method not in ("robust", "climatology")]
    config["noises"] = {"snapshots20": config["noises"]["snapshots20"]}
    folds = [{"holdout": 12}, {"blocked": 2, "methods": ["mcc_rss_unit", "qr", "pod", "rs", "sr"]}]
    return config | {"folds": folds, "sensors": 3, "sweep": [2, 4], "draws": 2}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Filled from COBE-SST2 where that file is at hand, and simulated elsewhere."""
    cobe = Path(os.environ.get("MOORAGE_DATA", ""), "cobe_sst2_npac.nc")
    with IapArchive(tmp_path_factory.mktemp("archive"), MONTHS, cobe if cobe.exists() else None) as server:
        yield server


@pytest.fixture(scope="module")
def study(archive, tmp_path_factory):
    """The first run meets a 404, and the second must fetch that file alone."""
    study = StudyFolder(tmp_path_factory.mktemp("paper"))
    archive.fail("salinity_year_1950_month_07", 404)
    failed = study.start(shortened(archive.root), "--keep-going")
    assert failed.returncode != 0
    assert archive.root in failed.stdout and "datasets.salinity.iap.root" in failed.stdout
    assert len(archive.requests) == 2 * len(MONTHS)
    assert '"connections", 4' in failed.stdout or "connections=4" in failed.stdout
    jobs = study.run(shortened(archive.root))
    assert len(archive.requests) == 2 * len(MONTHS) + 1
    assert {trial[0] for trial in of_rule(jobs, "select_sensors")} == {"salinity"}
    return study


def test_both_variables_get_every_figure_and_a_verdict(study):
    for variable in ("temperature", "salinity"):
        figures = {file.stem for file in study.result(f"figures/{variable}").iterdir()}
        assert figures >= {"snapshots", "folds", "maps_snapshots20", "sensors", "mcc_vs_mse", "objective"}
    verdicts = study.table("verdicts")
    assert set(verdicts.query("verdict == 'not tested'")["claim"]) == {
        "Little harm from 20% to 40% outliers",
        "MCC beats MSE on clean data",
    }
    errors = study.table("summary").query("sensors == 3 and fold != 'holdout12' and method == 'mcc_rss_unit'")
    over_folds = verdicts.query("claim == 'Lowest error over folds'").set_index("variable")
    for variable, error in errors.groupby("dataset")["rel_error"].mean().items():
        assert over_folds["measured"][variable].startswith(f"at 20%: mcc_rss {error:#.3g},")
        assert over_folds["reading"][variable] == (
            "outliers as whole snapshots, Sn as a norm, normalisation to unit norm, QR's mean kept"
        )


def test_each_sources_checksum_is_recorded(study, archive):
    served = sorted(archive.folder.rglob("*salinity*.nc"))
    expected = [hashlib.sha256(file.read_bytes()).hexdigest() for file in served]
    assert list(study.table("checksums/salinity")["sha256"]) == expected


def test_another_mirror_fetches_nothing_again(study, archive):
    assert not study.run(shortened(f"{archive.root}mirror/"), "--dry-run")


def test_the_report_has_captions_config_and_versions(study, archive):
    study.run(shortened(archive.root), "--report", "report.html")
    page = (study.folder / "report.html").read_text("utf-8")
    for text in ("Figures 5 and 10", "verdicts.csv", "versions.csv", "timings.csv", "1951-04"):
        assert text in page


def test_a_dry_run_lists_the_whole_study(tmp_path):
    config = paper_config()
    jobs = StudyFolder(tmp_path).run(config, "--dry-run")
    assert len(of_rule(jobs, "download_iap")) == 996 + 984
    assert len(of_rule(jobs, "select_sensors")) == 2 * (11 * 13 + 7 * 6 * 10)
