"""The manual's pages on planning and cutting run as they are written."""

import re
import shlex

import matplotlib.image
import pandas as pd
from study_folder import ROOT

from moorage.cli import main


def run_page(name):
    names, text = {}, (ROOT / "docs/how-to" / name).read_text("utf-8")
    for language, code in re.findall("```(sh|python)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, names)
        else:
            assert [main(shlex.split(line)[1:]) for line in code.splitlines()] == [0] * code.count("\n")
    return names


def test_planning_around_constraints(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_page("plan-an-array.md")

    today, plan, nino = (names[name].sensors for name in ("today", "plan", "nino"))
    assert set(plan.index[plan["existing"]]) == set(today.index) == {"W", "CW", "CE", "E"}
    assert 0 < plan["cost"].sum() <= 12
    assert plan["expected_error"].iloc[-1] < today["expected_error"].iloc[-1]
    assert set(nino.index[~nino["existing"]]) < {"125W", "155W", "170W"}  # those that border Niño-3.4
    assert matplotlib.image.imread("array.png").std() > 0


def test_cutting_tao_from_the_published_files(tmp_path, monkeypatch, real_data):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tao").symlink_to(real_data / "tao")
    (tmp_path / "sst.mon.mean.nc").symlink_to(real_data / "cobe_sst2_tpac.nc")
    cut = run_page("cut-an-array.md")["cut"]

    assert len(cut.sensors) == 43
    assert list(pd.read_csv("cut/removed.csv")["id"]) == list(cut.removed.index)
    whole, smaller = pd.read_csv("comparison/scores.csv")["rmse"]
    assert whole < smaller < 1.1 * whole
