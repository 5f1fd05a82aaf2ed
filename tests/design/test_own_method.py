"""The manual's example, run in each of the ways that the manual gives."""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml
from simulated_fields import rebuild, smooth_field
from study_folder import ROOT, StudyFolder

import moorage
from moorage.cli import main
from moorage.methods.base import Estimate, Model
from moorage.methods.regression import regress

PAGE = (ROOT / "docs/how-to/own-method.md").read_text("utf-8")
EXAMPLE, AS_AN_OBJECT = re.findall("```python\n(.*?)```", PAGE, re.DOTALL)
(IN_A_STUDY,), (ENTRY_POINT,) = (
    re.findall(f"```{kind}\n(.*?)```", PAGE, re.DOTALL) for kind in ("yaml", "toml")
)
FIELD = smooth_field(200, (6, 8))
TRAIN, TEST = FIELD[:150], FIELD[150:]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "kriging.py").write_text(EXAMPLE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delitem(sys.modules, "kriging", raising=False)
    return tmp_path


def install(folder, monkeypatch):
    (about := folder / "kriging-1.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: kriging\nVersion: 1\n")
    entry = ENTRY_POINT.splitlines()[1].replace('"', "")
    (about / "entry_points.txt").write_text(f"[moorage.methods]\n{entry}\n")
    monkeypatch.syspath_prepend(folder)


def in_a_new_process(code):
    """Its path has the working folder, so that a careless import would succeed."""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_as_an_object_it_is_optimal_interpolation(folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    names = {"moorage": moorage, "field": TRAIN}
    exec(AS_AN_OBJECT, names)
    design = names["design"]

    values = TRAIN.values.reshape(len(TRAIN), -1)
    at = (design.sensors["lat"] / 2 * 8 + (design.sensors["lon"] - 160) / 2).to_numpy(int)
    covariance, mean = np.cov(values.T, bias=True), values.mean(axis=0)
    gain = covariance[:, at] @ np.linalg.inv(covariance[np.ix_(at, at)] + 0.01 * np.eye(5))
    out = rebuild(design, TEST)
    expected = mean + (TEST.values.reshape(len(TEST), -1) - mean)[:, at] @ gain.T
    np.testing.assert_allclose(out["sst"].values.reshape(len(TEST), -1), expected, atol=1e-3)
    left = np.diag(covariance - gain @ covariance[at])
    np.testing.assert_allclose(out["sst_std"][0].values.ravel(), np.sqrt(left), atol=1e-3)
    assert 0.88 < moorage.evaluate(design, TEST)["coverage"].iloc[0] < 0.99
    pd.testing.assert_frame_equal(moorage.fit(TRAIN, **design.request()).sensors, design.sensors)


def test_as_an_entry_point_its_designs_rebuild_anywhere_it_is_installed(folder, monkeypatch):
    install(folder, monkeypatch)
    design = moorage.fit(TRAIN, 3, "kriging")
    design.save("design.nc")
    design.sample(TEST).to_netcdf("readings.nc")
    printed = in_a_new_process("""
import sys, moorage, xarray
design = moorage.load("design.nc")
print("kriging" in sys.modules)
print(design.reconstruct(xarray.load_dataarray("readings.nc"))["sst"].values[-1, 1, 1])
""")
    assert printed == ["False", str(rebuild(design, TEST)["sst"].values[-1, 1, 1])]


def test_as_a_file_it_gets_the_commands_and_the_report(folder, capsys):
    FIELD.to_netcdf("sst.nc")
    Path("ours.csv").write_text("name,lat,lon\nPapa,4.3,165.2\n")
    fit = "fit sst.nc --end 1992-06 --method kriging.py --option noise=0.1 --sensors 3 --existing ours.csv"
    assert main(fit.split()) == 0
    assert "Papa" in Path("plan/report.html").read_text("utf-8")
    table = pd.read_csv("plan/sensors.csv")
    assert table.loc[0, ["id", "lat", "lon", "existing"]].tolist() == ["Papa", 4.3, 165.2, True]
    assert table["existing"].tolist() == [True, False, False, False]

    printed = in_a_new_process("""
import sys, moorage
from moorage.cli import main
sys.stderr = sys.stdout
moorage.load("plan/design.nc").save("copy.nc")
main("sample copy.nc sst.nc --start 1992-07".split())
main("reconstruct copy.nc readings.csv".split())
print("imported", any("kriging" in name for name in sys.modules))
main("evaluate copy.nc sst.nc --start 1992-07 --method kriging.py --out scores.csv".split())
""")
    assert re.fullmatch("moorage: error: .*your own method kriging.py.*--method FILE", printed[1])
    assert printed[2] == "imported False"
    assert 0.88 < pd.read_csv("scores.csv")["coverage"][0] < 0.99


def test_in_a_study(folder):
    FIELD.to_netcdf("sst.nc")
    config = {
        "datasets": {"sst": {"path": "sst.nc"}},
        "sensors": [3],
        "folds": [{"holdout": 150}],
        **yaml.safe_load(IN_A_STUDY),
    }
    study = StudyFolder(folder)
    study.run(config)
    table = study.table("summary")
    assert table["method"].str.contains("kriging").any()


def test_a_design_never_runs_what_its_file_names(folder, monkeypatch):
    """Format 1 has no checksum to get in the way."""
    monkeypatch.syspath_prepend(folder)
    Path("planted.py").write_text("open('ran', 'w')")
    for name in ("planted", "planted.py", str(folder / "planted.py")):
        Path("design.nc").write_bytes((Path(__file__).parent / "fixtures/qr_v1.nc").read_bytes())
        with netCDF4.Dataset("design.nc", "a") as file:
            file.setncatts({"method": name, "model": "planted.Model"})
        with pytest.raises(moorage.InputError, match="does not hold the code"):
            moorage.load("design.nc").request()
    assert not Path("ran").exists()


def test_it_keeps_to_the_constraints_that_it_names_and_is_refused_the_rest(folder):
    stops = {"a": (0.4, 160.3), "b": (9.5, 173.2), "c": (5, 166), "closed": (2, 170)}
    design = moorage.fit(TRAIN, 3, "kriging.py", candidates=stops, exclude=(2, 2, 170, 170))
    assert design.sensors[["lat", "lon"]].apply(tuple, axis=1).to_dict().items() < stops.items()
    assert set(design.sensors.index) == {"a", "b", "c"}
    design.save("design.nc")
    pd.testing.assert_frame_equal(moorage.load("design.nc").sensors, design.sensors)
    with pytest.raises(ValueError, match=r"kriging\.py cannot honour outage"):
        moorage.fit(TRAIN, 3, "kriging.py", outage=0.1)


def test_an_edit_to_the_file_counts_at_once(folder):
    assert moorage.fit(TRAIN, 1, "kriging.py").provenance["options"] == {"noise": 0.2}
    Path("kriging.py").write_text(EXAMPLE.replace("= 0.2", "= 0.3"))
    assert moorage.fit(TRAIN, 1, "kriging.py").provenance["options"] == {"noise": 0.3}
    Path("kriging.py").write_text("\n\nimport nowhere")
    with pytest.raises(ValueError, match=r"kriging\.py, line 3: ModuleNotFoundError"):
        moorage.fit(TRAIN, 1, "kriging.py")


def test_a_method_that_returns_a_built_in_model_needs_no_code_to_rebuild(tmp_path):
    class FirstCells:
        def fit(self, problem, options):
            return regress(problem.data, np.arange(problem.sensors), 0.0)

    design = moorage.fit(TRAIN, 2, FirstCells())
    design.save(tmp_path / "design.nc")
    assert xr.load_dataset(tmp_path / "design.nc").attrs["model"] == "linear"
    assert moorage.load(tmp_path / "design.nc").method == "FirstCells"


@dataclass(frozen=True, kw_only=True)
class Flat(Model):
    cells: int = 48
    extra: object = None

    def estimate(self, readings, clock, reading_std=None):
        return Estimate.of(readings, np.zeros((len(readings), self.cells)))


def giving(model, **attributes):
    return SimpleNamespace(fit=lambda problem, options: model, name="mine", **attributes)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("nowhere.py", "no method file nowhere.py"),
        ("krigging", "unknown method 'krigging'; choose one of robust"),
        (3, "has no fit"),
        (giving(None), "mine must return a moorage.methods.base.Model, not NoneType"),
        (giving(Flat(sensors=[0, 1])), "NumPy array of row numbers"),
        (giving(Flat(sensors=np.array([0, -1]))), "outside the rows 0 to 47"),
        (giving(Flat(sensors=np.array([1, 1]))), "where another stands"),
        (giving(Flat(sensors=np.arange(3))), "more new sensors than the 2"),
        (giving(Flat(sensors=np.arange(2), cells=49)), r"must estimate \(snapshots, 48 cells\)"),
        (SimpleNamespace(fit=lambda problem, options: problem.data.fill(0)), "read-only"),
    ],
)
def test_a_faulty_method_is_told_its_fault(method, message):
    with pytest.raises(ValueError, match=message):
        moorage.fit(TRAIN, 2, method)


