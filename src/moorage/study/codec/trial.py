"""One method on one fold."""

from __future__ import annotations

import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.optimize  # noqa: F401 (before any clock starts, since importing is not training)
from sklearn.decomposition import DictionaryLearning

from moorage.codec.paper.baselines import Basis
from moorage.codec.paper.fit import Trainer, coder_errors, snapshot_errors
from moorage.codec.paper.ssae import Ssae, learning_path, sphere
from moorage.codec.paper.wire import deviations_of
from moorage.study.codec.config import DICTIONARIES, Trial

NEAR_ZERO = 0.01  # ten times the rounding of an activation
TRACED_SNAPSHOTS = 300
SHOWN_STATIONS, SHOWN_SNAPSHOTS = 4, 720  # a day of the paper's two-minute readings
BINS = 60

Result = dict[str, Any]


def run_trial(clean: np.ndarray, trial: Trial, folds: int, seed: int) -> list[Result]:
    """A result for each K. All trials see the same folds and noise. Errors are against the clean values."""
    rng = np.random.default_rng(seed)
    is_test = rng.permutation(len(clean)) % folds == trial.fold
    seen = clean + trial.noise * rng.normal(size=clean.shape)
    trainer, truth = Trainer(seen[~is_test], seed), clean[is_test]
    shared = {key: value for key, value in trial._asdict().items() if key != "ks"} | {
        "stations": clean.shape[1],
        "size": trial.size or clean.shape[1],
        "input_rmse": float(snapshot_errors(seen[is_test], truth).mean()),
    }
    run = _default_dictionary if trial.method == DICTIONARIES["default"] else _codec
    return [
        shared | {"rmse": float(snapshot_errors(rebuilt, truth).mean())} | result
        for rebuilt, result in run(trainer, trial, seen, is_test)
    ]


def _default_dictionary(
    trainer: Trainer, trial: Trial, seen: np.ndarray, is_test: np.ndarray
) -> Iterator[tuple[np.ndarray, Result]]:
    """As the paper describes it: z-scores, coordinate descent, and scikit-learn's defaults for the rest."""
    mean, scale = (
        trainer.rows.mean(axis=0),
        np.where(np.ptp(trainer.rows, axis=0), trainer.rows.std(axis=0), 1),
    )
    started = time.process_time()
    with warnings.catch_warnings(action="ignore"):  # its inner solver warns at each step that it cuts short
        learner = DictionaryLearning(fit_algorithm="cd", random_state=trainer.seed)
        atoms = learner.fit((trainer.rows - mean) / scale).components_
    seconds = time.process_time() - started
    for k in trial.ks:
        basis = Basis(k, "pursuit", np.zeros_like(mean), atoms)
        rebuilt = basis.rebuild(basis.code((seen[is_test] - mean) / scale)) * scale + mean
        yield rebuilt, {"k": k, "values_sent": k, "seconds": seconds}


def _codec(
    trainer: Trainer, trial: Trial, seen: np.ndarray, is_test: np.ndarray
) -> Iterator[tuple[np.ndarray, Result]]:
    (k,), method = trial.ks, trial.method.removesuffix("_random")
    started = time.process_time()
    codec = trainer.fit(
        method, k, trial.size, trial.gamma, start="pca" if method == trial.method else "random"
    )
    result: Result = {"k": k, "seconds": time.process_time() - started}
    result |= {"values_sent": codec.values_sent, "bytes": codec.payload_bytes}
    if isinstance(network := codec.coder, Ssae):
        codes = network.code(deviations_of(seen))
        result |= {
            "gamma": network.gamma,
            "most_active": int(np.count_nonzero(codes, axis=1).max()),
            "dead_neurons": int(np.count_nonzero(~codes.any(axis=0))),
            "near_zero": float(1 - np.count_nonzero(np.abs(codes) >= NEAR_ZERO) / (k * len(codes))),
        }
        if trial.experiment == "trace":
            path = [step for _, step in learning_path(trainer.fitting, k, network.gamma, seed=trainer.seed)]
            result["trace"] = _likeness(seen) | {
                "training": [float(coder_errors(step, trainer.fitting).mean()) for step in path],
                "test": [float(coder_errors(step, seen[is_test]).mean()) for step in path],
                "activations": codes[:: max(1, len(codes) // TRACED_SNAPSHOTS)].tolist(),
                "raw": _distribution(trainer.rows),
                "sphered": _distribution(sphere(deviations_of(trainer.rows), network.sigma)),
            }
    yield codec.unpack(codec.pack(seen[is_test])), result


def _likeness(rows: np.ndarray) -> Result:
    """The stations' correlations, and some readings of the few that are most alike."""
    with np.errstate(invalid="ignore", divide="ignore"):  # a constant station
        correlations = np.nan_to_num(np.corrcoef(rows.T))
    nearest = np.argsort(-correlations, axis=1)[:, :SHOWN_STATIONS]
    chosen = nearest[np.take_along_axis(correlations, nearest, axis=1).sum(axis=1).argmax()]
    readings = {str(station + 1): rows[:SHOWN_SNAPSHOTS, station].tolist() for station in sorted(chosen)}
    return {"correlations": correlations.tolist(), "neighbours": readings}


def _distribution(values: np.ndarray) -> Result:
    density, edges = np.histogram(values, BINS, density=True)
    scores = (values - values.mean()) / (values.std() or 1)
    moments = values.mean(), values.std(), np.mean(scores**3), np.mean(scores**4)
    named = dict(zip(("mean", "sd", "skewness", "kurtosis"), map(float, moments), strict=True))
    return named | {"density": density.tolist(), "edges": edges.tolist()}
