"""Block coordinate updates of C, T, W and q, in two passes over the data a round.

With Y = C X and S = diag(-q / 2σ²), a round lowers  ½ Σ w r² s + μ/2 tr(Y L Yᵀ) + α ‖C‖₂,₁  in C.
Its gradient is H Xᵀ for a small H, so nothing larger than C is ever stored.

That objective is degenerate: εC with T/ε fits as well as C with T, and pays ε times the penalty. So the
rounds shrink C, the objective improves for that reason alone, and the sensors stay those of the start.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from moorage.blocks.passes import Matrix, Outputs, reduce_rows
from moorage.methods.linear import RCOND
from moorage.methods.regression import Scaling
from moorage.methods.subspace.graph import Laplacian
from moorage.methods.subspace.options import MseOptions
from moorage.methods.subspace.printed.kernels import step_block, weigh_block
from moorage.methods.subspace.printed.penalties import sparsity_penalty, weight_penalties

DELTA = 0.9999  # of Eq. 21
TINY = 1e-20  # keeps a constant field from dividing by 0


@dataclass(frozen=True)
class Training:
    """What does not change from round to round, or with the number of sensors."""

    data: Matrix
    fill: np.ndarray  # each cell's mean, which stands in for its gaps
    scaling: Scaling
    correntropy: bool
    mu: float
    graph: Laplacian | None
    farthest: float  # the largest departure from a cell's mean, normalised


class Point(NamedTuple):
    selection: np.ndarray  # Cᵀ
    norms: np.ndarray  # of C's columns
    readings: np.ndarray  # Y
    smoothed: np.ndarray  # μ Y L


class Sums(NamedTuple):
    """From `weigh_block`, whose T acts on whitened readings."""

    errors: np.ndarray  # Σ w r² for each snapshot
    descent: np.ndarray  # Tᵀ (W ⊙ R)
    curvature: np.ndarray  # Tᵀ (W ⊙ T ΔY): how `descent` changes along a step
    gram: np.ndarray  # Tᵀ T
    cost: np.ndarray  # ½ Σ w r² + E(W)
    probed: np.ndarray  # Wᵀ W v, for the power method


class Solver:
    """The state of the iteration: C `now` and a round `before`, and the sums that T, W and q leave."""

    def __init__(self, training: Training, start: np.ndarray, options: MseOptions) -> None:
        self.training, self.printed_bound = training, options.lipschitz == "printed"
        snapshots = training.data.shape[1]
        self.trust = np.ones(snapshots)  # the diagonal of S
        self.restarted = False
        self._momentum, self._last_lipschitz = 1.0, 0.0
        self._x_probe = np.ones(snapshots)
        self._w_probe = np.ones(snapshots if self.printed_bound else 0, np.float32)
        for _ in range(2):  # the second pass is only a further power step
            self.now = self.before = self._step(start, np.zeros((start.shape[1], snapshots)), 0.0)
        self.beta, self.gamma = weight_penalties(training.farthest, options)
        self._refit()
        loss = float(self.trust @ self.sums.errors) / 2
        self.alpha = sparsity_penalty(loss, self.now.norms, options)

    def advance(self) -> bool:
        """One round of Eq. 18. If the penalty would leave no cell selected, it is not taken."""
        lipschitz = self._lipschitz()
        momentum = (1 + np.sqrt(1 + 4 * self._momentum**2)) / 2
        omega = float(min((self._momentum - 1) / momentum, DELTA * np.sqrt(self._last_lipschitz / lipschitz)))
        self._momentum, self._last_lipschitz = momentum, lipschitz
        trial = self._descend(omega, lipschitz)
        self.restarted = omega > 0 and self._worsens(trial)
        if self.restarted:
            trial = self._descend(0.0, lipschitz)
        if not trial.norms.any():
            return False
        self.before, self.now = self.now, trial
        self._refit()
        return True

    def objective(self) -> float:
        """Eq. 11, which the paper maximises. Without correntropy its first term is -½ Σ w r²."""
        errors = self.sums.errors
        fit = _correntropy(errors).sum() if self.training.correntropy else -errors.sum()
        return float(fit / 2 - self._penalty(self.now) - (self.sums.cost[0] - errors.sum() / 2))

    def entry_weights(self) -> np.ndarray:
        """W, whole. A fit never forms it."""
        return self._weigh(self.now.readings, keep_weights=True)[0]

    def gradient(self, omega: float = 0.0) -> np.ndarray:
        """H at the extrapolated point."""
        descent = self._whiten.T @ (self.sums.descent - omega * self.sums.curvature)
        return self.now.smoothed + omega * (self.now.smoothed - self.before.smoothed) - descent * self.trust

    def _descend(self, omega: float, lipschitz: float) -> Point:
        point = self.now.selection
        if omega:
            point = point - self.before.selection
            point *= omega
            point += self.now.selection
        return self._step(point, self.gradient(omega) / lipschitz, self.alpha / lipschitz)

    def _step(self, point: np.ndarray, slopes: np.ndarray, threshold: float) -> Point:
        training, scaling = self.training, self.training.scaling
        probe = self.trust * self._x_probe
        probe /= np.linalg.norm(probe) + TINY
        (selection, norms), (images,) = reduce_rows(
            _step_block,
            training.data,
            training.fill,
            point,
            zero=scaling.zero,
            unit=scaling.unit,
            slopes=np.vstack([slopes, probe], dtype=np.float32),
            threshold=threshold,
        )
        readings, self._x_probe = images[:-1], images[-1]
        self._probe_energy = probe @ self._x_probe
        smoothed = training.mu * training.graph.times(readings) if training.graph else np.zeros_like(readings)
        return Point(selection, norms, readings, smoothed)

    def _refit(self) -> None:
        """T, W and q. Y's rows can be nearly parallel, so float32 works on a whitened copy of them."""
        self._whiten, self._inverse = _whitening(self.now.readings, self.trust)
        self.sums = self._weigh(self.now.readings - self.before.readings)[1]
        if self.printed_bound:
            size = float(np.linalg.norm(self.sums.probed)) + TINY
            self._w_norm = np.sqrt(size / (np.linalg.norm(self._w_probe) + TINY))
            self._w_probe = (self.sums.probed / size).astype(np.float32)
        if self.training.correntropy:
            self.trust = _correntropy(self.sums.errors) / (self.sums.errors.mean() + TINY)

    def _weigh(self, change: np.ndarray, keep_weights: bool = False) -> tuple[np.ndarray, Sums]:
        training = self.training
        (weights,), sums = reduce_rows(
            _weigh_block,
            training.data,
            training.fill,
            zero=training.scaling.zero,
            unit=training.scaling.unit,
            inverse=self._inverse.astype(np.float32, order="C"),
            readings=(self._whiten @ self.now.readings).astype(np.float32),
            change=(self._whiten @ change).astype(np.float32),
            beta=self.beta,
            gamma=self.gamma,
            probe=self._w_probe,
            keep_weights=keep_weights,
        )
        return weights, Sums(*sums)

    def _lipschitz(self) -> float:
        """Eq. 19. The tight form has the largest possible weight in place of ‖W‖₂."""
        transform = np.linalg.eigvalsh(self._whiten.T @ self.sums.gram @ self._whiten)[-1]
        data = self._x_probe**2 @ self.trust / (self._probe_energy + TINY)
        smoothing = self.training.mu * self.training.graph.norm if self.training.graph else 0
        return float(
            transform * data * (self._w_norm if self.printed_bound else self._most_weight) + smoothing + TINY
        )

    @property
    def _most_weight(self) -> float:
        return 1 / (1 + np.exp(-self.beta / self.gamma))

    def _penalty(self, point: Point) -> float:
        return np.vdot(point.readings, point.smoothed) / 2 + self.alpha * point.norms.sum(dtype=float)

    def _worsens(self, trial: Point) -> bool:
        """At fixed T, W and q. Bounds on W nearly always settle it without a pass over the data."""
        change = trial.readings - self.now.readings
        white = self._whiten @ change
        least = (
            self._penalty(trial) - self._penalty(self.now) - np.vdot(self.sums.descent, white * self.trust)
        )
        most = least + self._most_weight * np.vdot(self.sums.gram @ white, white * self.trust) / 2
        if least > 0 or most <= 0:
            return bool(least > 0)
        return bool(least + np.vdot(self._weigh(change)[1].curvature, white * self.trust) / 2 > 0)


# A plain function reaches a worker by name. A numba one would be sent whole, and compiled there again.
def _step_block(*arrays: Any, **shared: Any) -> Outputs:
    return step_block(*arrays, **shared)


def _weigh_block(*arrays: Any, **shared: Any) -> Outputs:
    return weigh_block(*arrays, **shared)


def _whitening(readings: np.ndarray, trust: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A and B such that Eq. 28 is T = X Bᵀ A, and the rows of A Y are orthonormal under `trust`."""
    root = np.sqrt(trust / trust.mean())
    right, strengths, left = np.linalg.svd((readings * root).T, full_matrices=False)
    kept = strengths > RCOND * strengths[0]
    inverse_strengths = np.divide(kept, strengths, out=np.zeros_like(strengths), where=kept)
    return left * inverse_strengths[:, None], (right * kept).T * root


def _correntropy(errors: np.ndarray) -> np.ndarray:
    """-q, with 2σ² the mean error."""
    return np.exp(-errors / (errors.mean() + TINY))
