"""One method at one K on one fold."""

from __future__ import annotations

import time
from typing import Any

import numpy as np

from moorage.codec.paper import baselines
from moorage.codec.paper.fit import Trainer, coder_errors, snapshot_errors
from moorage.codec.paper.ssae import Ssae, learning_path
from moorage.codec.paper.wire import SnapshotCodec, deviations_of
from moorage.study.codec.config import SLOW_DICTIONARY, Trial

NEAR_ZERO = 0.01  # ten times the rounding of an activation
TRACED_SNAPSHOTS = 300


def run_trial(clean: np.ndarray, trial: Trial, folds: int, seed: int) -> dict[str, Any]:
    """All trials of a study see the same folds and the same noise. Errors are against the clean values."""
    rng = np.random.default_rng(seed)
    is_test = rng.permutation(len(clean)) % folds == trial.fold
    seen = clean + trial.noise * rng.normal(size=clean.shape)
    trainer = Trainer(seen[~is_test], seed)
    if trial.experiment == "timing":
        import scipy.optimize  # noqa: F401 (importing is not training)
        import sklearn.decomposition  # noqa: F401

    started = time.process_time()
    codec = _fit(trainer, trial)
    seconds = time.process_time() - started
    rebuilt = codec.unpack(codec.pack(seen[is_test]))
    result: dict[str, Any] = trial._asdict() | {
        "stations": clean.shape[1],
        "size": trial.size or clean.shape[1],
        "values_sent": codec.values_sent,
        "bytes": codec.payload_bytes,
        "rmse": float(snapshot_errors(rebuilt, clean[is_test]).mean()),
        "input_rmse": float(snapshot_errors(seen[is_test], clean[is_test]).mean()),
        "seconds": seconds,
    }
    if isinstance(network := codec.coder, Ssae):
        codes = network.code(deviations_of(seen))
        result |= {
            "gamma": network.gamma,
            "most_active": int(np.count_nonzero(codes, axis=1).max()),
            "dead_neurons": int(np.count_nonzero(~codes.any(axis=0))),
            "near_zero": float(1 - np.count_nonzero(np.abs(codes) >= NEAR_ZERO) / (trial.k * len(codes))),
        }
        if trial.experiment == "trace":
            path = [step for _, step in learning_path(trainer.fitting, trial.k, network.gamma, seed=seed)]
            result["trace"] = {
                "training": [float(coder_errors(step, trainer.fitting).mean()) for step in path],
                "test": [float(coder_errors(step, clean[is_test]).mean()) for step in path],
                "activations": codes[:: max(1, len(codes) // TRACED_SNAPSHOTS)].tolist(),
            }
    return result


def _fit(trainer: Trainer, trial: Trial) -> SnapshotCodec:
    if trial.method == SLOW_DICTIONARY:
        basis = baselines.dictionary(
            deviations_of(trainer.rows), trial.k, 1.0, seed=trainer.seed, batches=False
        )
        return SnapshotCodec.scaled_to(basis, trainer.rows)
    if trial.method == "ssae_random":
        return trainer.fit("ssae", trial.k, start="random")
    return trainer.fit(trial.method, trial.k, trial.size, trial.gamma)
