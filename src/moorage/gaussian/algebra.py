"""Gaussian conditioning, written once."""

import numpy as np

JITTER = 1e-9  # of a variance, added so that two readings of one place can be factorised
SMALLEST_BLOCK = 32  # of a triangular matrix, that is still worth halving


def cholesky(covariance: np.ndarray) -> np.ndarray:
    """The lower root of a covariance, or of a stack of them, that may be singular."""
    steadied = covariance.copy()
    diagonal = np.einsum("...ii->...i", steadied)
    diagonal += JITTER * (diagonal + diagonal.max(initial=JITTER) / 1000)
    return np.linalg.cholesky(steadied)


def condition_on(among: np.ndarray, cross: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Condition x on y, given `among` = Cov(y) and `cross` = Cov(y, x). Both may be stacks.

    Returns W and S, where W Cov(y) W' = I and S = W Cov(y, x). For an innovation y - E[y],

        E[x | y] = E[x] + S' W (y - E[y])        Cov(x | y) = Cov(x) - S' S
    """
    whiten = _invert_lower(cholesky(among))
    return whiten, whiten @ cross


def precision_of(covariance: np.ndarray) -> np.ndarray:
    whiten = _invert_lower(cholesky(covariance))
    return whiten.T @ whiten


def residual_share(precision: np.ndarray, part: np.ndarray) -> np.ndarray:
    """For each reading less what the others predict: the share of its variance that `part` gives it."""
    return ((precision @ part) * precision).sum(axis=1) / precision.diagonal()


def square_root(covariance: np.ndarray) -> np.ndarray:
    """R with R R' = `covariance`, without the directions that have no variance."""
    variances, directions = np.linalg.eigh(covariance)
    kept = variances > JITTER * variances.max(initial=0)
    return directions[:, kept] * np.sqrt(variances[kept])


def eofs_of(covariance: np.ndarray, metric: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """E with E E' = `covariance`, strongest first under `metric`, and the map to their amplitudes."""
    root = square_root(covariance)
    rotation = np.linalg.eigh(root.T @ metric @ root)[1][:, ::-1]
    return root @ rotation, (root / np.square(root).sum(axis=0)) @ rotation  # root's columns are orthogonal


def _invert_lower(root: np.ndarray) -> np.ndarray:
    """By halves, in a quarter of the time that a general inverse takes."""
    half = root.shape[-1] // 2
    if 2 * half <= SMALLEST_BLOCK:
        return np.linalg.inv(root) if half else 1 / root
    inverse = np.zeros_like(root)
    first = inverse[..., :half, :half] = _invert_lower(root[..., :half, :half])
    second = inverse[..., half:, half:] = _invert_lower(root[..., half:, half:])
    inverse[..., half:, :half] = -second @ (root[..., half:, :half] @ first)
    return inverse
