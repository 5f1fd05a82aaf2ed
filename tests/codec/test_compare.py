"""`compare`, and the study in the workflow."""

import numpy as np
import pandas as pd
import pytest
from simulated_stations import stations
from sklearn.decomposition import DictionaryLearning
from sklearn.preprocessing import StandardScaler
from study_folder import StudyFolder, of_rule

from moorage import InputError, codec
from moorage.cli import main
from moorage.codec import peers
from moorage.codec.paper.fit import Trainer
from moorage.codec.rows import rows_to_compare, split_rows, without_faults
from moorage.study.codec.config import Trial
from moorage.study.codec.trial import run_trial
from moorage.study.codec.verdicts import Evidence, judge_paper


def test_faults_become_gaps_and_weather_does_not(past):
    faulty = past.assign(s5=np.where(np.arange(400) == 9, 4.0, 0.0))  # rain: nearly always none
    faulty.iloc[[3, 50, 70], 0] = -32, 192, 999.9
    assert np.argwhere(without_faults(faulty).isna()).tolist() == [[3, 0], [50, 0], [70, 0]]


def test_few_complete_rows_cost_the_worst_stations_or_are_explained(past):
    with pytest.warns(UserWarning, match="left out: s2$"):
        assert rows_to_compare(past.assign(s2=past["s2"].iloc[:5])).shape == (400, 5)
    with pytest.raises(InputError, match="need rows without gaps"):
        codec.compare(past.where(np.arange(400)[:, None] % 6 == np.arange(6)))
    with pytest.raises(InputError, match="needs 2 stations"):
        codec.compare(past[["s0"]])


def test_the_splits_share_no_row_and_chronological_tests_on_the_last():
    assert split_rows(10, "chronological", 0)[1].tolist() == [8, 9]
    assert sorted(np.concatenate(split_rows(50, "shuffled", 0))) == list(range(50))


def test_compare_on_a_small_table(tmp_path, capsys):
    (table := stations(100, 3)).to_csv(tmp_path / "table.csv")
    assert main(["codec", "compare", str(tmp_path / "table.csv"), "--out", str(tmp_path / "out")]) == 0
    assert "it stops at 2" in capsys.readouterr().err
    assert (tmp_path / "out" / "compare.png").stat().st_size > 10_000
    result = pd.read_csv(tmp_path / "out" / "compare.csv").query("split == 'chronological'")
    assert result.query("method == 'raw'")["bytes"].item() == 6
    assert not (result["worst_error"] > result["max_error"] * (1 + 1e-9)).any()

    row = result.query("method == 'predictive' and k == 1").iloc[0]
    model = codec.train(table.iloc[:80], max_error=row["max_error"])
    packets = codec.encode(model, table.iloc[80:], batch=1)
    errors = codec.decode(model, packets) - table.iloc[80:]
    assert row["bytes"] == pytest.approx(sum(map(len, packets)) / 20)
    assert row["rmse"] == pytest.approx(np.sqrt((errors**2).mean(axis=1)).mean())


def test_the_headline_figures_on_sensorscope(real_data):
    result = codec.compare(real_data / "sensorscope_surface_temp_2min.csv").dropna(subset="k")
    shuffled, later = (
        result[result["split"] == split].set_index(["method", "k"]) for split in ("shuffled", "chronological")
    )
    assert (shuffled.rmse["ssae"] <= 0.8 * shuffled.rmse["pca"]).all()
    assert (shuffled.rmse["ssae_cs"] <= 1.05 * shuffled.rmse["ssae"]).all()
    assert (shuffled.values_sent["ssae_cs"] - 1 < 23).all()
    assert (later.rmse["predictive"] <= later.rmse["ssae_cs"]).all()
    assert (later.bytes["predictive"] <= later.bytes["ssae_cs_packed"]).all()
    assert (later.rmse["ssae_cs_packed"] <= 1.1 * later.rmse["ssae_cs"]).all()
    assert (later.bytes["predictive"] < later.bytes["delta_zstd"]).all()
    for peer in peers.installed():
        assert (later.bytes["predictive_batch"] < later.bytes[f"{peer}_batch"]).all()


