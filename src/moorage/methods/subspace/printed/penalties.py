"""α, β and γ scaled to the data. The paper's own numbers suit only its size and scaling."""

import numpy as np

from moorage.methods.subspace.options import MseOptions

PENALTY_SHARE = 0.3  # at the start, the ℓ2,1 penalty is this share of the loss
SHARPNESS = 4.5  # β / γ: an entry with no residual weighs 0.99
LEAST_BETA = 1e-8  # keeps γ above 0 on a constant field


def weight_penalties(farthest: float, options: MseOptions) -> tuple[float, float]:
    """β and γ, such that a residual as large as the value farthest from its cell's mean weighs a half.

    A lower cut-off would hide the wildest values from q, which alone keeps them out of Eq. 28.
    """
    beta = farthest**2 / 2 if options.beta is None else options.beta
    return beta, options.gamma or max(beta, LEAST_BETA) / SHARPNESS


def sparsity_penalty(loss: float, norms: np.ndarray, options: MseOptions) -> float:
    """α, from the loss and the norms of C's columns at the start."""
    return PENALTY_SHARE * loss / float(norms.sum(dtype=float)) if options.alpha is None else options.alpha