def test_a_method_that_ignores_a_constraint_that_it_claims_is_caught():
    method = giving(Flat(sensors=np.arange(2)), constraints=("existing", "exclude"))
    with pytest.raises(ValueError, match=r"begin its sensors with problem\.existing"):
        moorage.fit(TRAIN, 1, method, existing=[(4, 166)])
    with pytest.raises(ValueError, match=r"problem\.allowed is false"):
        moorage.fit(TRAIN, 2, method, exclude=(0, 0, 160, 160))


@pytest.mark.parametrize(
    "extra", [None, "words", True, 0.5, np.empty((0, 2)), np.array([True]), np.array(["é"])]
)
def test_a_models_fields_are_saved(extra, tmp_path):
    moorage.fit(TRAIN, 2, giving(Flat(sensors=np.arange(2), extra=extra))).save(tmp_path / "design.nc")
    loaded = moorage.load(tmp_path / "design.nc").model.extra
    np.testing.assert_array_equal(loaded, extra, strict=True)
    assert type(loaded) is type(extra)


def test_a_field_that_is_not_data_is_refused_and_never_pickled(tmp_path):
    design = moorage.fit(TRAIN, 2, giving(Flat(sensors=np.arange(2), extra=print)))
    with pytest.raises(ValueError, match=r"Flat\.extra cannot be saved"):
        design.save(tmp_path / "design.nc")
    assert not list(tmp_path.iterdir())