def test_verdicts_follow_the_numbers_under_each_reading():
    runs = {"ssae": (0.5, 1), "pca": (0.8, 0), "dct": (0.3, 0)}
    runs |= {"dictionary": (0.4, 0.5), "dictionary_default": (0.6, 9)}
    shared = {"experiment": "sparsity", "k": 3, "size": 23, "stations": 23, "noise": 0, "gamma": 0.01}
    shared |= {"most_active": 3, "near_zero": 0.0}
    trials = [
        shared | {"method": method, "fold": fold, "rmse": rmse, "seconds": seconds, "dead_neurons": fold // 2}
        for method, (rmse, seconds) in runs.items()
        for fold in range(3)
    ]
    shape = {"mean": 0, "skewness": 1, "kurtosis": 3, "density": [1, 3, 1, 2]}
    trace = {"correlations": [[1, 0.2], [0.2, 1]], "raw": shape, "sphered": shape | {"skewness": -0.5}}
    judged = judge_paper(Evidence(pd.DataFrame(trials), trace)).groupby("claim").first()
    verdicts = (judged["verdict"] + ": " + judged["holds_under"]).str.removesuffix(": ")
    at_defaults = "holds under these readings: the dictionary learner at its defaults"
    assert verdicts["The SSAE beats PCA on sparse codes"] == "holds"
    assert verdicts["The SSAE beats DCT on sparse codes"] == "holds under none that we tried"
    assert verdicts["The SSAE beats dictionary learning on sparse codes"] == at_defaults
    assert verdicts["The SSAE trains faster than dictionary learning"] == at_defaults
    assert verdicts["No neuron is always off"].endswith("made of the usual run")
    assert verdicts["The stations are correlated"] == "holds under none that we tried"
    assert verdicts["Sphering gives a centred, Gaussian-like curve"].endswith("meaning less skewed")
    assert verdicts["The SSAE removes noise"] == "not tested"


def test_the_papers_dictionary_is_scikit_learns_at_its_defaults():
    rows = stations(40, 5).to_numpy()
    found = run_trial(rows, Trial("sparsity", "dictionary_default", (1, 2), 0), folds=2, seed=0)
    is_test = np.random.default_rng(0).permutation(40) % 2 == 0
    scaler = StandardScaler().fit(train := Trainer(rows[~is_test]).rows)
    learner = DictionaryLearning(fit_algorithm="cd", random_state=0).fit(scaler.transform(train))
    for result in found:
        codes = learner.set_params(transform_n_nonzero_coefs=result["k"]).transform(
            scaler.transform(rows[is_test])
        )
        misses = scaler.inverse_transform(codes @ learner.components_) - rows[is_test]
        assert result["rmse"] == pytest.approx(np.sqrt((misses**2).mean(axis=1)).mean(), rel=1e-3)


def test_the_study_runs_and_a_new_method_adds_only_its_own_jobs(tmp_path):
    stations(60, 5).to_csv(table := tmp_path / "table.csv")
    section = {"table": str(table), "folds": 2, "methods": ["ssae", "pca"], "k": 2, "detail_k": 2}
    section |= {"gammas": [0.01], "overcomplete_k": 2, "timing": False}
    study = StudyFolder(tmp_path / "study")
    study.run({"warm_start": True, "codec": section})
    summary, verdicts = study.table("codec_summary"), study.table("codec_verdicts").set_index("claim")
    assert len(summary.query("experiment == 'sparsity'")) == 4
    assert summary.query("noise > 0")["input_rmse"].between(0.8, 1.1).all()
    assert verdicts.loc["No code has more than K active neurons", "verdict"] == "holds"
    assert len(list(study.result("codec_figures").glob("*.png"))) == 6

    jobs = study.run({"codec": section | {"methods": ["ssae", "pca", "dct"]}}, "--dry-run")
    assert of_rule(jobs, "try_codec") == {("sparsity/dct/k2/fold1",), ("sparsity/dct/k2/fold2",)}
