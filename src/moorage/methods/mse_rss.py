"""MSE_RSS: MCC_RSS with a squared error, and without the Laplacian."""

from moorage.methods.subspace.options import MseOptions as Options
from moorage.methods.subspace.sweep import fit, sweep

__all__ = ["Options", "fit", "sweep"]
