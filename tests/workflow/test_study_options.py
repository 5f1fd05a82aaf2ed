"""Constraints, several variables, faulty readings, plans and searches, through the real workflow."""

import json

import numpy as np
import pytest
import xarray as xr
from study_folder import OSTIA, StudyFolder, of_rule

import moorage
from moorage.study.jobs.convert import convert_to_zarr
from moorage.study.jobs.search import search_parameters
from moorage.study.paths import expand
from moorage.study.records import FoldData, inject_noise

NOISE = {"kind": "uniform", "fraction": 0.2, "snr_db": 60, "readings": {}}


@pytest.fixture(scope="module")
def field():
    return moorage.open_field(expand(OSTIA["path"]), region=OSTIA["region"]).load().rename("temp")


def fold_files(field, folder):
    folder.mkdir(exist_ok=True)
    field.drop_encoding().to_netcdf(folder / "field.nc")
    files = {"store": str(folder / "store.zarr"), "noise": str(folder / "noise.json")}
    convert_to_zarr(folder / "field.nc", selection={}, out=files["store"])
    inject_noise(store=files["store"], fold="holdout42", noise=NOISE, seed=1, out=files["noise"])
    return files


def test_constraints_and_faulty_readings_reach_a_study_of_two_variables(field, tmp_path):
    salt = (35 + np.sin(field / 2)).assign_attrs(units="psu")
    xr.Dataset({"temp": field, "salt": salt}).drop_encoding().to_netcdf(tmp_path / "two.nc")
    (tmp_path / "buoys.csv").write_text("name,lat,lon\n=old,0,90\n")
    constraints = {"existing": "buoys.csv", "min_spacing_km": 300}
    config = {
        "datasets": {"d": {"path": "two.nc", "var": ["temp", "salt"]}},
        "methods": [{"name": "robust", "label": "extended", "constraints": constraints}],
        "noises": {"clean": {}, "spiked": {"readings": {"spiked": 1}}},
        "folds": [{"holdout": 42}],
        "sensors": 4,
        "plans": ["extended"],
    }
    study = StudyFolder(tmp_path)
    study.run(config)
    summary = study.table("summary").set_index(["noise", "variable"])
    assert list(summary.loc["clean"].index) == ["temp", "salt"]
    assert set(summary["placed"]) == {5}
    assert summary.loc[("spiked", "temp"), "flagged"] > 0.05 > summary.loc[("clean", "temp"), "flagged"]
    assert "'=old" in set(study.table("sensors")["id"])
    whole = moorage.open_field(tmp_path / "two.nc", ["temp", "salt"])
    direct = moorage.fit(whole, 4, existing=tmp_path / "buoys.csv", min_spacing_km=300)
    assert list(moorage.load(study.result("plans/d/extended/design.nc")).sensors.index) == list(
        direct.sensors.index
    )

    (tmp_path / "buoys.csv").write_text("name,lat,lon\nmoved,0,85\n")
    assert len(of_rule(study.run(config, "--dry-run"), "select_sensors")) == 2


def test_a_named_index_and_candidates_work_as_in_python(tmp_path):
    (tmp_path / "ship.csv").write_text("name,lat,lon\nfar,0,190\nwest,1,225\neast,-1,255\nedge,2,275\n")
    config = {
        "datasets": {"d": OSTIA | {"region": [-3, 3, 185, 276]}},
        "methods": [{"name": "robust", "constraints": {"index": "nino3", "candidates": "$SITES/ship.csv"}}],
        "folds": [{"holdout": 42}],
        "sensors": 2,
        "figures": False,
    }
    study = StudyFolder(tmp_path)
    study.run(config, SITES=str(tmp_path))
    assert set(study.table("sensors")["id"]) == {"west", "east"}
    design = moorage.load(study.result("trials/d/robust/clean/holdout42/design.nc"))
    later = moorage.open_field(expand(OSTIA["path"]), region=[-3, 3, 185, 276])[42:]
    scores = [*study.table("summary")["rmse"], *study.table("parts")["rmse"]]
    assert scores == pytest.approx(list(moorage.evaluate(design, later)["rmse"]), rel=1e-3)


def test_a_trial_uses_the_options_that_its_search_found(tmp_path):
    search = {"space": {"modes": [1, 3]}, "blocks": 1}
    fixed = [{"name": "qr", "label": f"qr{modes}", "options": {"modes": modes}} for modes in (1, 3)]
    config = {
        "datasets": {"d": OSTIA},
        "methods": [{"name": "qr", "options": {"modes": 1}, "search": search}, *fixed],
    }
    study = StudyFolder(tmp_path)
    study.run(config | {"folds": [{"holdout": 42}]}, "--", "results/study/summary.csv")
    found = json.loads(study.result("searches/d/qr/clean/holdout42.json").read_text())
    assert found["error"] == min(trial["error"] for trial in found["tried"])
    errors = study.table("summary").set_index("method")["rel_error"]
    assert errors["qr"] == errors["qr3"] != errors["qr1"]
    assert found["options"] == {"modes": 3}


def test_neither_the_noise_nor_a_bayesian_search_sees_the_test_data(field, tmp_path):
    pytest.importorskip("optuna")
    altered = field.copy()
    altered[42:] *= 3
    method = {"name": "qr", "weights": "area", "options": {}, "constraints": {}}
    search = {"space": {"modes": [1, 8]}, "strategy": "bayes", "trials": 4, "blocks": 1}
    trains, searches = [], []
    for name, record in (("true", field), ("altered", altered)):
        files = fold_files(record, tmp_path / name)
        search_parameters(**files, method=method, search=search, count=8, out=tmp_path / name / "best.json")
        trains.append(FoldData.open(*files.values()).train)
        searches.append(json.loads((tmp_path / name / "best.json").read_text()))
    xr.testing.assert_identical(*trains)
    assert searches[0] == searches[1] and len(searches[0]["tried"]) == 1 + 4
