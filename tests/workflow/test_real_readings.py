"""Moorings' own readings, a cut, a comparison and a user's own method, through the real workflow."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from study_folder import OSTIA, ROOT, StudyFolder, of_rule

import moorage
from moorage.field.units import to_celsius
from moorage.study.paths import expand

REGION = [-3, 3, 200, 230]
POSITIONS = pd.DataFrame(
    {"lat": [0.1, 1.2, -1.9, 0.3, 2.1], "lon": [205.2, 211.1, 217.9, 226.3, 222.0]},
    pd.Index(list("abcde"), name="name"),
)
SEARCH = {"hindsight": True, "space": {"noise": [0, 0.1, 30]}}
CONFIG = {
    "datasets": {
        "d": OSTIA
        | {
            "region": REGION,
            "indices": ["nino3"],
            "moorings": {"positions": "positions.csv", "readings": "readings.csv", "only": list("abcd")},
        }
    },
    "methods": [
        "robust",
        {"name": "robust", "label": "cut", "reduce": {"remove": 2, "keep": "b"}},
        {"name": "peer.py", "search": SEARCH},
    ],
    "folds": [{"until": "2009-09"}],
    "sensors": 0,
    "compare": ["robust", "cut", "peer"],
    "plans": ["cut"],
    "figures": False,
}


@pytest.fixture(scope="module")
def field():
    return to_celsius(moorage.open_field(expand(OSTIA["path"]), region=REGION)).load()


@pytest.fixture(scope="module")
def readings(field):
    """Simulated: the nearest cell, with an error."""
    cells = {
        name: field.sel(latitude=lat, longitude=lon, method="nearest")
        for name, lat, lon in POSITIONS.itertuples()
    }
    table = pd.DataFrame(cells, field["time"].to_index())
    return (table + np.random.default_rng(0).normal(0, 0.3, table.shape)).round(3)


@pytest.fixture(scope="module")
def study(readings, tmp_path_factory):
    pytest.importorskip("pysensors")
    study = StudyFolder(tmp_path_factory.mktemp("moorings"))
    POSITIONS.to_csv(study.folder / "positions.csv")
    readings.to_csv(study.folder / "readings.csv")
    shutil.copy(ROOT / "config/methods/pysensors_peer.py", study.folder / "peer.py")
    study.run(CONFIG, "all", "results/study/maps/d/peer/clean/until2009-09.nc")
    return study


def test_the_scores_are_those_of_the_python_interface_on_the_test_months_readings(study, field, readings):
    design = moorage.load(study.result("trials/d/robust/clean/until2009-09/design.nc"))
    assert (len(design.times), sorted(design.sensors.index)) == (42, list("abcd"))
    rebuilt, truth = design.reconstruct(readings[list("abcd")][42:], indices={"nino3": "nino3"}), field[42:]
    miss = truth.copy(data=rebuilt[field.name].values - truth.values)
    area = np.cos(np.radians(truth["latitude"]))
    row = study.table("summary").set_index("method").loc["robust"]
    assert row["rmse"] == pytest.approx(float((miss**2).weighted(area).mean() ** 0.5), rel=1e-3)
    assert row["promised"] == pytest.approx(design.sensors["expected_error"].iloc[-1], rel=1e-5)
    index_miss = miss.sel(longitude=slice(209.99, None)).weighted(area).mean(["latitude", "longitude"])
    index = study.table("parts").set_index(["method", "variable"]).loc["robust", "nino3"]
    assert index["rmse"] == pytest.approx(float((index_miss**2).mean() ** 0.5), rel=1e-3)


def test_a_cut_is_scored_planned_and_compared(study):
    summary = study.table("summary").set_index("method")
    assert list(summary["placed"]) == [4, 2, 4]
    removed, kept = (set(study.table(f"plans/d/cut/{name}")["id"]) for name in ("removed", "sensors"))
    assert "b" in kept and len(kept) == 2 and removed == set("abcd") - kept
    compared = study.table("comparisons/d/clean/scores").query("quantity == 'surface_temperature'")
    assert list(compared["rmse"]) == pytest.approx(list(summary["rmse"]), rel=1e-4)


def test_hindsight_gives_the_peer_its_best_test_error(study):
    tried = json.loads(study.result("searches/d/peer/clean/until2009-09.json").read_text())["tried"]
    errors = [trial["error"] for trial in tried]
    assert len(set(errors)) == 4
    assert study.table("summary").set_index("method")["rmse"]["peer"] == pytest.approx(min(errors), rel=1e-5)


def test_edits_to_a_method_file_and_to_the_readings_rerun_their_trials(study):
    def rerun_after_editing(name):
        with open(study.folder / name, "a") as file:
            file.write("\n")
        return {job[1] for job in of_rule(study.run(CONFIG, "--dry-run"), "select_sensors")}

    assert rerun_after_editing("peer.py") == {"peer"}
    assert rerun_after_editing("readings.csv") == {"robust", "cut", "peer"}
