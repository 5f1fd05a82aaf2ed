import pandas as pd
import pytest

from moorage.study.judging import Claim, Finding, NotRun, brief_table, judge

WAYS = {"mean": ["kept", "removed"], "outliers": ["zero", "uniform", "snapshots"]}


def judged(holds):
    claim = Claim("it wins", "a rule", lambda _, reading: Finding(holds(**reading), "1.0"), tuple(WAYS))
    return judge([claim], None, WAYS)


def never_run(mean, outliers):
    raise NotRun


@pytest.mark.parametrize(
    ("holds", "row"),
    [
        (lambda mean, outliers: True, "holds | 6 of 6"),
        (lambda mean, outliers: False, "holds under none that we tried | 0 of 6"),
        (
            lambda mean, outliers: mean == "removed" or outliers == "snapshots",
            "holds with mean removed;<br>or outliers snapshots | 4 of 6",
        ),
        (
            lambda mean, outliers: mean == "kept" and outliers == "zero",
            "holds with mean kept, outliers zero | 1 of 6",
        ),
        (never_run, "not tested | 0 of 0"),
    ],
)
def test_a_verdict_names_the_readings_under_which_it_holds(holds, row, tmp_path):
    judged(holds).to_csv(tmp_path / "verdicts.csv", index=False)
    assert brief_table(pd.read_csv(tmp_path / "verdicts.csv")).splitlines()[2] == f"| it wins | {row} |"


def test_a_reading_that_was_not_run_counts_neither_way():
    table = judged(lambda mean, outliers: mean == "kept" or never_run(mean, outliers))
    assert list(table["verdict"]) == ["holds"] * 3
