"""MCC_RSS (Zhang et al. 2024): sensors by subspace learning under the maximum correntropy criterion."""

from moorage.methods.subspace.options import MccOptions as Options
from moorage.methods.subspace.sweep import fit, sweep

__all__ = ["Options", "fit", "sweep"]
