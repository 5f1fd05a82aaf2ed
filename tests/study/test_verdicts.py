import numpy as np
import pandas as pd
import pytest

from moorage.study.judging import HOLDS, HOLDS_UNDER_NONE, NOT_TESTED
from moorage.study.verdicts import CLAIMS, judge_claims

FOLDS = ["holdout9", "block1of3", "block2of3", "block3of3"]
NOISES = {"clean": {"kind": None, "fraction": None, "snr_db": None}} | {
    f"{kind}{level}": {"kind": kind, "fraction": level / 100, "snr_db": 60, "convention": "frobenius"}
    for kind in ("zero", "snapshots")
    for level in (20, 40)
}
METHODS = {name: {"name": name, "options": {}} for name in ("qr", "pod", "rs", "sr")} | {
    "centred": {"name": "qr", "options": {"mean": "removed"}},
    "default": {"name": "mcc_rss", "options": {}},
    "mcc": {"name": "mcc_rss", "options": {"solver": "printed"}},
    "unit": {"name": "mcc_rss", "options": {"normalise": "snapshots"}},
    "mse": {"name": "mse_rss", "options": {"solver": "printed"}},
}
OURS = ("mcc", "unit")


def verdicts_when(error_of, folder, misfits=(2, 1, 1), moved=1):
    """On made-up tables, which `error_of(label, noise, fold number, sensors, draw)` fills."""
    draws = pd.DataFrame(
        {"dataset": "d", "method": label, "noise": noise, "fold": fold, "sensors": count, "draw": draw}
        | {"rel_error": error_of(label, noise, number, count, draw)}
        for label in METHODS
        for noise in NOISES
        for number, fold in enumerate(FOLDS)
        for count in (5, 10, 20)
        for draw in range(3 if label in ("pod", "rs", "sr") else 1)
    )
    summary = draws.groupby(list(draws)[:5], as_index=False).median()
    rounds = pd.DataFrame({"iteration": np.arange(len(misfits)) + 1, "misfit": misfits, "moved": moved})
    tables = {
        "draws": draws,
        "summary": summary,
        "snapshots": summary.assign(time=summary["fold"], fold=FOLDS[0]),
        "history": summary.query("fold == 'holdout9'").merge(rounds, how="cross"),
    }
    for name, table in tables.items():
        table.to_csv(folder / name, index=False)
    judge_claims(
        **{name: folder / name for name in tables},
        variables={"temperature": "d", "salinity": None},
        methods=METHODS,
        noises=NOISES,
        count=10,
        main_fold=FOLDS[0],
        out=folder / "verdicts.csv",
    )
    table = pd.read_csv(folder / "verdicts.csv")
    assert set(table.query("variable == 'salinity'")["verdict"]) == {NOT_TESTED}
    return table.query("variable == 'temperature'").groupby("claim").first()


def as_claimed(label, noise, fold, count, draw):
    return 0.1 + 0.001 * fold if label in OURS else 0.2 + 0.01 * fold


def against_every_claim(label, noise, fold, count, draw):
    return (1 + noise.endswith("40")) * (1 + fold) / count if label in OURS else 0.01 + 0.001 * fold


@pytest.mark.parametrize(
    ("error_of", "moved", "expected"), [(as_claimed, 1, HOLDS), (against_every_claim, 0, HOLDS_UNDER_NONE)]
)
def test_every_rule_can_hold_and_can_fail(error_of, moved, expected, tmp_path):
    assert list(verdicts_when(error_of, tmp_path, moved=moved)["verdict"]) == [expected] * len(CLAIMS)


def test_a_verdict_names_the_settings_that_turn_it(tmp_path):
    def error_of(label, noise, fold, count, draw):
        return (
            0.05
            if label == "unit" and noise.startswith("snap")
            else {"qr": 0.1, "mcc": 0.2, "unit": 0.2}.get(label, 0.3)
        )

    assert verdicts_when(error_of, tmp_path)["holds_under"]["Lowest error over folds"] == (
        "QR's mean removed; or outliers as whole snapshots, normalisation to unit norm"
    )


def test_spread_compares_one_draw_with_one_draw(tmp_path):
    def error_of(label, noise, fold, count, draw):
        """pod's median over draws is the same in every fold, though each draw scatters."""
        return (
            0.2 + 0.05 * ((fold + draw) % 3)
            if label == "pod"
            else as_claimed(label, noise, fold, count, draw)
        )

    assert verdicts_when(error_of, tmp_path)["verdict"]["Smallest spread over folds"] == HOLDS


def test_a_gain_within_its_own_spread_does_not_count(tmp_path):
    def error_of(label, noise, fold, count, draw):
        return 0.2 + (label == "mse") * [0, 0.03, -0.02, 0.01][fold]

    row = verdicts_when(error_of, tmp_path).loc["MCC beats MSE on clean data"]
    assert (row["measured"], row["verdict"]) == ("mcc_rss 0.200, mse_rss 0.205", HOLDS_UNDER_NONE)


@pytest.mark.parametrize("misfits", [np.linspace(2, 1, 150), (1, 1.5, 2)], ids=["slow", "worsening"])
def test_convergence_is_judged_by_the_misfit(misfits, tmp_path):
    table = verdicts_when(as_claimed, tmp_path, misfits)
    assert table["verdict"]["Reaches an optimum in few rounds"] == HOLDS_UNDER_NONE
