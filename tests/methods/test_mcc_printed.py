import tracemalloc

import numpy as np
import pytest
from matrices import awkward_field, fit_matrix, low_rank, problem_of, rebuilt
from mcc_transcription import laplacian, planted_field, rounds

import moorage
from moorage.errors import InputError
from moorage.methods import mcc_rss, parse_options
from moorage.methods.regression import find_scaling
from moorage.methods.subspace import graph
from moorage.methods.subspace.printed import fit as printed
from moorage.methods.subspace.printed.rounds import Solver


def solver_for(data, start, method="mcc_rss", **given):
    options = parse_options(method, given)
    training = printed.training_set(data, find_scaling(data), options)
    return Solver(training, np.ascontiguousarray(start.T, np.float32), options)


def fit_printed(data, **options):
    return fit_matrix("mcc_rss", data, **{"solver": "printed"} | options)


def with_outliers(data, fraction, seed=0):
    hit = np.random.default_rng(seed).random(data.shape) < fraction
    return np.where(hit, np.float32(0), data), hit


def sparse_start(cells, rank=4):
    return np.eye(rank, cells) + 0.02 * np.random.default_rng(0).random((rank, cells))


@pytest.mark.parametrize(
    ("method", "given", "gaps"),
    [
        ("mcc_rss", {}, False),
        ("mcc_rss", {"mu": 30.0}, True),
        ("mcc_rss", {"lipschitz": "printed", "beta": 1e-3, "gamma": 1e-2, "alpha": 100.0}, False),
        ("mse_rss", {"beta": 0.02}, True),
        ("mcc_rss", {"beta": 0.02}, True),
    ],
)
def test_tuned_rounds_match_the_transcription(method, given, gaps):
    data, _ = with_outliers(low_rank(203, 53, noise=0.3), 0.05)
    if gaps:
        data[np.random.default_rng(5).random(data.shape) < 0.05] = np.nan
    start = sparse_start(len(data))
    solver = solver_for(data, start, method, **given)
    scaling = solver.training.scaling
    plain = rounds(
        (data.astype(float) - scaling.zero) / scaling.unit,
        start,
        *(solver.alpha, solver.beta, solver.gamma, solver.training.mu),
        correntropy=method == "mcc_rss",
        printed="lipschitz" in given,
    )
    for _, state in zip(range(40), plain, strict=False):
        solver.advance()
        # Measured against the distance travelled, so that standing still cannot pass.
        allowed = 2e-3 * np.linalg.norm(state["C"] - start) + 1e-6
        assert np.linalg.norm(solver.now.selection.T - state["C"]) < allowed
        assert solver.objective() == pytest.approx(state["objective"], rel=1e-4)
        assert solver.restarted == state["restarted"]
        np.testing.assert_allclose(solver.entry_weights(), state["W"], atol=2e-3)
        if method == "mcc_rss":
            np.testing.assert_allclose(
                solver.trust / solver.trust.max(), state["q"] / state["q"].min(), atol=1e-3
            )


def test_an_overshoot_is_redone_without_momentum():
    data = low_rank(4, 40, rank=3, noise=1.0) - np.float32(15)
    start = np.eye(2, 4)
    solver = solver_for(data, start, "mse_rss", alpha=0, beta=10, gamma=10)
    scaling = solver.training.scaling
    plain = rounds((data.astype(float) - scaling.zero) / scaling.unit, start, 0, 10, 10, correntropy=False)
    tuned, expected = [], []
    for _, state in zip(range(60), plain, strict=False):
        solver.advance()
        tuned.append(solver.restarted)
        expected.append(state["restarted"])
    assert any(expected)
    assert tuned.index(True) == expected.index(True)


@pytest.mark.parametrize(("given", "cut"), [({}, 0.98), ({"beta": 0.05, "gamma": 0.01}, 0.5)])
def test_weights_single_out_planted_outliers(given, cut):
    data, hit = with_outliers(low_rank(300, 200), 0.05)
    solver = solver_for(data, np.random.default_rng(0).random((5, 300)), **given)
    for _ in range(20):
        solver.advance()
    weights = solver.entry_weights()
    assert (weights[hit] < cut).mean() > 0.95
    assert (weights[~hit] > cut).mean() > 0.99


def test_the_laplacian_makes_similar_snapshots_read_alike():
    data = low_rank(noise=0.3)
    graph = laplacian(data)

    def roughness(mu):
        solver = solver_for(data, sparse_start(len(data)), mu=mu, alpha=0)
        for _ in range(30):
            solver.advance()
        readings = solver.now.readings
        return np.trace(readings @ graph @ readings.T)

    assert roughness(mu=1000) < 0.5 * roughness(mu=0)


def test_correntropy_sets_spoilt_snapshots_aside():
    clean = low_rank(200, 160, noise=0.05)
    data, test = clean[:, :120].copy(), clean[:, 120:]
    data[:, ::10] += np.random.default_rng(1).normal(size=(200, 12))

    def error(method, **options):
        # With one random start and μ = 0, the two differ in correntropy alone.
        model = fit_matrix(method, data, 8, solver="printed", start="random", max_iter=10, **options)
        return np.sqrt(np.mean((rebuilt(model, test[model.sensors]) - test) ** 2))

    assert error("mcc_rss", mu=0) < 0.6 * error("mse_rss")


