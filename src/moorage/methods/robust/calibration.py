"""From the folds' errors to the factors that make each layer's 95% error bars hold."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from moorage.gaussian.learning import Tuning
from moorage.gaussian.liveliness import usual_surprise
from moorage.gaussian.posterior import INTERVAL_STDS
from moorage.gaussian.prior import Calibration
from moorage.methods.robust.fold import Fold

QUIET_CELL = 0.01  # of the layer's variance: a cell with less has no error to speak of, and an erratic ratio
COVERED = 0.95
LEAST_CALIBRATION = 0.02  # of a variance
LEAST_SEEN = 0.1  # of the variance; if the sensors see less, the errors say nothing of that part


class Trial(NamedTuple):
    """A fold, and its `Fold.outcomes` under the chosen tuning."""

    fold: Fold
    outcomes: np.ndarray

    def lively(self, layer: int) -> np.ndarray:
        """The outcomes of that layer's cells that vary, with snapshots and cells on one axis."""
        outcomes = self.outcomes[..., self.fold.cells.layer == layer]
        variance = outcomes[1, 0].mean(axis=0)
        lively = (variance > QUIET_CELL * variance.sum() / max(len(variance), 1)) & (variance > 1e-12)
        return outcomes[..., lively].reshape(2, 2, -1)


def calibrate(trials: list[Trial], whole: Trial, tuning: Tuning) -> Calibration:
    """The last of `trials` looks forward. `whole` is the model of all the record, scored on itself."""
    layers = len(whole.fold.prior.calibration.variance)
    surprises = [(fold.surprises(tuning), fold.sensors.layer) for fold, _ in trials]
    felt = [
        np.concatenate([squares[:, own == at].ravel() for squares, own in surprises]) for at in range(layers)
    ]
    variance, left, surprise = np.transpose([_factors(trials, whole, felt[at], at) for at in range(layers)])
    # Layers that move as one must stay so in the model, or it would read much into their differences.
    common = np.exp(np.log(variance).mean())
    unseen = (left / common).clip(LEAST_CALIBRATION)
    return Calibration(np.full(layers, common), unseen, surprise * unseen)


def _factors(trials: list[Trial], whole: Trial, felt: np.ndarray, layer: int) -> tuple[float, float, float]:
    """On the variance that the sensors see, and on what they leave; and their surprise for a unit of it."""
    record = whole.fold.record
    parts, settings = [trial.lively(layer) for trial in trials], record.settings
    pooled = np.concatenate(parts, axis=-1)
    if not pooled.size:
        return 1.0, 1.0, 1.0
    held_out = _ratios(pooled)
    # One block is partly luck, so the forward one only shifts the others' ratios.
    ratios = held_out * (_ratios(parts[-1]) / held_out if parts[-1].size else 1.0) ** settings.forward_weight
    # The whole record overfits less than a fold does, and so claims more, although it errs no more.
    if (claimed := whole.lively(layer)[1]).size:
        ratios *= np.minimum(pooled[1].mean(axis=1) / (claimed.mean(axis=1) + 1e-12), 1)
    if record.cycle.yearly:  # a fold's mean of a held-out month has one sample fewer, and errs that much more
        ratios *= 1 - 1 / max(record.cycle.end - record.cycle.start, record.states / 12) ** 2

    allowance = settings.allowance + settings.states_allowance / np.sqrt(record.states)
    (unaided, sensed), left = allowance * ratios, pooled[1, 1].sum() / pooled[1, 0].sum()
    variance = max((unaided - sensed * left) / (1 - left), unaided / 2) if 1 - left > LEAST_SEEN else unaided

    # The sensors' surprises went with the held-out errors. The allowance is kept whatever they later show.
    surprise = usual_surprise(felt) / held_out[1] if felt.size else 1.0
    return max(variance, LEAST_CALIBRATION), sensed, surprise / allowance


def _ratios(outcomes: np.ndarray) -> np.ndarray:
    """With no sensors and with all: the factor on the claimed variances that makes the 95% bars hold."""
    squares, claimed = outcomes + 1e-12
    return np.quantile(squares / claimed, COVERED, axis=1) / INTERVAL_STDS**2
