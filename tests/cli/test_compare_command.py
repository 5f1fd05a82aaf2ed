import pandas as pd
import pytest
from simulated_ocean import ocean

import moorage
from moorage.report import plan as plans


def test_three_designs_by_folder_file_and_name_on_real_readings(run, plan, sst_file, tmp_path):
    whole = moorage.load(plan / "design.nc")
    whole.reduce(remove=1).save("three.nc")
    whole.reduce(remove=2).save("two.nc")
    run("sample", plan, sst_file, "--start", 2008)
    words = [
        f"all={plan}",
        "three.nc",
        "pair=two.nc",
        sst_file,
        "--readings",
        "readings.csv",
        "--index",
        "nino34",
    ]
    assert "pair" in run("compare", *words).out
    scores = pd.read_csv("comparison/scores.csv").set_index(["quantity", "design"])["rmse"]
    assert list(scores["nino34"].index) == ["all", "three", "pair"]
    assert scores["sst", "all"] == pytest.approx(
        moorage.evaluate(whole, ocean()[96:])["rmse"].item(), rel=1e-3
    )
    assert "--force" in run("compare", *words, status=1).err


def test_mistakes_are_named(run, plan, sst_file):
    assert "give each a name" in run("compare", plan, plan, sst_file, status=1).err
    assert "give the field" in run("compare", plan, f"b={plan}", f"c={plan}", status=1).err
    assert "not a moorage design" in run("compare", plan, sst_file, sst_file, status=1).err


def test_a_fit_leaves_alone_a_plan_that_another_wrote_meanwhile(run, sst_file, tmp_path, monkeypatch):
    def rival_finishes(*arguments):
        for path in plans.plan_files(tmp_path / "plan"):
            path.parent.mkdir(exist_ok=True)
            path.write_text("theirs")
        return "a page"

    monkeypatch.setattr(plans, "_page", rival_finishes)
    assert "another command wrote" in run("fit", sst_file, "--sensors", 2, status=1).err
    assert [path.read_text() for path in (tmp_path / "plan").iterdir()] == ["theirs"] * 4
