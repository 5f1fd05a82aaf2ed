"""The paper's baselines: each snapshot as k coefficients on a basis or a dictionary."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np

from moorage.codec.paper.ssae import largest


@dataclass(frozen=True, eq=False)
class Basis:
    """A snapshot's deviations are `offset` plus a sum of k of the `atoms`."""

    k: int
    choice: Literal["first", "largest", "pursuit"]  # which k; the first two need orthonormal atoms
    offset: np.ndarray
    atoms: np.ndarray  # atoms × stations

    @property
    def size(self) -> int:
        return len(self.atoms)

    @property
    def sparse(self) -> bool:
        return self.choice != "first"

    def code(self, deviations: np.ndarray) -> np.ndarray:
        if self.choice == "pursuit":
            return _matching_pursuit(self.atoms, deviations - self.offset, self.k)
        codes = (deviations - self.offset) @ self.atoms.T
        return codes * largest(codes, self.k) if self.sparse else codes

    def rebuild(self, codes: np.ndarray) -> np.ndarray:
        return codes @ self.atoms + self.offset


def pca(deviations: np.ndarray, k: int, choice: Literal["first", "largest"]) -> Basis:
    from sklearn.decomposition import PCA

    with np.errstate(invalid="ignore"):  # its shares of the variance are 0/0 for a constant table
        fitted = PCA(svd_solver="covariance_eigh").fit(deviations)
    atoms = fitted.components_
    return Basis(k, choice, fitted.mean_, atoms[:k] if choice == "first" else atoms)


def dct(deviations: np.ndarray, k: int) -> Basis:
    from scipy import fft

    atoms = fft.dct(np.eye(deviations.shape[1]), norm="ortho", axis=0)
    return Basis(k, "largest", deviations.mean(axis=0), atoms)


def dft(deviations: np.ndarray, k: int) -> Basis:
    """Sines and cosines count as separate atoms, so k real numbers are sent, as by every other method."""
    from scipy import fft

    stations = deviations.shape[1]
    waves = fft.rfft(np.eye(stations), axis=0)
    atoms = np.vstack([waves.real, waves.imag[1 : (stations + 1) // 2]])
    return Basis(k, "largest", deviations.mean(axis=0), atoms / np.linalg.norm(atoms, axis=1, keepdims=True))


def dictionary(deviations: np.ndarray, k: int, alpha: float, size: int | None = None, seed: int = 0) -> Basis:
    """A dictionary learnt in mini-batches, by coordinate descent with L1 penalty `alpha`."""
    from sklearn.decomposition import MiniBatchDictionaryLearning
    from sklearn.exceptions import ConvergenceWarning

    offset = deviations.mean(axis=0)
    standard = (deviations - offset) / ((deviations - offset).std() or 1.0)
    learner = MiniBatchDictionaryLearning(
        size or deviations.shape[1], max_iter=20, alpha=alpha, fit_algorithm="cd", random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        atoms = learner.fit(standard).components_
    lengths = np.linalg.norm(atoms, axis=1, keepdims=True)
    return Basis(k, "pursuit", offset, atoms / np.where(lengths > 0, lengths, 1))


def _matching_pursuit(atoms: np.ndarray, rows: np.ndarray, k: int) -> np.ndarray:
    from sklearn.linear_model import orthogonal_mp_gram

    scale = rows.std() or 1.0  # its test for an exact fit is absolute
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # fewer than k atoms sufficed
        codes = orthogonal_mp_gram(atoms @ atoms.T, atoms @ rows.T / scale, n_nonzero_coefs=k)
    return scale * codes.T.reshape(len(rows), len(atoms))