def test_planted_sensors_are_found():
    for seed in range(5):
        data, planted = planted_field(seed)
        assert set(fit_printed(data).sensors) == set(planted)


def test_a_long_record_gets_the_same_graph_without_its_gram_matrix(monkeypatch):
    data = low_rank()
    monkeypatch.setattr(graph, "suits_gram", lambda data: False)
    found, expected = graph.find_laplacian(data, unit=2.0), laplacian(data)
    np.testing.assert_allclose(found.times(np.eye(60)), expected, atol=1e-3)
    assert found.norm == pytest.approx(np.linalg.norm(data @ expected @ data.T, 2) / 4, rel=1e-2)


def test_an_empty_selection_is_an_error():
    with pytest.raises(InputError, match="left no cell selected"):
        fit_printed(low_rank(), alpha=1e12)


def test_the_iteration_stops_at_max_iter_or_after_three_calm_rounds():
    assert len(fit_printed(low_rank(), max_iter=7, tol=0).history["objective"]) == 7
    assert len(fit_printed(low_rank(), tol=1).history["objective"]) == 3


def test_a_stated_rank_serves_every_count_with_one_fit(monkeypatch):
    runs, iterate = [], printed.iterate
    monkeypatch.setattr(printed, "iterate", lambda *given: runs.append(1) or iterate(*given))
    options = mcc_rss.Options(rank=4, start="random", max_iter=5)
    few, many = mcc_rss.sweep(problem_of(low_rank()), [(3, 0), (9, 0)], options)
    assert len(runs) == 1
    np.testing.assert_array_equal(few.sensors, many.sensors[:3])


def test_screening_iterates_on_few_cells_and_rebuilds_all():
    data, planted = planted_field(0)
    model = fit_printed(data, screen=40)
    assert set(model.sensors) == set(planted)
    assert model.history["selected_cells"].max() <= 40
    assert np.std(rebuilt(model, data[model.sensors]) - data) < 0.21


def test_screening_still_sets_aside_a_wild_value_in_another_cell():
    clean = low_rank(300, 100)
    data = clean.copy()
    data[101, 7] = 1e5
    model = fit_printed(data, screen=10)
    assert np.abs(rebuilt(model, clean[model.sensors]) - clean)[101].max() < 1


def test_a_round_makes_nothing_the_size_of_the_data(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    data = low_rank(8000, 400)
    solver = solver_for(data, sparse_start(len(data)), mu=0)
    tracemalloc.start()
    solver.advance()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.2 * data.nbytes


@pytest.mark.parametrize(
    "options",
    [
        {"max_iter": 0},
        {"max_iter": 2.5},
        {"tol": -1},
        {"gamma": 0},
        {"alpha": "big"},
        {"mu": np.nan},
        {"start": "svd"},
        {"screen": 3},
        {"rank": 500},
        {"solver": "exact"},
        {"normalise": "cells"},
        {"alpha": 1, "solver": "binary"},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        fit_printed(low_rank(), **options)


def test_numbers_that_yaml_left_as_text_are_read():
    assert parse_options("mcc_rss", {"alpha": "1e6"}).alpha == 1e6


def test_an_option_of_the_printed_algorithm_chooses_it():
    assert parse_options("mcc_rss", {"start": "random", "mu": 1}).solver == "binary"
    assert parse_options("mcc_rss", {"beta": 1e-5}).solver == "printed"


def test_unit_norm_snapshots_are_regressed_as_they_are_normalised():
    data = low_rank(noise=0.3) * np.linspace(1, 9, 60, dtype="f")
    model = fit_matrix("mse_rss", data, normalise="snapshots", max_iter=3)
    X = data / np.linalg.norm(data.astype(float), axis=0)
    expected = X @ np.linalg.pinv(X[model.sensors]) @ data[model.sensors]
    np.testing.assert_allclose(rebuilt(model, data[model.sensors]), expected, atol=1e-2)


def test_the_objective_improves_though_no_sensor_moves():
    options = {"start": "random", "alpha": 1e3, "max_iter": 30, "tol": 0}
    history = fit_matrix("mse_rss", low_rank(noise=0.3), **options).history
    assert history["objective"][-1] > 0.5 * history["objective"][0] < 0
    assert history["moved"][-1] == 0


def test_a_field_outside_memory_gives_the_same_design(monkeypatch):
    field, options = awkward_field(), {"solver": "printed", "max_iter": 6, "tol": 0}
    expected = moorage.fit(field, 5, "mcc_rss", options=options)
    monkeypatch.setattr("moorage.field.matrix.LOAD_VALUES", 0)
    design = moorage.fit(field.chunk(time=12), 5, "mcc_rss", options=options)
    assert list(design.sensors.index) == list(expected.sensors.index)
    np.testing.assert_allclose(design.history.objective, expected.history.objective, rtol=1e-5)
    with pytest.raises(InputError, match="fits in memory"):
        moorage.fit(field.chunk(time=12), 5, "mcc_rss", options={"normalise": "snapshots"})
